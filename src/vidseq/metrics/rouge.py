"""ROUGE-L (Lin, 2004) as the COCO scorer has it: the best precision and the best recall, taken apart."""

from collections.abc import Hashable, Sequence

BETA = 1.2


def rouge_l(candidate: Sequence[Hashable], references: Sequence[Sequence[Hashable]]) -> float:
    """The score of one item."""
    if not candidate:
        # The COCO scorer reads an empty sentence as one empty word, which an empty reference matches.
        return float(not all(references))
    places: dict[Hashable, int] = {}
    for index, token in enumerate(candidate):
        places[token] = places.get(token, 0) | 1 << index
    precision = recall = 0.0
    for reference in references:
        if common := _common_length(places, len(candidate), reference):
            precision = max(precision, common / len(candidate))
            recall = max(recall, common / len(reference))
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision) if recall else 0.0


def _common_length(places: dict[Hashable, int], length: int, reference: Sequence[Hashable]) -> int:
    """The longest common subsequence, bit-parallel: `row` has a 0 where the usual table's row steps up."""
    row = full = (1 << length) - 1
    for place in filter(None, map(places.get, reference)):
        matched = row & place
        row = (row + matched) | (row - matched)
    return length - (row & full).bit_count()
