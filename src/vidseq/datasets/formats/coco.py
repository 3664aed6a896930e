"""COCO caption JSON."""

import re

from vidseq.datasets.cells import split_in_name
from vidseq.datasets.listing import Listing, Row, Source, reading


def read(source: Source) -> Listing | None:
    documents = source.documents(r"captions(_(train|val)\d*)?\.json", "annotations")
    # The 2014 and 2017 releases divide the same images differently, so only the later one is read.
    years = [re.sub(r"\D", "", path.name) for path, _ in documents]
    documents = [document for document, year in zip(documents, years, strict=True) if year == max(years)]
    rows = []
    for path, document in documents:
        split = split_in_name(path.name) if len(documents) > 1 else None
        with reading(path):
            captions: dict[str, list[str]] = {}
            for annotation in document["annotations"]:
                captions.setdefault(str(annotation["image_id"]), []).append(annotation["caption"].strip())
            images = document.get("images") or [{"id": key} for key in captions]
            for image in images:
                key = str(image["id"])
                number = int(key) if key.isdecimal() else None
                row = Row(str(image.get("file_name") or key), path, split=split, number=number, coco_id=number)
                row.captions, row.other_names = captions.pop(key, []), [key] * (number is None)
                rows.append(row)
            if captions:
                raise ValueError(f"the image_id {next(iter(captions))} is not among `images`. Add it there")
    return Listing("COCO captions", rows) if documents else None
