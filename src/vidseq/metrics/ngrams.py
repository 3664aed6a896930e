"""N-gram counts of references, and their overlap with candidates, as arrays. BLEU and CIDEr share them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

ORDERS = 4
# Two indices packed into one int64 sort and search far faster than pairs do.
_SHIFT = 32
_LOW = (1 << _SHIFT) - 1


class Counts(NamedTuple):
    """A row for each distinct n-gram of each sentence."""

    sentence: np.ndarray
    gram: np.ndarray
    times: np.ndarray


class Overlap(NamedTuple):
    """The candidates' n-grams of one order, and each pair of rows at which a reference has the same one."""

    counts: Counts
    candidate_row: np.ndarray
    reference_row: np.ndarray


class Comparison(NamedTuple):
    """Each candidate's item and length, and an `Overlap` for each order."""

    items: np.ndarray
    lengths: np.ndarray
    overlaps: list[Overlap]


class ReferenceNgrams:
    """The 1- to 4-grams of each item's references, given as token ids, indexed once for many look-ups."""

    def __init__(self, references: Sequence[Sequence[Sequence[int]]]) -> None:
        self.per_item = _lengths(references)
        self.item = np.repeat(np.arange(len(references)), self.per_item)
        sentences = list(chain.from_iterable(references))
        self.lengths = _lengths(sentences)
        self.counts: list[Counts] = []
        self.item_frequency: list[np.ndarray] = []
        self._known: list[np.ndarray] = []
        self._row_keys: list[np.ndarray] = []
        nothing = [np.empty(0, np.int64)] * ORDERS
        for known, counts in _count(sentences, self.lengths, nothing):
            keys = self.item[counts.sentence] << _SHIFT | counts.gram
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            self._known.append(known)
            self._row_keys.append(keys)
            self.counts.append(Counts(*(column[order] for column in counts)))
            self.item_frequency.append(np.bincount(keys[np.diff(keys, prepend=-1) > 0] & _LOW))

    def compare(self, items: Sequence[int], candidates: Sequence[Sequence[int]]) -> Comparison:
        """Match `candidates[i]` with the references of `items[i]`."""
        owners = np.asarray(items, np.int64)
        if len(owners) != len(candidates):
            raise ValueError(f"{len(owners)} items for {len(candidates)} candidates")
        lengths = _lengths(candidates)
        overlaps = []
        for row_keys, (_, counts) in zip(self._row_keys, _count(candidates, lengths, self._known), strict=True):
            keys = owners[counts.sentence] << _SHIFT | counts.gram
            first = np.searchsorted(row_keys, keys)
            found = np.searchsorted(row_keys, keys, side="right") - first
            rows = np.repeat(np.arange(len(keys)), found)
            overlaps.append(Overlap(counts, rows, first[rows] + _positions(found)))
        return Comparison(owners, lengths, overlaps)


def _lengths(sequences: Sequence[Sequence[object]]) -> np.ndarray:
    return np.fromiter(map(len, sequences), np.int64, len(sequences))


def _positions(lengths: np.ndarray) -> np.ndarray:
    """[2, 3] -> [0, 1, 0, 1, 2]"""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _count(
    sentences: Sequence[Sequence[int]], lengths: np.ndarray, known: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, Counts]]:
    """For each order, the sorted keys of the distinct n-grams, and their counts.

    An n-gram's key packs its prefix's id with its last token. Its id is the key's place in `known`,
    or a number past the end for one that is not there.
    """
    tokens = np.fromiter(chain.from_iterable(sentences), np.int64, int(lengths.sum()))
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    remaining = lengths[sentence] - _positions(lengths)
    starts = np.arange(len(tokens))
    grams = np.zeros_like(tokens)
    for offset, table in enumerate(known):
        fits = remaining[starts] > offset
        starts = starts[fits]
        keys, inverse = np.unique(grams[fits] << _SHIFT | tokens[starts + offset], return_inverse=True)
        place = np.searchsorted(table, keys)
        present = np.searchsorted(table, keys, side="right") > place
        grams = np.where(present, place, len(table) + np.arange(len(keys)))[inverse]
        rows, times = np.unique(sentence[starts] << _SHIFT | grams, return_counts=True)
        yield keys, Counts(rows >> _SHIFT, rows & _LOW, times)
