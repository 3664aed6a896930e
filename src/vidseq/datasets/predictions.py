"""Pair a file of predicted captions with a file of references, for scoring without a run."""

from collections import defaultdict
from pathlib import Path

from vidseq.datasets.formats import coco, flickr, karpathy, msrvtt, own_table
from vidseq.datasets.listing import ROLES, Row, Source
from vidseq.datasets.table import records_table
from vidseq.datasets.tree import Tree, endings, stem
from vidseq.errors import VidseqError

REFERENCE_READERS = (coco.read, karpathy.read, msrvtt.read, flickr.read, own_table.read)

Key = tuple[str, tuple[float, float] | None]  # a name and, for a segment, its span


def read_scored_captions(predictions: Path, references: Path) -> tuple[list[str], list[list[str]]]:
    """Each predicted caption, and the references of the same image or clip."""
    known = _References(references)
    seen: dict[Key, Row] = {}
    for row in _predictions(predictions):
        key = known.match(row)
        if key in seen or len(row.captions) > 1:
            raise VidseqError(f"{row.where}: {row.name} has a second prediction. Keep one for each item.")
        seen[key] = row
    return [row.captions[0] for row in seen.values()], [known.captions[key] for key in seen]


def _source(path: Path) -> Source:
    return Source(Tree(path.parent), "caption", named=path)


def _predictions(path: Path) -> list[Row]:
    source = _source(path)
    if documents := source.documents("", "predictions"):
        table = records_table(path, documents[0][1]["predictions"])
    else:
        table = source.table(path)
    if table.column(*ROLES["caption"]) is None:
        raise VidseqError(f"{path}: has no captions. Give each record a `caption` and a `path` or `image_id`.")
    return own_table.read_rows(source, table).rows


class _References:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.captions: dict[Key, list[str]] = defaultdict(list)
        self._by_id: dict[Key, set[Key]] = defaultdict(set)
        self._by_name: dict[Key, set[Key]] = defaultdict(set)
        self._by_ending: dict[Key, set[Key]] = defaultdict(set)
        source = _source(path)
        for row in next(listing for read in REFERENCE_READERS if (listing := read(source))).rows:
            if captions := [caption for caption in row.captions if caption]:
                self._add(row, captions)
        if not self.captions:
            raise VidseqError(f"{path}: has no captions. Give COCO or Karpathy JSON, or a `caption` column.")

    def _add(self, row: Row, captions: list[str]) -> None:
        name = row.name.replace("\\", "/")
        key = name, row.span
        self.captions[key] += captions
        number = row.number if row.coco_id is None else row.coco_id
        self._by_id[name if number is None else str(number), row.span].add(key)
        for alias in (name, *row.other_names):
            self._by_name[alias, row.span].add(key)
        for ending in (*endings(name), *endings(stem(name))):
            self._by_ending[ending, row.span].add(key)

    def match(self, row: Row) -> Key:
        name = row.name.replace("\\", "/").removeprefix("./")
        keys = self._by_id.get((name, row.span)) or self._by_ending.get((name, row.span))
        for ending in (*endings(name), *endings(stem(name))):  # the prediction may give a longer path
            keys = keys or self._by_name.get((ending, row.span))
        if not keys:
            raise VidseqError(
                f"{row.where}: {row.name} has no references in {self.path}. "
                "Use the same ids or file names in both files."
            )
        if len(keys) > 1:
            raise VidseqError(f"{row.where}: {row.name} fits several files in {self.path}. Write its full path.")
        return next(iter(keys))
