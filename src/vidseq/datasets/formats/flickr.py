"""Flickr8k and Flickr30k: token files or Kaggle's tables, with the split lists where they are present."""

import re
from pathlib import Path

from vidseq.datasets.cells import SPLIT_NAMES
from vidseq.datasets.formats import own_table
from vidseq.datasets.item import Split
from vidseq.datasets.listing import Listing, Row, Source, reading, siblings
from vidseq.datasets.textfile import read_lines
from vidseq.datasets.tree import stem
from vidseq.errors import VidseqError

NAMES = (r"flickr\d+k\.token\.txt|.*\.token", r"captions\.txt", r"(flickr30k_)?results\.csv")
SPLIT_LIST = r"(?:flickr_?\d+k\.)?(train|dev|val|test)(?:images)?\.txt"
TOKEN = re.compile(r"([^\t]+?)#\d+(?:\s+(.*))?")


def read(source: Source) -> Listing | None:
    if source.purpose == "action" and not source.named:
        return None
    # The captions lie beside DATA only where DATA is one of the published image folders.
    beside = ("Flickr8k_text", ".") if re.search("images|flick", source.tree.root.name.lower()) else ()
    for pattern in NAMES[:1] if source.named else NAMES:
        for path in source.find(pattern, (".txt", ".csv", ".tsv"), beside):
            if listing := _read_tokens(path) or _read_kaggle(source, path):
                return _with_splits(listing, path.parent)
    return None


def _read_tokens(path: Path) -> Listing | None:
    lines = read_lines(path)
    if not lines or not re.match(r"[^\t,;]+#\d+\s", lines[0][1]):
        return None
    rows = []
    for line, text in lines:
        if not (match := TOKEN.fullmatch(text)):
            raise VidseqError(f"{path}, line {line}: is not a caption line. Write a.jpg#0, a tab and the text.")
        rows.append(Row(match[1], path, line, captions=[match[2] or ""]))
    return Listing("Flickr captions", rows)


def _read_kaggle(source: Source, path: Path) -> Listing | None:
    table = source.table(path)
    if not table.has("image_name", "comment"):
        return own_table.read_rows(source, table) if path.name.lower() == "captions.txt" else None
    rows = []
    for line, (name, number, text) in table.select("image_name", "comment_number", "comment"):
        # One published row lacks the bar between its number and its caption.
        rows.append(Row(name, path, line, captions=[text or number.lstrip("0123456789").strip()]))
    return Listing("Flickr captions", rows)


def _with_splits(listing: Listing, folder: Path) -> Listing:
    splits: dict[str, Split] = {}
    paths = siblings(folder, SPLIT_LIST)
    for path in paths:
        split = SPLIT_NAMES[re.sub(SPLIT_LIST, r"\1", path.name.lower())]
        for line, name in read_lines(path):
            with reading(path, line):
                if splits.setdefault(stem(name), split) != split:
                    raise ValueError(f"{name} is in the {splits[stem(name)]} list too. Remove it from one")
    for row in listing.rows:
        row.split = row.split or splits.get(stem(row.name))
    listing.published |= any(path.name.lower().startswith("flickr") for path in paths)
    return listing
