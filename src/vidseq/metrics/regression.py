"""Scores for predicted numbers."""

import numpy as np
from numpy.typing import ArrayLike

from vidseq.errors import VidseqError
from vidseq.metrics.score import Score


def score_values(predicted: ArrayLike, true: ArrayLike) -> dict[str, Score]:
    """MAE, RMSE, R² and Pearson's r of shape (N,), or their means over the columns of (N, outputs).

    Where a constant leaves them undefined, r is 0, and R² is 1 for an exact answer and otherwise 0.
    """
    guess, truth = np.asarray(predicted, np.float64), np.asarray(true, np.float64)
    if not guess.size or guess.ndim not in (1, 2) or truth.ndim not in (1, 2) or not truth.size:
        raise VidseqError(f"Expected (N,) or (N, outputs) with N > 0, but got {guess.shape} and {truth.shape}.")
    guess, truth = guess.reshape(len(guess), -1), truth.reshape(len(truth), -1)
    if guess.shape != truth.shape:
        raise VidseqError(f"Predictions {guess.shape} and true values {truth.shape} must have one shape.")
    if not (np.isfinite(guess).all() and np.isfinite(truth).all()):
        raise VidseqError("Some values are NaN or infinite. Check the targets, and that training converged.")
    columns = [_score_column(*pair) for pair in zip(guess.T, truth.T, strict=True)]
    return {
        name: Score(float(np.mean([column[name] for column in columns])), len(truth), f"outputs:{len(columns)}")
        for name in columns[0]
    }


def _score_column(guess: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    squared = np.mean((guess - truth) ** 2)
    return {
        "mae": np.abs(guess - truth).mean(),
        "rmse": np.sqrt(squared),
        "r2": 1 - squared / truth.var() if np.ptp(truth) else float(squared == 0),
        "pearson": np.corrcoef(guess, truth)[0, 1] if np.ptp(truth) and np.ptp(guess) else 0.0,
    }
