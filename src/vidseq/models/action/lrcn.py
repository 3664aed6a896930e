"""LRCN (Donahue et al., 2015): a recurrent network over frame features, with a loss at every step.

Departures: the features are standardised, and dropout before the cell draws once for a clip. With `changes`,
the cell also reads how each feature changed since the last frame, which a frozen backbone cannot learn to show.
"""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import nn

from vidseq.models.action.head import Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout, run_recurrent

_CELLS = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}


class Lrcn(Head):
    paper = "Donahue et al., 2015"

    class Options(Head.Options):
        cell: Literal["rnn", "lstm", "gru"] = "lstm"
        hidden: PositiveInt = 256
        layers: PositiveInt = 1
        bidirectional: bool = False
        changes: bool = True
        input_dropout: Share = 0.5
        dropout: Share = 0.5

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        self.changes = options.changes
        self.dropout = ChannelDropout(options.input_dropout)
        self.recurrent = _CELLS[options.cell](
            shape[-1] * (1 + options.changes),
            options.hidden,
            options.layers,
            batch_first=True,
            bidirectional=options.bidirectional,
        )
        self.classifier = classifier(options.hidden * (1 + options.bidirectional), outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        values, mask = stream
        if self.changes:
            values = torch.cat([values, 2 * values.diff(dim=1, prepend=values[:, :1])], -1)
        hidden = run_recurrent(self.recurrent, self.dropout(values), mask)
        return Output(self.classifier(hidden), mask, hidden)
