"""CIDEr-D (Vedantam et al., 2015), as a metric and as the reward of self-critical training."""

from collections.abc import Sequence

import numpy as np

from vidseq.metrics.ngrams import ORDERS, Comparison, Counts, ReferenceNgrams

SIGMA = 6


class CiderReward:
    """Scores candidates against `references`: token ids for each item and reference.

    Document frequencies are taken over all of these items, so a candidate's score does not depend on
    the batch that it comes in.
    """

    def __init__(self, references: Sequence[Sequence[Sequence[int]]]) -> None:
        self.ngrams = ngrams = ReferenceNgrams(references)
        # The extra last entry serves every n-gram that no reference has.
        self._idf = [np.log(len(references) / np.append(items, 1)) for items in ngrams.item_frequency]
        self._vectors = [_tf_idf(counts, idf) for counts, idf in zip(ngrams.counts, self._idf, strict=True)]

    def __call__(self, items: Sequence[int], candidates: Sequence[Sequence[int]]) -> np.ndarray:
        """The score of `candidates[i]` against the references of `items[i]`, shape (candidates,)."""
        return self.score(self.ngrams.compare(items, candidates))

    def score(self, comparison: Comparison) -> np.ndarray:
        """The same, from a comparison that `self.ngrams` has already made."""
        total = np.zeros(len(comparison.items))
        for order, (counts, rows, reference_rows) in enumerate(comparison.overlaps):
            weight, norm = (column[rows] for column in _tf_idf(counts, self._idf[order]))
            reference_weight, reference_norm = (column[reference_rows] for column in self._vectors[order])
            candidate = counts.sentence[rows]
            reference = self.ngrams.counts[order].sentence[reference_rows]
            gap = comparison.lengths[candidate] - self.ngrams.lengths[reference]
            cosine = np.minimum(weight, reference_weight) * reference_weight / (norm * reference_norm)
            total += np.bincount(candidate, cosine * np.exp(-(gap**2) / (2 * SIGMA**2)), len(total))
        return 10 * total / (ORDERS * np.maximum(self.ngrams.per_item[comparison.items], 1))


def _tf_idf(counts: Counts, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weight, and the norm of its sentence's vector (1 for a zero vector)."""
    weight = counts.times * idf.take(counts.gram, mode="clip")
    norm = np.sqrt(np.bincount(counts.sentence, weight**2))
    return weight, np.where(norm > 0, norm, 1)[counts.sentence]
