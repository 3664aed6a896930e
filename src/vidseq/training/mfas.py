"""The MFAS search (Pérez-Rúa et al., 2019) over two networks' cached taps, as in the authors' code.

Departures: a step's candidates train as one batched model; an architecture is not trained twice; the temperature
falls with the number of steps taken; and the finalists train with the two networks frozen.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from vidseq import atomic, progress
from vidseq.models.fusion.bank import ACTIVATIONS, Architecture, FusionBank
from vidseq.models.fusion.surrogate import Surrogate
from vidseq.models.layers import Dropout
from vidseq.training.loop import Trainer
from vidseq.training.settings import LoopSettings, MfasSettings
from vidseq.training.targets import Targets
from vidseq.training.updates import Objective


@dataclass
class Cached:
    """Standardised taps [(N, D_i)], the first network's and then the second's, and the truth (N, outputs)."""

    taps: list[Tensor]
    truth: Tensor


class Candidates(Objective):
    """Trains a bank, and keeps each candidate's best validation score."""

    def __init__(
        self, bank: FusionBank, targets: Targets, train: Cached, val: Cached | None, dropout: float = 0.0
    ) -> None:
        self.bank, self.targets, self.train, self.val, self.dropout = bank, targets, train, val, Dropout(dropout)
        self.count = len(train.truth)
        self.best = np.full(len(bank.architectures), -np.inf)

    def loss(self, loaded: np.ndarray) -> Tensor:
        rows = torch.from_numpy(loaded).to(self.train.truth.device)
        logits = self.bank([self.dropout(tap.index_select(0, rows)) for tap in self.train.taps])
        return self.targets.loss(logits, self.train.truth[rows], 0.1).mean(1).sum()

    def validate(self) -> dict[str, float]:
        if self.val is not None:
            truth = self.val.truth.cpu().numpy()
            scores = self.targets.activate(self.bank(self.val.taps)).cpu().numpy()
            self.best = np.maximum(
                self.best, [next(iter(self.targets.criterion(s, truth).values()), 0) for s in scores]
            )
        return {}


class _Guessing(Objective):
    def __init__(self, surrogate: Surrogate, scores: dict[Architecture, float]) -> None:
        self.surrogate, self.encoded = surrogate, surrogate.encode(list(scores))
        self.scores, self.count = torch.tensor(list(scores.values())).clamp(0, 1), len(scores)

    def epoch(self, batch_size: int, rng: np.random.Generator) -> range:
        return range(10)

    def loss(self, loaded: int) -> Tensor:
        return nn.functional.mse_loss(self.surrogate(*self.encoded), self.scores)


def bank_settings(epochs: int, learning_rate: float) -> LoopSettings:
    # Clipping the joint gradient would tie the candidates together.
    return LoopSettings(epochs=epochs, batch_size=64, learning_rate=learning_rate, clip_gradient=None)


class Search:
    def __init__(
        self,
        widths: Sequence[Sequence[int]],
        targets: Targets,
        train: Cached,
        val: Cached,
        settings: MfasSettings,
        trainer: Trainer,
    ) -> None:
        self.widths, self.targets, self.train, self.val = widths, targets, train, val
        self.settings, self.trainer = settings, trainer
        self.triples = list(product(range(len(widths[0])), range(len(widths[1])), range(len(ACTIVATIONS))))
        self.scores: dict[Architecture, float] = {}
        self.steps: dict[Architecture, int] = {}
        self._shared: dict[tuple, list[Tensor]] = {}
        # Shared weights are not saved, so a search that shares them starts again after a kill.
        self._log = trainer.checkpoints / "search.json" if trainer.checkpoints and not settings.share_weights else None
        self._logged: list[list[float]] = json.loads(self._log.read_bytes()) if self._log and self._log.exists() else []

    def run(self) -> list[Architecture]:
        """All architectures tried, best first."""
        settings = self.settings
        on_cpu = Trainer(
            self.trainer.placement._replace(device=torch.device("cpu"), dtype=torch.float32), self.trainer.seed
        )
        on_cpu.seeded("surrogate")
        surrogate = Surrogate([*map(len, self.widths), len(ACTIVATIONS)], settings.depth)
        temperature = settings.temperature_start
        current: list[Architecture] = []
        with progress.track("Fusion search", settings.passes * settings.depth, "steps") as advance:
            for step in range(settings.passes * settings.depth):
                rng, level = self.trainer.seeded("search", step), step % settings.depth
                if settings.strategy == "random":
                    self.try_out(self._at_random(settings.candidates if step else len(self.triples), rng), step)
                elif step == 0:
                    self.try_out([(triple,) for triple in self.triples], step)
                    current = self._draw(list(self.scores), np.array(list(self.scores.values())), temperature, rng)
                else:
                    on_cpu.fit(
                        "surrogate", surrogate, _Guessing(surrogate, self.scores), bank_settings(1, 3e-2), quiet=True
                    )
                    changed = dict.fromkeys((*a[:level], t, *a[level + 1 :]) for a in current for t in self.triples)
                    if fresh := [a for a in changed if a not in self.scores]:
                        current = self._draw(
                            fresh, surrogate(*surrogate.encode(fresh)).detach().numpy(), temperature, rng
                        )
                    self.try_out(current, step)
                fall = settings.temperature_start - settings.temperature_end
                temperature = fall * math.exp(-(((step + 1) / 4) ** 2)) + settings.temperature_end
                advance(1)
        return sorted(self.scores, key=lambda architecture: -self.scores[architecture])

    def try_out(self, architectures: list[Architecture], step: int) -> None:
        if step >= len(self._logged):
            self._logged.append(self.train_briefly(architectures, step).tolist())
            if self._log:
                atomic.write_text(self._log, json.dumps(self._logged))
        for architecture, score in zip(architectures, self._logged[step], strict=True):
            self.scores[architecture] = max(score, self.scores.get(architecture, score))
            self.steps.setdefault(architecture, step)

    def train_briefly(self, architectures: list[Architecture], step: int) -> np.ndarray:
        self.trainer.seeded("candidates", step)
        bank = FusionBank(architectures, self.widths, self.settings.search_width, self.targets.outputs, 0.1)
        layers = [((level, triple), k) for k, a in enumerate(architectures) for level, triple in enumerate(a)]
        for key, k in layers:
            for weight, shared in (
                zip(bank.layer_weights(k, key[0]), self._shared[key], strict=True) if key in self._shared else ()
            ):
                weight.copy_(shared)
        objective = Candidates(bank, self.targets, self.train, self.val)
        self.trainer.fit(
            f"candidates {step}", bank, objective, bank_settings(self.settings.search_epochs, 1e-2), quiet=True
        )
        if self.settings.share_weights:
            self._shared |= {key: bank.layer_weights(k, key[0]) for key, k in layers}
        return objective.best

    def _draw(
        self, options: list[Architecture], scores: np.ndarray, temperature: float, rng: np.random.Generator
    ) -> list[Architecture]:
        """Without replacement, with probability in proportion to score ** (1 / temperature)."""
        keys = np.log(scores.clip(1e-6)) / temperature + rng.gumbel(size=len(options))
        return [options[k] for k in np.argsort(-keys)[: self.settings.candidates]]

    def _at_random(self, count: int, rng: np.random.Generator) -> list[Architecture]:
        depths = rng.integers(1, self.settings.depth + 1, count)
        return [tuple(self.triples[k] for k in rng.integers(len(self.triples), size=depth)) for depth in depths]
