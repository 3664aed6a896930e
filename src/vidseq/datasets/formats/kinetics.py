"""Kinetics CSV. Its times say where a clip was cut from, so they only name the file."""

from vidseq.datasets.cells import parse_seconds, parse_split
from vidseq.datasets.listing import Listing, Row, Source, reading

HEADERS = ("youtube_id", "time_start", "time_end")


def read(source: Source) -> Listing | None:
    rows = []
    for table in source.tables(r"(kinetics.*)?(train|val|validate|test)\.csv", *HEADERS):
        for line, (video, start, end, label, split) in table.select(*HEADERS, "label", "split"):
            with reading(table.path, line):
                name = f"{video}_{parse_seconds(start):06.0f}_{parse_seconds(end):06.0f}"
                row = Row(name, table.path, line, [video], split=parse_split(split), group=video)
            row.labels = [label] if label else []
            rows.append(row)
    return Listing("Kinetics", rows) if rows else None
