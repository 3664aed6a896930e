"""What a released format holds must keep opening. The folders here were written by vidseq, and are never remade."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def first(cli, tmp_path):
    """Format 1: a work directory with the flow and the pixels of clip.mkv, and two runs on imported features."""
    shutil.copytree(Path(__file__).parent / "1", tmp_path, dirs_exist_ok=True)
    return tmp_path


def test_flow_and_features_are_not_made_again(cli, first):
    assert cli("extract-flow", "clip.mkv", "--out", "flow", "--json").json["skipped"] == 1
    assert cli("extract-features", "clip.mkv", "--backbone", "none", "--json").json["skipped"] == 1
    assert cli("store", "verify", "--json").json["shards"] == 1
    cli("store", "export", "--out", "npy")
    assert np.load(first / "npy/clip.rgb.npy").shape == (3, 32, 32, 3)


def test_runs_give_their_answers(cli, first):
    np.save("owl.npy", np.tile(np.float32([0, 0, 1, 0]), (4, 1)))
    assert cli("predict", "owl.npy", "--run", "action", "--json").json["predictions"][0]["label"] == "owl"
    found = cli("predict", "owl.npy", "--run", "describe", "--json").json["predictions"][0]
    assert (found["caption"], found["slots"]) == ("one owl sits", {"animal": "owl"})


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("work/runs/action/run.json", ["eval", "action"]),
        ("work/store/*/*/record.json", ["store", "list"]),
        ("flow/clip/flow.json", ["extract-flow", "clip.mkv", "--out", "flow"]),
    ],
)
def test_a_newer_format_is_refused(cli, first, pattern, command):
    path = next(first.glob(pattern))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2, "units": None, "settings": None}))
    assert "Upgrade vidseq" in cli(*command, status=1).err
