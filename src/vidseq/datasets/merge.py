"""Join the rows that speak of one file, or one segment of it, into items."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from vidseq.datasets.item import Interval, Item
from vidseq.datasets.listing import Row
from vidseq.datasets.table import fold
from vidseq.errors import VidseqError
from vidseq.progress import examples

MAX_CAPTION_CHARACTERS = 5000


def unify_spellings(rows: Sequence[Row]) -> list[str]:
    """Give labels, groups and slot values that differ only by case or spaces their commonest spelling."""
    notes: list[str] = []
    labels = _spellings((label for row in rows for label in row.labels), "labels", notes)
    groups = _spellings((row.group for row in rows if row.group), "groups", notes)
    slots = {
        slot: _spellings((row.slots.get(slot, "") for row in rows), f"values of {slot}", notes)
        for slot in dict.fromkeys(slot for row in rows for slot in row.slots)
    }
    for row in rows:
        row.labels = [labels[label] for label in row.labels]
        row.group = groups[row.group] if row.group else None
        if row.slots:
            row.slots = {slot: slots[slot][value] for slot, value in row.slots.items()}
    return notes


def _spellings(names: Iterable[str], kind: str, notes: list[str]) -> dict[str, str]:
    counts = Counter(names)
    forms = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        forms[fold(name)].append(name)
    merged = [" = ".join(map(repr, same)) for same in forms.values() if len(set(map(_tidy, same))) > 1]
    if merged:
        notes.append(f"Merged {kind} that differ only by case or spaces: {examples(merged)}.")
    return {name: _tidy(same[0]) for same in forms.values() for name in same}


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def merge_rows(
    name: str, rows: Sequence[Row], path: Path | None, files: Mapping[str, Path], timeline: bool
) -> list[Item]:
    """The items of one file. On a `timeline` it is one item; otherwise each distinct span is one."""
    shared = {field: _agreed_field(name, rows, field) for field in ("split", "group", "number", "coco_id")}
    if timeline:
        texts = _agreed_mapping(name, rows, "texts")
        return [Item(name, path, files, texts, intervals=_intervals(rows), **shared)]
    by_span = defaultdict(list)
    for row in rows:
        by_span[row.span].append(row)
    return [
        Item(
            f"{name}@{span[0]:.15g}-{span[1]:.15g}" if span else name,
            path,
            files,
            _agreed_mapping(name, same, "texts"),
            start_seconds=span[0] if span else None,
            end_seconds=span[1] if span else None,
            labels=tuple(dict.fromkeys(label for row in same for label in row.labels)),
            value=_agreed_field(name, same, "value"),
            captions=_captions(same),
            slots=_agreed_mapping(name, same, "slots"),
            slot_probabilities=_agreed_mapping(name, same, "slot_probabilities"),
            **shared,
        )
        for span, same in by_span.items()
    ]


def _intervals(rows: Sequence[Row]) -> tuple[Interval, ...]:
    intervals = []
    for row in rows:
        if not row.labels and row.value is None:
            continue
        if row.span is None:
            raise VidseqError(f"{row.where}: has no start and end, while other rows do. Fill them in.")
        labels: Sequence[str | None] = row.labels or (None,)
        intervals += [Interval(*row.span, label, row.value) for label in labels]
    return tuple(sorted(dict.fromkeys(intervals), key=lambda i: (i.start_seconds, i.end_seconds)))


def _captions(rows: Sequence[Row]) -> tuple[str, ...]:
    captions = []
    for row in rows:
        for caption in row.captions:
            if len(caption) > MAX_CAPTION_CHARACTERS:
                raise VidseqError(
                    f"{row.where}: a caption has {len(caption):,} characters, over the limit of "
                    f"{MAX_CAPTION_CHARACTERS:,}. Shorten it, or close its quotation marks."
                )
            captions.append(_tidy(caption))
    return tuple(filter(None, captions))


def _agreed_field(name: str, rows: Sequence[Row], field: str) -> Any:
    if len(rows) == 1:
        return getattr(rows[0], field)
    return _agreed(name, field, [(row, getattr(row, field)) for row in rows])


def _agreed_mapping(name: str, rows: Sequence[Row], field: str) -> Mapping[str, Any]:
    if len(rows) == 1:
        return getattr(rows[0], field)
    keys = dict.fromkeys(key for row in rows for key in getattr(row, field))
    return {key: _agreed(name, key, [(row, getattr(row, field).get(key)) for row in rows]) or "" for key in keys}


def _agreed(name: str, what: str, given: Sequence[tuple[Row, Any]]) -> Any:
    """The one value that the rows give; a blank agrees with anything."""
    first, agreed = None, None
    for row, value in given:
        if value is None or value == "":
            continue
        if first is None:
            first, agreed = row, value
        elif value != agreed:
            raise VidseqError(
                f"{row.where}: {name} has the {what} {value!r} here, but {agreed!r} at {first.where}. "
                f"Give it one {what}."
            )
    return agreed
