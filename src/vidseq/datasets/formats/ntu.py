"""NTU RGB+D 60 and 120 with the cross-subject split. The file names say everything."""

import re

from vidseq.datasets.listing import Listing, Row, Source

NAME = re.compile(r"(S\d{3}C\d{3}(P\d{3})R\d{3}(A\d{3}))(\.skeleton|_rgb\.\w+)")
TRAINING_SUBJECTS = frozenset(
    {1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50, 52, 53}
    | {54, 55, 56, 57, 58, 59, 70, 74, 78, 80, 81, 82, 83, 84, 85, 86, 89, 91, 92, 93, 94, 95, 97, 98, 100, 103}
)


def read(source: Source) -> Listing | None:
    rows = []
    for name in [] if source.named else source.tree.files:
        if match := NAME.fullmatch(name.rpartition("/")[2]):
            take, subject, action, kind = match.groups()
            row = Row(take, source.tree.root, other_names=[f"{take}_rgb"], labels=[action], group=subject)
            row.split = "train" if int(subject[1:]) in TRAINING_SUBJECTS else "test"
            row.files = {"skeleton": name} if kind == ".skeleton" else {}
            rows.append(row)
    return Listing("NTU RGB+D (cross-subject)", rows) if rows else None
