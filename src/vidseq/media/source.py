"""What all readers share: the types they return, the size limit and the first checks on a path."""

import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vidseq.errors import UnreadableError

MAX_PIXELS = 210_000_000  # just above the 200 megapixels of the largest phone cameras

Size = tuple[int, int]  # width, height


@dataclass(frozen=True)
class MediaInfo:
    """The size as displayed, the average frames a second (0 for a still) and an estimated count."""

    width: int
    height: int
    rate: float
    frames: int


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a source. `seconds` counts from the source's first frame."""

    index: int
    seconds: float
    _size: Size
    _render: Callable[[Size], np.ndarray] = field(repr=False)
    _render_luma: Callable[[Size], np.ndarray | None] | None = field(default=None, repr=False)

    def rgb(self, max_short_side: int | None = None) -> np.ndarray:
        """(H, W, 3) uint8, upright, with square pixels, shrunk to at most `max_short_side`.

        Each call converts anew and returns an array of its own. Any thread may call it at any time.
        """
        return self._render(self._shrunk(max_short_side))

    def luma(self, max_short_side: int | None = None) -> np.ndarray | None:
        """The same picture's brightness (H, W), on 0..255, if the source stores that. It costs far less than RGB."""
        return self._render_luma(self._shrunk(max_short_side)) if self._render_luma else None

    def _shrunk(self, max_short_side: int | None) -> Size:
        width, height = self._size
        if max_short_side is not None and max_short_side < min(width, height):
            if max_short_side < 1:
                raise ValueError(f"max_short_side must be at least 1, not {max_short_side}")
            scale = max_short_side / min(width, height)
            width, height = round(width * scale), round(height * scale)
        return width, height


def check_file(path: Path) -> None:
    """Refuse what cannot hold media. Opening a pipe would wait for ever."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(path, "not an ordinary file")
        if status.st_size == 0:
            raise UnreadableError(path, "the file is empty")
        path.open("rb").close()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise UnreadableError(path, "the file is missing") from None
    except OSError as error:
        raise UnreadableError(path, f"cannot be opened: {error.strerror}") from None


def check_pixels(path: Path, size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        limit = f"the limit is {MAX_PIXELS // 10**6} megapixels"
        raise UnreadableError(path, f"too many pixels: {size[0]} x {size[1]}, and {limit}")
