"""The work directory: where everything lies, and which data sets it has seen."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from vidseq import atomic
from vidseq.datasets.item import Dataset
from vidseq.datasets.listing import Purpose
from vidseq.datasets.load import load_dataset
from vidseq.datasets.options import DataOptions
from vidseq.errors import VidseqError, reading
from vidseq.flow.index import FlowIndex
from vidseq.progress import say
from vidseq.store.catalog import Catalog
from vidseq.store.spec import FeatureSpec
from vidseq.store.store import Store

Place = str | os.PathLike[str] | None
Reading = Mapping[str, Any] | None  # how to read the data: fields of `DataOptions`


class Known(BaseModel):
    name: str
    options: DataOptions
    imported: list[FeatureSpec] = []


class _Memory(BaseModel):
    datasets: list[Known] = []  # the one used last comes last


class Workspace:
    def __init__(self, workdir: Place = None) -> None:
        self.root = Path(workdir or os.environ.get("VIDSEQ_WORKDIR") or "vidseq-work").expanduser().resolve()
        self.store = Store(self.root / "store")
        self.catalog = Catalog(self.root / "fingerprints.json")
        self.flow_index = FlowIndex(self.root / "flow-index")
        self.runs = self.root / "runs"
        self._memory_path = self.root / "datasets.json"

    def known(self, path: Path | None = None) -> Known | None:
        """What is remembered of this data set or, without a path, of the one used last."""
        matches = [known for known in self._memory().datasets if path in (None, known.options.path)]
        return matches[-1] if matches else None

    def options(self, data: Place, reading: Reading) -> DataOptions:
        """Fill in what the user left out from the last use of the same data."""
        path = _absolute(Path(data)) if data else None
        known = self.known(path)
        given = {key: value for key, value in (reading or {}).items() if value is not None}
        if "annotations" in given:
            given["annotations"] = _absolute(Path(given["annotations"]))
        if path is not None:
            # Data that is named again is read as it is named now; only how to see its images is kept.
            kept = known.options.model_dump(include={"media", "frame_rate"}) if known else {}
            return DataOptions(**{**kept, **given, "path": path})
        if known is None:
            raise VidseqError(f"No data set has been used in {self.root} yet. Name a folder or a table.")
        say(f"Using the data set last used here: {known.options.path}")
        return DataOptions(**{**known.options.model_dump(exclude={"fold", "inputs"}), **given})

    def load(
        self, options: DataOptions, purpose: Purpose, exclude: tuple[Path, ...] = (), quiet: bool = False
    ) -> Dataset:
        dataset = load_dataset(options, purpose, (self.root, *exclude))
        for note in () if quiet else dataset.notes:
            say(note)
        return dataset

    def remember(self, options: DataOptions, imported: list[FeatureSpec] | None = None) -> Known:
        datasets = self._memory().datasets
        stem = options.path.stem if options.path.is_file() else options.path.name or "data"
        # A namesake whose folder is gone is taken for this data set before it moved.
        moved = (k for k in datasets if k.options.path.name == options.path.name and not k.options.path.exists())
        known = self.known(options.path) or next(moved, None)
        if known is None:
            names = (stem if k == 1 else f"{stem}-{k}" for k in range(1, len(datasets) + 2))
            known = Known(name=next(n for n in names if all(n != k.name for k in datasets)), options=options)
        known = Known(name=known.name, options=options, imported=known.imported if imported is None else imported)
        memory = _Memory(datasets=[*(k for k in datasets if k.name != known.name), known])
        mark_written(self.root)
        atomic.write_text(self._memory_path, memory.model_dump_json(indent=1))
        return known

    def _memory(self) -> _Memory:
        if not self._memory_path.exists():
            return _Memory()
        with reading(self._memory_path):
            return _Memory.model_validate_json(self._memory_path.read_bytes())


def mark_written(folder: Path) -> None:
    """Keep a folder that vidseq made from ever being read as data. One that the user made is not marked."""
    if not folder.exists() or not any(folder.iterdir()):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".vidseq").touch()


def _absolute(path: Path) -> Path:
    path = path.expanduser()
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name
