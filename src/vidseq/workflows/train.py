"""`train-action`, `train-caption` and `train-describe`: what they share."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib import import_module
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict, Unpack

from vidseq import progress
from vidseq.datasets.item import Dataset
from vidseq.datasets.splits import assign_splits
from vidseq.errors import VidseqError, extra
from vidseq.features.options import FeatureOptions
from vidseq.garbage import collecting_rarely
from vidseq.machine import Compute
from vidseq.models.table import Task
from vidseq.store.spec import FeatureSpec
from vidseq.training.board import open_board
from vidseq.training.run import Fusion, Request, Run
from vidseq.training.team import Team
from vidseq.workflows.gather import gather
from vidseq.workflows.inputs import base_spec
from vidseq.workflows.results import Failure, Trained, require_any
from vidseq.workflows.runs import claimed, understudy, unfinished
from vidseq.workflows.sharding import shard_of
from vidseq.workflows.sources import find_sources
from vidseq.workflows.workspace import Place, Reading, Workspace

if TYPE_CHECKING:
    from vidseq.training.loop import Trainer
    from vidseq.workflows.examples import Examples


class Recipe(Protocol):
    """A task's reading of a request. Making one checks the settings, before any costly work."""

    specs: list[FeatureSpec]

    def train(self, run: Run, examples: "Examples", trainer: "Trainer") -> None: ...


class TrainOptions(TypedDict, total=False):
    reading: Reading
    features: FeatureOptions
    model: str | None
    fusion: Fusion
    fold: int | Literal["all"]
    finetune: int | Literal["all"]
    epochs: int | None
    settings: Mapping[str, Any]
    name: str | None
    resume: bool
    tensorboard: bool
    compute: Compute
    workdir: Place


def train_action(data: Place = None, **options: Unpack[TrainOptions]) -> Trained:
    """Train a classifier of clips, or of each frame, on `data`."""
    return train("action", data, **options)


def train_caption(data: Place = None, **options: Unpack[TrainOptions]) -> Trained:
    """Train a captioner, and the embedding that retrieval uses, on `data`."""
    return train("caption", data, **options)


def train_describe(data: Place = None, **options: Unpack[TrainOptions]) -> Trained:
    """Train a model that describes clips, through slots where `data` has them."""
    return train("describe", data, **options)


