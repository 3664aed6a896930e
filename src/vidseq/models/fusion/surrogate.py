"""MFAS's surrogate: an LSTM that reads an architecture's triples and predicts its validation score."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vidseq.models.fusion.bank import Architecture


class Surrogate(nn.Module):
    def __init__(self, width: int = 100) -> None:
        super().__init__()
        self.embed, self.output = nn.Linear(3, width), nn.Linear(width, 1)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        for layer in (self.embed, self.output):
            nn.init.uniform_(layer.weight, -0.1, 0.1)
            nn.init.constant_(layer.bias, 1.8)

    def forward(self, architectures: Sequence[Architecture]) -> Tensor:
        """Scores (N,) between 0 and 1."""
        depths = torch.tensor(list(map(len, architectures)))
        triples = torch.tensor([[*a, *[(0, 0, 0)] * (int(depths.max()) - len(a))] for a in architectures]).float()
        states = self.lstm(self.embed(triples).sigmoid())[0]
        return self.output(states[torch.arange(len(depths)), depths - 1]).sigmoid()[:, 0]
