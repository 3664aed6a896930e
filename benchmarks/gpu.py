"""The GPU's flow and features against the CPU's, and the solver's rate: python benchmarks/gpu.py VIDEOS"""

import sys
import tempfile
from itertools import cycle, islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from features import cosines, ours_of
from timing import seconds, vidseq

from vidseq.flow.cuda import solve_many
from vidseq.flow.solver import SCHEDULES, pyramids, solve
from vidseq.media.frames import read_frames


def solver(videos: Path, count: int = 260) -> None:
    frames = islice(read_frames(min(path for path in videos.rglob("*") if path.is_file())), 21)
    pairs = list(pairwise(cv2.resize(cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2GRAY), (320, 240)) for frame in frames))
    for preset in SCHEDULES:
        batch = list(islice(cycle([pyramids(*pair, preset) for pair in pairs]), count))
        wanted = [solve(*pair, preset) for pair in pairs[:count]]
        gap = np.linalg.norm(solve_many(batch, preset)[: len(wanted)] - wanted, axis=-1).mean()
        took = min(seconds(lambda batch=batch, preset=preset: solve_many(batch, preset)) for _ in range(3))
        print(f"{preset}: {count / took:.0f} pairs a second at 320 x 240, {gap:.4f} px from the CPU solver")


def commands(videos: Path) -> None:
    with tempfile.TemporaryDirectory() as gpu, tempfile.TemporaryDirectory() as cpu:
        for device, precision, scratch in (("cuda", "auto", gpu), ("cpu", "fp32", cpu)):
            options = ["--device", device, "--workdir", f"{scratch}/work"]
            cost = vidseq("extract-flow", videos, *options)
            print(f"extract-flow on {device}: {cost}, {cost.json['pairs'] / cost.seconds:.0f} pairs a second")
            vidseq("extract-features", videos, "--every", 10, "--precision", precision, *options)
        print(f"cosine of the GPU's features to the CPU's in float32: {cosines(ours_of(gpu), ours_of(cpu))}")


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit(f"torch {torch.__version__} finds no CUDA device.")
    print(torch.cuda.get_device_name())
    solver(Path(sys.argv[1]))
    commands(Path(sys.argv[1]))
