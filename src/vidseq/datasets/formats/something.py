"""Something-Something V2. The class is the template, without its brackets."""

from vidseq.datasets.cells import split_in_name
from vidseq.datasets.listing import Listing, Row, Source, reading, siblings
from vidseq.datasets.textfile import read_lines

PREFIX = r"(something-something-v2-)?"


def read(source: Source) -> Listing | None:
    documents = source.documents(rf"{PREFIX}(train|validation)\.json", "id", "template")
    if not documents:
        return None
    rows = []
    for path, records in documents:
        split = split_in_name(path.name)
        with reading(path):
            for record in records:
                label = record["template"].replace("[", "").replace("]", "")
                captions = [record.get("label") or ""]
                rows.append(Row(str(record["id"]), path, labels=[label], captions=captions, split=split))
    for path in [] if source.named else siblings(documents[0][0].parent, rf"{PREFIX}test-answers\.csv"):
        for line, text in read_lines(path):
            name, _, label = text.partition(";")
            rows.append(Row(name, path, line, labels=[label] if label else [], split="test"))
    return Listing("Something-Something", rows)
