"""Flickr8k and Flickr30k: token files or Kaggle's tables, with the split lists where they are present."""

import re
from pathlib import Path

from vidseq.datasets.cells import SPLIT_NAMES
from vidseq.datasets.formats import own_table
from vidseq.datasets.item import Split
from vidseq.datasets.listing import Listing, Row, Source, reading, siblings
from vidseq.datasets.textfile import read_lines
from vidseq.datasets.tree import stem

TOKEN = re.compile(r"([^\t]+?)#\d+(?:\s+(.*))?")
# One row of Kaggle's Flickr30k file lacks its second bar, and quotation marks in it are plain text.
BARRED = re.compile(r"([^|]+?)\s*\|\s*\d+\s*\|?\s*(.*)")
SPLIT_LIST = r"(?:flickr_?\d+k\.)?(train|dev|val|test)(?:images)?\.txt"
NAMES = (r"flickr\d+k\.token\.txt|.*\.token", r"captions\.txt", r"(flickr30k_)?results\.csv")


def read(source: Source) -> Listing | None:
    for pattern in NAMES:
        for path in source.find(pattern, (".txt", ".token", ".csv", ".tsv"), beside=("Flickr8k_text", ".")):
            if listing := _read_captions(source, path):
                return _with_splits(listing, path.parent)
    return None


def _read_captions(source: Source, path: Path) -> Listing | None:
    if not source.named and path.name.lower() == "captions.txt":
        is_inside = path.is_relative_to(source.tree.root) or source.tree.root.name.lower() == "images"
        if not is_inside:
            return None
    lines = read_lines(path)
    first = lines[0][1].lower() if lines else ""
    if re.match(r"image_name\s*\|\s*comment_number", first):
        return _parse(path, lines[1:], BARRED, "image.jpg| 0| caption")
    if re.match(r"[^\t,;]+#\d+\s", first):
        return _parse(path, lines, TOKEN, "image.jpg#0, a tab and the caption")
    if path.name.lower() != "captions.txt":
        return None
    table = source.table(path)
    if table.has("image_name", "comment"):
        rows = [
            Row(name, path, n, captions=[text]) for n, (name, text) in table.select("image_name", "comment")
        ]
        return Listing("Flickr captions", rows)
    return own_table.read_rows(source, table)


def _parse(path: Path, lines: list[tuple[int, str]], pattern: re.Pattern[str], form: str) -> Listing:
    rows = []
    for line, text in lines:
        if not (match := pattern.fullmatch(text)):
            with reading(path, line):
                raise ValueError(f"{text[:60]!r} is not a caption line. Write {form}")
        rows.append(Row(match[1], path, line, captions=[match[2] or ""]))
    return Listing("Flickr captions", rows)


def _with_splits(listing: Listing, folder: Path) -> Listing:
    splits: dict[str, Split] = {}
    paths = siblings(folder, SPLIT_LIST)
    for path in paths:
        split = SPLIT_NAMES[re.sub(SPLIT_LIST, r"\1", path.name.lower())]
        for line, name in read_lines(path):
            if splits.setdefault(stem(name), split) != split:
                with reading(path, line):
                    raise ValueError(f"{name} is in the {splits[stem(name)]} list too. Remove it from one")
    for row in listing.rows:
        row.split = row.split or splits.get(stem(row.name))
    listing.published |= any(path.name.lower().startswith("flickr") for path in paths)
    return listing
