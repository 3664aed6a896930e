"""`preview`, `inspect` and `doctor`."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from vidseq.media.frames import read_frames
from vidseq.report.wheel import colours
from vidseq.workflows import doctor


def test_the_wheel_is_middleburys():
    still, right, down, left, up = colours(np.array([[(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)]], float))[0]
    expected = [(255, 255, 255), (255, 0, 0), (255, 230, 0), (0, 209, 255), (88, 0, 255)]
    assert np.abs(np.array([still, right, down, left, up]) - expected).max() < 16


def test_preview_shows_motion_beside_the_frames(cli, clip, tmp_path):
    source = clip(tmp_path / "ball.mp4", "green", move="right")
    result = cli("preview", source, "--every", 2, "--json").json
    assert Path(result["path"]).is_relative_to(tmp_path / "work")
    frames = [frame.rgb().astype(int) for frame in read_frames(Path(result["path"]))]
    assert np.shape(frames) == (result["frames"], 48, 128, 3) == (4, 48, 128, 3)
    assert frames[2][24, 32].argmax() == 1
    assert frames[2][24, 96, 0] > frames[2][24, 96, 1:].max() + 50
    assert cli("preview", source, "--seconds", 0.1, "--json").json["frames"] == 3


def test_preview_refuses_a_still_and_its_own_input(cli, clip, images, tmp_path):
    assert "one picture" in cli("preview", images / "red-ball-0.png", status=1).err
    assert "also the input" in cli("preview", clip(tmp_path / "a.mp4"), "--out", "a.mp4", status=1).err


def test_inspect_counts_and_finds_problems(cli, videos, tmp_path):
    data = shutil.copytree(videos, tmp_path / "data")
    shutil.copy(data / "red-left/0.mp4", data / "red-left/copy.mp4")
    (data / "red-left/bad.mp4").write_text("not a video")
    found = cli("inspect", data, "--json", status=3).json
    assert (found["tasks"], found["items"], len(found["classes"])) == (["action"], 34, 4)
    assert (found["sizes"], found["frame_rates"], found["seconds"]["median"]) == ({"64x48": 33}, {"25": 33}, 0.32)
    assert sum(found["splits"].values()) == 34
    assert found["duplicates"] == [["red-left/0.mp4", "red-left/copy.mp4"]]
    assert [failure["id"] for failure in found["failed"]] == ["red-left/bad.mp4"]
    assert "Same content" in cli("inspect", status=3).out
    assert "has no labels" in cli("inspect", data / "blue-left").out


def test_decoding_finds_a_cut_file(cli, images, tmp_path):
    data = shutil.copytree(images, tmp_path / "data")
    (cut := data / "red-ball-0.png").write_bytes(cut.read_bytes()[:500])
    assert cut.name in cli("inspect", data, "--decode", status=3).err


def test_inspect_loads_no_torch(images, tmp_path):
    script = "import sys; from vidseq.workflows.inspection import inspect_data as look\n"
    script += "assert look(sys.argv[1], workdir=sys.argv[2]).captions == 72 and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, images, tmp_path / "work"], check=True)


def test_doctor_goes_on_after_a_broken_library(cli, monkeypatch):
    found = cli("doctor", "--json").json
    assert "cpu" in found["devices"] and "h264" in found["codecs"] and "torch" in found["versions"]
    monkeypatch.setattr(doctor, "_devices", lambda: __import__("no_such_library"))
    broken = cli("doctor", status=3)
    assert "Failed: torch" in broken.err and "h264" in broken.out
