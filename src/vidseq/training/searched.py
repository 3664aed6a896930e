"""The fusion network that the search finds: choosing it, training it in full and scoring with it."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from vidseq import progress
from vidseq.features.devices import Placement
from vidseq.models.front import Input
from vidseq.models.fusion.bank import ACTIVATIONS, Architecture, FusionBank
from vidseq.models.layers import Standardise
from vidseq.training.examples import Example, mean_vectors
from vidseq.training.loop import Trainer
from vidseq.training.member import Member
from vidseq.training.mfas import Cached, Candidates, Search, bank_settings
from vidseq.training.settings import MfasSettings
from vidseq.training.targets import Targets

_DROPOUT = 0.4


class Trial(BaseModel):
    step: int
    architecture: Architecture
    score: float


class SearchPlan(BaseModel):
    settings: MfasSettings
    stored_taps: list[list[Input]]  # for each network, the pretrained layers below the one that it reads
    names: list[list[str]] = []
    widths: list[list[int]] = []
    architecture: Architecture = ()
    trials: list[Trial] = []

    def spelled(self) -> list[str]:
        return [f"{ACTIVATIONS[p]}({self.names[0][m]}, {self.names[1][n]})" for m, n, p in self.architecture]


class Searched(nn.Module):
    def __init__(self, plan: SearchPlan, targets: Targets, architectures: Sequence[Architecture]) -> None:
        super().__init__()
        self.plan, self.targets = plan, targets
        self.scalers = nn.ModuleList(Standardise((width,)) for widths in plan.widths for width in widths)
        self.bank = FusionBank(architectures, plan.widths, plan.settings.final_width, targets.outputs, _DROPOUT)

    @torch.no_grad()
    def scores(self, members: Sequence[Member], examples: Sequence[Example], placement: Placement) -> np.ndarray:
        taps = _scaled(self.scalers, _taps(self.plan, members, examples, placement), members, examples, placement)
        return self.targets.activate(self.bank(taps)[0]).cpu().numpy()


def _taps(
    plan: SearchPlan, members: Sequence[Member], examples: Sequence[Example], placement: Placement
) -> list[list[Tensor]]:
    return [
        [*(mean_vectors(examples, [source]) for source in stored), *member.taps(examples, placement)]
        for member, stored in zip(members, plan.stored_taps, strict=True)
    ]


def _present(member: Member, examples: Sequence[Example]) -> Tensor:
    return torch.tensor([bool(member.usable([example])) for example in examples])


def _scaled(
    scalers: nn.ModuleList,
    taps: list[list[Tensor]],
    members: Sequence[Member],
    examples: Sequence[Example],
    placement: Placement,
) -> list[Tensor]:
    masks = [_present(member, examples)[:, None].to(placement.device) for member in members]
    flat = [(tap, mask) for own, mask in zip(taps, masks, strict=True) for tap in own]
    return [scaler(tap.to(placement.device)) * mask for scaler, (tap, mask) in zip(scalers, flat, strict=True)]


def train_searched(
    plan: SearchPlan, members: Sequence[Member], train: Sequence[Example], val: Sequence[Example], trainer: Trainer
) -> Searched:
    """Search unless `plan` has its architecture already, as in a refit. Then train that architecture in full."""
    targets, placement = members[0].targets, trainer.placement
    taps = _taps(plan, members, train, placement)
    plan.widths = [[tap.shape[1] for tap in own] for own in taps]
    plan.names = [
        _names(member, stored, len(own)) for member, stored, own in zip(members, plan.stored_taps, taps, strict=True)
    ]
    scalers = nn.ModuleList()
    for member, own in zip(members, taps, strict=True):
        for tap in own:
            scalers.append(scaler := Standardise((tap.shape[1],)))
            scaler.fit(tap[_present(member, train)])
    scalers.to(placement.device)

    def cached(examples: Sequence[Example], raw: list[list[Tensor]]) -> Cached:
        truth = torch.from_numpy(np.concatenate([targets.truth(e.item, np.zeros(1)) for e in examples]))
        return Cached(_scaled(scalers, raw, members, examples, placement), truth.to(placement.device))

    def in_full(
        phase: str, architectures: Sequence[Architecture], held_out: Cached | None
    ) -> tuple[Searched, np.ndarray]:
        trainer.seeded(phase)
        model = Searched(plan, targets, architectures)
        model.scalers = scalers
        objective = Candidates(model.bank, targets, training, held_out, _DROPOUT / 2)
        trainer.fit(phase, model, objective, bank_settings(plan.settings.final_epochs, 1e-3), quiet=True)
        return model, objective.best

    training = cached(train, taps)
    if not plan.architecture:
        held_out = cached(val, _taps(plan, members, val, placement))
        search = Search(plan.widths, targets, training, held_out, plan.settings, trainer)
        finalists = search.run()[: plan.settings.finalists]
        plan.trials = [Trial(step=search.steps[a], architecture=a, score=score) for a, score in search.scores.items()]
        plan.architecture = finalists[int(in_full("finalists", finalists, held_out)[1].argmax())]
        progress.say(f"Best of {len(plan.trials)} architectures: {' -> '.join(plan.spelled())}")
    return in_full("fusion", [plan.architecture], None)[0]


def _names(member: Member, stored: Sequence[Input], count: int) -> list[str]:
    inputs = [*stored, *member.plan.front.inputs]
    own = (
        [source.spec.label for source in inputs]
        if len(inputs) == count - 1
        else [f"{member.plan.name}.layer{k}" for k in range(1, count)]
    )
    return [*own, f"{member.plan.name}.{member.plan.model}"]
