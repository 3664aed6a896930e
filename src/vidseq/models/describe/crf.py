"""A fully connected CRF over slots, as LRCN's video description takes from Rohrbach et al. (2013).

    score(y) = sum_k unary_k(y_k, x) + sum_(k<l) pair_kl(y_k, y_l)

Inference is exact while the labellings are few enough to list, and otherwise loopy belief propagation.
Departure: the unaries are a small network on pooled features, trained with the pairs on the marginals' likelihood.
"""

from collections.abc import Sequence
from itertools import combinations
from math import prod

import torch
from torch import Tensor, nn

from vidseq.models.layers import Dropout, Standardise

_MOST_LABELLINGS = 4096
_ROUNDS = 8

Pairs = dict[tuple[int, int], Tensor]  # (k, l) with k < l, to potentials (states of k, states of l)


class SlotCrf(nn.Module):
    def __init__(self, features: int, sizes: Sequence[int], pairwise: bool = True) -> None:
        super().__init__()
        self.sizes = list(sizes)
        self.scaler = Standardise((features,))
        self.unary = nn.Sequential(
            Dropout(0.3), nn.Linear(features, 256), nn.GELU(), Dropout(0.3), nn.Linear(256, sum(sizes))
        )
        self._edges = list(combinations(range(len(sizes)), 2)) if pairwise else []
        self.pairs = nn.ParameterList(torch.zeros(sizes[k], sizes[m]) for k, m in self._edges)

    def forward(self, vectors: Tensor, best: bool = False) -> list[Tensor]:
        """Each slot's log-marginals (B, states) or, with `best`, scores whose maxima are the best labelling."""
        unaries = self.unary(self.scaler(vectors)).float().split(self.sizes, 1)
        infer = exact if prod(self.sizes) <= _MOST_LABELLINGS else propagate
        with torch.autocast(vectors.device.type, enabled=False):
            return infer(unaries, dict(zip(self._edges, self.pairs, strict=True)), best)


def exact(unaries: Sequence[Tensor], pairs: Pairs, best: bool = False) -> list[Tensor]:
    slots = range(len(unaries))

    def along(values: Tensor, *axes: int) -> Tensor:
        return values.reshape(-1, *(unaries[k].shape[1] if k in axes else 1 for k in slots))

    joint = sum((along(unaries[k], k) for k in slots[1:]), along(unaries[0], 0))
    joint = joint + sum(along(pair, *edge) for edge, pair in pairs.items())
    others = (joint.movedim(k + 1, 1).reshape(*unaries[k].shape, -1) for k in slots)
    return [(scores.amax(2) if best else scores.logsumexp(2)).log_softmax(1) for scores in others]


def propagate(unaries: Sequence[Tensor], pairs: Pairs, best: bool = False) -> list[Tensor]:
    """Sum-product or, with `best`, max-product. Each message is used as soon as it is updated."""
    directed = pairs | {(m, k): pair.T for (k, m), pair in pairs.items()}
    factors = {edge: (pair - pair.max()).exp() for edge, pair in directed.items()}
    messages = {(k, m): torch.zeros_like(unaries[m]) for k, m in directed}
    beliefs = list(unaries)
    for _ in range(_ROUNDS):
        for k, m in directed:
            cavity = beliefs[k] - messages[m, k]
            if best:
                message = (cavity[:, :, None] + directed[k, m]).amax(1).log_softmax(1)
            else:
                message = (cavity.softmax(1) @ factors[k, m] + 1e-30).log()
            beliefs[m] = beliefs[m] - messages[k, m] + message
            messages[k, m] = message
    return [belief.log_softmax(1) for belief in beliefs]