@collecting_rarely()
def train(
    task: Task,
    data: Place,
    *,
    reading: Reading = None,
    features: FeatureOptions = FeatureOptions(),
    epochs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    compute: Compute = Compute(),
    workdir: Place = None,
    **asked: Any,
) -> Trained:
    workspace, team = Workspace(workdir), Team.join()
    if tensorboard:
        with extra("tensorboard", "--tensorboard"):
            import_module("tensorboard")
    if team.size > 1 and not compute.workers:
        compute = compute.model_copy(
            update={"workers": max(1, compute.cores // int(os.environ.get("LOCAL_WORLD_SIZE", "1")))}
        )
    if resume and (earlier := team.agree(lambda: unfinished(workspace, task, name))):
        if earlier.record.finished:
            progress.say(f"{earlier.name} has finished already.")
            earlier.tidy()
            return _result(earlier, [])
        request, name = earlier.record.request, earlier.name
        earlier.require_trusted(asked.get("model"))
        progress.say(f"{name} goes on with the data and the options that it was started with.")
    else:
        if resume:
            progress.say("There is no unfinished run to resume, so this starts a new one.")
        options = workspace.options(data, reading).model_copy(update={"inputs": features.inputs})
        changes = {**(settings or {}), **({} if epochs is None else {"epochs": epochs})}
        request = Request(task=task, data=options, features=features, settings=changes, seed=compute.seed, **asked)
    dataset = _load(workspace, request, 1 if request.fold == "all" else request.fold)
    known = workspace.remember(request.data)
    if request.fold == "all" and dataset.folds == 1:
        raise VidseqError(f"{request.data.path} has no published folds. Leave out --fold all.")
    with claimed(workspace, request, name, f"{known.name}-{task}") if team.leads else understudy(request) as run:
        failed: dict[str, Failure] = {}
        if request.fold == "all":
            run.record.parts = [f"fold{k}" for k in range(1, dataset.folds + 1)]
            for k, part in enumerate(run.record.parts, 1):
                fold = Run.open_or_start(run.folder / part, request.model_copy(update={"fold": k}))
                if not team.agree(partial(getattr, fold.record, "finished")):
                    progress.say(f"Fold {k} of {dataset.folds}")
                    failed |= _train_one(
                        workspace, fold, dataset if k == 1 else _load(workspace, request, k), compute, team, tensorboard
                    )
            records = team.agree(lambda: [Run(run.folder / part).record for part in run.record.parts])
            run.record.model, run.record.parameters = records[0].model, records[0].parameters
            run.record.validation = {key: fmean(r.validation[key] for r in records) for key in records[0].validation}
            run.record.training_seconds = sum(record.training_seconds for record in records)
            run.finish()
        else:
            failed = _train_one(workspace, run, dataset, compute, team, tensorboard)
    return _result(run, list(failed.values()))


def _load(workspace: Workspace, request: Request, fold: int) -> Dataset:
    return workspace.load(request.data.model_copy(update={"fold": fold}), request.task)


def _train_one(
    workspace: Workspace, run: Run, dataset: Dataset, compute: Compute, team: Team, tensorboard: bool
) -> dict[str, Failure]:
    from vidseq.features.devices import place
    from vidseq.training.loop import Trainer
    from vidseq.training.resident import keep_on_device
    from vidseq.workflows.examples import load_examples

    record, request = run.record, run.record.request
    trainer = Trainer(
        place(compute), request.seed, run.checkpoints if team.leads else None, workers=compute.cores, team=team
    )
    recipe = _recipe(request, dataset, _base_specs(workspace, request, dataset))
    sources = find_sources(workspace, dataset.items, recipe.specs, request.data.frame_rate, compute)
    require_any(sources.items, sources.failed)
    contents = sources.contents()
    # Unreadable files keep their place in the split, so that mending one moves no other.
    divided = assign_splits(dataset, contents, request.seed)
    for note in divided.notes[len(dataset.notes) :]:
        progress.say(note)
    items = {item.id: (item.split, contents.get(item.id, ""), item.group) for item in divided.items if item.split}
    if run.checkpoints.exists() and record.items != items:
        raise VidseqError(f"{request.data.path} has changed since {run.name} began. Delete {run.folder} to train anew.")
    record.items, record.official_split, record.specs = items, divided.official_split, recipe.specs
    sources.items = [item for item in divided.items if item.id in sources.of]
    sources.rate = record.rate = sources.training_rate()
    sources.check_intervals()
    sources.keep_partial = request.features.keep_partial
    run.save()

    if team.size > 1:
        gather(
            workspace,
            replace(sources, items=shard_of(sources.items, f"{team.rank}/{team.size}")),
            recipe.specs,
            compute,
        )
        team.wait()
        workspace.store.refresh()
    examples = load_examples(workspace, sources, recipe.specs, compute, raw=bool(request.finetune))
    record.shapes = {source.spec.label: source.shape for source in examples.inputs(recipe.specs)}
    counts = ", ".join(f"{len(examples.split(split)):,} {split}" for split in ("train", "val", "test"))
    progress.say(
        f"Items: {counts}" + (f"; {len(examples.failed):,} unreadable ones are left out." if examples.failed else ".")
    )
    started = time.monotonic()
    examples.found = keep_on_device(examples.found, trainer.placement.device)
    with open_board(run.folder / "tensorboard") if tensorboard else nullcontext() as trainer.board:
        recipe.train(run, examples, trainer)
    record.history, record.training_seconds = trainer.history, time.monotonic() - started
    run.finish()
    return {failure.id: failure for failure in examples.failed}


def _base_specs(workspace: Workspace, request: Request, dataset: Dataset) -> dict[str, FeatureSpec]:
    known, features = workspace.known(request.data.path), request.features
    imported = {spec.input: spec for spec in known.imported} if known and not features.backbone else {}
    if not any(item.path or item.files or item.texts for item in dataset.items) and not imported:
        if request.task == "describe":
            return {}
        raise VidseqError(
            f"{request.data.path}: none of the {len(dataset.items):,} files that it lists is there. "
            "Put them beside it, or bring their features with `vidseq store import`."
        )
    for name in imported.keys() & features.inputs:
        progress.say(f"Using the imported features for {name}. Name a --backbone to compute features instead.")
    return {
        name: imported.get(name) or base_spec(name, dataset.items, features, workspace.catalog)
        for name in features.inputs
    }


def _recipe(request: Request, dataset: Dataset, bases: Mapping[str, FeatureSpec]) -> Recipe:
    if request.finetune and not any(spec.encoder == "backbone" for spec in bases.values()):
        raise VidseqError("--finetune trains a pretrained backbone, and none of these inputs has one. Leave it out.")
    if request.task == "action":
        from vidseq.workflows.action_recipe import ActionRecipe

        return ActionRecipe(request, dataset, bases)
    from vidseq.workflows.caption_recipe import CaptionRecipe

    return CaptionRecipe(request, dataset, bases)


def _result(run: Run, failed: Sequence[Failure]) -> Trained:
    found = run.folds[0].record.architecture or None
    return Trained(
        run=run.name, path=str(run.folder), validation=run.record.validation, architecture=found, failed=list(failed)
    )
