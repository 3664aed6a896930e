"""TV-L1 optical flow, coarse to fine. A pair's result depends on that pair alone."""

import math
import threading
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vidseq.flow.grid import U, V, aligned_zeros, first_columns, kernel, pitch, row_start
from vidseq.flow.iterate import iterate
from vidseq.flow.median import median_filter
from vidseq.flow.pixel import MEDIAN_EVERY
from vidseq.flow.warp import fill_table, linearise, table_floats


class Level(NamedTuple):
    """The work done on one pyramid level."""

    warps: int
    iterations: int  # for each warp
    weight: float  # lambda: the data term against smoothness
    tolerance: float = 0.0  # stop once an iteration moves the flow less than this, in px; 0 runs them all
    blend: float = 0.5  # the first frame's share of the gradient

    @property
    def reach(self) -> float:
        """With a blend, a pixel that leaves the frame by this much takes its flow from its neighbours alone."""
        return 0.5 if self.blend else math.inf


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
Pyramids = list[tuple[np.ndarray, np.ndarray]]  # a pair at each size, finest first
_scratch = threading.local()


def solve(first: np.ndarray, second: np.ndarray, preset: str = "default") -> np.ndarray:
    """Flow (H, W, 2) in px between two grey images (H, W) on 0..255: second(x + flow) is about first(x)."""
    pair, memory = pyramids(first, second, preset), _memory(*first.shape)
    flow = np.zeros((1, 1, 2), np.float32)
    for k, gain, level in stages(pair, preset):
        flow = cv2.resize(flow, pair[k][0].shape[::-1])
        _refine(*pair[k], flow, gain, memory, *level, level.reach)
    return flow


def pyramids(first: np.ndarray, second: np.ndarray, preset: str) -> Pyramids:
    if first.ndim != 2 or first.shape != second.shape:
        raise ValueError(f"need two grey images of one size, got shapes {first.shape} and {second.shape}")
    return list(zip(_pyramid(first, SCHEDULES[preset]), _pyramid(second, SCHEDULES[preset]), strict=True))


def stages(pair: Pyramids, preset: str) -> Iterator[tuple[int, tuple[float, float], Level]]:
    """From the coarsest: a level's index, the factors in x and y for the flow that it inherits, and its work."""
    schedule = SCHEDULES[preset]
    for k in reversed(range(len(pair))):
        (height, width), before = pair[k][0].shape, pair[min(k + 1, len(pair) - 1)][0].shape
        # OpenCV scales by the nominal step, although rounding makes the true ratio differ.
        gain = (width / before[1], height / before[0]) if schedule.blur else (1 / schedule.step,) * 2
        yield k, gain, schedule.levels[min(k, len(schedule.levels) - 1)]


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
    reach: float,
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
        linearise(grid, own, other, height, width, blend, reach)
        if tolerance > 0:
            _converge(grid, height, width, iterations, weight, tolerance, has_right)
        else:
            iterate(grid, height, width, iterations, weight, has_right)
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
        if done % MEDIAN_EVERY == 0:
            median_filter(grid, height, width)
        count = min(count, MEDIAN_EVERY - done % MEDIAN_EVERY, most - done)
        excess = iterate(grid, height, width, count, weight, has_right) / tolerance**2
        done += count
        if excess <= 1:
            return
        # Far from the tolerance, several iterations can share one pass without running past the stop.
        count = max(1, min(12, int(0.1 * done * np.log(excess))))
