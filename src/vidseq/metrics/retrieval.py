"""Median rank and recall at K, from text to image and from image to text."""

import numpy as np

from vidseq.errors import VidseqError
from vidseq.metrics.score import Score


def score_retrieval(scores: np.ndarray, relevant: np.ndarray) -> dict[str, Score]:
    """Both arrays are (texts, images), and a higher score is a better match.

    A query with nothing relevant is left out, but stays in the other direction's gallery.
    """
    scores, relevant = np.asarray(scores), np.asarray(relevant, bool)
    if scores.ndim != 2 or scores.shape != relevant.shape:
        raise VidseqError(f"Scores {scores.shape} and relevance {relevant.shape} must both be (texts, images).")
    if not relevant.any():
        raise VidseqError("Retrieval cannot be scored, because no text belongs to any image.")
    results = {}
    for direction, matrix, hits in (("t2i", scores, relevant), ("i2t", scores.T, relevant.T)):
        ranks = np.array([_rank(row, hit) for row, hit in zip(matrix, hits, strict=True) if hit.any()])
        values = {"medr": np.median(ranks)} | {f"r{k}": np.mean(ranks <= k) for k in (1, 5, 10)}
        signature = f"gallery:{matrix.shape[1]}|ties:worst"
        for name, value in values.items():
            results[f"{direction}_{name}"] = Score(float(value), len(ranks), signature)
    return results


def _rank(scores: np.ndarray, relevant: np.ndarray) -> int:
    """The first relevant item's place, from 1. Any wrong item that is not strictly below it comes first."""
    best = np.fmax.reduce(scores[relevant])
    return 1 + int(np.count_nonzero(~((scores < best) | relevant)))
