"""HMDB-51: a list for each class and fold, in which 1 marks training, 2 test and 0 neither."""

import re

from vidseq.datasets.item import Split
from vidseq.datasets.listing import Listing, Row, Source, reading, siblings
from vidseq.datasets.textfile import read_lines
from vidseq.datasets.tree import stem

FOLDS = 3
SIDES: dict[str, Split] = {"1": "train", "2": "test"}


def read(source: Source) -> Listing | None:
    lists = source.find(r".+_test_split[123]\.txt", beside=("testTrainMulti_7030_splits", "."))
    if not lists:
        return None
    rows = []
    for path in siblings(lists[0].parent, rf".+_test_split{source.fold_pattern(FOLDS)}\.txt"):
        label = path.name.rpartition("_test_split")[0]
        for line, text in read_lines(path):
            with reading(path, line):
                if not (match := re.fullmatch(r"(.+?)\s+([012])", text)):
                    raise ValueError(f"{text!r} is not a list entry. Write the video's name and 0, 1 or 2")
            name, split = match[1], SIDES.get(match[2])
            film = name.rpartition(f"_{label}_")[0] or name
            row = Row(f"{label}/{name}", path, line, [stem(name)], labels=[label], split=split)
            row.group = f"{label}/{film}"
            rows.append(row)
    return Listing("HMDB-51", rows, folds=FOLDS)
