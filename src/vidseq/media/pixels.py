"""Turns a decoded video frame into upright RGB or brightness of a given size."""

import struct
import threading
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from vidseq.errors import UnreadableError
from vidseq.media.hdr import HDR_TRANSFERS, tone_map
from vidseq.media.source import Size

_FLAGS = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_KNOWN_MATRICES = frozenset({0, 1, 2, 4, 5, 6, 7, 9})  # swscale refuses the others
_MAX_SCALERS = 8


@dataclass(frozen=True)
class Geometry:
    """How the stored picture is displayed: transposed first, then flipped."""

    size: Size
    transpose: bool
    x_step: int
    y_step: int

    @classmethod
    def of(cls, frame: av.VideoFrame, pixel_aspect: float) -> "Geometry":
        width, height = max(1, round(frame.width * pixel_aspect)), frame.height
        # `frame.rotation` cannot tell a mirror from a turn. The matrix maps (x, y) to (ax + cy, bx + dy).
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        if abs(b) > abs(a):
            return cls((height, width), True, -1 if c < 0 else 1, -1 if b < 0 else 1)
        return cls((width, height), False, -1 if a < 0 else 1, -1 if d < 0 else 1)


class Picture:
    """A decoded frame that waits to be converted."""

    def __init__(self, path: Path, frame: av.VideoFrame, geometry: Geometry) -> None:
        self._path, self._frame, self._geometry, self._transfer = path, frame, geometry, frame.color_trc
        self._lock = threading.Lock()  # PyAV rewrites a frame's colour tags while it converts

    def rgb(self, size: Size) -> np.ndarray:
        if self._transfer not in HDR_TRANSFERS:
            return self._upright(self._converted(size, "rgb24"))
        # Planar, because swscale's packed 48-bit output has wrong colours at native size.
        return self._upright(tone_map(self._converted(size, "gbrp16le"), self._transfer))

    def luma(self, size: Size) -> np.ndarray | None:
        stored = self._frame.format.name.startswith("yuv") and self._transfer not in HDR_TRANSFERS
        return self._upright(self._converted(size, "gray")) if stored else None

    def _converted(self, size: Size, layout: str) -> np.ndarray:
        stored_size = (size[1], size[0]) if self._geometry.transpose else size
        try:
            with self._lock:
                return _convert(_progressive(self._frame, layout), stored_size, layout)
        except av.FFmpegError as error:
            raise UnreadableError(self._path, f"cannot convert its pixels: {error.strerror}") from None

    def _upright(self, picture: np.ndarray) -> np.ndarray:
        geometry = self._geometry
        turned = picture.swapaxes(0, 1) if geometry.transpose else picture
        return np.ascontiguousarray(turned[:: geometry.y_step, :: geometry.x_step])


class _Scalers(threading.local):
    """Setting up swscale costs more than using it, so each thread keeps a context for each conversion."""

    def __init__(self) -> None:
        self._by_key: dict[object, VideoReformatter] = {}

    def get(self, key: object) -> VideoReformatter:
        if key not in self._by_key:
            if len(self._by_key) >= _MAX_SCALERS:
                del self._by_key[next(iter(self._by_key))]
            self._by_key[key] = VideoReformatter()
        return self._by_key[key]


_scalers = _Scalers()


def _convert(frame: av.VideoFrame, size: Size, layout: str) -> np.ndarray:
    # swscale's grey is BT.601's, and from any other matrix it would get there through RGB.
    own_matrix = frame.colorspace in _KNOWN_MATRICES and layout != "gray"
    converted = _scalers.get((frame.width, frame.height, frame.format.name, size, layout)).reformat(
        frame,
        *size,
        format=layout,
        src_colorspace=None if own_matrix else Colorspace.ITU601,
        src_color_range=frame.color_range,
        dst_color_range=ColorRange.JPEG,
        interpolation=_FLAGS,
        threads=1,
    )
    values = converted.to_ndarray()
    return values.copy() if converted is frame else values  # never hand out the decoder's own buffer


def _progressive(frame: av.VideoFrame, layout: str) -> av.VideoFrame:
    """Keep one field of an interlaced frame: a blend of both would show every moving edge twice."""
    if not frame.interlaced_frame:
        return frame
    field = _convert(frame, (frame.width, frame.height), layout)[::2]
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(field), format=layout)
