"""Late fusion: combining the scores of separately trained networks."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

Rule = Literal["fitted", "mean", "vote", "learned"]
_PRIOR_ITEMS = 30  # equal weights count for this many validation items, so a tiny set cannot swing them


class LateFusion(BaseModel):
    rule: Rule = "mean"
    weights: list[float]

    def __call__(self, scores: np.ndarray, exclusive: bool) -> np.ndarray:
        """Scores (streams, N, C), NaN where an item lacks the stream, to (N, C)."""
        present = ~np.isnan(scores[..., :1])
        weights = np.array(self.weights)[:, None, None] * present + 1e-12 * present
        scores = np.nan_to_num(scores)
        if self.rule == "learned":
            return _from_evidence((weights * _evidence(scores, exclusive)).sum(0), exclusive)
        if self.rule == "vote":
            # The scores themselves weigh just enough to break a tie.
            votes = scores == scores.max(-1, keepdims=True) if exclusive else scores > 0.5
            scores = 0.999 * votes + 0.001 * scores
        return (weights * scores).sum(0) / weights.sum(0)


def fit_late(rule: Rule, scores: np.ndarray, truth: np.ndarray, kind: str) -> LateFusion:
    """Choose the weights that make the validation data (N, C) most likely. `kind` is that of the targets."""
    streams, count = scores.shape[:2]
    even = np.full(streams, 1 / streams)
    if rule in ("mean", "vote") or streams == 1 or not count:
        return LateFusion(rule="vote" if rule == "vote" and streams > 1 else "mean", weights=even.tolist())
    from scipy.optimize import minimize

    def fusion(raw: np.ndarray) -> LateFusion:
        weights = np.exp(raw) / (streams if rule == "learned" else np.exp(raw).sum())
        return LateFusion(rule=rule, weights=weights.tolist())

    def cost(raw: np.ndarray) -> float:
        fused = fusion(raw)(scores, kind == "class").astype(float)
        if kind == "value":
            misfit = np.square(fused - truth).mean() / (truth.var() + 1e-12)
        else:
            right = (fused * truth).sum(-1) if kind == "class" else np.where(truth, fused, 1 - fused)
            misfit = -np.log(right + 1e-6).mean()
        return float(count * misfit + _PRIOR_ITEMS * np.square(raw).mean())

    return fusion(minimize(cost, np.zeros(streams), method="Powell").x)


def _evidence(scores: np.ndarray, exclusive: bool) -> np.ndarray:
    scores = scores.clip(1e-6, 1 - 1e-6)
    return np.log(scores if exclusive else scores / (1 - scores))


def _from_evidence(evidence: np.ndarray, exclusive: bool) -> np.ndarray:
    if not exclusive:
        return 0.5 + 0.5 * np.tanh(evidence / 2)
    odds = np.exp(evidence - evidence.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
