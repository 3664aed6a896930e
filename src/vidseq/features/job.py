"""A piece of extraction work."""

import math
from dataclasses import dataclass

from vidseq.errors import UnreadableError
from vidseq.store.catalog import Source
from vidseq.store.spec import FeatureSpec


@dataclass(eq=False)
class Job:
    """The features that one source lacks. They share an encoder and a sampling."""

    source: Source
    stored_rows: dict[FeatureSpec, int]  # what an interrupted job left of each
    text: str = ""
    error: UnreadableError | None = None
    frames: int = 0

    @property
    def spec(self) -> FeatureSpec:
        return next(iter(self.stored_rows))

    def expected_rows(self, spec: FeatureSpec) -> int:
        source = self.source
        rows = source.frames * spec.fps / source.rate if spec.fps and source.rate else source.frames / spec.every
        return max(1, math.ceil(rows) - self.stored_rows[spec])
