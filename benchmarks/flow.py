"""`extract-flow` beside OpenCV's TV-L1: python benchmarks/flow.py VIDEOS MIDDLEBURY [--peer-every N]

Both are timed as whole processes that decode and write JPEG, with one solver on each core.
"""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from plain import opencv_flow, write_flow
from timing import process, vidseq


def peer(videos: Path, out: Path, every: int, cores: int) -> None:
    """Keeps its flow, so that the `opencv` preset can be compared with it."""

    def solve(job: tuple[str, np.ndarray, np.ndarray]) -> None:
        name, first, second = job
        flow = opencv_flow(first, second)
        write_flow(str(out / f"{name}.jpg"), flow)
        np.savez(out / name, first=first, second=second, flow=flow)

    cv2.setNumThreads(1)
    jobs = []
    for k, path in enumerate(sorted(videos.iterdir())):
        capture, frames = cv2.VideoCapture(str(path)), []
        while (frame := capture.read()[1]) is not None:
            frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
        jobs += [(f"{k}-{n}", *pair) for n, pair in enumerate(pairwise(frames))]
    with ThreadPoolExecutor(cores) as pool:
        print(json.dumps({"pairs": len(list(pool.map(solve, islice(jobs, 0, None, every))))}))


def distance(flow: np.ndarray, truth: np.ndarray) -> float:
    return float(np.linalg.norm((flow - truth)[np.abs(truth).max(2) < 1e9], axis=1).mean())


def compare(videos: Path, middlebury: Path, every: int) -> None:
    from vidseq.flow.solver import solve
    from vidseq.machine import usable_cores

    with tempfile.TemporaryDirectory() as scratch:
        vidseq("extract-flow", middlebury, "--workdir", scratch)  # compiles the kernels, once for an installation
        cost = process(__file__, videos, scratch, "--peer-every", every, "--as-peer", usable_cores())
        reference = cost.json["pairs"] / cost.seconds
        print(f"OpenCV {cv2.__version__}: {cost.json['pairs']} pairs in {cost}, {reference:.2f} a second")
        for preset in ("default", "opencv"):
            cost = vidseq("extract-flow", videos, "--preset", preset, "--device", "cpu", "--workdir", scratch)
            rate = cost.json["pairs"] / cost.seconds
            print(f"{preset}: {cost.json['pairs']} pairs in {cost}, {rate:.1f} a second, {rate / reference:.0f}x")
        kept = map(np.load, sorted(Path(scratch).glob("*.npz")))
        gap = np.mean([distance(solve(pair["first"], pair["second"], "opencv"), pair["flow"]) for pair in kept])
        print(f"The opencv preset is {gap:.3f} px from OpenCV on these videos.")

    print("End-point error in px: OpenCV, default, opencv preset, and the last from OpenCV")
    rows = []
    for folder in sorted(middlebury.iterdir()):
        pair = [cv2.cvtColor(cv2.imread(str(folder / f"frame{k}.png")), cv2.COLOR_BGR2GRAY) for k in (10, 11)]
        truth = cv2.readOpticalFlow(str(folder / "flow10.flo"))
        flows = [opencv_flow(*pair), solve(*pair), solve(*pair, "opencv")]
        rows.append([*(distance(flow, truth) for flow in flows), distance(flows[2], flows[0])])
        print(f"{folder.name:12}", np.round(rows[-1], 3))
    print(f"{'mean':12}", np.mean(rows, 0).round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("middlebury", type=Path)
    parser.add_argument("--peer-every", type=int, default=1, help="OpenCV solves only every N-th pair")
    parser.add_argument("--as-peer", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.as_peer:
        peer(given.videos, given.middlebury, given.peer_every, given.as_peer)
    else:
        compare(given.videos, given.middlebury, given.peer_every)
