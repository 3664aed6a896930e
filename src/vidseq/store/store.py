"""Reading the store: a folder for each `FeatureSpec`, holding shards."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from vidseq import atomic
from vidseq.errors import reading
from vidseq.store.shard import FORMAT, Shard, Unit
from vidseq.store.spec import FeatureSpec
from vidseq.store.versions import read_versioned


class Stored:
    """One source's features. It indexes like an array (T, ...), and reads only the rows asked for."""

    def __init__(self, pieces: list[tuple[Shard, int, int]]) -> None:
        self._pieces = pieces  # (shard, first row, end row)
        self._starts = [0, *accumulate(end - first for _, first, end in pieces)]
        self.shape = (self._starts[-1], *pieces[0][0].record.shape[1:])

    @cached_property
    def times(self) -> np.ndarray:
        return np.concatenate([shard.arrays()[1][first:end] for shard, first, end in self._pieces])

    def between(self, start_seconds: float | None, end_seconds: float | None) -> "Stored | None":
        """The rows with start <= t < end, or the nearest if none was chosen there. None past the end."""
        times, start = self.times, start_seconds or 0.0
        if start > times[-1] + max(1.0, np.diff(times[-2:]).sum()):
            return None
        low = min(int(np.searchsorted(times, start - 1e-6)), len(times) - 1)
        high = max(low + 1, int(np.searchsorted(times, np.inf if end_seconds is None else end_seconds - 1e-6)))
        pieces = [
            (shard, max(first, first + low - at), min(end, first + high - at))
            for (shard, first, end), at in zip(self._pieces, self._starts, strict=False)
        ]
        return Stored([piece for piece in pieces if piece[1] < piece[2]])

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        views = [shard.arrays()[0][first:end] for shard, first, end in self._pieces]
        if len(views) == 1:
            return views[0][rows]
        owner = np.searchsorted(self._starts, rows, side="right") - 1
        taken = np.empty((len(rows), *self.shape[1:]), np.result_type(*{view.dtype for view in views}))
        for k in np.unique(owner):
            taken[owner == k] = views[k][rows[owner == k] - self._starts[k]]
        return taken


class Shelf:
    """The shards of one spec, as they were when it was opened."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.shards: list[Shard] = []
        self.broken: list[Path] = []  # shards whose record cannot be read
        self._units: dict[str, list[tuple[Unit, Shard]]] = defaultdict(list)
        for path in sorted(folder.glob("[!.]*/")):
            try:
                self.shards.append(Shard(path))
            except (FileNotFoundError, ValueError):
                self.broken.append(path)
        for shard in self.shards:
            if shard.path.exists():
                for unit in shard.record.units:
                    self._units[unit.fingerprint].append((unit, shard))

    def stored_rows(self, fingerprint: str) -> int:
        """How many frames from the start of the source are here without a gap."""
        return sum(end - first for _, first, end in self._chain(fingerprint)[0])

    def has(self, fingerprint: str) -> bool:
        return self._chain(fingerprint)[1]

    def get(self, fingerprint: str) -> Stored | None:
        pieces, complete = self._chain(fingerprint)
        return Stored(pieces) if complete else None

    def fingerprints(self) -> list[str]:
        return [fingerprint for fingerprint in self._units if self.has(fingerprint)]

    def _chain(self, fingerprint: str) -> tuple[list[tuple[Shard, int, int]], bool]:
        """Units from two jobs may overlap, so each adds only what lies beyond those before it."""
        pieces, reached = [], 0
        for unit, shard in sorted(self._units.get(fingerprint, ()), key=lambda pair: pair[0].start):
            if unit.start > reached:
                break
            if unit.start + unit.length > reached:
                pieces.append((shard, unit.row + reached - unit.start, unit.row + unit.length))
                reached = unit.start + unit.length
            if unit.last:
                return pieces, True
        return pieces, False


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._shelves: dict[FeatureSpec, Shelf] = {}

    def folder(self, spec: FeatureSpec) -> Path:
        return self.root / spec.key

    def shelf(self, spec: FeatureSpec) -> Shelf:
        if (shelf := self._shelves.get(spec)) is None:
            if (self.folder(spec) / "spec.json").exists():
                _read_spec(self.folder(spec) / "spec.json")
            shelf = self._shelves[spec] = Shelf(self.folder(spec))
        return shelf

    def refresh(self) -> None:
        self._shelves.clear()

    def specs(self) -> list[FeatureSpec]:
        return [_read_spec(path) for path in sorted(self.root.glob("*/spec.json"))]

    def register(self, spec: FeatureSpec) -> Path:
        """The spec's folder, ready for shards."""
        folder = self.folder(spec)
        if not (folder / "spec.json").exists():
            atomic.write_text(folder / "spec.json", json.dumps({"format": FORMAT, "spec": spec.model_dump()}, indent=1))
        return folder

    def verify(self) -> Iterator[tuple[Path, str | None]]:
        """Each shard with its fault, if any. A faulty one is dropped, so that extraction makes it again."""
        for spec in self.specs():
            shelf = self.shelf(spec)
            faults = [(path / "record.json", "is missing or unreadable") for path in shelf.broken]
            for path, fault in [*faults, *((shard.path, shard.fault()) for shard in shelf.shards)]:
                if fault:
                    atomic.remove(path.parent)
                yield path, fault
        self.refresh()


def _read_spec(path: Path) -> FeatureSpec:
    with reading(path):
        return FeatureSpec.model_validate(read_versioned(path, FORMAT)["spec"])
