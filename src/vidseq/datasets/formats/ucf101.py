"""UCF-101 with its three official folds."""

import re

from vidseq.datasets.item import Split
from vidseq.datasets.listing import Listing, Row, Source, reading, siblings
from vidseq.datasets.textfile import read_lines
from vidseq.datasets.tree import stem
from vidseq.errors import VidseqError

FOLDS = 3


def group_of(name: str) -> str | None:
    """Clips cut from one recording share a gNN, and each class counts its own."""
    match = re.search(r"(?:^|/)v_([A-Za-z]+_g\d\d)_c\d\d", name)
    return match[1] if match else None


def read(source: Source) -> Listing | None:
    lists = source.find(r"(train|test)list0[123]\.txt", beside=("ucfTrainTestlist", "."))
    if not lists:
        return None
    folder, rows = lists[0].parent, []
    splits: tuple[Split, ...] = ("train", "test")
    for split in splits:
        paths = siblings(folder, rf"{split}list0{source.fold_pattern(FOLDS)}\.txt")
        if not paths and not source.wants_media_only:
            raise VidseqError(f"{folder}: {split}list0{source.fold}.txt is missing. Unpack all of UCF-101's lists.")
        for path in paths:
            for line, text in read_lines(path):
                with reading(path, line):
                    if not (match := re.fullmatch(r"([^/\\]+)[/\\](.+?)(\s+\d+)?", text)):
                        raise ValueError(f"{text!r} is not a list entry. Write Class/video.avi")
                # The bare stem also finds re-encoded copies, frame folders and a flat folder of videos.
                name = f"{match[1]}/{match[2]}"
                rows.append(Row(name, path, line, [stem(match[2])], labels=[match[1]], split=split))
    return Listing("UCF-101", rows, folds=FOLDS)
