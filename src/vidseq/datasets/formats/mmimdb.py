"""MM-IMDb: `split.json`, and for each film a poster and a JSON file with its plot and genres."""

from vidseq.datasets.cells import parse_split
from vidseq.datasets.listing import Listing, Row, Source, reading
from vidseq.datasets.textfile import read_json

SPLITS = ("train", "dev", "test")


def read(source: Source) -> Listing | None:
    rows = []
    for path, lists in source.documents(r"split\.json", *SPLITS):
        if not (path.parent / "dataset").is_dir():
            continue
        with reading(path):
            films = [(film, parse_split(split)) for split in SPLITS for film in lists[split]]
        for film, split in films:
            row = Row(f"dataset/{film}.jpeg", path, split=split)
            rows.append(row)
            if (details := path.parent / "dataset" / f"{film}.json").exists():
                record = read_json(details)
                with reading(details):
                    row.labels = [genre.strip() for genre in record["genres"]]
                    plots = record.get("plot") or []
                    plot = plots if isinstance(plots, str) else max(plots, key=len, default="")
                row.texts = {"text": plot} if plot else {}
    return Listing("MM-IMDb", rows) if rows else None
