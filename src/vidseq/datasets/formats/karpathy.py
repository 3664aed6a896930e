"""Karpathy and Fei-Fei's caption JSON, as neuraltalk reads it. `restval` is training data."""

from vidseq.datasets.cells import parse_split
from vidseq.datasets.listing import Listing, Row, Source, reading
from vidseq.errors import VidseqError

NAME = r"dataset(_(coco|flickr\d+k))?\.json"


def read(source: Source) -> Listing | None:
    if len(paths := source.find(NAME)) > 1:
        raise VidseqError(f"{paths[0]} and {paths[1]} both exist. Choose one with --annotations.")
    rows = []
    for path, document in source.documents(NAME, "images"):
        if "annotations" in document:
            continue
        with reading(path):
            for image in document["images"]:
                name = image["filename"]
                row = Row(f"{image.get('filepath') or '.'}/{name}".removeprefix("./"), path, other_names=[name])
                row.captions = [(s.get("raw") or " ".join(s["tokens"])).strip() for s in image["sentences"]]
                row.split = parse_split(image.get("split") or "")
                row.number = None if image.get("imgid") is None else int(image["imgid"])
                if image.get("cocoid") is not None:
                    row.coco_id = int(image["cocoid"])
                    row.other_names = [name, f"{row.coco_id:012d}.jpg"]  # its name in the 2017 release
                rows.append(row)
    return Listing("Karpathy JSON", rows) if rows else None
