"""A temporal convolution network: residual blocks whose dilation doubles, with an output at every step."""

from pydantic import NonNegativeInt, PositiveInt
from torch import nn

from vidseq.models.action.head import SPLIT_SCENE, Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout, Dropout, TimeConvolution


class Temporal(Head):
    paper = "after Lea et al., 2017"
    recipe = SPLIT_SCENE

    class Options(Head.Options):
        hidden: PositiveInt = 192
        blocks: NonNegativeInt = 2
        input_dropout: Share = 0.4
        dropout: Share = 0.3

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        width = options.hidden
        self.project = nn.Sequential(ChannelDropout(options.input_dropout), nn.Linear(shape[-1], width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(options.blocks + 1))
        self.blocks = nn.ModuleList(
            nn.Sequential(TimeConvolution(width, width, 3, dilation=2**k), nn.GELU(), Dropout(options.dropout))
            for k in range(options.blocks)
        )
        self.classifier = classifier(width, outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        hidden, mask = self.project(stream.values), stream.mask
        for norm, block in zip(self.norms, self.blocks, strict=False):
            hidden = hidden + block(norm(hidden) * mask[..., None])
        hidden = nn.functional.gelu(self.norms[-1](hidden))
        return Output(self.classifier(hidden), mask, hidden)
