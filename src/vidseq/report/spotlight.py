"""Attention laid over a picture."""

import numpy as np
from PIL import Image

_SHADE = 0.18  # the brightness of what was not looked at


def spotlight(picture: np.ndarray, weights: np.ndarray, crop: bool) -> np.ndarray:
    """The picture (H, W, 3) lit by a grid of weights, the largest at full brightness.

    The grid spans what the backbone saw: the whole picture or, with `crop`, its central square.
    """
    height, width = picture.shape[:2]
    rows, columns = (min(height, width),) * 2 if crop else (height, width)
    top, left = (height - rows) // 2, (width - columns) // 2
    grid = Image.fromarray((weights / max(weights.max(), 1e-12)).astype(np.float32))
    seen = np.asarray(grid.resize((columns, rows), Image.Resampling.BICUBIC)).clip(0, 1)
    light = np.full((height, width, 1), _SHADE / 2, np.float32)
    light[top : top + rows, left : left + columns, 0] = _SHADE + (1 - _SHADE) * seen
    return (picture * light).round().astype(np.uint8)
