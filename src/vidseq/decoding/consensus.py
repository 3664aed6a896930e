"""Consensus re-ranking (after Devlin et al., 2015): the candidate that agrees with captions of similar pictures.

The three terms are a candidate's CIDEr against the nearest training items' captions, its score in the search, and
its similarity to the picture in the joint embedding. Their weights were chosen on Flickr8k's validation split.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vidseq.decoding.search import Ranked
from vidseq.metrics.cider import CiderReward
from vidseq.models.caption.captioner import padded
from vidseq.models.caption.embedding import JointEmbedding

_NEIGHBOURS = 30
_SEARCH_WEIGHT = 0.3
_SIMILARITY_WEIGHT = 0.6


class Consensus:
    @torch.no_grad()
    def __init__(self, embedding: JointEmbedding, captions: Sequence[Sequence[list[int]]]) -> None:
        """`captions` holds those of each training item."""
        self._embedding, self._cider = embedding, CiderReward(captions)
        self._keys = torch.cat([self._embed([w for words in own for w in words]) for own in captions])

    def _embed(self, *sentences: list[int]) -> Tensor:
        return self._embedding.embed_sentences(padded(sentences, self._embedding.words.weight.device))

    @torch.no_grad()
    def choose(self, candidates: Sequence[Ranked], vectors: Tensor) -> list[list[int]]:
        """One sentence for each of the pictures' vectors (N, D)."""
        chosen, count = [], min(_NEIGHBOURS, max(1, len(self._keys) // 20))
        for ranked, picture in zip(candidates, self._embedding.embed_pictures(vectors), strict=True):
            scores, sentences = zip(*ranked, strict=True)
            neighbours = (self._keys @ picture).topk(count).indices.repeat_interleave(len(ranked)).tolist()
            agreement = self._cider(neighbours, sentences * count).reshape(count, -1).mean(0)
            similarity = (self._embed(*sentences) @ picture).cpu().numpy()
            total = agreement + _SEARCH_WEIGHT * np.array(scores) + _SIMILARITY_WEIGHT * similarity
            chosen.append(sentences[total.argmax()])
        return chosen
