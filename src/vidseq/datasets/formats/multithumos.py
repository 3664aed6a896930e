"""MultiTHUMOS: a text file for each class, or one JSON file. THUMOS's validation videos are for training."""

from pathlib import Path
from typing import Any

from vidseq.datasets.cells import parse_seconds
from vidseq.datasets.listing import Listing, Row, Source, read_class_names, reading, siblings
from vidseq.datasets.textfile import read_lines

CLASS_LIST = "class_list.txt"


def read(source: Source) -> Listing | None:
    rows: list[Row] = []
    for path in source.find(CLASS_LIST):
        for file in siblings(path.parent / "annotations", r".+\.txt"):
            rows += _read_class(file)
    for path, document in [] if rows else source.documents(r"multithumos\.json"):
        rows += _read_json(path, document)
    timed = [row for row in rows if row.span is None or row.span[0] < row.span[1]]
    notes = [f"Left out {len(rows) - len(timed):,} intervals that cover no time."] * (len(timed) < len(rows))
    return Listing("MultiTHUMOS", timed, notes=notes) if rows else None


def _read_class(path: Path) -> list[Row]:
    rows = []
    for line, text in read_lines(path):
        with reading(path, line):
            if len(parts := text.split()) != 3:
                raise ValueError(f"{text!r} is not an interval. Write the video, the start and the end")
            span = parse_seconds(parts[1], decimal_comma=True), parse_seconds(parts[2], decimal_comma=True)
        row = Row(parts[0], path, line, span=span, labels=[path.stem])
        row.split = "test" if "_test_" in row.name else "train"
        rows.append(row)
    return rows


def _read_json(path: Path, document: Any) -> list[Row]:
    first = next(iter(document.values()), None) if isinstance(document, dict) else None
    if not isinstance(first, dict) or "actions" not in first:
        return []
    names, rows = read_class_names(path.with_name(CLASS_LIST)), []
    with reading(path):
        for video, record in document.items():
            rows.append(Row(video, path, split="test" if record["subset"].startswith("test") else "train"))
            for action in record["actions"]:
                label, span = str(action[0]), (float(action[1]), float(action[2]))
                rows.append(Row(video, path, span=span, labels=[names.get(label, label)], split=rows[-1].split))
    return rows
