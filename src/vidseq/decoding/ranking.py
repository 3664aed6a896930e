"""How likely each sentence is for each input, for retrieval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vidseq.decoding.search import Step
from vidseq.models.caption.captioner import State
from vidseq.text.vocabulary import END

_FLOOR = float(np.log(1e-12))  # the paper's, for each word


class _Level(NamedTuple):
    """The distinct prefixes of one length."""

    parents: Tensor  # each one's place among the prefixes that go on from the level before
    tokens: Tensor
    going: Tensor  # those that are not whole sentences
    ending: Tensor  # the sentences that end here...
    ends_at: Tensor  # ...and their prefixes


class PrefixTree:
    """Sentences with their common beginnings merged, so that each is scored once."""

    def __init__(self, sentences: Sequence[Sequence[int]], device: torch.device) -> None:
        self.count = len(sentences)
        self.levels = []
        place = dict.fromkeys(range(len(sentences)), 0)
        for depth in range(max(map(len, sentences)) + 1):
            edges = {k: (at, sentences[k][depth] if depth < len(sentences[k]) else END) for k, at in place.items()}
            nodes = {edge: n for n, edge in enumerate(dict.fromkeys(edges.values()))}
            going = {n: rank for rank, n in enumerate(n for edge, n in nodes.items() if edge[1] != END)}
            ending = [k for k, edge in edges.items() if edge[1] == END]
            parts = (*zip(*nodes, strict=True), list(going), ending, [nodes[edges[k]] for k in ending])
            self.levels.append(_Level(*(torch.tensor(part, dtype=torch.long, device=device) for part in parts)))
            place = {k: going[nodes[edge]] for k, edge in edges.items() if edge[1] != END}

    def likelihoods(self, step: Step, state: State) -> Tensor:
        """Log-likelihoods (sentences, B)."""
        count, device = len(state.context[0]), state.context[0].device
        result, totals = torch.empty(count, self.count, device=device), torch.zeros(count, 1, device=device)
        tokens = torch.full((1, 1), END, device=device)
        for level in self.levels:
            logits, state = step(tokens, state)
            scores = logits.log_softmax(-1, dtype=torch.float32).expand(count, -1, -1)
            totals = totals[:, level.parents] + scores[:, level.parents, level.tokens].clamp(min=_FLOOR)
            result[:, level.ending] = totals[:, level.ends_at]
            totals, tokens = totals[:, level.going], level.tokens[None, level.going]
            state = state.choose(level.parents[None, level.going])
        return result.T


def minus_prior(likelihoods: np.ndarray) -> np.ndarray:
    """Take from each sentence's row its log mean likelihood over the inputs, without which short ones always win."""
    top = likelihoods.max(1, keepdims=True)
    return likelihoods - top - np.log(np.exp(likelihoods - top).mean(1, keepdims=True))
