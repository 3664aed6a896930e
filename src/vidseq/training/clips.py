"""Which rows form a clip. Pure index arithmetic."""

import numpy as np


def covering_spans(rows: int, length: int, stride: int) -> list[tuple[int, int]]:
    """Windows at every stride. The last one ends at the last row, and none is counted twice."""
    last = max(0, rows - length)
    return [(start, min(rows, start + length)) for start in (*range(0, last, min(stride, length)), last)]


def random_span(rows: int, length: int, jitter: float, rng: np.random.Generator) -> tuple[int, int]:
    """A window at a random place, shortened by up to the share `jitter`."""
    length = min(rows, length)
    length -= int(rng.integers(int(jitter * length) + 1))
    start = int(rng.integers(rows - length + 1))
    return start, start + length
