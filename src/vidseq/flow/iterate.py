"""The primal-dual iteration of Zach, Pock and Bischof (2007)."""

from typing import Any

import numpy as np

from vidseq.flow.grid import GX, GY, INVERSE, PLANES, PUX, PUY, PVX, PVY, REST, U, V, inlined, kernel, pitch, row_start
from vidseq.flow.simd import LANES, load, lower, sqrt, store, upper

_TAU = 0.25


@inlined
def _primal_row(grid: np.ndarray, row: int, width: int, limit: np.float32, theta: np.float32, moved: Any) -> Any:
    """Threshold the data term and add the duals' divergence. Adds the squared change to `moved`."""
    step = pitch(width)
    above = -PLANES * step
    for at in range(row, row + width, LANES):
        u, v = load(grid, at + U * step), load(grid, at + V * step)
        gx, gy = load(grid, at + GX * step), load(grid, at + GY * step)
        pull = (load(grid, at + REST * step) - gx * u - gy * v) * load(grid, at + INVERSE * step)
        pull = lower(upper(pull, -limit), limit)
        div_u = load(grid, at + PUX * step) - load(grid, at + PUX * step - 1)
        div_u = div_u + (load(grid, at + PUY * step) - load(grid, at + PUY * step + above))
        div_v = load(grid, at + PVX * step) - load(grid, at + PVX * step - 1)
        div_v = div_v + (load(grid, at + PVY * step) - load(grid, at + PVY * step + above))
        du, dv = pull * gx + div_u * theta, pull * gy + div_v * theta
        store(grid, at + U * step, u + du)
        store(grid, at + V * step, v + dv)
        moved = moved + (du * du + dv * dv)
    return moved


@inlined
def _dual_row(grid: np.ndarray, row: int, under: int, width: int, rate: np.float32, has_right: np.ndarray) -> None:
    step = pitch(width)
    for x in range(0, width, LANES):
        at = row + x
        u, v, mask = load(grid, at + U * step), load(grid, at + V * step), load(has_right, x)
        ux, uy = (load(grid, at + U * step + 1) - u) * mask, load(grid, under + x + U * step) - u
        vx, vy = (load(grid, at + V * step + 1) - v) * mask, load(grid, under + x + V * step) - v
        # The tiny constant keeps still regions clear of denormal numbers, which some processors crawl on.
        shrink_u = 1 + rate * sqrt(ux * ux + (uy * uy + 1e-24))
        shrink_v = 1 + rate * sqrt(vx * vx + (vy * vy + 1e-24))
        both = 1 / (shrink_u * shrink_v)  # one division serves both components
        keep_u, keep_v = both * shrink_v, both * shrink_u
        store(grid, at + PUX * step, (load(grid, at + PUX * step) + rate * ux) * keep_u)
        store(grid, at + PUY * step, (load(grid, at + PUY * step) + rate * uy) * keep_u)
        store(grid, at + PVX * step, (load(grid, at + PVX * step) + rate * vx) * keep_v)
        store(grid, at + PVY * step, (load(grid, at + PVY * step) + rate * vy) * keep_v)


@kernel
def iterate(
    grid: np.ndarray, height: int, width: int, count: int, weight: float, theta: float, has_right: np.ndarray
) -> float:
    """Run `count` iterations in one pass over memory, and return the mean squared change of the last.

    Each iteration follows one row behind the one before, so the rows in play stay in cache. The result is
    exactly that of whole passes.
    """
    limit, rate = np.float32(weight * theta), np.float32(_TAU / theta)
    moved = np.zeros(count * LANES, np.float32)
    for front in range(height + count):
        for n in range(max(0, front - height), min(count, front + 1)):
            y = front - n
            if y < height:
                total = _primal_row(grid, row_start(y, width), width, limit, np.float32(theta), load(moved, n * LANES))
                store(moved, n * LANES, total)
            if y > 0:
                _dual_row(grid, row_start(y - 1, width), row_start(min(y, height - 1), width), width, rate, has_right)
    return moved[-LANES:].sum() / (height * width)
