"""What a format reader is given, and what it gives back."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from vidseq.datasets.item import Split
from vidseq.datasets.table import TABLE_SUFFIXES, Table, read_table
from vidseq.datasets.textfile import File, read_json, read_lines
from vidseq.datasets.tree import Tree
from vidseq.errors import VidseqError

Purpose = Literal["flow", "features", "action", "caption", "describe"]

# For each role, the headers that are taken for it, best first.
ROLES = {
    "path": ("path", "file", "file_name", "file_path", "video", "image", "image_name"),
    "id": ("video_id", "image_id", "id"),
    "label": ("label", "labels", "class"),
    "caption": ("caption", "captions", "sentence"),
    "split": ("split", "subset"),
    "group": ("group",),
    "start": ("start", "start_seconds", "start_time", "start (s)"),
    "end": ("end", "end_seconds", "end_time", "end (s)", "stop", "stop (s)"),
    "value": ("value",),
}
HEADERS = (*(header for headers in ROLES.values() for header in headers), "mr", "ref", "youtube_id", "comment")


@dataclass(slots=True)
class Row:
    """One statement about one file, before the file is looked for. The fields are those of Item."""

    name: str  # as it is listed; empty where there is no media
    file: File
    line: int = 0
    other_names: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)
    span: tuple[float, float] | None = None
    labels: Sequence[str] = ()
    value: float | None = None
    captions: Sequence[str] = ()
    slots: Mapping[str, str] = field(default_factory=dict)
    slot_probabilities: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    split: Split | None = None
    group: str | None = None
    number: int | None = None
    coco_id: int | None = None
    names_media: bool = True  # False where `name` is only an id, and each input has a column

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else str(self.file)


@dataclass
class Listing:
    format: str
    rows: list[Row]
    published: bool = True  # so its split, if it has one, is official
    folds: int = 1
    notes: list[str] = field(default_factory=list)
    scanned: bool = False  # the names come from the tree itself and need no look-up


@dataclass
class Source:
    """The data as a reader sees it. With a `named` file, readers look at that file only."""

    tree: Tree
    purpose: Purpose
    named: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    slots: Sequence[str] | None = None
    media: str | None = None
    fold: int = 1
    _parsed: dict[tuple[str, File], Any] = field(default_factory=dict, init=False)

    @property
    def wants_media_only(self) -> bool:
        return self.purpose in ("flow", "features")

    def fold_pattern(self, folds: int) -> str:
        """Matches the numbers of the folds to read. A fold that does not exist is refused later."""
        return str(self.fold) if 1 <= self.fold <= folds and not self.wants_media_only else f"[1-{folds}]"

    def find(self, pattern: str, named: Sequence[str] = (), beside: Sequence[str] = ()) -> list[Path]:
        """Files whose name matches, up to two folders down, or else in the folders `beside` DATA.

        A file that the user named is returned if it matches, or has one of the `named` suffixes.
        """
        matches = re.compile(pattern, re.IGNORECASE).fullmatch
        if self.named:
            return [self.named] if matches(self.named.name) or self.named.suffix.lower() in named else []
        root = self.tree.root
        found = [root / n for n in self.tree.files if matches(n.rpartition("/")[2]) and n.count("/") <= 2]
        for folder in beside:
            found = found or siblings(root.parent / folder, pattern)
        return found

    def json(self, path: Path) -> Any:
        if ("json", path) not in self._parsed:
            self._parsed["json", path] = read_json(path)
        return self._parsed["json", path]

    def table(self, path: File) -> Table:
        if ("table", path) not in self._parsed:
            expected = (*HEADERS, *self.columns.values(), *self.inputs, *(self.slots or ()))
            self._parsed["table", path] = read_table(path, expected)
        return self._parsed["table", path]

    def tables(self, pattern: str, *headers: str) -> list[Table]:
        """The tables that `find` gives and that have all of `headers`."""
        tables = (self.table(path) for path in self.find(pattern, TABLE_SUFFIXES))
        return [table for table in tables if table.has(*headers)]

    def documents(self, pattern: str, *keys: str) -> list[tuple[Path, Any]]:
        """The JSON files that `find` gives and whose object, or first record, has all of `keys`."""
        found = []
        for path in self.find(pattern, (".json",)):
            document = self.json(path)
            first = document[0] if isinstance(document, list) and document else document
            if isinstance(first, dict) and all(key in first for key in keys):
                found.append((path, document))
        return found


def siblings(folder: Path, pattern: str) -> list[Path]:
    """The files in `folder` whose name matches."""
    with suppress(OSError):
        matching = (path for path in folder.iterdir() if re.fullmatch(pattern, path.name, re.IGNORECASE))
        return sorted(path for path in matching if not path.name.startswith("."))
    return []


def read_class_names(path: Path) -> dict[str, str]:
    """The lines `id name` of a class list, if there is one."""
    pairs = (text.split(maxsplit=1) for _, text in (read_lines(path) if path.exists() else []))
    return {pair[0]: pair[-1] for pair in pairs}


@contextmanager
def reading(file: File, line: int = 0) -> Iterator[None]:
    """Turn a bad value, or a record of the wrong shape, into a message that says where it is."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        if isinstance(error, ValueError):
            cause = str(error)
        else:
            detail = f"{error} is missing" if isinstance(error, KeyError) else error
            cause = f"a record does not fit the format ({detail}). Compare it with the published file"
        raise VidseqError(f"{Row('', file, line).where}: {cause}.") from None
