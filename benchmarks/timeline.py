"""Join UCF-101 clips into long videos with labels in time: python benchmarks/timeline.py VIDEOS OUT

Each long video holds one clip of every class from one group, in random order, so no person is in two of them. The
last two classes are left unlabelled, as background. Groups 1 to 7 are the test split, as in UCF-101's first fold.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vidseq.media.frames import read_frames
from vidseq.media.write import write_video

RATE = 25


def join(videos: Path, out: Path) -> None:
    classes, rng = sorted(path for path in videos.iterdir() if path.is_dir()), np.random.default_rng(0)
    rows: list[list[object]] = [["path", "label", "start", "end", "split"]]

    def frames(group: int, name: str) -> Iterator[np.ndarray]:
        count = 0
        for k in rng.permutation(len(classes)):
            start = count
            for clip in sorted(classes[k].glob(f"*_g{group:02d}_*"))[:1]:
                for frame in read_frames(clip):
                    count += 1
                    yield frame.rgb()
            if count > start and k < len(classes) - 2:
                rows.append([name, classes[k].name, start / RATE, count / RATE, "test" if group <= 7 else "train"])

    out.mkdir(parents=True, exist_ok=True)
    for group in range(1, 26):
        write_video(out / f"g{group:02d}.mp4", frames(group, f"g{group:02d}.mp4"), RATE)
    with (out / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    join(Path(sys.argv[1]), Path(sys.argv[2]))
