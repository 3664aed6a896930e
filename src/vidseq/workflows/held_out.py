"""Choosing the items that a run is scored on, and refusing any that it learned from."""

from dataclasses import dataclass

from vidseq import progress
from vidseq.datasets.item import Dataset, Item
from vidseq.datasets.options import DataOptions
from vidseq.errors import VidseqError
from vidseq.machine import Compute
from vidseq.training.run import Run
from vidseq.workflows.sources import find_sources
from vidseq.workflows.workspace import Place, Reading, Workspace


@dataclass
class HeldOut:
    items: list[Item]
    absent: int
    folder_rate: float
    origin: str  # for the signature


def held_out(run: Run, workspace: Workspace, split: str, data: Place, reading: Reading, compute: Compute) -> HeldOut:
    record = run.record
    options, dataset = _load(run, workspace, data, reading)
    contents = find_sources(workspace, dataset.items, run.all_specs, options.frame_rate, compute).contents()

    # The run's own split holds for its own data, wherever that lies now.
    saved = {name for name, (side, _, _) in record.items.items() if side == split}
    unchanged = {name for name, (_, content, _) in record.items.items() if contents.get(name) == content}
    as_trained = data is None and options.annotations == record.request.data.annotations
    if (as_trained or 2 * len(unchanged & saved) > len(saved)) and options.fold == record.request.fold:
        items = [item for item in dataset.items if item.id in saved]
        suspects = [item for item in items if item.id in contents and item.id not in unchanged]
        absent = len({*saved, *(name for name, side in dataset.absent.items() if side == split)}) - len(items)
        origin = f"{'official' if record.official_split else 'own'}:{split},fold:{options.fold}"
        if not as_trained:
            progress.say(f"This is the data that {run.name} was trained on, so only its {split} split is scored.")
    else:
        has_split = any(item.split for item in dataset.items)
        items = suspects = [item for item in dataset.items if not has_split or item.split == split]
        absent = sum(not has_split or side == split for side in dataset.absent.values())
        origin = f"other:{split if has_split else 'all'}"
    if not items:
        raise VidseqError(f"{options.path} has no {split} items. Choose another --split, or other data with --data.")
    if split == "train":
        progress.say("These are training items, so the scores say nothing about new data.")
    else:
        _refuse_seen(run, suspects, contents)
    return HeldOut(items, absent, options.frame_rate, origin)


def _load(run: Run, workspace: Workspace, data: Place, reading: Reading) -> tuple[DataOptions, Dataset]:
    """Other data is read as the run's own was, apart from that one's table."""
    request = run.record.request
    path = workspace.options(data, None).path if data else request.data.path
    if data is None and not path.exists():
        raise VidseqError(f"{path}, which {run.name} was trained on, is gone. Name its new place with --data.")
    kept = request.data.model_dump(exclude=set() if path == request.data.path else {"annotations", "columns"})
    given = {key: value for key, value in (reading or {}).items() if value is not None}
    options = workspace.options(path, kept | {"fold": 1} | given)
    dataset = workspace.load(options, run.task, quiet=data is None or request.fold != 1)
    if "fold" in given or request.fold == 1 or dataset.folds == 1:
        return options, dataset
    options = options.model_copy(update={"fold": request.fold})
    return options, workspace.load(options, run.task, quiet=data is None)


def _refuse_seen(run: Run, items: list[Item], contents: dict[str, str]) -> None:
    seen = [entry for entry in run.record.items.values() if entry[0] != "test"]
    files = {part for _, content, _ in seen for part in content.split("+") if part}
    groups = {group for _, _, group in seen if group}
    leaks = [i.id for i in items if i.group in groups or files.intersection(contents.get(i.id, "").split("+"))]
    if leaks:
        raise VidseqError(
            f"{run.name} trained on {len(leaks):,} of these {len(items):,} items, or on groups of the same name: "
            f"{progress.examples(leaks)}. Their scores would flatter it. Remove them, or rename groups that differ."
        )
