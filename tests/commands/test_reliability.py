"""Kills, full disks and jobs that run at once, with real processes."""

import errno
import json
import os
import subprocess
import sys

import pytest
from soak import soak


def test_kills_leave_the_result_of_an_undisturbed_run(tmp_path):
    assert soak(tmp_path, 9, ["extract-flow", "extract-features", "store export"]) == 9


def test_jobs_that_run_at_once_share_one_store(cli, videos):
    def together(*commands):
        jobs = [
            subprocess.Popen([sys.executable, "-m", "vidseq", *c, "--json"], stdout=subprocess.PIPE) for c in commands
        ]
        results = [json.loads(job.communicate()[0]) for job in jobs]
        assert [job.returncode for job in jobs] == [0] * len(jobs)
        return results

    flow, features = ["extract-flow", str(videos)], ["extract-features", str(videos), "--backbone", "none"]
    together(flow, flow)
    assert cli(*flow, "--json").json["skipped"] == 32
    together([*features, "--shard", "0/2"], [*features, "--shard", "1/2"], features, ["store", "list"])
    assert cli(*features, "--json").json["skipped"] == 32
    assert cli("store", "list", "--json").json["features"][0]["frames"] == 32 * 8
    assert cli("store", "verify", "--json").json["ok"]


@pytest.mark.parametrize("writes_left", [0, 2, 3, 4])
def test_a_full_disk_gets_a_plain_message_and_spoils_nothing(cli, videos, tmp_path, monkeypatch, writes_left):
    budget = iter(range(writes_left))

    def fsync(descriptor):
        if next(budget, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "the disk is full" in cli("extract-features", videos, "--backbone", "none", status=1).err
    assert not list(tmp_path.rglob(".tmp-*"))
    assert cli("store", "verify", "--json").json["ok"]
    assert cli("extract-features", videos, "--backbone", "none", "--json").json["done"] == 32


def test_a_work_directory_inside_the_data_is_not_data(cli, clip, tmp_path):
    clip(tmp_path / "a.mp4")
    cli("extract-flow", ".", "--out", "flow")
    cli("extract-flow", ".")
    assert cli("extract-features", ".", "--backbone", "none", "--workdir", "second", "--json").json["done"] == 1


def test_a_leaking_split_is_refused_before_any_extraction(cli, videos, table, tmp_path):
    (tmp_path / "twin.mp4").write_bytes((videos / "red-left/0.mp4").read_bytes())
    rows = [[path, path.parent.name, "train"] for path in videos.rglob("*.mp4")]
    table(tmp_path / "t.csv", [["path", "label", "split"], *rows, ["twin.mp4", "red-left", "test"]])
    assert "twin.mp4" in cli("train-action", "t.csv", "--backbone", "none", status=1).err
    assert not (tmp_path / "work/store").exists()
