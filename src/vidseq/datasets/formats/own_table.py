"""The user's own table."""

import re
from collections import defaultdict
from collections.abc import Mapping

from vidseq.datasets.cells import parse_number, parse_span, parse_split
from vidseq.datasets.listing import ROLES, Listing, Row, Source, reading
from vidseq.datasets.table import LIST_MARK, Table, fold, heading
from vidseq.errors import VidseqError

MAX_SLOT_VALUES = 1000
MAX_SLOT_CHARACTERS = 60


def read(source: Source) -> Listing | None:
    return read_rows(source, source.table(source.named)) if source.named else None


def read_rows(source: Source, table: Table) -> Listing:
    roles = _roles(source, table)
    inputs = {name: roles.pop(name) for name in source.inputs if name in roles and name not in ROLES}
    listing = Listing("table", [], published=False)
    slots: dict[str, int] = {}
    probabilities: dict[str, dict[str, int]] = {}
    if source.purpose == "describe":
        used = {*roles.values(), *inputs.values()}
        slots, probabilities = _slot_columns(source, table, used)
        listing.notes.append(f"Slot columns: {', '.join({**slots, **probabilities}) or 'none'}.")
    name_column = roles.get("path", roles.get("id"))
    if name_column is None and not (inputs or slots or probabilities):
        raise _no_column(table, "path", "Name one `path`, or pass --columns path=HEADER")
    if not table.rows:
        raise VidseqError(f"{table.path}: has a header and no rows. Add a row for each file.")
    texts = {name: i for name, i in inputs.items() if name == "text" or name.startswith("text_")}
    files = {name: i for name, i in inputs.items() if name not in texts}
    comma = table.decimal_comma
    for line, cells in table.rows:
        cell = defaultdict(str, {role: cells[i] for role, i in roles.items()})
        row = Row(cell["path"] or cell["id"], table.path, line, group=cell["group"] or None)
        row.names_media = "path" in roles or not inputs or len(inputs) < len(source.inputs)
        with reading(table.path, line):
            if not row.name and name_column is not None and not inputs:
                if not any(cell.values()):
                    continue  # a remark in a column that is not used
                raise ValueError(f"the {table.header[name_column]!r} cell is empty. Name the file in every row")
            row.files = {name: cells[i] for name, i in files.items() if cells[i]}
            row.texts = {name: cells[i].replace(LIST_MARK, " ") for name, i in texts.items() if cells[i]}
            row.labels = [label for label in re.split(f"[;{LIST_MARK}]", cell["label"]) if label.strip()]
            row.captions = cell["caption"].split(LIST_MARK)
            row.split = parse_split(cell["split"])
            row.span = parse_span(cell["start"], cell["end"], comma)
            if cell["value"] and source.purpose == "action":
                row.value = parse_number(cell["value"], comma)
            row.slots = {slot: cells[i] for slot, i in slots.items()}
            row.slot_probabilities = {
                slot: _probabilities(slot, {value: cells[i] for value, i in columns.items()})
                for slot, columns in probabilities.items()
            }
        listing.rows.append(row)
    guessed = {role: table.header[i] for role, i in roles.items() if fold(table.header[i]) != role}
    if guessed:
        listing.notes.append(f"Columns: {', '.join(f'{role}={name}' for role, name in guessed.items())}.")
    taken = {*roles.values(), *inputs.values(), *slots.values()}
    unused = [name for i, name in enumerate(table.header) if name and i not in taken and "=" not in name]
    if unused and not source.wants_media_only:
        listing.notes.append(f"Columns not used: {', '.join(unused)}. --columns ROLE=HEADER gives one a role.")
    return listing


def _roles(source: Source, table: Table) -> dict[str, int]:
    """The column of each role and input. A header that the user has spoken for is not guessed at."""
    legal = [*ROLES, *source.inputs]
    roles = {}
    for role, header in source.columns.items():
        if role not in legal:
            raise VidseqError(f"--columns {role}={header}: there is no such role. Use {', '.join(legal)}.")
        if (column := table.column(header)) is None:
            raise _no_column(table, header, "Correct --columns")
        roles[role] = column
    spoken_for = {heading(name) for name in (*source.columns.values(), *source.inputs, *(source.slots or ()))}
    for role in legal:
        headers = [name for name in ROLES.get(role, ()) if heading(name) not in spoken_for]
        if role not in roles and (column := table.column(*(headers if role in ROLES else [role]))) is not None:
            roles[role] = column
    if "id" in source.columns and "path" not in source.columns:
        roles.pop("path", None)
    return roles


def _slot_columns(source: Source, table: Table, used: set[int]) -> tuple[dict[str, int], dict[str, dict[str, int]]]:
    """The column of each slot, and for slots given as probabilities the column of each value."""
    free = {name: i for i, name in enumerate(table.header) if name and i not in used}
    probabilities: dict[str, dict[str, int]] = {}
    for name, i in free.items():
        slot, equals, value = name.partition("=")
        if equals:
            probabilities.setdefault(slot.strip(), {})[value.strip()] = i
    if source.slots is None:
        plain = {name: i for name, i in free.items() if "=" not in name}
        return {n: i for n, i in plain.items() if n in probabilities or _is_categorical(table, i)}, probabilities
    by_fold = {fold(slot): columns for slot, columns in probabilities.items()}
    slots = {slot: column for slot in source.slots if (column := table.column(slot)) is not None}
    probabilities = {slot: by_fold[fold(slot)] for slot in source.slots if fold(slot) in by_fold}
    for slot in source.slots:
        if slot not in slots and slot not in probabilities:
            raise _no_column(table, slot, "Correct --slots")
    return slots, probabilities


def _is_categorical(table: Table, column: int) -> bool:
    values = {cells[column] for _, cells in table.rows}
    return (
        1 < len(values) <= min(MAX_SLOT_VALUES, max(10, len(table.rows) // 2))
        and max(map(len, values)) <= MAX_SLOT_CHARACTERS
        and not all(re.fullmatch(r"[-+.,:/\d ]*", value) for value in values)  # counters, scores and dates
    )


def _probabilities(slot: str, cells: Mapping[str, str]) -> dict[str, float]:
    shares = {value: parse_number(cell or "0", decimal_comma=True) for value, cell in cells.items()}
    if not all(0 <= share <= 1 for share in shares.values()):
        raise ValueError(f"a probability of {slot!r} is outside 0 to 1. Give fractions, not scores")
    return shares


def _no_column(table: Table, name: str, fix: str) -> VidseqError:
    return VidseqError(f"{table.path}: has no {name!r} column; its header is {', '.join(table.header)}. {fix}.")
