"""The E2E challenge's CSV: a list of `slot[value]` and one sentence in each row, with no media."""

import re
import zipfile
from pathlib import Path

from vidseq.datasets.cells import split_in_name
from vidseq.datasets.listing import Listing, Row, Source, reading
from vidseq.datasets.table import Table
from vidseq.errors import VidseqError

NAME = r"(trainset|devset|testset_w_refs)\.csv"
SLOT = re.compile(r"\s*([^\[\],]+?)\s*\[([^\[\]]*)\]\s*,?")


def read(source: Source) -> Listing | None:
    if source.named and source.named.suffix.lower() == ".zip":
        tables = _zipped_tables(source, source.named)
    else:
        tables = source.tables(NAME, "mr", "ref")
    rows = []
    for table in tables:
        split = split_in_name(table.path.name) if len(tables) > 1 else None
        for line, (meaning, sentence) in table.select("mr", "ref"):
            with reading(table.path, line):
                if not meaning or SLOT.sub("", meaning):
                    raise ValueError(f"{meaning!r} is not a list of slots. Write name[The Eagle], food[French]")
            slots = dict(SLOT.findall(meaning))
            rows.append(Row("", table.path, line, captions=[sentence], slots=slots, split=split))
    if not rows:
        return None
    names = sorted({slot for row in rows for slot in row.slots})
    if unknown := set(source.slots or ()) - set(names):
        raise VidseqError(f"{tables[0].path}: has no slot {min(unknown)!r}. Use {', '.join(names)}.")
    for row in rows:
        row.slots = {slot: row.slots.get(slot, "").strip() for slot in source.slots or names}
    return Listing("E2E", rows, notes=[f"Slots: {', '.join(rows[0].slots)}."])


def _zipped_tables(source: Source, path: Path) -> list[Table]:
    tables = []
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = (zipfile.Path(archive, name) for name in sorted(archive.namelist()))
            tables = [source.table(member) for member in members if re.fullmatch(NAME, member.name)]
    if not tables:
        raise VidseqError(f"{path}: only E2E's archive is read as it is. Unpack it and give the folder as DATA.")
    return tables
