"""`fuse`: late fusion over finished runs."""

import shutil
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from safetensors import safe_open

from vidseq import atomic
from vidseq.errors import VidseqError
from vidseq.training.classifier import ActionPlan, calibrate
from vidseq.training.run import Run
from vidseq.training.settings import FusionSettings, build, check_names
from vidseq.workflows.results import Trained
from vidseq.workflows.runs import claimed, find_run
from vidseq.workflows.scoring import action_plan
from vidseq.workflows.workspace import Place, Workspace


def fuse(
    runs: Sequence[Place], *, settings: Mapping[str, Any] | None = None, name: str | None = None, workdir: Place = None
) -> Trained:
    """A new run that holds copies of `runs` and combines their scores, with weights fitted on validation data."""
    workspace = Workspace(workdir)
    check_names(settings or {}, FusionSettings)
    parts = [find_run(workspace, run, ["action"]) for run in runs]
    _check(parts)
    names = [
        part.name if [p.name for p in parts].count(part.name) == 1 else f"{part.name}-{k}"
        for k, part in enumerate(parts, 1)
    ]
    plan = ActionPlan(targets=action_plan(parts[0]).targets, parts=names)
    streams, truth = _validation_scores(parts)
    calibrate(plan, build(FusionSettings, settings or {}), streams, truth)

    first, inputs = (
        parts[0].record,
        tuple(dict.fromkeys(i for part in parts for i in part.record.request.features.inputs)),
    )
    changes = {"data": first.request.data.model_copy(update={"inputs": inputs}), "settings": dict(settings or {})}
    changes["features"] = first.request.features.model_copy(update={"input": "+".join(inputs)})
    with claimed(workspace, first.request.model_copy(update=changes), name, "fused") as run:
        for part, folder in zip(parts, names, strict=True):
            atomic.remove(run.folder / folder)
            shutil.copytree(part.folder, run.folder / folder)
        record = run.record
        record.items = {
            item: (side, "+".join(sorted({f for p in parts for f in p.record.items[item][1].split("+")})), group)
            for item, (side, _, group) in first.items.items()
        }
        record.parts, record.plan, record.validation = (
            names,
            plan.model_dump(mode="json"),
            plan.summary(streams, truth),
        )
        record.model, record.rate, record.official_split = (
            "+".join(p.record.model for p in parts),
            first.rate,
            first.official_split,
        )
        record.refitted, record.parameters = (
            any(p.record.refitted for p in parts),
            sum(p.record.parameters for p in parts),
        )
        run.finish()
    return Trained(run=run.name, path=str(run.folder), validation=record.validation)


def _check(parts: Sequence[Run]) -> None:
    if len(parts) < 2:
        raise VidseqError("Name two or more runs to fuse.")
    for part in parts:
        if part.record.parts:
            raise VidseqError(
                f"{part.name} holds several runs. Name one of them, such as {part.name}/{part.record.parts[0]}."
            )
        targets, first = action_plan(part).targets, action_plan(parts[0]).targets
        if targets.per_frame:
            raise VidseqError(f"{part.name} labels each frame. Fuse such inputs in training, with --input A+B.")
        if (targets.kind, targets.classes) != (first.kind, first.classes):
            raise VidseqError(
                f"{part.name} and {parts[0].name} have different classes, so their scores cannot be combined."
            )
        if {k: v[0] for k, v in part.record.items.items()} != {k: v[0] for k, v in parts[0].record.items.items()}:
            raise VidseqError(
                f"{part.name} and {parts[0].name} split their data differently. Train both with one --seed and --fold."
            )


def _validation_scores(parts: Sequence[Run]) -> tuple[np.ndarray, np.ndarray]:
    """On the items that every run could read."""
    found = []
    for part in parts:
        with safe_open(part.folder / "validation.safetensors", "np") as file:
            rows = {item: k for k, item in enumerate(filter(None, file.metadata()["items"].split("\n")))}
            found.append((rows, file.get_tensor("scores"), file.get_tensor("truth")))
    common = [item for item in found[0][0] if all(item in rows for rows, _, _ in found)]
    streams = np.stack([scores[[rows[item] for item in common]] for rows, scores, _ in found])
    return streams, found[0][2][[found[0][0][item] for item in common]]
