"""From items to the fingerprinted sources of their inputs."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vidseq.datasets.item import Item
from vidseq.errors import UnreadableError, VidseqError
from vidseq.machine import Compute
from vidseq.media.source import check_file
from vidseq.store.catalog import Source, describe
from vidseq.store.spec import FeatureSpec, digest
from vidseq.workflows.results import Failure
from vidseq.workflows.workspace import Workspace


@dataclass
class Sources:
    """For each item that can be read, the source of each input that it has."""

    items: list[Item]
    of: dict[str, dict[str, Source]]
    failed: list[Failure]
    rate: float | None = None  # sources at a clearly different frame rate are made to look like this one
    keep_partial: bool = False

    def training_rate(self) -> float | None:
        training = (self.of[item.id] for item in self.items if item.split == "train")
        rates = [source.rate for sources in training for source in sources.values() if source.rate]
        return round(statistics.median_high(rates), 2) if rates else None

    def check_intervals(self) -> None:
        """Before any costly work. A header's length may be a little off, and so may a hand's timing."""
        for item in self.items:
            end = max((interval.end_seconds for interval in item.intervals), default=item.end_seconds or 0)
            for source in self.of[item.id].values():
                if source.rate and end > 1.02 * (length := source.frames / source.rate) + 1:
                    raise VidseqError(
                        f"{source.path} lasts {length:.1f} s, and an interval ends at {end:g} s. "
                        f"Are the times frame numbers? Then divide them by its rate, {source.rate:.4g}."
                    )

    def contents(self) -> dict[str, str]:
        """A fingerprint for each item. Texts do not count beside files: many items may say the same."""
        return {
            item.id: "+".join(
                sorted({s.fingerprint for name, s in sources.items() if name not in item.texts or len(sources) == 1})
            )
            for item in self.items
            if (sources := self.of[item.id])
        }


def imported_source(name: str) -> Source:
    return Source(Path(name), digest(["imported", name]))


def source_without_file(item: Item, spec: FeatureSpec) -> Source | None:
    """Text goes by itself. Imported features go by the item's id, or by the name that its text gives them."""
    text = item.texts.get(spec.input)
    if spec.encoder == "imported":
        return imported_source(text or item.id)
    return Source(Path(item.id), digest(text)) if text else None


def find_sources(
    workspace: Workspace, items: Sequence[Item], specs: Sequence[FeatureSpec], folder_rate: float, compute: Compute
) -> Sources:
    inputs = {spec.input: spec for spec in specs}
    in_table = {name for item in items for name in (*item.files, *item.texts)}

    def file_of(item: Item, name: str) -> Path | None:
        if inputs[name].encoder in ("imported", "words", "language"):
            return None
        return item.files.get(name) if name in in_table else item.path

    paths = [path for item in items for name in inputs if (path := file_of(item, name))]
    catalog = workspace.catalog.sources(paths, folder_rate, compute.cores)
    found = Sources([], {}, [])
    for item in items:
        sources = {}
        try:
            for name, spec in inputs.items():
                if path := file_of(item, name):
                    if isinstance(source := catalog[path], UnreadableError):
                        if spec.encoder != "log-mel":
                            raise source
                        check_file(path)
                        source = describe(path, folder_rate, pictures=False)  # an MP4 or WebM may hold only sound
                    sources[name] = source
                elif other := source_without_file(item, spec):
                    sources[name] = other
            if inputs and not sources:
                raise UnreadableError(Path(item.id), f"has no file for {' or '.join(inputs)}")
        except UnreadableError as error:
            found.failed.append(Failure(id=item.id, reason=error.about(item.path)))
        else:
            found.items.append(item)
            found.of[item.id] = sources
    return found
