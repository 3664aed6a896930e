"""Flow to files and back."""

import struct
from typing import cast

import cv2
import numpy as np

from vidseq.flow.grid import kernel
from vidseq.flow.solver import solve
from vidseq.media.source import Frame
from vidseq.store.spec import FlowSettings


def grey(frame: Frame, settings: FlowSettings) -> np.ndarray:
    luma = frame.luma(settings.size)
    return cv2.cvtColor(frame.rgb(settings.size), cv2.COLOR_RGB2GRAY) if luma is None else luma


def flow_between(first: Frame, second: Frame, settings: FlowSettings) -> np.ndarray:
    return solve(grey(first, settings), grey(second, settings), settings.preset)


@kernel
def _lrcn_image(flow: np.ndarray, scale: np.float32) -> np.ndarray:
    """LRCN's image in OpenCV's channel order: magnitude, y, x."""
    values = flow.ravel()
    image = np.empty(len(values) // 2 * 3, np.uint8)
    middle, black, white = np.float32(128.5), np.float32(0), np.float32(255)  # the half rounds to nearest
    for k in range(len(values) // 2):
        u, v = values[2 * k] * scale, values[2 * k + 1] * scale
        image[3 * k] = np.int32(min(np.sqrt(u * u + v * v) + middle, white))
        image[3 * k + 1] = np.int32(min(max(v + middle, black), white))
        image[3 * k + 2] = np.int32(min(max(u + middle, black), white))
    return image.reshape(flow.shape[0], flow.shape[1], 3)


def encode(flow: np.ndarray, settings: FlowSettings) -> list[bytes]:
    """The contents of the one or two files that hold a flow field (H, W, 2)."""
    if settings.format == "flo":
        return [b"PIEH" + struct.pack("<ii", flow.shape[1], flow.shape[0]) + flow.astype("<f4").tobytes()]
    if settings.format == "denseflow":
        levels = np.rint((flow + settings.bound) * (127.5 / settings.bound)).clip(0, 255).astype(np.uint8)
        images = [levels[..., 0], levels[..., 1]]
    else:
        images = [_lrcn_image(flow, np.float32(settings.scale))]
    if settings.format == "png":
        return [cv2.imencode(".png", images[0])[1].tobytes()]
    # The channels are not colours, so chroma subsampling would halve the flow's resolution.
    options = [cv2.IMWRITE_JPEG_QUALITY, settings.quality]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return [cv2.imencode(".jpg", image, options)[1].tobytes() for image in images]


def picture(files: list[bytes], settings: FlowSettings) -> np.ndarray:
    """What a backbone is shown: (H, W, 3) uint8 with the channels x, y and magnitude."""
    if settings.format in ("jpg", "png"):
        return _decode(files[0], cv2.IMREAD_COLOR_RGB)
    if settings.format == "flo":
        width, height = struct.unpack_from("<ii", files[0], 4)
        flow = np.frombuffer(files[0], "<f4", offset=12).reshape(height, width, 2).copy()
    else:
        levels = np.dstack([_decode(file, cv2.IMREAD_GRAYSCALE) for file in files]).astype(np.float32)
        flow = (levels - 128) * np.float32(settings.bound / 127.5)
    return cv2.cvtColor(_lrcn_image(flow, np.float32(settings.scale)), cv2.COLOR_BGR2RGB)


def _decode(file: bytes, mode: int) -> np.ndarray:
    return cast(np.ndarray, cv2.imdecode(np.frombuffer(file, np.uint8), mode))
