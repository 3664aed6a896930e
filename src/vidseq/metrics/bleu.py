"""Corpus BLEU (Papineni et al., 2002), with the COCO scorer's closest-length rule and smoothing."""

import math

import numpy as np

from vidseq.metrics.ngrams import Comparison, ReferenceNgrams


def bleu(references: ReferenceNgrams, comparison: Comparison) -> dict[str, float]:
    """BLEU-1 to 4, with and without the brevity penalty, of one candidate for each item in order."""
    penalty = _brevity_penalty(references, comparison.lengths)
    values = {}
    product = 1.0
    for n, (counts, overlap) in enumerate(zip(references.counts, comparison.overlaps, strict=True), 1):
        allowed = np.zeros_like(overlap.counts.times)
        np.maximum.at(allowed, overlap.candidate_row, counts.times[overlap.reference_row])
        product *= _ratio(np.minimum(overlap.counts.times, allowed).sum(), overlap.counts.times.sum())
        values[f"bleu{n}_no_penalty"] = product ** (1 / n)
        values[f"bleu{n}"] = product ** (1 / n) * penalty
    return values


def _brevity_penalty(references: ReferenceNgrams, lengths: np.ndarray) -> float:
    distance = np.abs(references.lengths - lengths[references.item])
    closest_first = np.lexsort((references.lengths, distance, references.item))
    closest = closest_first[np.cumsum(references.per_item) - references.per_item]
    ratio = _ratio(lengths.sum(), references.lengths[closest].sum())
    return math.exp(1 - 1 / ratio) if ratio < 1 else 1.0


def _ratio(part: float, whole: float) -> float:
    return float((part + 1e-15) / (whole + 1e-9))
