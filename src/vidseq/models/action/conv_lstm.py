"""ConvLSTM (Shi et al., 2015) on the backbone's grid.

The paper forecasts and has no classifier: here each state is averaged over space and classified. A 1x1
convolution first narrows the grid.
Unless `split_scene` is off, it reads only the movement: see `network.py`.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from vidseq.models.action.head import SPLIT_SCENE, Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout


class ConvLstmLayer(nn.Module):
    """(B, T, C, G, G) to (B, T, H, G, G), with the gates in torch's order."""

    def __init__(self, channels: int, hidden: int, kernel: int, grid: Shape, peepholes: bool) -> None:
        super().__init__()
        self.input = nn.Conv2d(channels, 4 * hidden, kernel, padding="same")
        self.state = nn.Conv2d(hidden, 4 * hidden, kernel, padding="same", bias=False)
        self.peepholes = nn.Parameter(torch.zeros(3, hidden, *grid), requires_grad=peepholes)

    def forward(self, grids: Tensor) -> Tensor:
        inputs = self.input(grids.flatten(0, 1)).unflatten(0, grids.shape[:2])
        hidden = cell = torch.zeros_like(inputs[:, 0, : self.state.in_channels])
        to_input, to_forget, to_output = self.peepholes
        states = []
        for step in inputs.unbind(1):
            keep_new, keep_old, new, show = (step + self.state(hidden)).chunk(4, 1)
            cell = (keep_old + to_forget * cell).sigmoid() * cell + (keep_new + to_input * cell).sigmoid() * new.tanh()
            hidden = (show + to_output * cell).sigmoid() * cell.tanh()
            states.append(hidden)
        return torch.stack(states, 1)


class ConvLstm(Head):
    paper = "Shi et al., 2015"
    recipe = SPLIT_SCENE
    grid = 7

    class Options(Head.Options):
        hidden: PositiveInt = 48
        kernel: PositiveInt = 3
        layers: PositiveInt = 1
        peepholes: bool = True
        dropout: Share = 0.3

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        width = options.hidden
        self.narrow = nn.Sequential(ChannelDropout(options.dropout), nn.Linear(shape[-1], width))
        self.stack = nn.Sequential(
            *(ConvLstmLayer(width, width, options.kernel, shape[:-1], options.peepholes) for _ in range(options.layers))
        )
        self.norm = nn.LayerNorm(width)
        self.classifier = classifier(width, outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        hidden = self.norm(self.stack(self.narrow(stream.values).movedim(-1, 2)).mean((3, 4)))
        return Output(self.classifier(hidden), stream.mask, hidden)
