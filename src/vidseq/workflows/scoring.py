"""An action run's scores for any items, whether it is one run or a fusion of several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidseq.datasets.item import Item
from vidseq.errors import reading
from vidseq.features.devices import place
from vidseq.machine import Compute
from vidseq.training.classifier import ActionPlan, Classifier
from vidseq.training.examples import Example
from vidseq.training.run import Run
from vidseq.workflows.examples import examples_for, sources_for
from vidseq.workflows.results import Failure
from vidseq.workflows.workspace import Workspace


@dataclass
class Scored:
    """An item has one row, or one for each of its `times`."""

    plan: ActionPlan
    examples: list[Example]
    times: list[np.ndarray]
    streams: np.ndarray  # (streams, rows, outputs)
    failed: list[Failure]
    model: Classifier | None = None

    @property
    def fused(self) -> np.ndarray:
        return self.plan.fuse(self.streams)

    @property
    def truth(self) -> np.ndarray:
        return np.concatenate(
            [self.plan.targets.truth(e.item, t) for e, t in zip(self.examples, self.times, strict=True)]
        )

    def by_item(self, rows: np.ndarray) -> list[np.ndarray]:
        return np.split(rows, np.cumsum([len(times) for times in self.times]))[:-1]


def action_plan(run: Run) -> ActionPlan:
    run.require_trusted()
    with reading(run.folder / "run.json"):
        return ActionPlan.model_validate(run.record.plan)


def score_items(run: Run, workspace: Workspace, items: Sequence[Item], folder_rate: float, compute: Compute) -> Scored:
    plan = action_plan(run)
    if plan.parts:
        return _fused(plan, [score_items(part, workspace, items, folder_rate, compute) for part in run.parts])
    examples = examples_for(run, workspace, sources_for(run, workspace, items, folder_rate, compute), compute)
    placement, model = place(compute), Classifier.untrained(plan)
    run.load_weights(model, placement.device)
    times = [model.times(e) if plan.targets.per_frame else np.zeros(1) for e in examples.found]
    return Scored(plan, examples.found, times, model.stream_scores(examples.found, placement), examples.failed, model)


def _fused(plan: ActionPlan, parts: Sequence[Scored]) -> Scored:
    """An item that one part could not read is scored by the others."""
    examples = {e.item.id: e for part in parts for e in part.examples}
    streams = np.full((len(parts), len(examples), plan.targets.outputs), np.nan, np.float32)
    row = {name: k for k, name in enumerate(examples)}
    for scores, part in zip(streams, parts, strict=True):
        scores[[row[e.item.id] for e in part.examples]] = part.fused
    failed = {f.id: f for part in parts for f in part.failed if f.id not in examples}
    return Scored(plan, list(examples.values()), [np.zeros(1)] * len(examples), streams, list(failed.values()))
