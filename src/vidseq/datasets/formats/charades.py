"""Charades CSV: timed actions such as `c077 12.10 18.00`, and descriptions of the whole video."""

import math
from dataclasses import replace
from pathlib import Path

from vidseq.datasets.cells import parse_seconds, split_in_name
from vidseq.datasets.listing import Listing, Row, Source, read_class_names, reading

HEADERS = ("id", "subject", "actions", "length", "descriptions")


def read(source: Source) -> Listing | None:
    rows, empty = [], 0
    for table in source.tables(r"charades_v1_(train|test)\.csv", *HEADERS[:3]):
        path = Path(str(table.path))
        names, split = read_class_names(path.with_name("Charades_v1_classes.txt")), split_in_name(path.name)
        for line, (video, subject, actions, length, descriptions) in table.select(*HEADERS):
            row = Row(video, path, line, captions=descriptions.split(";"), split=split, group=subject)
            rows.append(row)
            if source.purpose != "action":
                continue
            with reading(path, line):
                for action in filter(str.strip, actions.split(";")):
                    if len(parts := action.split()) != 3:
                        raise ValueError(f"{action!r} is not an action. Write it like c077 12.1 18.0")
                    # The published intervals often run past the end of the video, and a few are reversed.
                    start = parse_seconds(parts[1])
                    end = min(parse_seconds(parts[2]), parse_seconds(length) if length else math.inf)
                    if start < end:
                        label = names.get(parts[0], parts[0])
                        rows.append(replace(row, span=(start, end), labels=[label], captions=()))
                    else:
                        empty += 1
    notes = [f"Left out {empty:,} intervals that cover no time in their video."] if empty else []
    return Listing("Charades", rows, notes=notes) if rows else None
