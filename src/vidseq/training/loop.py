"""The training loop. Every network in vidseq goes through it."""

import math
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vidseq import progress
from vidseq.errors import VidseqError
from vidseq.features.devices import Placement
from vidseq.parallel import mapped
from vidseq.training import checkpoint
from vidseq.training.checkpoint import History
from vidseq.training.examples import chunks
from vidseq.training.settings import LoopSettings

_CHECKPOINT_SECONDS = 10
_SMALL_DATA_STEPS = 8  # small data gets smaller batches, to have this many an epoch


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


def best_epoch(history: History) -> int:
    """Counted from 1. A tie, or the lack of validation data, goes to the later epoch."""
    return max(range(len(history)), key=lambda k: (history[k].get("criterion", 0), k)) + 1


@dataclass
class Trainer:
    placement: Placement
    seed: int
    checkpoints: Path | None = None
    history: dict[str, History] = field(default_factory=dict)
    workers: int = 1

    def seeded(self, *names: object) -> np.random.Generator:
        """Seed torch and NumPy by name, so that a resumed run draws what an unbroken one would."""
        rng = np.random.default_rng([self.seed % 2**32, zlib.crc32(repr(names).encode())])
        torch.manual_seed(int(rng.integers(2**62)))
        return rng

    def fit(
        self,
        phase: str,
        model: nn.Module,
        objective: Objective,
        settings: LoopSettings,
        *,
        until: float = 1.0,
        quiet: bool = False,
    ) -> History:
        """Train and leave the best epoch's weights in `model`. `until` is the share of the schedule to run.

        A quiet phase is short: it shows nothing and is not recorded.
        """
        model.to(self.placement.device)
        batch_size = min(settings.batch_size, max(4, objective.count // _SMALL_DATA_STEPS))
        steps = math.ceil(len(objective.epoch(batch_size, np.random.default_rng(0))) / settings.accumulate)
        epochs = max(settings.epochs, math.ceil(settings.min_steps / steps))
        last = max(1, round(until * epochs))
        optimizer = _optimizer(model, settings)
        scaler = torch.amp.GradScaler(self.placement.device.type, enabled=self.placement.dtype == torch.float16)
        path = self.checkpoints / f"{phase.replace(' ', '-')}.safetensors" if self.checkpoints and not quiet else None
        history, best, over = checkpoint.restore(path, model, optimizer) if path and path.exists() else ([], {}, False)
        saved = -math.inf
        with progress.track(phase, 0 if quiet or over else (last - len(history)) * steps, "steps") as advance:
            while not over:
                epoch, started = len(history), time.monotonic()
                batches = objective.epoch(batch_size, self.seeded(phase, epoch))
                rates = [_rate((epoch + (k + 0.5) / steps) / epochs) for k in range(steps)]
                loss, waited = self._epoch(model, objective, batches, optimizer, scaler, rates, settings, advance)
                if not math.isfinite(loss):
                    raise VidseqError(
                        f"The loss became {loss} in epoch {epoch + 1} of {phase}. "
                        "Lower it with --set learning_rate=..., or try --precision fp32."
                    )
                row = {"loss": loss, "waiting": waited / (time.monotonic() - started)}
                with torch.no_grad():
                    model.eval()
                    scores = objective.validate()
                history.append({**row, **scores, "seconds": time.monotonic() - started})
                if scores:
                    history[-1]["criterion"] = next(iter(scores.values()))
                stale = len(history) - best_epoch(history)
                if not stale:
                    best = checkpoint.snapshot(model)
                # Scores jump about while the rate is high, so only the second half may be cut short.
                over = len(history) >= last or (stale >= settings.patience and 2 * len(history) > epochs)
                if path and (over or time.monotonic() - saved > _CHECKPOINT_SECONDS):
                    checkpoint.save(path, history, best, None if over else (model, optimizer))
                    saved = time.monotonic()
                if not quiet and (over or history[-1]["seconds"] > 2 or len(history) % max(1, last // 5) == 0):
                    progress.say(_describe(phase, len(history), last, row, scores, objective.decodes))
        model.load_state_dict(best)
        model.eval()
        history[best_epoch(history) - 1]["share"] = best_epoch(history) / epochs
        if not quiet:
            self.history[phase] = history
        return history

    def _epoch(
        self,
        model: nn.Module,
        objective: Objective,
        batches: Sequence[Any],
        optimizer: torch.optim.Optimizer,
        scaler: torch.amp.GradScaler,
        rates: Sequence[float],
        settings: LoopSettings,
        advance: Callable[[int], None],
    ) -> tuple[float, float]:
        """The mean loss, and the seconds spent waiting for data."""
        model.train()
        threaded = objective.decodes or self.placement.device.type != "cpu"
        loaded: Iterator = mapped(objective.load, batches, self.workers) if threaded else map(objective.load, batches)
        total, waited = torch.zeros((), device=self.placement.device), 0.0
        for group, rate in zip(chunks(batches, settings.accumulate), rates, strict=True):
            for _ in group:
                asked = time.monotonic()
                batch = next(loaded)
                waited += time.monotonic() - asked
                with self.placement.autocast():
                    loss = objective.loss(batch)
                scaler.scale(loss / len(group)).backward()
                total += loss.detach()
            for parameters in optimizer.param_groups:
                parameters["lr"] = parameters["peak"] * rate
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), settings.clip_gradient)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
            advance(1)
        return float(total) / len(batches), waited


def _rate(done: float) -> float:
    """A short warm-up, then half a cosine."""
    return min(done / 0.05, 0.5 + 0.5 * math.cos(math.pi * done))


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


def _describe(phase: str, epoch: int, last: int, row: dict[str, float], scores: dict[str, float], decodes: bool) -> str:
    parts = [f"loss {row['loss']:.3f}", *(f"validation {name} {value:.3f}" for name, value in scores.items())]
    if decodes:
        parts.append(f"{row['waiting']:.0%} of the time waiting for data")
    return f"{phase}, epoch {epoch}/{last}: {', '.join(parts)}"
