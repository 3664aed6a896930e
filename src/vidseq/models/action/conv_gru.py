"""GRU-RCN (Ballas et al., 2016): a convolutional GRU on each of several backbone layers.

Each unit's last state is averaged over space and has its own classifier. Departures: the grids are pooled to one
size and narrowed by a 1x1 convolution, and the classifiers' logits are averaged, not their probabilities.
"""

from collections.abc import Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from vidseq.models.action.head import Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout, last_step


class ConvGruLayer(nn.Module):
    """(B, T, C, G, G) to (B, T, H, G, G). Unlike torch's GRU, the reset comes before the convolution."""

    def __init__(self, channels: int, hidden: int, kernel: int) -> None:
        super().__init__()
        self.input = nn.Conv2d(channels, 3 * hidden, kernel, padding="same")
        self.gates = nn.Conv2d(hidden, 2 * hidden, kernel, padding="same", bias=False)
        self.candidate = nn.Conv2d(hidden, hidden, kernel, padding="same", bias=False)

    def forward(self, grids: Tensor) -> Tensor:
        width = self.gates.in_channels
        inputs = self.input(grids.flatten(0, 1)).unflatten(0, grids.shape[:2])
        hidden, states = torch.zeros_like(inputs[:, 0, :width]), []
        for step in inputs.unbind(1):
            to_gates, to_candidate = step.split([2 * width, width], 1)
            update, reset = (to_gates + self.gates(hidden)).sigmoid().chunk(2, 1)
            hidden = (1 - update) * hidden + update * (to_candidate + self.candidate(reset * hidden)).tanh()
            states.append(hidden)
        return torch.stack(states, 1)


class ConvGru(Head):
    paper = "Ballas et al., 2016"
    grid = 7
    layers = ("depth75", "last")
    separate_layers = True

    class Options(Head.Options):
        hidden: PositiveInt = 48
        kernel: PositiveInt = 3
        dropout: Share = 0.3

    def __init__(self, shapes: Sequence[Shape], outputs: int, options: Options) -> None:
        super().__init__()
        width = options.hidden
        self.narrow = nn.ModuleList(
            nn.Sequential(ChannelDropout(options.dropout), nn.Linear(s[-1], width)) for s in shapes
        )
        self.units = nn.ModuleList(ConvGruLayer(width, width, options.kernel) for _ in shapes)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in shapes)
        self.classifiers = nn.ModuleList(classifier(width, outputs, options.dropout) for _ in shapes)

    def forward(self, streams: Sequence[Stream]) -> Output:
        states = [
            norm(unit(narrow(stream.values).movedim(-1, 2)).mean((3, 4)))
            for narrow, unit, norm, stream in zip(self.narrow, self.units, self.norms, streams, strict=True)
        ]
        logits = torch.stack([classify(state) for classify, state in zip(self.classifiers, states, strict=True)])
        return Output(logits.mean(0), last_step(streams[0].mask), torch.cat(states, -1))
