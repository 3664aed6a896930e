from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vidseq import progress
from vidseq.datasets.item import Item
from vidseq.media.frames import probe
from vidseq.media.write import write_video
from vidseq.report import fonts
from vidseq.report.footage import find_footage
from vidseq.report.gaze import Gaze, draw_sheet
from vidseq.report.spotlight import spotlight

QUICK = ("--epochs", 1, "--workers", 1, "--set", "hidden=16")


def drawn(cli, *files):
    predictions = cli("predict", *files, "--attention", "looks", "--workers", 1, "--json").json["predictions"]
    return [Path(prediction["attention"]) for prediction in predictions]


@pytest.mark.parametrize(("crop", "column"), [(False, 35), (True, 27)])
def test_the_light_falls_on_what_the_backbone_saw(crop, column):
    weights = np.zeros((4, 4))
    weights[0, 3] = 1
    lit = spotlight(np.full((20, 40, 3), 255, np.uint8), weights, crop)[..., 0]
    assert lit[2, column] > 230
    assert lit[17, column] < 50
    assert (lit[2, 35] < 30) == crop


def test_frames_are_found_by_time_across_seeks(tmp_path):
    frames = (np.full((16, 16, 3), k, np.uint8) for k in range(200))
    write_video(path := tmp_path / "count.mkv", frames, 5, lossless=True)
    choices = find_footage(Item("count", path), 25).at([0, 0, 1, 30, 30.2, 99])
    assert [choice.frame.rgb()[0, 0, 0] for choice in choices] == [0, 0, 5, 150, 151, 199]


def test_each_video_gets_its_own_overlay(cli, videos, backbone, clip, tmp_path):
    options = ("--model", "visual-attention", "--grid", 2, "--every", 2, "--set", "refit=false")
    cli("train-action", videos, "--backbone", backbone, *options, *QUICK)
    paths = drawn(cli, clip(tmp_path / "a/x.mp4", frames=50), clip(tmp_path / "b/x.mp4"))
    assert paths == [Path("looks/a/x.attention.mp4"), Path("looks/b/x.attention.mp4")]
    info = probe(paths[0])
    assert (info.width, info.height, info.frames, info.rate) == (64, 48, 25, 12.5)


def test_words_get_panels_and_clips_get_a_strip(cli, images, videos, backbone):
    cli("train-caption", images, "--backbone", backbone, "--model", "attend", "--grid", 2, *QUICK)
    assert Image.open(*drawn(cli, images / "red-ball-0.png")).format == "PNG"
    assert "Where it looked" in Path(cli("report", "--workers", 1, "--json").json["path"]).read_text("utf-8")
    sentences = ("--annotations", videos.parent / "sentences.csv")
    cli("train-describe", videos, *sentences, "--backbone", backbone, "--model", "seq2seq", *QUICK)
    assert Image.open(*drawn(cli, videos / "red-left/0.mp4")).width > 8 * 120
    assert 'class="moments"' in Path(cli("report", "--workers", 1, "--json").json["path"]).read_text("utf-8")


def test_a_model_without_attention_is_refused(cli, images, videos, backbone):
    for command, data, advice in (("train-action", videos, "visual-attention"), ("train-caption", images, "attend")):
        cli(command, data, "--backbone", backbone, *QUICK)
        file = next(data.rglob("*0.*"))
        assert f"--model {advice}" in cli("predict", file, "--attention", "looks", status=1).err
    assert not Path("looks").exists()


def sheet(word):
    return draw_sheet(Gaze([word], [np.zeros((30, 40, 3), np.uint8)], [0.0], np.ones((1, 1, 2, 2)))).tobytes()


def test_words_in_other_scripts_are_not_boxes():
    if fonts._font_file("犬猫") == fonts._BUNDLED:
        pytest.skip("no CJK font is installed")
    assert sheet("犬") != sheet("猫")


def test_a_missing_font_is_named_and_dollars_stay_text(monkeypatch):
    said = []
    monkeypatch.setattr(fonts, "_installed", list)
    monkeypatch.setattr(progress, "say", said.append)
    assert sheet("$x$") not in (sheet("x"), sheet("$\\oops$"))
    sheet("말")
    assert "Noto Sans CJK" in said[0]
