"""Scores for one class an item, and for several labels an item.

Ties and NaN count against the model. A class that no target has is left out of the means.
"""

import math
from collections.abc import Sequence

import numpy as np

from vidseq.errors import VidseqError
from vidseq.metrics.score import Score

_Z_95 = 1.959963984540054
# With fewer positives than this, a class's own best threshold is mostly noise.
_ENOUGH_POSITIVES = 10


def score_classes(probabilities: np.ndarray, targets: np.ndarray) -> dict[str, Score]:
    """Score (N, C) probabilities against (N,) class indices."""
    scores, truth = _class_arrays(probabilities, targets)
    ranks = _target_ranks(scores, truth)
    # A tie with the true class goes to the best of the others.
    rival = np.where(truth, -np.inf, np.nan_to_num(scores, nan=np.inf)).argmax(axis=1)
    chosen = np.where((ranks == 1)[:, None], truth, (rival[:, None] == np.arange(truth.shape[1])) & ~truth)
    values = {
        "top1": np.mean(ranks == 1),
        "top5": np.mean(ranks <= 5),
        "mean_class": _precision_recall(chosen, truth)[1][truth.any(axis=0)].mean(),
    }
    return _as_scores(values | _class_means(scores, chosen, truth), truth)


def per_class_accuracy(probabilities: np.ndarray, targets: np.ndarray) -> dict[int, float]:
    """Top-1 accuracy of each class that occurs in `targets`."""
    scores, truth = _class_arrays(probabilities, targets)
    correct = _target_ranks(scores, truth) == 1
    return {int(c): float(correct[truth[:, c]].mean()) for c in np.flatnonzero(truth.any(axis=0))}


def confidence_interval(correct: np.ndarray, groups: Sequence[str] | None = None) -> tuple[float, float]:
    """The 95% Wilson interval of an accuracy, widened as far as the items of a group succeed together."""
    correct = np.asarray(correct, bool)
    if groups is not None and len(groups) != len(correct):
        raise VidseqError(f"There are {len(correct)} results but {len(groups)} groups. Give one for each.")
    if not len(correct):
        return 0.0, 1.0
    share = float(correct.mean())
    size = len(correct) if groups is None else _effective_size(correct, groups)
    pull = _Z_95**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def score_labels(scores: np.ndarray, targets: np.ndarray, thresholds: np.ndarray) -> dict[str, Score]:
    """Score (N, C) scores against (N, C) booleans. A label is given from its (C,) threshold upward."""
    scores, truth = _label_arrays(scores, targets)
    if not truth.any():
        raise VidseqError("None of the items has a label, so there is nothing to score. Check the split.")
    return _as_scores(_class_means(scores, _decide(scores, truth, thresholds), truth), truth)


def precision_recall(scores: np.ndarray, targets: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's precision and recall, both (C,), and 0 where undefined."""
    scores, truth = _label_arrays(scores, targets)
    return _precision_recall(_decide(scores, truth, thresholds), truth)


def best_thresholds(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each class's F1-best threshold, (C,), drawn toward the best shared one if it has few positives."""
    scores, truth = _label_arrays(scores, targets)
    shared = _best_threshold(scores.ravel(), truth.ravel(), fallback=0.5)
    own = np.array([_best_threshold(*pair, fallback=shared) for pair in zip(scores.T, truth.T, strict=True)])
    trust = np.minimum(truth.sum(axis=0) / _ENOUGH_POSITIVES, 1)
    return trust * own + (1 - trust) * shared


def _class_arrays(probabilities: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores as float64 and the targets as one-hot booleans, both (N, C)."""
    scores, targets = np.asarray(probabilities, np.float64), np.asarray(targets)
    if scores.ndim != 2 or not scores.size or targets.shape != scores.shape[:1]:
        raise VidseqError(f"Expected (N, C) scores and (N,) targets, but got {scores.shape} and {targets.shape}.")
    truth = targets[:, None] == np.arange(scores.shape[1])
    if len(unknown := targets[~truth.any(axis=1)]):
        raise VidseqError(f"Target {unknown[0]} is not one of the model's classes, 0 to {scores.shape[1] - 1}.")
    return scores, truth


def _label_arrays(scores: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scores, truth = np.asarray(scores, np.float64), np.asarray(targets, bool)
    if scores.ndim != 2 or not scores.size or truth.shape != scores.shape:
        raise VidseqError(f"Expected (N, C) scores and targets, but got {scores.shape} and {truth.shape}.")
    return scores, truth


def _target_ranks(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    own = scores[truth]
    return np.where(np.isnan(own), np.inf, np.count_nonzero(~(scores < own[:, None]), axis=1))


def _decide(scores: np.ndarray, truth: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    if np.shape(thresholds) not in ((), scores.shape[1:]):
        raise VidseqError(f"Expected {scores.shape[1]} thresholds, but got shape {np.shape(thresholds)}.")
    return np.where(np.isnan(scores), ~truth, scores >= thresholds)


def _precision_recall(chosen: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hits = (chosen & truth).sum(axis=0)
    return hits / np.maximum(chosen.sum(axis=0), 1), hits / np.maximum(truth.sum(axis=0), 1)


def _class_means(scores: np.ndarray, chosen: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    support = truth.sum(axis=0)
    present = np.flatnonzero(support)
    f1 = 2 * (chosen & truth).sum(axis=0) / np.maximum(chosen.sum(axis=0) + support, 1)
    return {
        "map": float(np.mean([_average_precision(scores[:, c], truth[:, c]) for c in present])),
        "f1_macro": f1[present].mean(),
        "f1_weighted": np.average(f1, weights=support),
    }


def _as_scores(values: dict[str, float], truth: np.ndarray) -> dict[str, Score]:
    signature = f"classes:{truth.any(axis=0).sum()}/{truth.shape[1]}|ties:worst"
    return {name: Score(float(value), len(truth), signature) for name, value in values.items()}


def _curve(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores from the top, with the positives and the items at or above each."""
    order = np.argsort(-scores)
    ranked = scores[order]
    last = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return ranked[last], np.cumsum(truth[order])[last], last + 1


def _average_precision(scores: np.ndarray, truth: np.ndarray) -> float:
    worst = np.where(truth, -np.inf, np.inf)
    _, hits, given = _curve(np.where(np.isnan(scores), worst, scores), truth)
    return float(np.sum(np.diff(hits, prepend=0) * hits / given) / hits[-1])


def _best_threshold(scores: np.ndarray, truth: np.ndarray, fallback: float) -> float:
    finite = np.isfinite(scores)
    if not truth[finite].any():
        return fallback
    levels, hits, given = _curve(scores[finite], truth[finite])
    best = int(np.argmax(hits / (given + hits[-1])))
    return float(levels[best : best + 2].mean())


def _effective_size(correct: np.ndarray, groups: Sequence[str]) -> float:
    """How many independent items would give the accuracy the variance that it has between groups."""
    group = np.unique(np.asarray(groups), return_inverse=True)[1]
    sizes, share, count = np.bincount(group), correct.mean(), len(correct)
    # What is left if a group's items always agree. Assumed where the results cannot show otherwise.
    least = float(count**2 / np.sum(sizes**2))
    if len(sizes) == 1 or share in (0, 1):
        return least
    residuals = np.bincount(group, correct) - share * sizes
    variance = np.sum(residuals**2) / count**2 * len(sizes) / (len(sizes) - 1)
    return float(np.clip(share * (1 - share) / variance, least, count)) if variance else count
