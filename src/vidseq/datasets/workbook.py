"""The sheets of an .xlsx workbook, as the text that was typed into them."""

import datetime
import warnings
import zipfile
from pathlib import Path
from typing import Any

from vidseq.datasets.textfile import check_size
from vidseq.errors import VidseqError


def read_sheets(path: Path) -> list[list[tuple[int, list[str]]]]:
    """The numbered rows of each visible sheet."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            check_size(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            for sheet in sheets:
                sheet.reset_dimensions()  # some writers record a wrong size, which would cut rows off
            return [[(n, [_text(cell) for cell in row]) for n, row in enumerate(s.rows, 1)] for s in sheets]
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise VidseqError(f"{path}: is not a readable workbook ({error}). Save it again as .xlsx or CSV.") from None


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        # A spreadsheet takes a typed 1:02 for hours and minutes, and then shows no seconds.
        value = value.total_seconds() / (1 if "s" in cell.number_format.lower() else 60)
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
