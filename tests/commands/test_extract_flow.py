import json
import shutil

import cv2
import numpy as np
import pytest
from drawn import draw_clip
from PIL import Image, JpegImagePlugin

from vidseq.flow import folder, pairs


def contents(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_tree_is_done_once_and_a_changed_video_again(cli, clip, tmp_path):
    for name in ("a/one.mp4", "a/one.MKV", "b/-two 100%: é.mp4"):
        clip(tmp_path / "in" / name)
    first = cli("extract-flow", "in", "--out", "out", "--json").json
    assert (first["done"], first["skipped"], first["failed"], first["pairs"]) == (3, 0, [], 21)
    assert sorted(path.name for path in (tmp_path / "out/a").iterdir()) == ["one.MKV", "one.mp4"]
    with Image.open(tmp_path / "out/a/one.mp4/flow_image_000001.jpg") as image:
        assert JpegImagePlugin.get_sampling(image) == 0
        assert np.array(image)[..., 0].max() > 150  # it moves right
    assert json.loads((tmp_path / "out/a/one.mp4/flow.json").read_text())["settings"]["scale"] == 16

    clip(tmp_path / "in/a/one.mp4", frames=4)
    (tmp_path / "out/a/one.MKV/flow_image_000003.jpg").unlink()
    again = cli("extract-flow", "in", "--out", "out", "--json").json
    assert (again["done"], again["skipped"], again["pairs"]) == (2, 1, 10)
    assert len(list((tmp_path / "out/a/one.mp4").glob("*.jpg"))) == 3


def test_workers_and_shards_do_not_change_the_result(cli, clip, tmp_path):
    for k in range(3):
        clip(tmp_path / f"in/{k}.mp4", seed=k)
    cli("extract-flow", "in", "--out", "one", "--workers", 1)
    done = [
        cli("extract-flow", "in", "--out", "many", "--workers", 5, "--shard", f"{k}/2", "--json").json for k in (0, 1)
    ]
    assert [(result["done"], result["skipped"]) for result in done] == [(2, 0), (1, 0)]
    assert contents(tmp_path / "one") == contents(tmp_path / "many")


def test_frames_are_taken_in_natural_order(cli, tmp_path):
    (tmp_path / "frames").mkdir()
    for k, frame in enumerate(draw_clip("red", "box", "down", np.random.default_rng(0), 12)):
        Image.fromarray(frame).save(tmp_path / f"frames/f{k}.png")
    cli("extract-flow", "frames", "--out", "out", "--format", "flo", "--size", "native")
    for k in range(1, 12):
        flow = cv2.readOpticalFlow(str(tmp_path / f"out/frames/flow_image_f{k}.flo"))
        assert flow.shape == (96, 128, 2)
        assert 2.5 < np.quantile(flow[..., 1], 0.97) < 4


def test_denseflows_layout_with_a_step_and_sampling(cli, clip, tmp_path):
    cli("extract-flow", clip(tmp_path / "in/a.mp4"), "--out", "out", "--format", "denseflow", "--step", 2, "--every", 3)
    expected = ["flow.json", *(f"flow_{axis}_p2_0000{k}.jpg" for axis in "xy" for k in (0, 3))]
    assert sorted(contents(tmp_path / "out/a")) == expected


def test_damage_is_named_and_the_rest_finishes(cli, clip, tmp_path):
    clip(tmp_path / "in/good.mp4")
    whole = clip(tmp_path / "in/cut.mkv", frames=200).read_bytes()
    (tmp_path / "in/cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    (tmp_path / "in/empty.avi").touch()
    result = cli("extract-flow", "in", "--out", "out", "--json", status=3)
    assert [failure["id"] for failure in result.json["failed"]] == ["cut.mkv", "empty.avi"]
    assert "empty.avi: the file is empty" in result.err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [".vidseq", "good"]
    kept = cli("extract-flow", "in", "--out", "out", "--keep-partial", "--json", status=3).json
    assert (kept["done"], kept["skipped"], len(kept["failed"])) == (1, 1, 1)
    assert len(cli("extract-flow", "in", "--out", "out", "--json", status=3).json["failed"]) == 2


def test_the_users_files_are_never_replaced(cli, clip, tmp_path):
    clip(tmp_path / "in/a.mp4")
    shutil.copytree(tmp_path / "in", tmp_path / "out/a")
    assert "in the way" in cli("extract-flow", "in", "--out", "out", status=1).err
    assert "never written" in cli("extract-flow", "in", "--out", "in", status=1).err
    assert (tmp_path / "out/a/a.mp4").exists()


def test_an_interrupted_video_resumes_midway(cli, clip, tmp_path, monkeypatch):
    clip(tmp_path / "in/a.mp4", frames=30)
    cli("extract-flow", "in", "--out", "whole")
    solved, solve = [], pairs.flow_between

    def interrupted(first, *rest):
        if first.index == 20 and 20 not in solved:
            solved.append(20)
            raise KeyboardInterrupt
        solved.append(first.index)
        return solve(first, *rest)

    monkeypatch.setattr(folder, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(pairs, "flow_between", interrupted)
    cli("extract-flow", "in", "--out", "out", "--workers", 1, status=130)
    assert not (tmp_path / "out/a").exists()
    cli("extract-flow", "in", "--out", "out")
    assert solved.count(5) == 1
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    ("arguments", "status"), [(["nowhere"], 1), (["--size", "big"], 2), (["--every", 0], 2), ([], 1)]
)
def test_bad_requests_get_a_message(cli, arguments, status):
    result = cli("extract-flow", *arguments, status=status)
    assert "Error" in result.err
    assert not result.out
