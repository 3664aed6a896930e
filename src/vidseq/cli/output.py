"""Results on stdout, and the exit status."""

import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import typer

from vidseq.cli.display import printable

SOME_FAILED = 3


def finish(result: Any, as_json: bool, show: Callable[[Any], None]) -> None:
    """Print a workflow's result, then list what failed."""
    if as_json:
        print(json.dumps(result.model_dump(exclude_none=True), indent=1))
    else:
        show(result)
    for failure in getattr(result, "failed", ()):
        print(printable(f"Failed: {failure.id}: {failure.reason}"), file=sys.stderr)
    if getattr(result, "failed", ()):
        raise typer.Exit(SOME_FAILED)


def line(text: str = "") -> None:
    print(printable(text))


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Plain aligned columns, which are never wrapped or cut, so that they can be piped."""
    cells = [[_cell(value) for value in row] for row in ([header] if header else []) + list(rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if value >= 2 and value.is_integer() else f"{value:.4f}"
    return "" if value is None else printable(value).replace("\n", " ")


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)
