"""The align files of arctic-captions, the code of Show, Attend and Tell."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vidseq import atomic, progress
from vidseq.datasets.options import DataOptions
from vidseq.errors import VidseqError
from vidseq.store.arrays import read_aligned, read_pickles
from vidseq.store.spec import digest
from vidseq.workflows.import_matching import Rows
from vidseq.workflows.workspace import Workspace, mark_written

_SPLITS = {"train": "train", "dev": "val", "val": "val", "test": "test"}


def from_arctic(workspace: Workspace, paths: Sequence[Path]) -> tuple[DataOptions, Rows]:
    """These files hold the captions too, which become a table in the work directory."""
    table, rows = [], {}
    for path in paths:
        if path.name.startswith("dictionary"):
            read_pickles(path)
            progress.say(f"{path.name} is not needed: training builds its vocabulary from the training captions alone.")
            continue
        split = next((_SPLITS[part] for part in path.name.replace("_", ".").split(".") if part in _SPLITS), "")
        captions, matrix = read_aligned(path)
        for number, (text, row) in enumerate(captions, 1):
            if not 0 <= row < matrix.shape[0]:
                raise VidseqError(
                    f"{path}: caption {number} points to row {row}, and there are {matrix.shape[0]:,} rows."
                )
            name = f"{split or path.stem}-{row}"
            table.append(json.dumps({"id": name, "caption": text, "split": split}))
            rows[name] = partial(_dense_row, matrix, row)
    if not rows:
        raise VidseqError(f"{paths[0]} holds no features. Import the align files.")
    target = workspace.root / "imported" / f"{paths[0].parent.name}-{digest(table)[:8]}.jsonl"
    mark_written(workspace.root)
    atomic.write_text(target, "\n".join(table))
    progress.say(f"The captions are now the data set {target}")
    return DataOptions(path=target), dict(rows)


def _dense_row(matrix: Any, row: int) -> np.ndarray:
    return matrix[[row]].toarray()[0] if hasattr(matrix, "toarray") else matrix[row]
