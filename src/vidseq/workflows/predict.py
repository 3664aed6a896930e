"""`predict`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from vidseq import progress
from vidseq.errors import VidseqError
from vidseq.garbage import collecting_rarely
from vidseq.machine import Compute
from vidseq.workflows.arguments import as_items
from vidseq.workflows.exports import exporter
from vidseq.workflows.results import Predictions
from vidseq.workflows.runs import find_run
from vidseq.workflows.workspace import Place, Workspace, mark_written


@collecting_rarely()
def predict(
    files: Sequence[str | os.PathLike[str]],
    *,
    run: Place = None,
    out: Place = None,
    format: Literal["csv", "json", "coco", "srt"] | None = None,
    attention: Place = None,
    window_seconds: float | None = None,
    settings: dict[str, str] | None = None,
    compute: Compute = Compute(),
    workdir: Place = None,
) -> Predictions:
    """A run's answer for each file, or for everything in a folder or table.

    An item with several inputs is written `skeleton=a.npy,inertial=a.mat`.
    """
    export = exporter(Path(out), format) if out else None
    names = [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    if out and Path(out).resolve() in {Path(name).resolve() for name in names}:
        raise VidseqError(f"--out {out} is also an input, and would be lost. Name another file.")
    workspace = Workspace(workdir)
    chosen = find_run(workspace, run)
    found = chosen.folds[0]
    if found is not chosen:
        progress.say("It has several folds; the first one answers.")
    mark_written(workspace.root)
    folder_rate, pictures = found.record.request.data.frame_rate, Path(attention) if attention else None
    items = as_items(found, workspace, names)
    if found.task == "action":
        from vidseq.workflows.predict_action import predict_action

        if settings:
            raise VidseqError(f"--set changes how captions are searched for, and {chosen.name} writes none.")
        predictions, failed = predict_action(found, workspace, items, folder_rate, pictures, compute)
    else:
        from vidseq.workflows.predict_caption import predict_caption

        timed = bool(out) and (format or Path(str(out)).suffix.lower().lstrip(".")) == "srt"
        predictions, failed = predict_caption(
            found, workspace, items, folder_rate, pictures, window_seconds, timed, settings, compute
        )
    if not predictions and len(failed) == 1:
        raise VidseqError(f"{failed[0].id}: {failed[0].reason}.")
    if export and predictions:
        export(predictions)
    return Predictions(run=chosen.name, predictions=predictions, failed=failed)
