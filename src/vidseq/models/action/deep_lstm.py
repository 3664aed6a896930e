"""The LSTM of Beyond Short Snippets (Ng et al., 2015): five layers, and a loss whose gain rises from 0 to 1.

Departures: no peepholes; 256 units, not 512; and each layer after the first adds its input to its output, without
which five layers do not train on a small data set.
Unless `split_scene` is off, it reads only the movement: see `network.py`.
"""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from vidseq.models.action.head import SPLIT_SCENE, Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout, last_step, masked_max, masked_mean, run_recurrent


class DeepLstm(Head):
    paper = "Ng et al., 2015"
    recipe = SPLIT_SCENE

    class Options(Head.Options):
        hidden: PositiveInt = 256
        layers: PositiveInt = 5
        aggregate: Literal["weighted", "last", "max", "sum"] = "weighted"
        residual: bool = True
        dropout: Share = 0.5

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        self.options = options
        self.dropout = ChannelDropout(options.dropout)
        widths = [shape[-1], *[options.hidden] * (options.layers - 1)]
        self.stack = nn.ModuleList(nn.LSTM(width, options.hidden, batch_first=True) for width in widths)
        self.classifier = classifier(options.hidden, outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        hidden, mask = self.dropout(stream.values), stream.mask
        for depth, layer in enumerate(self.stack):
            output = run_recurrent(layer, hidden, mask)
            hidden = hidden + output if depth and self.options.residual else output
        steps = torch.arange(mask.shape[1], device=mask.device)
        # The first step's gain is tiny rather than zero, so that a clip of one frame still has a score.
        gain = (steps / (mask.sum(1, keepdim=True) - 1).clamp(min=1)).clamp(min=1e-4) * mask
        return Output(self.classifier(hidden), gain, hidden)

    def aggregate(self, scores: Tensor, weights: Tensor) -> Tensor:
        mask = weights > 0
        if self.options.aggregate == "max":
            return masked_max(scores, mask)
        return masked_mean(scores, {"weighted": weights, "sum": mask, "last": last_step(mask)}[self.options.aggregate])
