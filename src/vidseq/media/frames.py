"""Frames of a video, a frame folder or one image, behind one interface.

The readers are imported on demand, so that a job on images never loads FFmpeg.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from vidseq.filetypes import is_image
from vidseq.media.source import Frame, MediaInfo

__all__ = ["Frame", "MediaInfo", "probe", "read_frames"]


def probe(path: Path, folder_rate: float = 25.0) -> MediaInfo:
    """Describe a source from its header, its first frame and its timestamps."""
    if _holds_images(path):
        from vidseq.media.images import probe_images

        return probe_images(path, folder_rate)
    from vidseq.media.video import probe_video

    return probe_video(path)


def read_frames(
    path: Path, folder_rate: float = 25.0, *, threads: int = 1, keep_partial: bool = False, seek_seconds: float = 0.0
) -> Iterator[Frame]:
    """Yield the frames in playing order, all at the size of the first.

    A damaged video raises `UnreadableError` by the end of the iteration, and a damaged image raises it
    from `Frame.rgb`. With `keep_partial` the iteration ends at the damage instead, provided that at least
    one frame comes before it. `seek_seconds` starts at a key frame at or before that time; `seconds`
    still counts from the first frame of the file, and `index` is then an estimate.
    """
    if _holds_images(path):
        from vidseq.media.images import read_images

        return read_images(path, folder_rate, keep_partial, seek_seconds)
    from vidseq.media.video import read_video

    return read_video(path, threads, keep_partial, seek_seconds)


def _holds_images(path: Path) -> bool:
    return is_image(path) or os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises without permission)
