"""`preview`."""

from collections.abc import Iterator
from contextlib import closing
from itertools import takewhile
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from vidseq import atomic, progress
from vidseq.datasets.options import DataOptions
from vidseq.errors import VidseqError
from vidseq.machine import Compute
from vidseq.media.frames import probe, read_frames
from vidseq.media.sampling import Choice, choose
from vidseq.media.write import write_video
from vidseq.parallel import mapped
from vidseq.report.wheel import beside_flow
from vidseq.store.spec import FlowSettings
from vidseq.workflows.results import Result
from vidseq.workflows.workspace import Place, Workspace, mark_written

_CONTAINERS = (".mp4", ".mov", ".mkv", ".avi")


class Previewed(Result):
    path: str
    frames: int


def preview(
    file: str | PathLike[str],
    *,
    out: Place = None,
    settings: FlowSettings = FlowSettings(),
    every: int = 1,
    seconds: float | None = None,
    frame_rate: float | None = None,
    keep_partial: bool = False,
    compute: Compute = Compute(),
    workdir: Place = None,
) -> Previewed:
    """Write a video of a video's or a frame folder's frames beside their flow, or of its first `seconds`."""
    source, workspace = Path(file).expanduser().resolve(), Workspace(workdir)
    path = Path(out).expanduser().resolve() if out else workspace.root / "previews" / f"{source.stem}.flow.mp4"
    if path.suffix.lower() not in _CONTAINERS or path.is_dir():
        raise VidseqError(f"--out {out}: name a file that ends in {', '.join(_CONTAINERS)}.")
    if path == source:
        raise VidseqError(f"--out {out} is also the input, and would be lost. Name another file.")
    folder_rate = frame_rate or DataOptions(path=source).frame_rate
    info = probe(source, folder_rate)
    if info.frames < 2 or not info.rate:
        raise VidseqError(f"{file} is one picture, and flow needs two. Give a video or a folder of frames.")
    expected = min(info.frames, round(seconds * info.rate)) if seconds else info.frames
    frames = read_frames(source, folder_rate, keep_partial=keep_partial)
    choices: Iterator[Choice] = choose(frames, every, step=settings.step)
    choices = takewhile(lambda choice: not seconds or choice.frame.seconds < seconds, choices)
    written = 0

    def counted(pictures: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        nonlocal written
        with progress.forecast("Flow", -(-expected // every), "frames", "--seconds S would cut it.") as advance:
            for picture in pictures:
                written += 1
                advance(1)
                yield picture

    if not out:
        mark_written(workspace.root)
    cv2.setNumThreads(1)  # the pairs already fill the cores
    drawn = mapped(lambda choice: beside_flow(choice, settings), choices, compute.cores)
    with closing(drawn), atomic.staged(path) as temporary:
        write_video(temporary, counted(drawn), info.rate / every)
    return Previewed(path=str(path), frames=written)
