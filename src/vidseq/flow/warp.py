"""Sampling the second frame along the flow, which linearises the data term around it."""

from typing import Any

import numpy as np

from vidseq.flow.grid import (
    GX,
    GY,
    INVERSE,
    REST,
    U,
    V,
    aligned_zeros,
    first_columns,
    inlined,
    kernel,
    pitch,
    row_start,
)
from vidseq.flow.simd import LANES, below, floor, load, load_channels, lower, store, store_folded, upper

_MARGIN = 5  # a sample is clamped to 3 px outside the image, and its taps reach 2 px further
# Keys' cubic kernel with a = -0.75, as in OpenCV, laid out as (power of t, falling; tap; channel).
_POWERS = [[-0.75, 1.25, -1.25, 0.75], [1.5, -2.25, 1.5, -0.75], [-0.75, 0, 0.75, 0], [0, 1, 0, 0]]
_TAPS = np.repeat(np.array(_POWERS, np.float32).ravel(), 4)


@inlined
def table_floats(height: int, width: int) -> int:
    return 4 * (height + 2 * _MARGIN) * (width + 2 * _MARGIN) + 4 * LANES


@kernel
def fill_table(table: np.ndarray, image: np.ndarray, replicate: bool) -> None:
    """Each pixel as (value, d/dx, d/dy, 0), so that one vector holds a row of four bicubic taps."""
    height, width = image.shape
    span = 4 * (width + 2 * _MARGIN)
    table[: table_floats(height, width)] = 0
    half = np.float32(0.5)
    border = _MARGIN if replicate else 0
    for outer in range(-border, height + border):
        y = min(max(outer, 0), height - 1)
        row, above, under = image[y], image[max(y - 1, 0)], image[min(y + 1, height - 1)]
        out = table[(outer + _MARGIN) * span + 4 * _MARGIN :]
        for x in range(width):
            out[4 * x] = row[x]
            out[4 * x + 1] = half * (row[min(x + 1, width - 1)] - row[max(x - 1, 0)])
            out[4 * x + 2] = half * (under[x] - above[x])
        first = (outer + _MARGIN) * span + 4 * _MARGIN
        for k in range(4 * border):
            table[first - 4 * border + k] = out[k % 4]
            out[4 * width + k] = out[4 * (width - 1) + k % 4]


@inlined
def _cubic(t: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    return ((a * t + b) * t + c) * t + d


@kernel
def linearise(grid: np.ndarray, first: np.ndarray, second: np.ndarray, height: int, width: int, blend: float) -> None:
    """Fill the data term from two sample tables.

    `blend` is the first frame's share of the gradient. When it is above zero, pixels that leave the frame
    also lose their data term, and take their flow from their neighbours.
    """
    step, span = pitch(width), 4 * (width + 2 * _MARGIN)
    columns, inside = np.arange(step).astype(np.float32), first_columns(width, width)
    work, samples = aligned_zeros(7 * step), aligned_zeros(4 * step)
    taps = _TAPS
    a, b, c, d = load(taps, 0), load(taps, 16), load(taps, 32), load(taps, 48)
    reach = np.float32(0.5 if blend > 0 else np.inf)
    for y in range(height):
        row = row_start(y, width)
        for x in range(0, width, LANES):
            at_x = lower(upper(load(columns, x) + load(grid, row + U * step + x), -3), width + 1)
            at_y = lower(upper(load(grid, row + V * step + x) + y, -3), height + 1)
            left, top = floor(at_x), floor(at_y)
            store(work, x, left)
            store(work, step + x, top)
            store(work, 2 * step + x, at_x - left)
            for k in range(4):
                weight = _cubic(at_y - top, taps[4 * k], taps[16 + 4 * k], taps[32 + 4 * k], taps[48 + 4 * k])
                store(work, (3 + k) * step + x, weight)
        for x in range(width):
            i = np.uintp(x)  # unsigned, so that indexing need not test for a negative index
            n = np.uintp(step)
            at = (int(work[n + i]) + _MARGIN - 1) * span + 4 * (int(work[i]) + _MARGIN - 1)
            total = load(second, at) * work[np.uintp(3) * n + i]
            total = total + load(second, at + span) * work[np.uintp(4) * n + i]
            total = total + load(second, at + 2 * span) * work[np.uintp(5) * n + i]
            total = total + load(second, at + 3 * span) * work[np.uintp(6) * n + i]
            store_folded(samples, 4 * x, total * _cubic(work[n + n + i], a, b, c, d))
        for x in range(0, width, LANES):
            u, v = load(grid, row + U * step + x), load(grid, row + V * step + x)
            at_x, at_y = load(columns, x) + u, v + y
            outside = upper(upper(0 - at_x, at_x - (width - 1)), upper(0 - at_y, at_y - (height - 1)))
            keep = load(inside, x) * below(outside, reach)
            value, gx, gy = load_channels(samples, 4 * x)
            own, own_gx, own_gy = load_channels(first, (y + _MARGIN) * span + 4 * (x + _MARGIN))
            gx, gy = (gx + (own_gx - gx) * blend) * keep, (gy + (own_gy - gy) * blend) * keep
            square = gx * gx + gy * gy
            store(grid, row + GX * step + x, gx)
            store(grid, row + GY * step + x, gy)
            store(grid, row + REST * step + x, own - value + gx * u + gy * v)
            store(grid, row + INVERSE * step + x, 1 / upper(square, 1e-12))
