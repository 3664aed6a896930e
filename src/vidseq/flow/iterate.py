"""The primal-dual iteration, over the rows of a grid."""

from typing import Any

import numpy as np

from vidseq.flow.grid import (
    GX,
    PLANES,
    PUX,
    PUY,
    PVX,
    PVY,
    U,
    V,
    inlined,
    kernel,
    load_planes,
    pitch,
    row_start,
    store_planes,
)
from vidseq.flow.pixel import TAU, THETA, dual, primal
from vidseq.flow.simd import LANES, load, store


@inlined
def _primal_row(grid: np.ndarray, row: int, width: int, limit: np.float32, theta: np.float32, moved: Any) -> Any:
    """Returns `moved` plus the squared change."""
    step = pitch(width)
    above = -PLANES * step
    for at in range(row, row + width, LANES):
        u, v = load(grid, at + U * step), load(grid, at + V * step)
        term = load_planes(grid, at + GX * step, step)
        div_u = load(grid, at + PUX * step) - load(grid, at + PUX * step - 1)
        div_u = div_u + (load(grid, at + PUY * step) - load(grid, at + PUY * step + above))
        div_v = load(grid, at + PVX * step) - load(grid, at + PVX * step - 1)
        div_v = div_v + (load(grid, at + PVY * step) - load(grid, at + PVY * step + above))
        du, dv = primal(u, v, term, div_u, div_v, limit, theta)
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
        store_planes(grid, at + PUX * step, step, dual(load_planes(grid, at + PUX * step, step), ux, uy, vx, vy, rate))


@kernel
def iterate(grid: np.ndarray, height: int, width: int, count: int, weight: float, has_right: np.ndarray) -> float:
    """Run `count` iterations in one pass over memory, and return the mean squared change of the last.

    Each iteration follows one row behind the one before, so the rows in play stay in cache. The result is
    exactly that of whole passes.
    """
    limit, rate = np.float32(weight * THETA), np.float32(TAU / THETA)
    moved = np.zeros(count * LANES, np.float32)
    for front in range(height + count):
        for n in range(max(0, front - height), min(count, front + 1)):
            y = front - n
            if y < height:
                total = _primal_row(grid, row_start(y, width), width, limit, np.float32(THETA), load(moved, n * LANES))
                store(moved, n * LANES, total)
            if y > 0:
                _dual_row(grid, row_start(y - 1, width), row_start(min(y, height - 1), width), width, rate, has_right)
    return moved[-LANES:].sum() / (height * width)
