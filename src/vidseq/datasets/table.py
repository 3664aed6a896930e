"""The one table reader: delimited text, JSON records and workbooks become rows of text under a header."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from vidseq.datasets.textfile import File, parse_json, read_json, read_lines, read_text
from vidseq.datasets.workbook import read_sheets
from vidseq.errors import VidseqError

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx")
LIST_MARK = "\x1f"  # joins the members of a JSON list in one cell
HEADER_SEARCH_ROWS = 50

Line = tuple[int, list[str]]


def fold(text: str) -> str:
    """What is left of a name when case, spacing and Unicode spelling are ignored."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def heading(text: str) -> str:
    """`fold` for headers, where `Start Time` is also `start_time`."""
    return fold(text).replace("_", "")


@dataclass(frozen=True)
class Table:
    path: File
    header: list[str]
    rows: list[Line]  # each as wide as the header
    decimal_comma: bool = False

    def column(self, *names: str) -> int | None:
        """The position of the first of `names` that heads a column."""
        folded = [heading(name) for name in self.header]
        for name in map(heading, names):
            if folded.count(name) > 1:
                raise VidseqError(f"{self.path}: two columns are called {name!r}. Rename or remove one.")
            if name in folded:
                return folded.index(name)
        return None

    def has(self, *names: str) -> bool:
        return all(self.column(name) is not None for name in names)

    def select(self, *names: str) -> Iterator[Line]:
        """The rows, cut down to the named columns. A column that is not there is blank."""
        columns = [self.column(name) for name in names]
        return ((line, ["" if i is None else cells[i] for i in columns]) for line, cells in self.rows)


def read_table(path: File, expected: Collection[str]) -> Table:
    """Read a table whose header is the early row that holds most of the `expected` names."""
    known = {heading(name) for name in expected}
    suffix = Path(path.name).suffix.lower()
    if suffix == ".json":
        return records_table(path, read_json(path))
    if suffix in (".jsonl", ".ndjson"):
        return _from_records(path, [(n, parse_json(line, path, n)) for n, line in read_lines(path)])
    if suffix in (".xls", ".ods", ".numbers"):
        raise VidseqError(f"{path}: {suffix} workbooks cannot be read. Save it as .xlsx or CSV.")
    if suffix == ".xlsx" and isinstance(path, Path):
        sheet = max(read_sheets(path), key=lambda lines: _find_header(lines, known)[0], default=[])
        return _under_header(path, sheet, known)
    text = read_text(path)
    head = text.split("\n", HEADER_SEARCH_ROWS)[:HEADER_SEARCH_ROWS]
    delimiter = max(",\t;|", key=lambda d: _find_header(enumerate(line.split(d) for line in head), known)[0])
    return _under_header(path, split_cells(path, text, delimiter), known, decimal_comma=delimiter == ";")


def records_table(path: File, records: Any) -> Table:
    """A parsed JSON list of objects as a table, in which a record's position stands for its line."""
    if not isinstance(records, list):
        raise VidseqError(f"{path}: is not in a known JSON layout. Use a list of records, or a CSV table.")
    return _from_records(path, list(enumerate(records, 1)))


def _from_records(path: File, records: list[tuple[int, Any]]) -> Table:
    header: dict[str, str] = {}
    rows = []
    for line, record in records:
        if not isinstance(record, dict):
            raise VidseqError(f'{path}, line {line}: expected a record such as {{"path": "a.mp4", ...}}.')
        cells = {header.setdefault(heading(key), key.strip()): _json_cell(value) for key, value in record.items()}
        rows.append((line, cells))
    names = list(header.values())
    return Table(path, names, [(line, [cells.get(name, "") for name in names]) for line, cells in rows])


def _json_cell(value: Any) -> str:
    if isinstance(value, list):
        return LIST_MARK.join(map(_json_cell, value))
    if isinstance(value, float) and value != value:  # pandas writes NaN for an empty cell
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def split_cells(path: File, text: str, delimiter: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    lines, start = [], 1
    try:
        for cells in reader:
            lines.append((start, cells))
            start = reader.line_num + 1
    except csv.Error as error:
        if delimiter in "\t|":  # scripts write these without quoting, so a quotation mark is plain text
            return [(number, line.split(delimiter)) for number, line in enumerate(text.split("\n"), 1)]
        raise VidseqError(
            f"{path}, line {start}: the row cannot be read ({error}). "
            "Put quotation marks around the whole cell, and double those inside it."
        ) from None
    return lines


def _find_header(lines: Iterable[Line], known: set[str]) -> tuple[tuple[int, int], int]:
    """The best row's score and position. Titles lose because they hold fewer known names and cells."""
    scores = []
    for _, cells in islice(lines, HEADER_SEARCH_ROWS):
        names = {heading(cell).strip('"#') for cell in cells} - {""}
        scores.append((len(names & known), len(names)))
    best = max(scores, default=(0, 0))
    return best, scores.index(best) if scores else 0


def _under_header(path: File, lines: list[Line], known: set[str], decimal_comma: bool = False) -> Table:
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in lines)
    lines = [(line, cells) for line, cells in stripped if any(cells)]
    if not lines:
        raise VidseqError(f"{path}: is empty. A table needs a header and at least one row.")
    (matches, _), position = _find_header(lines, known)
    (_, first), *body = lines[position if matches else 0 :]
    header = [re.sub(r"^#\s*", "", name) for name in first]
    while not header[-1] and len(header) > 1:
        header.pop()
    if body and fold(body[-1][1][0]).rstrip(":") in ("total", "sum") and "" in body[-1][1]:
        body.pop()
    width, rows = len(header), []
    for line, cells in body:
        if cells == first or (cells[0].startswith(("# ", "```")) and not any(cells[1:])):
            continue  # the header of a second, pasted table, or a comment
        if matches and any(cells[width:]):
            raise VidseqError(
                f"{path}, line {line}: {len(cells)} cells under a header of {width}. "
                "Put quotation marks around a cell that contains the separator, or name the extra column."
            )
        rows.append((line, cells[:width] + [""] * (width - len(cells))))
    return Table(path, header, rows, decimal_comma)
