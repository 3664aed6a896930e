"""MFAS's surrogate: an LSTM that reads an architecture's triples and predicts its validation score.

Departure: each part of a triple has an embedding. The authors' code feeds the three indices as numbers, which
ranked new architectures no better than chance here, and needs a wider LSTM and five times the updates.
"""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from vidseq.models.fusion.bank import Architecture


class Surrogate(nn.Module):
    def __init__(self, choices: Sequence[int], depth: int, width: int = 24) -> None:
        """`choices` counts the values of each part of a triple."""
        super().__init__()
        self.starts, self.depth = [0, *accumulate(choices)], depth
        self.embed, self.output = nn.Linear(self.starts[-1], width), nn.Linear(width, 1)
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def encode(self, architectures: Sequence[Architecture]) -> tuple[Tensor, Tensor]:
        """Each level's three choices as ones (N, depth, choices), and each architecture's last level (N,)."""
        triples = torch.tensor([[*a, *a[-1:] * (self.depth - len(a))] for a in architectures])
        ones = nn.functional.one_hot(triples + torch.tensor(self.starts[:-1]), self.starts[-1]).sum(2)
        return ones.float(), torch.tensor([len(a) - 1 for a in architectures])

    def forward(self, ones: Tensor, last: Tensor) -> Tensor:
        """Scores (N,) between 0 and 1."""
        states = self.lstm(self.embed(ones))[0]
        return self.output(states[torch.arange(len(last)), last]).sigmoid()[:, 0]
