"""Do the models use order? python benchmarks/order.py

Each drawn clip moves right, and its twin is the same frames reversed. Twins stay on one side of the split, and only
RGB is given, so a model that ignores order scores exactly one half.
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np

import vidseq
from vidseq.media.write import write_video

sys.path.append(str(Path(__file__).parent.parent / "examples"))

from drawn import COLOURS, SHAPES, draw_clip

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rng, rows, data = np.random.default_rng(0), [["path", "label", "group"]], Path(scratch, "clips")
        data.mkdir()
        for k in range(60):
            frames = list(draw_clip(list(COLOURS)[k % 3], SHAPES[k % 2], "right", rng, frames=6))
            for label, clip in (("right", frames), ("left", frames[::-1])):
                write_video(data / f"{k}-{label}.mkv", clip, 12, lossless=True)
                rows.append([f"{k}-{label}.mkv", label, str(k)])
        with (data / "labels.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        for model in (
            "mean-pool",
            "lrcn",
            "deep-lstm",
            "multi-lstm",
            "visual-attention",
            "conv-lstm",
            "conv-gru",
            "temporal",
        ):
            vidseq.train_action(data, model=model, workdir=scratch)
            result = vidseq.evaluate(workdir=scratch)
            print(f"{model}: {result.metrics['top1']:.0%} of {result.count} test clips", flush=True)
