"""The training loop. Every network in vidseq goes through it."""

import math
import time
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import nn

from vidseq import progress
from vidseq.errors import VidseqError
from vidseq.features.devices import Placement
from vidseq.training import checkpoint
from vidseq.training.board import Board
from vidseq.training.checkpoint import History
from vidseq.training.settings import LoopSettings
from vidseq.training.team import Team
from vidseq.training.updates import Objective, Updater

_CHECKPOINT_SECONDS = 10
_SMALL_DATA_STEPS = 8  # small data gets smaller batches, to have this many an epoch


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
    team: Team = field(default_factory=Team)
    board: Board | None = None

    def seeded(self, *names: object) -> np.random.Generator:
        """Seed torch and NumPy by name, so that a resumed run draws what an unbroken one would."""
        rng = np.random.default_rng([self.seed % 2**32, zlib.crc32(repr(names).encode())])
        self.placement.seed(int(rng.integers(2**62)))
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

        A quiet phase is short: it shows nothing, is not recorded, and each process runs all of it.
        """
        model.to(self.placement.device)
        team = Team() if quiet else self.team
        updater = Updater(model, objective, settings, self.placement, team, self.workers)
        optimizer = updater.optimizer
        batch_size = min(settings.batch_size, max(4, objective.count // _SMALL_DATA_STEPS))
        steps = math.ceil(len(objective.epoch(batch_size, np.random.default_rng(0))) / updater.batches_an_update)
        epochs = max(settings.epochs, math.ceil(settings.min_steps / steps))
        last = max(1, round(until * epochs))
        path = self.checkpoints / f"{phase.replace(' ', '-')}.safetensors" if self.checkpoints and not quiet else None
        earlier = team.agree(lambda: checkpoint.read(path))
        history, best, over = checkpoint.restore(earlier, model, optimizer) if earlier else ([], {}, False)
        saved = -math.inf
        with progress.track(phase, 0 if quiet or over else (last - len(history)) * steps, "steps") as advance:
            while not over:
                epoch, started = len(history), time.monotonic()
                batches = objective.epoch(batch_size, self.seeded(phase, epoch))
                rates = [_rate((epoch + (k + 0.5) / steps) / epochs) for k in range(steps)]
                loss, waited = updater.epoch(batches, rates, advance)
                if not math.isfinite(loss):
                    raise VidseqError(
                        f"The loss became {loss} in epoch {epoch + 1} of {phase}. "
                        "Lower it with --set learning_rate=..., or try --precision fp32."
                    )
                row = {"loss": loss, "waiting": waited / (time.monotonic() - started)}
                with torch.no_grad():
                    model.eval()
                    scores = team.agree(objective.validate)
                history.append({**row, **scores, "seconds": time.monotonic() - started})
                if self.board and not quiet:
                    self.board(phase, epoch + 1, history[-1])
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


def _rate(done: float) -> float:
    """A short warm-up, then half a cosine."""
    return min(done / 0.05, 0.5 + 0.5 * math.cos(math.pi * done))


def _describe(phase: str, epoch: int, last: int, row: dict[str, float], scores: dict[str, float], decodes: bool) -> str:
    parts = [f"loss {row['loss']:.3f}", *(f"validation {name} {value:.3f}" for name, value in scores.items())]
    if decodes:
        parts.append(f"{row['waiting']:.0%} of the time waiting for data")
    return f"{phase}, epoch {epoch}/{last}: {', '.join(parts)}"
