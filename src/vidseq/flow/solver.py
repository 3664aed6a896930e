"""TV-L1 optical flow, coarse to fine. A pair's result depends on that pair alone."""

import threading
from typing import NamedTuple

import cv2
import numpy as np

from vidseq.flow.grid import U, V, aligned_zeros, first_columns, kernel, pitch, row_start
from vidseq.flow.iterate import iterate
from vidseq.flow.median import median_filter
from vidseq.flow.warp import fill_table, linearise, table_floats


class Level(NamedTuple):
    """The work done on one pyramid level."""

    warps: int
    iterations: int  # for each warp
    weight: float  # lambda: the data term against smoothness
    tolerance: float = 0.0  # stop once an iteration moves the flow less than this, in px; 0 runs them all
    blend: float = 0.5  # see `linearise`


class Schedule(NamedTuple):
    levels: tuple[Level, ...]  # finest first; the last one serves for all coarser levels
    step: float
    depth: int
    smallest_side: int
    blur: float  # before each reduction


SCHEDULES = {
    # Coarse levels are cheap and, being averages, nearly free of noise: they get more work and more trust.
    "default": Schedule(
        (Level(2, 12, 0.3), Level(4, 16, 0.42), Level(6, 30, 0.6), Level(10, 40, 0.8)), 0.5, 32, 7, 0.6
    ),
    "opencv": Schedule((Level(5, 300, 0.15, tolerance=0.01, blend=0.0),), 0.8, 5, 16, 0.0),
}
_THETA = 0.3
_MEDIAN_EVERY = 30
_scratch = threading.local()


def solve(first: np.ndarray, second: np.ndarray, preset: str = "default") -> np.ndarray:
    """Flow (H, W, 2) in px between two grey images (H, W) on 0..255: second(x + flow) is about first(x)."""
    if first.ndim != 2 or first.shape != second.shape:
        raise ValueError(f"need two grey images of one size, got shapes {first.shape} and {second.shape}")
    schedule = SCHEDULES[preset]
    firsts, seconds = _pyramid(first, schedule), _pyramid(second, schedule)
    memory = _memory(*first.shape)
    flow = np.zeros((*firsts[-1].shape, 2), np.float32)
    for k in reversed(range(len(firsts))):
        height, width = firsts[k].shape
        # OpenCV scales by the nominal step, although rounding makes the true ratio differ.
        gain = (width / flow.shape[1], height / flow.shape[0]) if schedule.blur else (1 / schedule.step,) * 2
        flow = cv2.resize(flow, (width, height))
        _refine(firsts[k], seconds[k], flow, gain, memory, *schedule.levels[min(k, len(schedule.levels) - 1)])
    return flow


def _pyramid(image: np.ndarray, schedule: Schedule) -> list[np.ndarray]:
    levels = [np.ascontiguousarray(image, np.float32)]
    while len(levels) < schedule.depth:
        height, width = (round(side * schedule.step) for side in levels[-1].shape)
        if min(height, width) < schedule.smallest_side:
            break
        if schedule.blur:
            levels.append(cv2.resize(cv2.GaussianBlur(levels[-1], (0, 0), schedule.blur), (width, height)))
        else:
            levels.append(cv2.resize(levels[-1], None, fx=schedule.step, fy=schedule.step))
    return levels


def _memory(height: int, width: int) -> tuple[np.ndarray, ...]:
    """This thread's grid and two sample tables. Fresh pages for every pair would double the time."""
    if getattr(_scratch, "shape", None) != (height, width):
        _scratch.shape, _scratch.memory = (height, width), _allocate(height, width)
    return _scratch.memory


@kernel
def _allocate(height: int, width: int) -> tuple[np.ndarray, ...]:
    table = table_floats(height, width)
    return aligned_zeros(row_start(height + 1, width)), aligned_zeros(table), aligned_zeros(table)


@kernel
def _refine(
    first: np.ndarray,
    second: np.ndarray,
    flow: np.ndarray,
    gain: tuple[float, float],
    memory: tuple[np.ndarray, ...],
    warps: int,
    iterations: int,
    weight: float,
    tolerance: float,
    blend: float,
) -> None:
    """Scale `flow` by `gain`, then improve it in place."""
    grid, own, other = memory
    height, width = first.shape
    step = pitch(width)
    grid[: row_start(height + 1, width)] = 0
    for y in range(height):
        us, vs = grid[row_start(y, width) + U * step :], grid[row_start(y, width) + V * step :]
        for x in range(width):
            us[x], vs[x] = flow[y, x, 0] * gain[0], flow[y, x, 1] * gain[1]
    fill_table(own, first, blend > 0)
    fill_table(other, second, blend > 0)
    has_right = first_columns(width - 1, width)
    for _ in range(warps):
        linearise(grid, own, other, height, width, blend)
        if tolerance > 0:
            _converge(grid, height, width, iterations, weight, tolerance, has_right)
        else:
            iterate(grid, height, width, iterations, weight, _THETA, has_right)
            median_filter(grid, height, width)
    for y in range(height):
        us, vs = grid[row_start(y, width) + U * step :], grid[row_start(y, width) + V * step :]
        for x in range(width):
            flow[y, x, 0], flow[y, x, 1] = us[x], vs[x]


@kernel
def _converge(
    grid: np.ndarray, height: int, width: int, most: int, weight: float, tolerance: float, has_right: np.ndarray
) -> None:
    """OpenCV's inner loops, with their stopping test."""
    done, count = 0, 1
    while done < most:
        if done % _MEDIAN_EVERY == 0:
            median_filter(grid, height, width)
        count = min(count, _MEDIAN_EVERY - done % _MEDIAN_EVERY, most - done)
        excess = iterate(grid, height, width, count, weight, _THETA, has_right) / tolerance**2
        done += count
        if excess <= 1:
            return
        # Far from the tolerance, several iterations can share one pass without running past the stop.
        count = max(1, min(12, int(0.1 * done * np.log(excess))))
