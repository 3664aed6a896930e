"""Which imported array belongs to which item."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from vidseq import progress
from vidseq.datasets.item import Item
from vidseq.datasets.textfile import read_lines
from vidseq.errors import VidseqError
from vidseq.store.arrays import read_arrays

Rows = dict[str, Callable[[], Any]]  # each item's array, read when it is called


def matched(path: Path, items: Sequence[Item], ids: Path | None) -> Rows:
    """By name or, for the rows of one matrix, by a list of names or the annotations' own numbers. Never by order."""
    arrays = read_arrays(path)
    forms = {
        item.id: {
            item.id,
            str(PurePosixPath(item.id).with_suffix("")),
            PurePosixPath(item.id).name,
            PurePosixPath(item.id).stem,
        }
        for item in items
    }
    uses = Counter(form for own in forms.values() for form in own)
    by_name = {form: key for key, own in forms.items() for form in own if uses[form] == 1 or form == key}
    by_name = {str(item.coco_id): item.id for item in items if item.coco_id is not None} | by_name
    if named := {by_name[key]: partial(arrays.__getitem__, key) for key in arrays if key in by_name}:
        return dict(named)
    matrices = [key for key in arrays if arrays[key].dtype.kind == "f" and arrays[key].ndim > 1]
    if len(matrices) != 1:
        raise VidseqError(
            f"{path}: no array is named after an item such as {items[0].id}. "
            f"It has {progress.examples(list(arrays)) or 'none'}."
        )
    matrix, lists = arrays[matrices[0]], [key for key in arrays if arrays[key].dtype.kind in "SUO"]
    if ids is None and (path.parent / "tasks.txt").is_file() and items[0].number is None:
        ids = path.parent / "tasks.txt"
    if ids or lists:
        names = (
            [line.strip() for _, line in read_lines(ids)] if ids else list(map(os.fsdecode, np.ravel(arrays[lists[0]])))
        )
        if len(names) != len(matrix):
            raise VidseqError(
                f"{ids or path} has {len(names):,} names, and {path.name} has {len(matrix):,} rows of features."
            )
        places = {
            by_name[form]: k
            for k, name in enumerate(names)
            for form in (name, PurePosixPath(name).name)
            if form in by_name
        }
    elif all(item.number is not None and item.number != item.coco_id for item in items):
        places = {item.id: item.number for item in items if item.number is not None and 0 <= item.number < len(matrix)}
    else:
        raise VidseqError(
            f"{path} has {len(matrix):,} rows and no names. List each row's file, one a line, and pass --ids."
        )
    if not places:
        raise VidseqError(f"{path}: none of its rows belongs to an item such as {items[0].id}. Check --data and --ids.")
    return {key: partial(matrix.__getitem__, k) for key, k in places.items()}
