"""LRCN (Donahue et al., 2015): a recurrent network over frame features, with a loss at every step.

Departures: the features are standardised, and dropout before the cell draws once for a clip. Unless `project` is
off, the cell reads a learned projection of the features, which stands in for the paper's fine-tuned fc6.
Unless `split_scene` is off, it reads only the movement: see `network.py`.
"""

from typing import Literal

from pydantic import PositiveInt
from torch import nn

from vidseq.models.action.head import SPLIT_SCENE, Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout, run_recurrent

_CELLS = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}


class Lrcn(Head):
    paper = "Donahue et al., 2015"
    recipe = SPLIT_SCENE

    class Options(Head.Options):
        cell: Literal["rnn", "lstm", "gru"] = "lstm"
        hidden: PositiveInt = 256
        layers: PositiveInt = 1
        bidirectional: bool = False
        project: bool = True
        input_dropout: Share = 0.4
        dropout: Share = 0.3

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        width = options.hidden
        projection = [nn.Linear(shape[-1], width), nn.LayerNorm(width), nn.GELU()] if options.project else []
        self.prepare = nn.Sequential(ChannelDropout(options.input_dropout), *projection)
        inputs = width if options.project else shape[-1]
        cell = _CELLS[options.cell]
        self.recurrent = cell(inputs, width, options.layers, batch_first=True, bidirectional=options.bidirectional)
        self.classifier = classifier(width * (1 + options.bidirectional), outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        hidden = run_recurrent(self.recurrent, self.prepare(stream.values), stream.mask)
        return Output(self.classifier(hidden), stream.mask, hidden)
