"""Sampling the second frame along the flow, which linearises the data term around it."""

import numpy as np

from vidseq.flow.grid import GX, U, V, aligned_zeros, first_columns, inlined, kernel, pitch, row_start, store_planes
from vidseq.flow.pixel import CUBIC, cubic, data_term, in_frame, near_frame
from vidseq.flow.simd import LANES, floor, load, load_channels, store, store_folded

_MARGIN = 5  # a sample is at most 3 px outside the image, and its taps reach 2 px further
_TAPS = np.repeat(np.array(CUBIC, np.float32).ravel(), 4)  # (power, tap, channel)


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


@kernel
def linearise(
    grid: np.ndarray, first: np.ndarray, second: np.ndarray, height: int, width: int, blend: float, reach: float
) -> None:
    """Fill the data term from two sample tables."""
    step, span = pitch(width), 4 * (width + 2 * _MARGIN)
    columns, inside = np.arange(step).astype(np.float32), first_columns(width, width)
    work, samples = aligned_zeros(7 * step), aligned_zeros(4 * step)
    taps = _TAPS
    a, b, c, d = load(taps, 0), load(taps, 16), load(taps, 32), load(taps, 48)
    for y in range(height):
        row = row_start(y, width)
        for x in range(0, width, LANES):
            at_x = near_frame(load(columns, x) + load(grid, row + U * step + x), width)
            at_y = near_frame(load(grid, row + V * step + x) + y, height)
            left, top = floor(at_x), floor(at_y)
            store(work, x, left)
            store(work, step + x, top)
            store(work, 2 * step + x, at_x - left)
            for k in range(4):
                weight = cubic(at_y - top, taps[4 * k], taps[16 + 4 * k], taps[32 + 4 * k], taps[48 + 4 * k])
                store(work, (3 + k) * step + x, weight)
        for x in range(width):
            i = np.uintp(x)  # unsigned, so that indexing need not test for a negative index
            n = np.uintp(step)
            at = (int(work[n + i]) + _MARGIN - 1) * span + 4 * (int(work[i]) + _MARGIN - 1)
            total = load(second, at) * work[np.uintp(3) * n + i]
            total = total + load(second, at + span) * work[np.uintp(4) * n + i]
            total = total + load(second, at + 2 * span) * work[np.uintp(5) * n + i]
            total = total + load(second, at + 3 * span) * work[np.uintp(6) * n + i]
            store_folded(samples, 4 * x, total * cubic(work[n + n + i], a, b, c, d))
        for x in range(0, width, LANES):
            u, v = load(grid, row + U * step + x), load(grid, row + V * step + x)
            keep = load(inside, x) * in_frame(load(columns, x) + u, v + y, width, height, reach)
            own = load_channels(first, (y + _MARGIN) * span + 4 * (x + _MARGIN))
            term = data_term(own, load_channels(samples, 4 * x), u, v, blend, keep)
            store_planes(grid, row + GX * step + x, step, term)
