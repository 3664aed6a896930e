import shutil

import numpy as np
import pytest
from PIL import Image

from vidseq.features import pictures
from vidseq.flow import encoding
from vidseq.media.write import write_video
from vidseq.store import writer


@pytest.fixture
def exported(cli, backbone, tmp_path):
    def run(data, *options, workdir="work"):
        cli("extract-features", data, "--backbone", backbone, "--workdir", workdir, *options)
        shutil.rmtree(tmp_path / "npy", ignore_errors=True)
        cli("store", "export", "--out", "npy", "--workdir", workdir)
        return {path.name: np.load(path) for path in (tmp_path / "npy").rglob("*.npy")}

    return run


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def test_stored_flow_and_flow_on_the_fly_give_the_same_features(cli, exported, clip, tmp_path, monkeypatch):
    clip(tmp_path / "in/a.mp4")
    clip(tmp_path / "in/one.mp4", frames=1)
    computed = exported("in", "--input", "rgb+flow", workdir="other")
    assert [len(computed[name]) for name in ("a.rgb.npy", "a.flow.npy", "one.flow.npy")] == [8, 8, 1]
    assert np.array_equal(computed["a.flow.npy"][-1], computed["a.flow.npy"][-2])
    cli("extract-flow", "in")
    (tmp_path / "in").rename(tmp_path / "moved")
    solved, solve = [], encoding.solve
    monkeypatch.setattr(encoding, "solve", lambda *pair: solved.append(1) or solve(*pair))
    assert same(exported("moved", "--input", "rgb+flow"), computed)
    assert len(solved) == 1  # the lone frame, which has no file


def test_only_what_changed_is_extracted(cli, backbone, make_backbone, clip, tmp_path):
    def extract(*options, data="in", model=backbone):
        result = cli("extract-features", data, "--backbone", model, "--json", *options).json
        return result["done"], result["skipped"], result["frames"]

    for k in range(2):
        clip(tmp_path / f"in/{k}.mp4", seed=k)
    assert extract() == (2, 0, 16)
    assert extract(data=shutil.copytree(tmp_path / "in", tmp_path / "copy")) == (0, 2, 0)
    clip(tmp_path / "in/0.mp4", seed=9, frames=5)
    assert extract() == (1, 1, 5)
    assert extract("--every", 3) == (2, 0, 5)
    assert extract("--fps", 12.5) == (2, 0, 7)
    assert extract(model=make_backbone("test_resnet", seed=1)) == (2, 0, 13)
    assert len(cli("store", "list", "--json").json["features"]) == 4
    assert len(cli("store", "prune", "--unused", "--json").json["features"]) == 4
    assert extract() == (2, 0, 13)


@pytest.mark.parametrize(
    "harm", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-1] + b"!")]
)
def test_verify_finds_harm_and_extraction_repairs_it(cli, exported, clip, tmp_path, harm):
    clip(tmp_path / "in/a.mp4")
    before = exported("in", "--layers", "last,depth50", "--grid", 2)
    assert before["a.rgb.depth50.grid2.npy"].shape[:3] == (8, 2, 2)
    assert cli("store", "verify", "--json").json["ok"]
    harm(next((tmp_path / "work").rglob("*.h5")))
    assert "features.h5" in cli("store", "verify", status=3).err
    assert same(exported("in", "--layers", "last,depth50", "--grid", 2), before)


def test_a_long_video_resumes_midway(cli, backbone, exported, clip, tmp_path, monkeypatch):
    clip(tmp_path / "in/a.mp4", frames=60)
    whole, made, make = exported("in", workdir="other"), [], pictures.Pictures.__call__

    def interrupted(self, choice):
        made.append(choice.frame.index)
        if made.count(40) == 1 and choice.frame.index == 40:
            raise KeyboardInterrupt
        return make(self, choice)

    monkeypatch.setattr(writer, "_FLUSH_BYTES", 2000)
    monkeypatch.setattr(pictures.Pictures, "__call__", interrupted)
    cli("extract-features", "in", "--backbone", backbone, "--workers", 1, status=130)
    assert same(exported("in"), whole)
    assert made.count(15) == 1


def test_the_edge_of_a_wide_frame_reaches_the_network_and_red_stays_red(cli, tmp_path):
    frame = np.zeros((40, 200, 3), np.uint8)
    frame[:, :12, 0] = 255
    (tmp_path / "in").mkdir()
    write_video(tmp_path / "in/video.mkv", [frame], 25, lossless=True)
    Image.fromarray(frame).save(tmp_path / "in/still.png")
    cli("extract-features", "in", "--backbone", "none")
    cli("store", "export", "--out", "npy")
    for name in ("video", "still"):
        assert np.load(tmp_path / f"npy/{name}.rgb.npy")[0, 16, 0].tolist() == [255, 0, 0]


def test_a_bad_image_fails_alone(cli, backbone, images, tmp_path):
    data = shutil.copytree(images, tmp_path / "in", ignore=shutil.ignore_patterns("*.csv"))
    (data / "cut.png").write_bytes((data / "red-box-0.png").read_bytes()[:900])
    result = cli("extract-features", "in", "--backbone", backbone, "--json", status=3).json
    assert (result["done"], [failure["id"] for failure in result["failed"]]) == (36, ["cut.png"])


def test_a_missing_backbone_says_how_to_supply_it(cli, images, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert (
        "model.safetensors from huggingface.co"
        in cli("extract-features", images, "--backbone", "resnet18.none", status=1).err
    )


def test_a_job_that_cannot_fit_is_refused(cli, backbone, images, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: shutil._ntuple_diskusage(9, 9, 100))
    assert "--every" in cli("extract-features", images, "--backbone", backbone, status=1).err
