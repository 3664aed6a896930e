"""Tiny data sets, a tiny backbone with random weights, and the command line run in this process."""

import csv
import json
import os
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from drawn import COLOURS, SHAPES, draw_clip
from PIL import Image

from vidseq import progress
from vidseq.cli.main import main
from vidseq.media.write import write_video

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test models are too small to gain from threads


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def pytest_addoption(parser):
    parser.addoption("--mock-gpu", action="store_true", help="run every command on the pretend GPU of mock_gpu.py")


@pytest.fixture
def mock_gpu(monkeypatch):
    from mock_gpu import install

    with install(monkeypatch):
        yield


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch, request):
    """cli("eval", "--json") runs in tmp_path with its own work directory, and checks the exit status."""
    if request.config.getoption("--mock-gpu"):
        request.getfixturevalue("mock_gpu")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("torch.set_num_threads", lambda count: None)  # stay at OMP_NUM_THREADS
    monkeypatch.setenv("VIDSEQ_WORKDIR", str(tmp_path / "work"))

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        outcome = Outcome(stop.value.code or 0, *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    yield run
    progress.use(progress.Display())


@pytest.fixture(scope="session")
def shared_data():
    if not os.environ.get("VIDSEQ_TEST_DATA"):
        pytest.skip("VIDSEQ_TEST_DATA does not name a folder of real data")
    return Path(os.environ["VIDSEQ_TEST_DATA"])


@pytest.fixture(scope="session")
def make_backbone(tmp_path_factory):
    def make(architecture, seed=0, **options):
        import timm
        import torch

        torch.manual_seed(seed)
        model, folder = timm.create_model(architecture, **options), tmp_path_factory.mktemp(architecture)
        if not model.pretrained_cfg["fixed_input_size"]:
            model.pretrained_cfg["input_size"] = (3, 64, 64)
        timm.models._hub.save_for_hf(model, str(folder), model_args=options, safe_serialization=True)
        return folder

    return make


@pytest.fixture(scope="session")
def backbone(make_backbone):
    """A weights folder for --backbone."""
    return make_backbone("test_resnet")


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.fixture(scope="session")
def table():
    return write_table


@pytest.fixture(scope="session")
def clip():
    """clip(path, "red", "ball", "left") writes one drawn video."""

    def write(path, colour="red", shape="ball", move="right", seed=0, frames=8, rate=25):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_video(path, draw_clip(colour, shape, move, np.random.default_rng(seed), frames, (64, 48)), rate)
        return path

    return write


@pytest.fixture(scope="session")
def videos(tmp_path_factory, clip):
    """Class folders red-left, red-right, blue-left and blue-right, with `sentences.csv` beside them."""
    root, rows = tmp_path_factory.mktemp("drawn") / "videos", [["path", "colour", "move", "caption"]]
    for seed, (colour, move, k) in enumerate(product(("red", "blue"), ("left", "right"), range(8))):
        clip(root / (name := f"{colour}-{move}/{k}.mp4"), colour, "ball", move, seed)
        rows.append([name, colour, move, f"A {colour} ball moves {move}."])
    write_table(root.parent / "sentences.csv", rows)
    return root


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """Pictures named <colour>-<shape>-<k>.png, with `captions.csv` among them."""
    root, rows = tmp_path_factory.mktemp("images"), [["path", "caption"]]
    for seed, (colour, shape, k) in enumerate(product(COLOURS, SHAPES, range(6))):
        frame = next(draw_clip(colour, shape, "up", np.random.default_rng(seed), 1, (64, 48)))
        Image.fromarray(frame).save(root / (name := f"{colour}-{shape}-{k}.png"))
        rows += [[name, f"A {colour} thing."], [name, f"There is a {colour} thing here."]]
    write_table(root / "captions.csv", rows)
    return root
