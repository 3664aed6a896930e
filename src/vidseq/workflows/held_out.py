"""Choosing the items that a run is scored on, and refusing any that it learned from."""

from dataclasses import dataclass
from typing import Any

from vidseq import progress
from vidseq.datasets.item import Item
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
    record, request = run.record, run.record.request
    given = {key: value for key, value in (reading or {}).items() if value is not None}
    if data is None and not request.data.path.exists():
        raise VidseqError(
            f"{request.data.path}, which {run.name} was trained on, is gone. Name its new place with --data."
        )
    own: dict[str, Any] = request.data.model_dump() | {"fold": request.fold}
    if data is not None and (other := workspace.options(data, given).path) != request.data.path:
        own = {key: own[key] for key in ("media", "frame_rate", "slots", "inputs", "intervals", "fold")} | {
            "path": other
        }
    options = workspace.options(own["path"], own | given)
    if (
        data is not None
        and "fold" not in given
        and workspace.load(options.model_copy(update={"fold": 1}), run.task, quiet=True).folds == 1
    ):
        options = options.model_copy(update={"fold": 1})
    dataset = workspace.load(options, run.task, quiet=data is None)
    specs = run.all_specs
    contents = find_sources(workspace, dataset.items, specs, options.frame_rate, compute).contents()

    # The run's own split holds for its own data, wherever that lies now.
    saved = {name for name, (side, _, _) in record.items.items() if side == split}
    unchanged = {
        name for name, content in contents.items() if name in record.items and record.items[name][1] == content
    }
    is_own = (data is None and "annotations" not in given) or (saved and 2 * len(unchanged & saved) > len(saved))
    if is_own and options.fold == request.fold:
        items = [item for item in dataset.items if item.id in saved]
        absent = (
            len(saved) - len(items) + sum(side == split for name, side in dataset.absent.items() if name not in saved)
        )
        suspects = [item for item in items if item.id in contents and item.id not in unchanged]
        origin = f"{'official' if record.official_split else 'own'}:{split},fold:{options.fold}"
    else:
        has_split = any(item.split for item in dataset.items)
        items = suspects = [item for item in dataset.items if not has_split or item.split == split]
        absent, origin = (
            sum(not has_split or side == split for side in dataset.absent.values()),
            f"other:{split if has_split else 'all'}",
        )
    if not items:
        raise VidseqError(f"{options.path} has no {split} items. Choose another --split, or other data with --data.")
    if split == "train":
        progress.say("These are training items, so the scores say nothing about new data.")
    else:
        _refuse_seen(run, suspects, contents, same_names=options.path == request.data.path or bool(unchanged))
    return HeldOut(items, absent, options.frame_rate, origin)


def _refuse_seen(run: Run, items: list[Item], contents: dict[str, str], same_names: bool) -> None:
    """Groups are only names, so they count where the data is plainly the same collection."""
    seen = [entry for entry in run.record.items.values() if entry[0] != "test"]
    files = {part for _, content, _ in seen for part in content.split("+") if part}
    groups = {group for _, _, group in seen if group and same_names}
    leaks = [
        item.id for item in items if files.intersection(contents.get(item.id, "").split("+")) or item.group in groups
    ]
    if leaks:
        raise VidseqError(
            f"{run.name} trained on {len(leaks):,} of these {len(items):,} items, or on their groups: "
            f"{progress.examples(leaks)}. "
            "Their scores would flatter it. Remove them, or evaluate on the run's own test split."
        )
