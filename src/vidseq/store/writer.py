"""Gathering features into shards."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from types import TracebackType

import numpy as np

from vidseq.store.shard import Unit, write_shard
from vidseq.store.spec import FeatureSpec
from vidseq.store.store import Store

_FLUSH_SECONDS = 30  # the most work that a kill can lose
_FLUSH_BYTES = 128 << 20


@dataclass
class _Run:
    start: int
    blocks: list[np.ndarray] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    last: bool = False


class Writer:
    """Takes each source's rows in order. Leaving the `with` block, also by Ctrl-C, saves what it holds."""

    def __init__(self, store: Store, made_on: str) -> None:
        self._store = store
        self._made_on = made_on
        self._runs: dict[tuple[FeatureSpec, str], _Run] = {}
        self._bytes = 0
        self._flushed = time.monotonic()

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._flush()
        self._store.refresh()

    def add(self, spec: FeatureSpec, fingerprint: str, start: int, values: np.ndarray, times: list[float]) -> None:
        """Rows (n, ...) that follow those already added for this source."""
        if self._bytes > _FLUSH_BYTES or time.monotonic() - self._flushed > _FLUSH_SECONDS:
            self._flush()
        run = self._runs.setdefault((spec, fingerprint), _Run(start))
        # Raw series keep their precision; so does anything that half precision cannot hold.
        if spec.encoder != "series" and values.dtype in (np.float32, np.float64) and np.abs(values).max() < 65504:
            values = values.astype(np.float16)
        run.blocks.append(values)
        run.times.extend(times)
        self._bytes += values.nbytes

    def finish(self, spec: FeatureSpec, fingerprint: str) -> None:
        self._runs[spec, fingerprint].last = True

    def discard(self, spec: FeatureSpec, fingerprint: str) -> None:
        self._runs.pop((spec, fingerprint), None)

    def _flush(self) -> None:
        """Write everything but the newest block of unfinished sources, which may yet be marked as the last."""
        shards: dict[tuple, list[tuple[str, _Run]]] = defaultdict(list)
        for (spec, fingerprint), run in list(self._runs.items()):
            del self._runs[spec, fingerprint]
            if not run.last:
                newest = run.blocks.pop()
                run.times, times = run.times[: -len(newest)], run.times[-len(newest) :]
                self._runs[spec, fingerprint] = _Run(run.start + len(run.times), [newest], times)
            if run.blocks:
                shards[spec, run.blocks[0].shape[1:]].append((fingerprint, run))
        for (spec, _), runs in shards.items():
            rows = np.cumsum([0, *(len(run.times) for _, run in runs)]).tolist()
            units = [
                Unit(name, run.start, len(run.times), row, run.last)
                for (name, run), row in zip(runs, rows, strict=False)
            ]
            features = np.concatenate([block for _, run in runs for block in run.blocks])
            seconds = np.array([time for _, run in runs for time in run.times], "<f8")
            write_shard(self._store.register(spec), spec, units, np.ascontiguousarray(features), seconds, self._made_on)
        self._bytes, self._flushed = 0, time.monotonic()
