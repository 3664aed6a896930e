"""What to learn, and the gradient updates of one epoch."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vidseq.features.devices import Placement
from vidseq.parallel import mapped
from vidseq.training.examples import chunks
from vidseq.training.settings import LoopSettings
from vidseq.training.team import Team


class Objective:
    """What to learn. By default an epoch is the indices below `count`, shuffled."""

    count: int
    decodes = False  # whether loading is slow enough to deserve threads

    def epoch(self, batch_size: int, rng: np.random.Generator) -> Sequence[Any]:
        """A light description of each batch."""
        return chunks(rng.permutation(self.count), batch_size)

    def load(self, batch: Any) -> Any:
        return batch

    def loss(self, loaded: Any) -> Tensor:
        raise NotImplementedError

    def validate(self) -> dict[str, float]:
        """Scores on validation data, if there is any. The first, higher being better, chooses the epoch."""
        return {}


class Updater:
    """Turns batches into updates. N processes make the updates that one would with `accumulate` N times as large."""

    def __init__(
        self,
        model: nn.Module,
        objective: Objective,
        settings: LoopSettings,
        placement: Placement,
        team: Team,
        workers: int,
    ) -> None:
        self.model, self.objective, self.settings = model, objective, settings
        self.placement, self.team, self.workers = placement, team, workers
        self.batches_an_update = settings.accumulate * team.size
        self.optimizer = _optimizer(model, settings)
        device, dtype = placement
        self.scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)

    def epoch(
        self, batches: Sequence[Any], rates: Sequence[float], advance: Callable[[int], None]
    ) -> tuple[float, float]:
        """The mean loss, and the seconds spent waiting for data."""
        self.model.train()
        objective, placement, team = self.objective, self.placement, self.team
        mine, seed = batches[team.rank :: team.size], torch.initial_seed()
        threaded = objective.decodes or placement.device.type != "cpu"
        loaded: Iterator = mapped(objective.load, mine, self.workers) if threaded else map(objective.load, mine)
        total, waited = torch.zeros((), device=placement.device), 0.0
        for group, rate in zip(chunks(range(len(batches)), self.batches_an_update), rates, strict=True):
            for number in group[team.rank :: team.size]:
                if self.batches_an_update > 1:  # a batch draws the same dropout in whichever process it falls
                    placement.seed(seed + number)
                asked = time.monotonic()
                batch = next(loaded)
                waited += time.monotonic() - asked
                with placement.autocast():
                    loss = objective.loss(batch)
                self.scaler.scale(loss / len(group)).backward()
                total += loss.detach()
            self._update(rate)
            advance(1)
        team.add_up([total])
        return float(total) / len(batches), waited

    def _update(self, rate: float) -> None:
        trained = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        if self.team.size > 1:
            for parameter in trained:  # the last update may have no batch for this process
                parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            self.team.add_up(parameter.grad for parameter in trained)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate
        self.scaler.unscale_(self.optimizer)
        if self.settings.clip_gradient:
            nn.utils.clip_grad_norm_(trained, self.settings.clip_gradient)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()


def _optimizer(model: nn.Module, settings: LoopSettings) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in model.named_parameters():
        if parameter.requires_grad and parameter.numel():
            peak = settings.learning_rate * (settings.backbone_rate if ".backbone." in name else 1)
            groups.setdefault((peak, settings.weight_decay * (parameter.ndim > 1)), []).append(parameter)
    listed = [{"params": values, "peak": peak, "weight_decay": decay} for (peak, decay), values in groups.items()]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(listed, momentum=0.9)
    dense = all(parameter.is_contiguous() for parameter in model.parameters())
    return torch.optim.AdamW(listed, betas=(0.9, 0.98), fused=dense)
