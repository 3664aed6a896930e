"""Media with no annotations: folder names give the classes and, where there is a `train`, the split."""

import re

from vidseq.datasets.cells import SPLIT_NAMES
from vidseq.datasets.listing import Listing, Row, Source
from vidseq.datasets.tree import stem, suffix
from vidseq.filetypes import IMAGE_SUFFIXES, SOUND_SUFFIXES, VIDEO_SUFFIXES
from vidseq.progress import examples


def read(source: Source) -> Listing | None:
    if source.named:
        return None
    tree, notes = source.tree, []
    names = [name for name in tree.media if suffix(name) in VIDEO_SUFFIXES]
    folders = tree.image_folders
    if folders and _are_frames(source, names):
        lone = {folder for folder, images in folders.items() if len(images) == 1}
        if lone and not source.media and (names or len(lone) < len(folders)) and source.purpose == "flow":
            notes.append(f"Left out folders with a single image: {examples(sorted(f or '.' for f in lone))}.")
            folders = {folder: images for folder, images in folders.items() if folder not in lone}
        names += folders
        if folders:
            notes.append(f"Read {len(folders):,} folders of images as clips; --media images reads stills.")
    elif folders:
        stills = [name for name in tree.media if suffix(name) in IMAGE_SUFFIXES]
        names += stills
        notes.append(f"Read {len(stills):,} images as stills; --media frames reads each folder as a clip.")
    if source.purpose != "flow" and (not names or list(source.inputs) == ["audio"]):
        videos = {stem(name) for name in names}
        names += [name for name in tree.media if suffix(name) in SOUND_SUFFIXES and stem(name) not in videos]
    names.sort()
    rows = [
        Row(name, tree.root, labels=parts[:1], split=SPLIT_NAMES.get(split))
        for name, (split, parts) in zip(names, _places(names), strict=True)
    ]
    layout = "class folders" if any(row.labels for row in rows) and not source.wants_media_only else "folder"
    return Listing(layout, rows, published=False, notes=notes, scanned=True)


def _are_frames(source: Source, videos: list[str]) -> bool:
    if source.media:
        return source.media == "frames"
    if source.purpose == "flow":
        return True
    folders = source.tree.image_folders
    places = _places([f"{folder}/image".lstrip("/") for folder in folders] + videos)
    clips = sum(
        len(parts) >= 2 and _are_numbered(images) for images, (_, parts) in zip(folders.values(), places, strict=False)
    )
    return clips > len(folders) / 2


def _are_numbered(images: list[str]) -> bool:
    patterns = {re.sub(r"[0-9]+", "0", stem(name)) for name in images}
    return len(images) > 1 and len(patterns) == 1 and "0" in patterns.pop()


def _places(names: list[str]) -> list[tuple[str, list[str]]]:
    """Each name's split folder, or "", and the folders below it. A folder around everything is skipped."""
    paths = [name.split("/")[:-1] for name in names]
    while True:
        tops = {parts[0] for parts in paths if parts}
        splits = {SPLIT_NAMES.get(top.lower()) for top in tops}
        # A class may be called `train`, so that name counts only beside another split or above classes.
        nested = all(len(parts) > 1 for parts in paths if parts)
        if "train" in splits and (len(splits - {None}) > 1 or (nested and len(tops) == 1)):
            return [(parts[0].lower() if parts else "", parts[1:]) for parts in paths]
        if len(tops) != 1 or not nested:
            return [("", parts) for parts in paths]
        paths = [parts[1:] for parts in paths]
