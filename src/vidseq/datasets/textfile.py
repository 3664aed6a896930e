"""Annotation files as bytes, text, lines or JSON, within limits."""

import json
import re
import zipfile
from pathlib import Path
from typing import Any

from vidseq.errors import VidseqError

MAX_BYTES = 512 * 2**20
MAX_JSON_DEPTH = 32
ENCODINGS = ["ascii", "utf_8", "utf_16", "shift_jis", "cp1252"]

File = Path | zipfile.Path


def check_size(path: File, size: int) -> None:
    if size > MAX_BYTES:
        raise VidseqError(
            f"{path}: an annotation file may hold at most {MAX_BYTES >> 20} MB. "
            "Remove the columns or rows that you do not need."
        )


def read_text(path: File) -> str:
    """The file's text, with every line ending as a line feed."""
    from charset_normalizer import from_bytes

    try:
        check_size(path, path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).file_size)
        raw = path.read_bytes()
    except (OSError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", error)
        raise VidseqError(f"{path}: cannot be read ({cause}). Check the path and the file.") from None
    # A table is not prose, and language statistics on one can turn even valid UTF-8 into Japanese. With a
    # sample of one byte they have no say, and the strictest encoding that fits the whole file wins.
    match = from_bytes(
        raw, steps=1, chunk_size=1, threshold=1.0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise VidseqError(f"{path}: is not text in UTF-8, UTF-16, Windows-1252 or Shift-JIS. Save it as UTF-8.")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: File) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def read_json(path: File) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, path: File, first_line: int = 1) -> Any:
    """`text` as JSON; it starts at `first_line` of `path`."""
    too_deep = f"{path}, line {first_line}: JSON nested over {MAX_JSON_DEPTH} levels deep. Flatten it."
    try:
        document = json.loads(text)
    except RecursionError:
        raise VidseqError(too_deep) from None
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = re.sub(r"( starting)? at$", "", getattr(error, "msg", str(error)))
        raise VidseqError(f"{path}, line {line}: not valid JSON ({cause}). Correct it or export it again.") from None
    level = [document]
    for _ in range(MAX_JSON_DEPTH + 1):
        level = [node for node in level if type(node) in (dict, list)]
        if not level:
            return document
        level = [child for node in level for child in (node.values() if type(node) is dict else node)]
    raise VidseqError(too_deep)
