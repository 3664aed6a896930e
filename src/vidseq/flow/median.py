"""The 5x5 median filter, as a sorting network on vectors."""

from typing import Any

import numpy as np

from vidseq.flow.grid import U, V, aligned_zeros, inlined, kernel, pitch, row_start
from vidseq.flow.simd import LANES, load, lower, store, upper


@inlined
def _sorted(a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    """Nine exchanges. The compiler drops those whose results go unused."""
    a, d = lower(a, d), upper(a, d)
    b, e = lower(b, e), upper(b, e)
    a, c = lower(a, c), upper(a, c)
    b, d = lower(b, d), upper(b, d)
    a, b = lower(a, b), upper(a, b)
    c, e = lower(c, e), upper(c, e)
    b, c = lower(b, c), upper(b, c)
    d, e = lower(d, e), upper(d, e)
    c, d = lower(c, d), upper(c, d)
    return a, b, c, d, e


@inlined
def _sorted_at(values: np.ndarray, at: int, step: int) -> Any:
    return _sorted(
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
            # With rows and columns sorted, the median is that of three values from the middle diagonals.
            a, b = _sorted_at(ranks, x, step), _sorted_at(ranks, 5 * step + x, step)
            c, d = _sorted_at(ranks, 10 * step + x, step), _sorted_at(ranks, 15 * step + x, step)
            e = _sorted_at(ranks, 20 * step + x, step)
            low = upper(upper(a[3], b[2]), upper(c[1], d[0]))
            middle = _sorted(a[4], b[3], c[2], d[1], e[0])[2]
            high = lower(lower(b[4], c[3]), lower(d[2], e[1]))
            store(grid, target + x, upper(lower(low, middle), lower(upper(low, middle), high)))
        for x in range(width, step - LANES):
            grid[target + x] = 0
