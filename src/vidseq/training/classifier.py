"""A whole action model: a network for each stream, and the fusion of their scores."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from pydantic import BaseModel
from torch import nn

from vidseq import progress
from vidseq.errors import VidseqError
from vidseq.features.devices import Placement
from vidseq.models.fusion.late import LateFusion, fit_late
from vidseq.training.examples import Example
from vidseq.training.loop import Trainer
from vidseq.training.member import Member, MemberPlan, train_member
from vidseq.training.searched import Searched, SearchPlan, train_searched
from vidseq.training.settings import FusionSettings
from vidseq.training.targets import Targets


class ActionPlan(BaseModel):
    targets: Targets
    members: list[MemberPlan] = []
    parts: list[str] = []  # in a fusion of finished runs, they stand in for the members
    search: SearchPlan | None = None
    late: LateFusion = LateFusion(weights=[1.0])

    @property
    def streams(self) -> list[str]:
        return self.parts or [member.name for member in self.members] + ["mfas"] * bool(self.search)

    def fuse(self, streams: np.ndarray) -> np.ndarray:
        return self.late(streams, self.targets.kind == "class")

    def stream_metrics(self, streams: np.ndarray, truth: np.ndarray) -> dict[str, dict[str, float]]:
        """Each stream alone, on the rows that have it."""
        present = ~np.isnan(streams[..., 0])
        return {
            name: {key: score.value for key, score in self.targets.score(scores[rows], truth[rows]).items()}
            for name, scores, rows in zip(self.streams, streams, present, strict=True)
            if len(streams) > 1 and self.targets.criterion(scores[rows], truth[rows])
        }

    def summary(self, streams: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """The fused scores, then each stream's first."""
        if not self.targets.criterion(self.fuse(streams), truth):
            return {}
        fused = {name: score.value for name, score in self.targets.score(self.fuse(streams), truth).items()}
        first = next(iter(fused))
        return fused | {f"{first}_{name}": own[first] for name, own in self.stream_metrics(streams, truth).items()}


class Classifier(nn.Module):
    def __init__(self, plan: ActionPlan, members: Sequence[Member], searched: Searched | None) -> None:
        super().__init__()
        self.plan, self.members, self.searched = plan, list(members), searched
        self.networks = nn.ModuleList(members)

    @classmethod
    def untrained(cls, plan: ActionPlan) -> "Classifier":
        members = [Member(member, plan.targets) for member in plan.members]
        for member in members:
            if member.plan.front.tuned_inputs:
                member.network.front.add_backbones()
        return cls(
            plan, members, Searched(plan.search, plan.targets, [plan.search.architecture]) if plan.search else None
        )

    def times(self, example: Example) -> np.ndarray:
        """The times that per-frame scores stand for: those of the first stream that the example has."""
        return next(member.times(example) for member in self.members if member.usable([example]))

    def truth(self, examples: Sequence[Example]) -> np.ndarray:
        return np.concatenate([self.plan.targets.truth(e.item, self.times(e)) for e in examples])

    def stream_scores(self, examples: Sequence[Example], placement: Placement) -> np.ndarray:
        """(streams, rows, outputs), with a row for each example or each of its frames."""
        if not examples:
            return np.zeros((len(self.plan.streams), 0, self.plan.targets.outputs))
        rows = [len(self.times(e)) if self.plan.targets.per_frame else 1 for e in examples]
        streams = [
            np.concatenate(
                [s[np.arange(n) * len(s) // n] for s, n in zip(member.scores(examples, placement), rows, strict=True)]
            )
            for member in self.members
        ]
        if self.searched:
            streams.append(self.searched.scores(self.members, examples, placement))
        return np.stack(streams)


def fixed_weights(text: str, streams: Sequence[str]) -> LateFusion:
    try:
        weights = [float(Fraction(part)) for part in text.strip("[]()").split(",")]
    except (ValueError, ZeroDivisionError):
        weights = []
    if len(weights) != len(streams) or min(weights) < 0 or not sum(weights):
        raise VidseqError(f"weights={text}: give a weight for each of {', '.join(streams)}, such as 1/3,2/3.")
    return LateFusion(weights=[weight / sum(weights) for weight in weights])


def calibrate(plan: ActionPlan, settings: FusionSettings, streams: np.ndarray, truth: np.ndarray) -> None:
    """Set the fusion weights and the thresholds from the streams' scores on validation data."""
    kind = plan.targets.kind
    if kind == "value" and settings.late in ("vote", "learned"):
        raise VidseqError(f"late={settings.late} combines class scores. For a `value` column use fitted or mean.")
    if settings.weights:
        plan.late = fixed_weights(settings.weights, plan.streams)
    elif plan.search and kind != "value":
        plan.late = LateFusion(rule="learned", weights=[1 / 3] * 3)  # the paper sums the three heads' logits
    else:
        known = np.isfinite(truth).all(1)
        plan.late = fit_late(settings.late, streams[:, known], truth[known], kind)
    if len(plan.streams) > 1:
        shares = ", ".join(f"{name} {weight:.2f}" for name, weight in zip(plan.streams, plan.late.weights, strict=True))
        progress.say(f"Fusion weights: {shares}")
    if len(truth):
        plan.targets.fit_thresholds(plan.fuse(streams), truth)


def train_classifier(
    plan: ActionPlan, settings: FusionSettings, train: Sequence[Example], val: Sequence[Example], trainer: Trainer
) -> tuple[Classifier, np.ndarray, np.ndarray]:
    """The model, with its streams' scores and the truth on validation data, taken before any refit."""

    def fit(examples: Sequence[Example], held_out: Sequence[Example], refit: int) -> Classifier:
        members = [train_member(member, plan.targets, examples, held_out, trainer, refit) for member in plan.members]
        searched = train_searched(plan.search, members, examples, held_out, trainer) if plan.search else None
        return Classifier(plan, members, searched)

    model = fit(train, val, refit=0)
    streams = model.stream_scores(val, trainer.placement)
    truth = model.truth(val) if val else streams[0]
    calibrate(plan, settings, streams, truth)
    if settings.refit and val:
        model = fit([*train, *val], [], refit=len(val))
    return model, streams, truth
