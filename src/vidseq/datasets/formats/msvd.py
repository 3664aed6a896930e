"""MSVD as `training_label.json` and `testing_label.json`. A clip is named YOUTUBEID_START_END."""

import re

from vidseq.datasets.cells import split_in_name
from vidseq.datasets.listing import Listing, Row, Source, reading
from vidseq.datasets.tree import stem

CLIP = re.compile(r"(.{11})_\d+_\d+")


def read(source: Source) -> Listing | None:
    documents = source.documents(r"(training|validation|testing)_label\.json", "id", "caption")
    rows = []
    for path, records in documents:
        split = split_in_name(path.name) if len(documents) > 1 else None
        with reading(path):
            if source.named and not CLIP.fullmatch(stem(str(records[0]["id"]))):
                return None  # the user's own list of records
            for record in records:
                name, texts = str(record["id"]), record["caption"]
                clip = CLIP.fullmatch(stem(name))
                row = Row(name, path, other_names=[stem(name)], split=split, group=clip[1] if clip else None)
                row.captions = [text.strip() for text in ([texts] if isinstance(texts, str) else texts)]
                rows.append(row)
    return Listing("MSVD", rows) if rows else None
