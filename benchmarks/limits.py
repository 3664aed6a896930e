"""Time and peak memory on large inputs, each beside one a tenth of its size: python benchmarks/limits.py

No backbone runs, so the figures are those of vidseq's own reading, batching and storing. Memory leaves out mapped
files, which the system can always take back. Linux only.
"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from vidseq.media.write import write_video


def measure(label: str, work: Path, *arguments: object) -> None:
    command = [sys.executable, "-m", "vidseq", *map(str, arguments), "--workdir", str(work)]
    started, peak = time.monotonic(), 0
    job = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while job.poll() is None:
        memory = job.memory_info()
        peak = max(peak, memory.rss - memory.shared)
        time.sleep(0.05)
    print(f"{label}: {time.monotonic() - started:.1f} s, {peak / 1e6:.0f} MB, exit status {job.returncode}", flush=True)


def video(path: Path, frames: int, height: int, width: int, rate: float) -> Path:
    scene = (
        np.random.default_rng(0).integers(0, 256, (9, 16, 3), np.uint8).repeat(height // 9, 0).repeat(width // 16, 1)
    )
    write_video(path, (np.roll(scene, k, 1) for k in range(frames)), rate)
    return path


def many_files(folder: Path, count: int) -> Path:
    for k in range(count):
        (path := folder / f"{k // 1000}/{k}.ppm").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"P6 2 2 255 " + k.to_bytes(12))
    return folder


def large_store(folder: Path, count: int) -> Path:
    """Items of 512 frames of 1,024 values: 1 MB each."""
    folder.mkdir()
    features = np.lib.format.open_memmap(folder / "features.npy", "w+", np.float16, (count, 512, 1024))
    features[1::2, :, 0] = 1
    (folder / "ids.txt").write_text("\n".join(f"{k}.mp4" for k in range(count)))
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "label"], *([f"{k}.mp4", k % 2] for k in range(count))])
    return folder


def run(scratch: Path, tenths: int) -> None:
    work, features = scratch / "work", ["extract-features", "--backbone", "none"]
    long = video(scratch / "long.mp4", 3600 * tenths, 36, 64, 5)
    measure(f"features of {12 * tenths} minutes at 5 fps", work, *features, long)
    measure(f"flow of {12 * tenths} minutes at 5 fps", work, "extract-flow", long)
    large = video(scratch / "4k.mp4", 6 * tenths, 2160, 3840, 25)
    measure(f"rgb and flow features of {6 * tenths} frames of 4K", work, *features, large, "--input", "rgb+flow")
    files = many_files(scratch / "files", 10_000 * tenths)
    measure(f"features of {10_000 * tenths} files", work, *features, files)
    measure("the same again", work, *features, files)
    data = large_store(scratch / "large", 200 * tenths)
    source = [data / "features.npy", "--ids", data / "ids.txt", "--axes", "tc"]
    measure(f"importing {200 * tenths} MB", work, "store", "import", *source, "--data", data / "labels.csv")
    measure("training on it", work, "train-action", "--model", "mean-pool", "--epochs", 1)


if __name__ == "__main__":
    for size in (1, 10):
        with tempfile.TemporaryDirectory() as temporary:
            run(Path(temporary), size)
