"""LRCN (Donahue et al., 2015): a recurrent network over frame features, with a loss at every step.

Departures: the features are standardised, and dropout before the cell draws once for a clip. Unless `project` is
off, the cell reads a learned projection of the features, which stands in for the paper's fine-tuned fc6.
"""

from typing import Literal

from pydantic import PositiveInt
from torch import nn

from vidseq.models.action.head import Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout, SceneAndMovement, run_recurrent

_CELLS = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}


class Lrcn(Head):
    paper = "Donahue et al., 2015"

    class Options(Head.Options):
        cell: Literal["rnn", "lstm", "gru"] = "lstm"
        hidden: PositiveInt = 256
        layers: PositiveInt = 1
        bidirectional: bool = False
        project: bool = True
        input_dropout: Share = 0.5
        dropout: Share = 0.5

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        width, share = options.hidden, options.input_dropout
        self.project = SceneAndMovement(shape[-1], width, share, share / 2) if options.project else None
        self.prepare = nn.Sequential(nn.LayerNorm(width), nn.GELU()) if options.project else ChannelDropout(share)
        inputs = width if options.project else shape[-1]
        cell = _CELLS[options.cell]
        self.recurrent = cell(inputs, width, options.layers, batch_first=True, bidirectional=options.bidirectional)
        self.classifier = classifier(width * (1 + options.bidirectional), outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        values = self.project(*stream) if self.project else stream.values
        hidden = run_recurrent(self.recurrent, self.prepare(values), stream.mask)
        return Output(self.classifier(hidden), stream.mask, hidden)
