"""Find the files that a listing names, and keep the items that suit the purpose."""

import os
import posixpath
from collections import defaultdict
from pathlib import Path

from vidseq.datasets.formats.ucf101 import group_of
from vidseq.datasets.item import Dataset, Item, Split
from vidseq.datasets.listing import Listing, Row, Source
from vidseq.datasets.merge import merge_rows, unify_spellings
from vidseq.datasets.textfile import File
from vidseq.datasets.tree import Tree, digest
from vidseq.errors import VidseqError
from vidseq.progress import examples

_IDENTITY = ("number", "coco_id", "names_media")


class Finder:
    """Looks each listed name up once."""

    def __init__(self, tree: Tree, listing: Listing) -> None:
        self._tree, self._listing = tree, listing
        self.known: dict[tuple[str, File], str | None] = {}
        self._bases = {
            file: str(file.parent if isinstance(file, Path) and file != tree.root else tree.root)
            for file in {row.file for row in listing.rows}
        }

    def __call__(self, listed: str, row: Row) -> str | None:
        if (key := (listed, row.file)) not in self.known:
            names = self._tree.find(listed, self._bases[row.file])
            # Published archives sometimes hold a second copy of their images in a nested folder.
            if len(names) > 1 and not self._listing.published:
                raise VidseqError(f"{row.where}: {listed} could be {examples(names)}. Write its full path.")
            self.known[key] = min(names, key=len, default=None)
        return self.known[key]

    def media(self, row: Row) -> str | None:
        if self._listing.scanned:
            return row.name
        if not row.names_media:
            return None
        found = (self(name, row) for name in (row.name, *row.other_names) if name)
        return next((name for name in found if name is not None), None)


def assemble(source: Source, listing: Listing, clips: bool) -> Dataset:
    tree, find = source.tree, Finder(source.tree, listing)
    rows, notes = listing.rows, list(listing.notes)
    if source.wants_media_only:
        rows = [
            Row(r.name, r.file, r.line, r.other_names, r.files, r.texts, **{key: getattr(r, key) for key in _IDENTITY})
            for r in rows
        ]
    else:
        for row in rows:
            row.group = row.group or group_of(row.name.replace("\\", "/"))
        notes += unify_spellings(rows)
    timeline = source.purpose == "action" and not clips and any(row.span for row in rows)

    by_file: dict[tuple[str, str | None], list[Row]] = defaultdict(list)
    for row in rows:
        found = find.media(row)
        by_file[tree.id_of(_unfound_name(row) if found is None else found), found].append(row)
    items = []
    for (name, found), same in by_file.items():
        path = None if found is None else tree.root / found
        items += merge_rows(name, same, path, _input_files(tree, find, same), timeline)

    if not timeline:
        items = _annotated(source, items, notes)
    absent: dict[str, Split | None] = {}
    if any(row.name or row.files for row in rows):
        items, absent = _present(source, listing, items, notes)
    if not listing.scanned and any(item.path and item.path.is_relative_to(tree.root) for item in items):
        listed = set(find.known.values())
        unlisted = [n for n in tree.media if n not in listed and n.rpartition("/")[0] not in listed]
        if unlisted:
            notes.append(f"Left out {len(unlisted):,} media files that have no rows: {examples(unlisted)}.")
    if tree.unreadable:
        notes.append(f"Left out folders that cannot be read: {examples(tree.unreadable)}.")
    official = listing.published and any(item.split for item in items)
    notes.insert(0, _summary(source, listing, items))
    return Dataset(tree.root, listing.format, tuple(items), official, listing.folds, absent, tuple(notes))


def _unfound_name(row: Row) -> str:
    """The listed name or, without one, a name that survives reordering the table."""
    if row.name:
        return posixpath.normpath(row.name.replace("\\", "/"))
    content = [sorted(part.items()) for part in (row.files, row.texts, row.slots, row.slot_probabilities)]
    return f"{row.split or 'item'}-{digest(repr(content))}"


def _input_files(tree: Tree, find: Finder, rows: list[Row]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for row in rows:
        for name, listed in row.files.items():
            found = find(listed, row)
            if found is not None and files.setdefault(name, tree.root / found) != tree.root / found:
                raise VidseqError(f"{row.where}: {row.name} has a second {name} file. Give each row its own id.")
    return files


def _annotated(source: Source, items: list[Item], notes: list[str]) -> list[Item]:
    if source.wants_media_only:
        return items
    needs = {"caption": lambda item: bool(item.captions)}
    if source.purpose == "action":
        needs = {"label": lambda item: bool(item.labels) or item.value is not None}
    elif source.purpose == "describe" and any(item.slots or item.slot_probabilities for item in items):
        needs["slots"] = lambda item: bool(item.slots or item.slot_probabilities)
    for what, has in needs.items():
        if lacking := [item.id for item in items if not has(item)]:
            notes.append(f"Left out {len(lacking):,} items with no {what}: {examples(lacking)}.")
            items = [item for item in items if has(item)]
    if not items:
        raise VidseqError(
            f"{source.named or source.tree.root}: no item has {' and '.join(needs)}. "
            "Check that the annotations name the same files."
        )
    return items


def _present(
    source: Source, listing: Listing, items: list[Item], notes: list[str]
) -> tuple[list[Item], dict[str, Split | None]]:
    """The items that have something to read, and the ids of the others."""
    offered = {name for row in listing.rows for name in (*row.files, *row.texts)}
    streams = set() if source.purpose == "flow" else offered & set(source.inputs or offered)
    present, absent = [], {}
    for item in items:
        if item.path or any(name in item.files or name in item.texts for name in streams):
            present.append(item)
        else:
            absent[item.id] = item.split
    if not present:
        has_slots = any(item.slots or item.slot_probabilities for item in items)
        if (source.purpose in ("action", "caption") or has_slots) and not streams and not source.tree.media:
            notes.append(f"There is no media under {source.tree.root}.")
            return items, {}
        raise VidseqError(
            f"{listing.rows[0].file}: none of the {len(absent):,} listed files is under {source.tree.root} "
            f"({examples(list(absent))}). Give the media folder as DATA and this file with --annotations."
        )
    if absent:
        notes.append(f"{len(absent):,} of {len(items):,} listed items have no file: {examples(list(absent))}.")
    for name in sorted(streams):
        if lacking := [item.id for item in present if name not in item.files and name not in item.texts]:
            notes.append(f"{len(lacking):,} items have no {name}: {examples(lacking)}.")
    return present, absent


def _summary(source: Source, listing: Listing, items: list[Item]) -> str:
    fold = f", fold {source.fold}" if listing.folds > 1 and not source.wants_media_only else ""
    where = os.path.commonpath([str(file) for file in {row.file for row in listing.rows}])
    return f"Read {where} as {listing.format}{fold}: {len(items):,} items."
