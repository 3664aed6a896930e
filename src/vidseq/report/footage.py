"""Getting back from an item to the frames that show it."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from vidseq.datasets.item import Item
from vidseq.errors import UnreadableError
from vidseq.filetypes import shows_pictures
from vidseq.media.frames import probe, read_frames
from vidseq.media.sampling import Choice, choose

_SEEK_SECONDS = 10.0  # a shorter gap is decoded as quickly as it is skipped


@dataclass(frozen=True)
class Footage:
    """A video, a frame folder or an image, with the times of the item's first and last frame in it."""

    path: Path
    folder_rate: float
    first_seconds: float
    last_seconds: float

    def spread(self, count: int) -> np.ndarray:
        """The middles of `count` equal parts."""
        return np.linspace(self.first_seconds, self.last_seconds, 2 * count + 1)[1::2]

    def sample(self, count: int, step: int = 1) -> list[Choice]:
        """Frames from all over the item, or the only one of a still."""
        return list(self.at(np.unique(self.spread(count)), step))

    def at(self, times: Iterable[float], step: int = 1) -> Iterator[Choice]:
        """A frame for each of these rising times. The last frame stands for any time past the end."""
        waiting = deque(times)
        while waiting:
            sought = waiting[0]
            seek = sought if sought > _SEEK_SECONDS else 0.0
            frames = read_frames(self.path, self.folder_rate, keep_partial=True, seek_seconds=seek)
            with closing(cast(Any, frames)):
                for choice in choose(frames, step=step):
                    while waiting and choice.frame.seconds >= waiting[0] - 1e-4:
                        sought = waiting.popleft()
                        yield choice
                    if not waiting or waiting[0] - sought > _SEEK_SECONDS:
                        break
                else:
                    yield from [choice] * len(waiting)
                    return


def find_footage(item: Item, folder_rate: float, input: str = "rgb") -> Footage | None:
    """From the file of `input`, or else from the first of the item's files that has pictures."""
    for path in filter(None, (item.files.get(input), item.path, *item.files.values())):
        with suppress(UnreadableError):
            if shows_pictures(path):
                info = probe(path, folder_rate)
                last = (info.frames - 1) / info.rate if info.rate else 0.0
                start, end = item.start_seconds or 0.0, item.end_seconds or last
                return Footage(path, folder_rate, min(start, last), min(end, last))
    return None
