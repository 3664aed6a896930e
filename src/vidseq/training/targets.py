"""What an action model predicts: a class, several labels or a number, for a whole clip or for each frame."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import BaseModel
from torch import Tensor, nn

from vidseq.datasets.item import Item
from vidseq.errors import VidseqError
from vidseq.metrics.classification import best_thresholds, score_classes, score_labels
from vidseq.metrics.regression import score_values
from vidseq.metrics.score import Score


class Targets(BaseModel):
    """Truth and scores are (N, outputs), with a row for each clip or frame.

    Labels in time that never overlap are exclusive: their kind is `class`, and a last output is the background.
    """

    kind: Literal["class", "labels", "value"]
    per_frame: bool
    classes: list[str] = []
    balance: list[float] = []  # how much each class's examples weigh in the loss
    mean: float = 0.0
    spread: float = 1.0
    thresholds: list[float] = []
    shortest_seconds: float = 0.0  # gaps and bouts below this are flicker

    @property
    def outputs(self) -> int:
        return 1 if self.kind == "value" else len(self.classes) + (self.per_frame and self.kind == "class")

    @property
    def thresholded(self) -> bool:
        return self.kind == "labels" or (self.kind == "class" and self.per_frame)

    def truth(self, item: Item, times: np.ndarray) -> np.ndarray:
        """Labels that training never saw have no column. A value is NaN where no interval gives one."""
        index = {name: k for k, name in enumerate(self.classes)}
        truth = np.full(
            (len(times) if self.per_frame else 1, self.outputs), np.nan if self.kind == "value" else 0, np.float32
        )
        if not self.per_frame and self.kind == "value":
            truth[:] = item.value
        elif not self.per_frame:
            truth[:, [index[label] for label in item.labels if label in index]] = 1
        for interval in item.intervals:
            rows = slice(*np.searchsorted(times, [interval.start_seconds - 1e-6, interval.end_seconds - 1e-6]))
            if self.kind == "value":
                truth[rows] = interval.value
            elif interval.label in index:
                truth[rows, index[interval.label]] = 1
        if self.per_frame and self.kind == "class":
            truth[:, -1] = ~truth.any(1)
        return truth

    def loss(self, logits: Tensor, truth: Tensor, smoothing: float) -> Tensor:
        """(..., outputs) twice to (...)."""
        logits = logits.float()
        truth = truth.expand_as(logits)
        if self.kind == "value":
            error = nn.functional.smooth_l1_loss(
                logits, (truth.nan_to_num() - self.mean) / self.spread, reduction="none"
            )
            return (error * truth.isfinite())[..., 0]
        balance = logits.new_tensor(self.balance)
        if self.kind == "labels":
            return nn.functional.binary_cross_entropy_with_logits(
                logits, truth, pos_weight=balance, reduction="none"
            ).mean(-1)
        smoothed = truth * (1 - smoothing) + smoothing / self.outputs
        return -(smoothed * logits.log_softmax(-1)).sum(-1) * (truth @ balance).float()

    def activate(self, logits: Tensor) -> Tensor:
        logits = logits.float()
        if self.kind == "value":
            return logits * self.spread + self.mean
        return logits.softmax(-1) if self.kind == "class" else logits.sigmoid()

    def exclusive(self, scores: np.ndarray) -> np.ndarray:
        """The classes' scores, with all but the best zeroed where classes exclude each other."""
        scores = scores[:, : len(self.classes)]
        return scores * (scores == scores.max(1, keepdims=True)) if self.kind == "class" else scores

    def fit_thresholds(self, scores: np.ndarray, truth: np.ndarray) -> None:
        if self.thresholded and truth[:, : len(self.classes)].any():
            self.thresholds = (
                best_thresholds(self.exclusive(scores), truth[:, : len(self.classes)] > 0).clip(1e-6).tolist()
            )

    def score(self, scores: np.ndarray, truth: np.ndarray) -> dict[str, Score]:
        if self.kind == "value":
            known = np.isfinite(truth[:, 0])
            return score_values(scores[known, 0], truth[known, 0])
        if self.thresholded:
            positive, thresholds = truth[:, : len(self.classes)] > 0, np.array(self.thresholds)
            ranked = score_labels(scores[:, : len(self.classes)], positive, thresholds)
            return score_labels(self.exclusive(scores), positive, thresholds) | {"map": ranked["map"]}
        # An item of a class that training never saw can only be wrong: it gets a column that ranks last.
        unseen = ~truth.any(1)
        padded = np.pad(scores, ((0, 0), (0, 5 * int(unseen.any()))), constant_values=-1)
        return score_classes(padded, np.where(unseen, len(self.classes), truth.argmax(1)))

    def criterion(self, scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """The score that chooses between epochs or designs, then any other worth showing."""
        if not len(truth):
            return {}
        if self.kind == "value":
            return {"r2": self.score(scores, truth)["r2"].value} if np.isfinite(truth).any() else {}
        if self.thresholded:
            return {"map": self.score(scores, truth)["map"].value} if truth[:, : len(self.classes)].any() else {}
        # Accuracy on a small set moves in jumps; the true class's probability breaks its many ties.
        accuracy = float((truth[np.arange(len(truth)), scores.argmax(1)] > 0).mean())
        return {"fit": (accuracy + float((scores * truth).sum(1).mean())) / 2, "top1": accuracy}


def learn_targets(items: Sequence[Item], times: Sequence[np.ndarray]) -> Targets:
    """From the training items and the times of their frames."""
    intervals = [interval for item in items for interval in item.intervals]
    classes = sorted({label for item in items for label in item.labels} | {i.label for i in intervals if i.label})
    if not classes:
        values = np.array(
            [v for v in (*(i.value for i in intervals), *(item.value for item in items)) if v is not None]
        )
        if not len(values):
            raise VidseqError("No training item has a label or a value. Check the split.")
        return Targets(kind="value", per_frame=bool(intervals), mean=values.mean(), spread=values.std() or 1.0)
    several = any(map(_overlaps, items)) if intervals else any(len(item.labels) != 1 for item in items)
    targets = Targets(
        kind="labels" if several else "class",
        per_frame=bool(intervals),
        classes=classes,
        thresholds=[0.5] * len(classes),
    )
    if targets.outputs < 2 and not several:
        raise VidseqError(f"All training items have the label {classes[0]!r}, so there is nothing to tell apart.")
    positives, rows = np.ones(targets.outputs), 1
    for item, clock in zip(items, times, strict=True):
        truth = targets.truth(item, clock)
        positives, rows = positives + truth.sum(0), rows + len(truth)
    # The root of the imbalance: full weights would make a rare class fire everywhere.
    balance = (
        np.sqrt((rows - positives).clip(1) / positives).clip(1, 10)
        if several
        else np.sqrt(positives.max() / positives).clip(max=10)
    )
    targets.balance = (balance if several else balance * positives.sum() / (balance @ positives)).tolist()
    if intervals:
        targets.shortest_seconds = float(np.quantile([i.end_seconds - i.start_seconds for i in intervals], 0.05)) / 3
    return targets


def _overlaps(item: Item) -> bool:
    ordered = sorted(item.intervals, key=lambda interval: interval.start_seconds)
    return any(b.start_seconds < a.end_seconds - 1e-6 and a.label != b.label for a, b in pairwise(ordered))
