"""The 5x5 median filter, as a sorting network on vectors."""

from typing import Any

import numpy as np

from vidseq.flow.grid import U, V, aligned_zeros, inlined, kernel, pitch, row_start
from vidseq.flow.pixel import median25, sort5
from vidseq.flow.simd import LANES, load, store


@inlined
def _sorted_at(values: np.ndarray, at: int, step: int) -> Any:
    return sort5(
        load(values, at),
        load(values, at + step),
        load(values, at + 2 * step),
        load(values, at + 3 * step),
        load(values, at + 4 * step),
    )


@kernel
def median_filter(grid: np.ndarray, height: int, width: int) -> None:
    """Filter both components of the flow in place, with replicated edges."""
    for plane in (U, V):
        _filter_plane(grid, plane, height, width)


@kernel
def _filter_plane(grid: np.ndarray, plane: int, height: int, width: int) -> None:
    step = pitch(width)
    ranks = aligned_zeros(25 * step)  # for each of five rows, its runs of five pixels in sorted order
    for y in range(-2, height + 2):
        source = row_start(min(max(y, 0), height - 1), width) + plane * step
        # The edge pixels borrow the zeros on either side of the row, which are put back below.
        for k in range(2):
            grid[source - 1 - k], grid[source + width + k] = grid[source], grid[source + width - 1]
        slot = (y + 2) % 5 * step
        for x in range(0, width, LANES):
            run = _sorted_at(grid, source + x - 2, 1)
            for k in range(5):
                store(ranks, slot + 5 * k * step + x, run[k])
        for k in range(2):
            grid[source - 1 - k] = grid[source + width + k] = 0
        if y < 2:
            continue
        target = row_start(y - 2, width) + plane * step
        for x in range(0, width, LANES):
            a, b = _sorted_at(ranks, x, step), _sorted_at(ranks, 5 * step + x, step)
            c, d = _sorted_at(ranks, 10 * step + x, step), _sorted_at(ranks, 15 * step + x, step)
            store(grid, target + x, median25(a, b, c, d, _sorted_at(ranks, 20 * step + x, step)))
        for x in range(width, step - LANES):
            grid[target + x] = 0
