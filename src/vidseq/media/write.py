"""Writes RGB frames as a video file."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from uuid import uuid4

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from vidseq.errors import VidseqError

_MUXERS = {".avi": "avi", ".mkv": "matroska", ".mov": "mov", ".mp4": "mp4"}
_BT709 = 1  # the same code for the matrix, the primaries and the transfer


def write_video(path: Path, frames: Iterable[np.ndarray], rate: float, *, lossless: bool = False) -> None:
    """Encode (H, W, 3) uint8 frames of one size as they arrive. `path` appears only once it is complete.

    The default is H.264 in yuv420p, which needs even sides: an odd one repeats its last row or column.
    `lossless` keeps the size and every pixel, but few players open it.
    """
    muxer = _MUXERS.get(path.suffix.lower())
    if muxer is None:
        raise VidseqError(f"{path}: cannot write this kind of video; end the name in {', '.join(_MUXERS)}")
    if not rate > 0:
        raise ValueError(f"rate must be above 0, not {rate}")
    temporary = path.with_name(f".{uuid4().hex}.tmp")
    try:
        _encode(temporary, muxer, iter(frames), Fraction(rate).limit_denominator(1001), lossless)
        temporary.replace(path)
    except (OSError, av.FFmpegError) as error:
        raise VidseqError(f"{path}: cannot be written: {error.strerror}") from error
    finally:
        temporary.unlink(missing_ok=True)


def _encode(path: Path, muxer: str, frames: Iterator[np.ndarray], rate: Fraction, lossless: bool) -> None:
    first = next(frames, None)
    if first is None:
        raise ValueError("a video needs at least one frame")
    height, width = first.shape[:2]
    padding = ((0, 0 if lossless else height % 2), (0, 0 if lossless else width % 2), (0, 0))
    is_mp4 = muxer in ("mp4", "mov")
    if not lossless:
        codec, layout, options = "libx264", "yuv420p", {"crf": "18", "preset": "veryfast"}
    elif is_mp4:
        codec, layout, options = "libx264rgb", "rgb24", {"qp": "0", "preset": "veryfast"}
    else:
        codec, layout, options = "ffv1", "bgr0", {}

    flags = {"movflags": "+faststart"} if is_mp4 else {}  # lets a browser play before the download ends
    with av.open(f"file:{path.absolute()}", "w", format=muxer, container_options=flags) as container:
        stream = container.add_stream(codec, rate, options)
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = width + padding[1][1], height + padding[0][1], layout
        if not lossless:  # players guess differently about an untagged video
            context.colorspace = context.color_primaries = context.color_trc = _BT709
            context.color_range = ColorRange.MPEG
        converter = VideoReformatter()
        for index, rgb in enumerate(chain([first], frames)):
            if rgb.shape != (height, width, 3) or rgb.dtype != np.uint8:
                raise ValueError(f"frame {index} is {rgb.dtype} {rgb.shape}, not uint8 {(height, width, 3)}")
            frame = av.VideoFrame.from_ndarray(np.pad(rgb, padding, mode="edge"), format="rgb24")
            if not lossless:
                frame = converter.reformat(
                    frame,
                    format=layout,
                    dst_colorspace=Colorspace.ITU709,
                    dst_color_range=ColorRange.MPEG,
                    interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
                )
            frame.pts, frame.time_base = index, 1 / rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
