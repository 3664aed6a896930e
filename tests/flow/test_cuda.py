"""The GPU solver: on a GPU where there is one, and otherwise in Triton's interpreter."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch

from vidseq.errors import VidseqError
from vidseq.flow import device
from vidseq.machine import Compute
from vidseq.media.write import write_video

triton = pytest.importorskip("triton")


# The interpreter takes 30 ms an iteration, so both presets run with fewer of them.
BOTH_DEVICES = """
import vidseq
from vidseq.flow.solver import SCHEDULES, Level

SCHEDULES["default"] = SCHEDULES["default"]._replace(levels=(Level(1, 3, 0.3), Level(2, 4, 0.42)))
SCHEDULES["opencv"] = SCHEDULES["opencv"]._replace(levels=(Level(2, 9, 0.15, tolerance=0.15, blend=0.0),))
for preset in SCHEDULES:
    for device in ("cpu", "cuda"):
        settings = vidseq.FlowSettings(preset=preset, format="flo")
        vidseq.extract_flow("in", out=f"{device}/{preset}", settings=settings, compute=vidseq.Compute(device=device))
"""


def test_the_gpu_writes_the_cpus_flow(tmp_path):
    (tmp_path / "in").mkdir()
    scene = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 14, 3), np.uint8), (70, 40))
    for name, width, count in (("wide", 50, 3), ("narrow", 17, 2)):
        frames = [scene[k : k + 23, 2 * k : 2 * k + width] for k in range(count)]
        write_video(tmp_path / f"in/{name}.mkv", frames, 25, lossless=True)
    variables = {"TRITON_INTERPRET": str(int(not torch.cuda.is_available())), "VIDSEQ_WORKDIR": "work"}
    subprocess.run([sys.executable, "-c", BOTH_DEVICES], cwd=tmp_path, env=os.environ | variables, check=True)
    on_cpu, on_gpu = (sorted((tmp_path / out).rglob("*.flo")) for out in ("cpu", "cuda"))
    assert len(on_cpu) == 6
    for paths in zip(on_cpu, on_gpu, strict=True):
        wanted, found = (cv2.readOpticalFlow(str(path)) for path in paths)
        assert np.abs(wanted).mean() > 0.3
        assert 0 < np.abs(found - wanted).max() < 0.001


def test_the_kernel_compiles_for_an_h100(tmp_path, monkeypatch):
    from vidseq.flow.triton_kernel import refine

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    types = dict(zip(refine.arg_names, ["*fp32"] * 2 + ["i32"] * 4 + ["fp32"] * 4, strict=True))
    target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
    assert triton.compile(triton.compiler.ASTSource(refine, types), target, {"num_warps": 16}).asm["cubin"]


def test_auto_takes_a_gpu_only_for_long_jobs_and_only_if_it_agrees(monkeypatch):
    monkeypatch.setattr(device, "_has_driver", lambda: True)
    monkeypatch.setattr("vidseq.flow.cuda.disagreement", lambda: 0.001)
    auto, long = Compute(workers=4), (100_000, 100_000 * 320 * 240)
    assert device.use_gpu(auto, *long)
    assert not device.use_gpu(auto, 100, 100 * 320 * 240)
    assert not device.use_gpu(Compute(device="cpu"), *long)
    for distance in (0.5, float("nan")):
        monkeypatch.setattr("vidseq.flow.cuda.disagreement", lambda distance=distance: distance)
        assert not device.use_gpu(auto, *long)
        with pytest.raises(VidseqError, match="from the CPU solver"):
            device.use_gpu(Compute(device="cuda"), *long)
