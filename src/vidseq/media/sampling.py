"""Which frames of a source are used, and which pair gives each one's flow."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vidseq.media.source import Frame


class Choice(NamedTuple):
    frame: Frame
    pair: tuple[Frame, Frame]  # the last frames repeat the last pair; a lone frame pairs with itself


def choose(frames: Iterable[Frame], every: int = 1, fps: float | None = None, step: int = 1) -> Iterator[Choice]:
    """Every `every`-th frame or, given `fps`, the frame nearest to each tick, repeated if the source is slower."""
    tick = 0
    for choice, until in _paired(frames, step):
        if fps is None:
            if choice.frame.index % every == 0:
                yield choice
            continue
        tick = tick or round(choice.frame.seconds * fps)  # after a seek, the ticks start there
        while tick / fps <= until:
            yield choice
            tick += 1


def _paired(frames: Iterable[Frame], step: int) -> Iterator[tuple[Choice, float]]:
    """Each frame, with the time up to which it is the nearest."""
    window: deque[Frame] = deque(maxlen=step + 1)
    for frame in frames:
        window.append(frame)
        if len(window) > step:
            yield Choice(window[0], (window[0], frame)), (window[0].seconds + window[1].seconds) / 2
    rest = list(window)[1:] if len(window) > step else list(window)
    for frame, after in zip(rest, rest[1:] + rest[-1:], strict=True):
        yield Choice(frame, (window[0], window[-1])), (frame.seconds + after.seconds) / 2 + 1e-6
