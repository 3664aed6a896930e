"""Skeletons, sensor readings and other arrays that run over time."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import numpy as np

from vidseq.errors import UnreadableError, VidseqError
from vidseq.media.source import check_file

_TABLES = (".csv", ".tsv")
_NTU_BODIES, _NTU_JOINTS = 2, 25
_GAPS = frozenset({"", "na", "n/a", "#n/a", "null", "none"})
# The whole name, or the name and a unit: "time", "Time (s)", "timestamp_ms", "frame_id", but not "time_acc".
_CLOCK = re.compile(
    r"(t|time|time.?stamp|datetime|date|seconds|frame|index|sample)"
    r"([ _]?(s|sec|ms|us|ns|id|idx|index|no|num|number|#)|\s*[(\[].*)?"
)


def read_series(path: Path, columns: Sequence[str] = ()) -> np.ndarray:
    """(T, ...) float32 with at least two axes. Gaps are filled by linear interpolation over time.

    A table whose header has these `columns` is read in their order.
    """
    check_file(path)
    if (suffix := path.suffix.lower()) in _TABLES:
        array = _in_order(path, *_read_delimited(path), list(columns))
    elif suffix in _READERS:
        array = _READERS[suffix](path)
    else:
        raise UnreadableError(path, f"not a series: the known kinds are {', '.join([*_READERS, *_TABLES])}")
    if array.dtype.kind not in "biuf":
        raise UnreadableError(path, f"it holds {array.dtype} values, not real numbers")
    if array.ndim == 0 or array.size == 0:
        raise UnreadableError(path, "it holds no time steps")
    with np.errstate(over="ignore"):
        series = np.array(array[:, None] if array.ndim == 1 else array, np.float32, order="C")
    if not np.isfinite(series).any():
        raise UnreadableError(path, "every value is missing")
    _fill_gaps(series.reshape(len(series), -1))
    return series


def column_names(paths: Iterable[Path]) -> tuple[str, ...]:
    """The channels in the header of the first readable table, if it has one."""
    for path in paths:
        with suppress(UnreadableError):
            if path.suffix.lower() in _TABLES:
                check_file(path)
                return tuple(_read_delimited(path)[1])
    return ()


def _in_order(path: Path, values: np.ndarray, names: list[str], wanted: list[str]) -> np.ndarray:
    if all(name == other or name not in wanted for name, other in zip(names, wanted, strict=False)):
        return values
    if sorted(names) != sorted(set(wanted)):
        raise UnreadableError(path, f"its columns are {', '.join(names)}, and the data set's are {', '.join(wanted)}")
    return values[:, [names.index(name) for name in wanted]]


def _fill_gaps(channels: np.ndarray) -> None:
    """Fill (T, C) in place. The ends repeat the nearest value, and a channel with none becomes zero."""
    known = np.isfinite(channels)
    for channel in np.flatnonzero(~known.all(axis=0)):
        steps, gaps = np.flatnonzero(known[:, channel]), np.flatnonzero(~known[:, channel])
        channels[gaps, channel] = np.interp(gaps, steps, channels[steps, channel]) if len(steps) else 0


def _read_npy(path: Path) -> np.ndarray:
    try:
        # Mapping never unpickles, and allocates nothing for a header that claims more than the file has.
        return np.lib.format.open_memmap(path, mode="r")
    except Exception:  # a bad header fails in several parsers
        raise UnreadableError(path, "not a plain NumPy array: it is damaged or holds objects") from None


def _read_mat(path: Path) -> np.ndarray:
    from scipy.io import loadmat

    try:
        variables = loadmat(path)
    except NotImplementedError:
        raise UnreadableError(path, "MATLAB's 7.3 format is not supported; save it with -v7") from None
    except Exception:  # SciPy's parser raises many types on bad bytes
        raise UnreadableError(path, "not a MATLAB file, or damaged") from None
    arrays = {
        name: value
        for name, value in variables.items()
        # A lone number is a setting, such as the sampling rate.
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size > 1
        if not name.startswith("__")
    }
    if len(arrays) != 1:
        found = f"several numeric arrays ({', '.join(arrays)})" if arrays else "no numeric array"
        raise UnreadableError(path, f"it holds {found}; save exactly one")
    (array,) = arrays.values()
    if array.ndim == 3 and array.shape[1] in (2, 3) and array.shape[2] > 3:
        return np.moveaxis(array, -1, 0)  # (joints, coordinates, T), as in UTD-MHAD
    return array.T if array.ndim == 2 and len(array) == 1 else array  # MATLAB's vectors are rows


def _read_ntu(path: Path) -> np.ndarray:
    """(T, 2, 25, 3) in metres.

    The order of the bodies can change from frame to frame, so they are followed by their tracking ids.
    The two that are seen longest keep their places, and others (mostly a person who was lost and found
    again) take a place that is free.
    """
    frames: list[dict[str, np.ndarray]] = []
    try:
        lines = iter(filter(None, (line.split() for line in path.read_text("ascii").splitlines())))
        for _ in range(int(next(lines)[0])):
            frames.append({})
            for position in range(int(next(lines)[0])):
                body = next(lines)[0]
                joints = np.array([next(lines)[:3] for _ in range(int(next(lines)[0]))], float)
                frames[-1][f"{body}+{position}" if body in frames[-1] else body] = joints.reshape(_NTU_JOINTS, 3)
    except StopIteration:
        raise UnreadableError(path, f"cut short in frame {len(frames)}") from None
    except ValueError:
        raise UnreadableError(path, f"not an NTU skeleton, or damaged in frame {len(frames)}") from None

    seen = Counter(body for bodies in frames for body in bodies)
    longest = {body for body, _ in seen.most_common(_NTU_BODIES)}
    main = [body for body in seen if body in longest]
    series = np.zeros((len(frames), _NTU_BODIES, _NTU_JOINTS, 3))
    for step, bodies in zip(series, frames, strict=True):
        others = (joints for body, joints in bodies.items() if body not in longest)
        for place, body in enumerate(main):
            step[place] = bodies[body] if body in bodies else next(others, 0)
    return series


def _read_delimited(path: Path) -> tuple[np.ndarray, list[str]]:
    """The values, and their columns' names if there is a header."""
    # `datasets.table` would take the first row of numbers for a header and drop the rows that equal it.
    from vidseq.datasets.textfile import read_text

    try:
        lines = [(number, line) for number, line in enumerate(read_text(path).splitlines(), 1) if line.strip()]
        delimiter = next((mark for mark in "\t;," if lines and mark in lines[-1][1]), ",")
        rows = [(number, next(csv.reader([line], delimiter=delimiter))) for number, line in lines]
    except (VidseqError, csv.Error):
        raise UnreadableError(path, "not a table of numbers") from None
    rows = [(number, cells) for number, cells in rows if "".join(cells).strip()]
    # Titles, the header and its units come before the first row that is mostly numbers. The header is the fullest.
    above = [cells for _, cells in takewhile(lambda row: _is_mostly_text(row[1]), rows)]
    rows = rows[len(above) :]
    first = max(above, key=lambda cells: sum(map(bool, cells))) if above else rows[0][1] if rows else []
    columns = list(range(len(first)))
    if above:
        names = [cell.strip("# ").casefold() for cell in first]
        # A column without a name is the row number that pandas writes.
        columns = [i for i in columns if names[i] and not _CLOCK.fullmatch(names[i])]
    series = np.empty((len(rows), len(columns)))
    for step, (number, cells) in zip(series, rows, strict=True):
        if len(cells) != len(first):
            raise UnreadableError(path, f"line {number} has {len(cells)} cells, and the first has {len(first)}")
        values = [_number(cells[i]) for i in columns]
        if None in values:
            raise UnreadableError(path, f"line {number}: {cells[columns[values.index(None)]]!r} is not a number")
        step[:] = values
    return series, [names[i] for i in columns] if above else []


def _is_mostly_text(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    is_numbered_header = filled[1:] == [str(k) for k in range(len(filled) - 1)] and _number(filled[0]) is None
    return is_numbered_header or 2 * sum(_number(cell) is None for cell in filled) > len(filled)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan if cell.strip().casefold() in _GAPS else None


_READERS: dict[str, Callable[[Path], np.ndarray]] = {
    ".npy": _read_npy,
    ".mat": _read_mat,
    ".skeleton": _read_ntu,
}
