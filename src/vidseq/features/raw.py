"""Pictures decoded on demand, for a backbone that trains."""

from contextlib import closing
from typing import Any, cast

import numpy as np

from vidseq.errors import UnreadableError
from vidseq.features.pictures import Pictures
from vidseq.flow.index import FlowIndex
from vidseq.media.frames import read_frames
from vidseq.media.sampling import choose
from vidseq.store.catalog import Source
from vidseq.store.spec import FeatureSpec

_SEEK_FROM_SECONDS = 10.0  # before this, decoding from the start is as quick


class RawPictures:
    """The pictures behind a source's stored features, row for row. It indexes like an array (T, H, W, 3)."""

    def __init__(self, source: Source, spec: FeatureSpec, times: np.ndarray, stored_flow: FlowIndex) -> None:
        self._source, self._spec, self._stored_flow = source, spec, stored_flow
        self.times = times
        side = spec.weights.size or 0 if spec.weights else 0
        self.shape: tuple[int, ...] = (len(times), side, side, 3)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        source, wanted = self._source, self.times[rows]
        seek = wanted[0] if wanted[0] > _SEEK_FROM_SECONDS else 0.0
        # After a seek the frame numbers are estimates, and stored flow goes by number.
        make = Pictures(source, self._spec, None if seek else self._stored_flow)
        pictures: list[np.ndarray] = []
        frames = read_frames(source.path, source.rate or 1, keep_partial=source.keep_partial, seek_seconds=seek)
        with closing(cast(Any, frames)):
            for choice in choose(frames, step=self._spec.flow.step if self._spec.flow else 1):
                while choice.frame.seconds >= wanted[len(pictures)] - 1e-4:
                    pictures.append(make(choice).numpy())
                    if len(pictures) == len(wanted):
                        return np.stack(pictures)
        raise UnreadableError(source.path, "has fewer frames than when its features were extracted")
