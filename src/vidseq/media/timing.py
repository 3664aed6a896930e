"""Frame times and the frame rate, from timestamps that may be shuffled, missing or restarted."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_WINDOW = 8  # frames held back; B-frames in AVI misplace a timestamp by less than this
_RESTART_STEPS = 2 * _WINDOW  # a longer step back in time is a new clock, not a shuffle


def ordered_times(stamped: Iterable[tuple[float | None, T]], step: float) -> Iterator[tuple[float, T]]:
    """Keep the values in their order and deal the times out to them in rising order.

    `step` is the usual distance between two frames. It fills in for missing and repeated times.
    """
    values: deque[T] = deque()
    times: list[float] = []
    latest, offset, previous = -math.inf, 0.0, -math.inf

    def release() -> tuple[float, T]:
        nonlocal previous
        time = heapq.heappop(times)
        previous = time if time > previous else previous + step / 2  # half, so the clock can catch up
        return previous, values.popleft()

    for stamp, value in stamped:
        following = latest + step if latest > -math.inf else 0.0
        if stamp is not None and stamp + offset < latest - _RESTART_STEPS * step:
            offset = following - stamp
        time = following if stamp is None else stamp + offset
        latest = max(latest, time)
        heapq.heappush(times, time)
        values.append(value)
        if len(values) > _WINDOW:
            yield release()
    while values:
        yield release()


def average_rate(count: int, span: float, declared: float) -> float:
    """Frames a second of `count` frames whose first and last lie `span` seconds apart.

    The declared rate is exact where timestamps are rounded, so it wins whenever it fits them.
    """
    if count < 2 or span <= 0:
        return declared
    misfit = abs(span * declared - (count - 1))  # in frames
    return declared if misfit <= min(0.05 * count, 2 + 0.005 * count) else (count - 1) / span
