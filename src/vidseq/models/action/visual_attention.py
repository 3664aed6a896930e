"""Action recognition using visual attention (Sharma et al., 2015), in the form of the authors' code.

The previous hidden state is the query, and the frame's regions are the keys and values. The first state comes
from the whole clip, so the model is not causal. Departure: clips' probabilities are averaged, not put to a vote.
Unless `split_scene` is off, it reads only the movement: see `network.py`.
"""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import nn

from vidseq.models.action.head import SPLIT_SCENE, Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import AdditiveAttention, ChannelDropout, coverage_penalty, masked_mean


class VisualAttention(Head):
    paper = "Sharma et al., 2015"
    recipe = SPLIT_SCENE
    grid = 7

    class Options(Head.Options):
        hidden: PositiveInt = 256
        attention_width: PositiveInt = 64
        coverage: NonNegativeFloat = 0.0  # the weight of the doubly stochastic term
        dropout: Share = 0.5

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        self.coverage = options.coverage
        self.dropout = ChannelDropout(options.dropout / 2)
        self.start = nn.Linear(shape[-1], 2 * options.hidden)
        self.attention = AdditiveAttention(shape[-1], options.hidden, options.attention_width)
        self.cell = nn.LSTMCell(shape[-1], options.hidden)
        self.dense = nn.Sequential(classifier(options.hidden, options.hidden, options.dropout), nn.Tanh())
        self.classifier = classifier(options.hidden, outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        regions, mask = self.dropout(stream.values).flatten(2, -2), stream.mask
        state = self.start(masked_mean(regions.mean(2), mask)).tanh().chunk(2, -1)
        states, looks = [], []
        for frame, keys in zip(regions.unbind(1), self.attention.keys(regions).unbind(1), strict=True):
            weights = self.attention(keys, state[0][:, None])
            state = self.cell((weights @ frame)[:, 0], state)
            states.append(state[0])
            looks.append(weights[:, 0])
        hidden, attention = self.dense(torch.stack(states, 1)), torch.stack(looks, 1)
        penalty = self.coverage * coverage_penalty(attention, mask).mean()
        return Output(self.classifier(hidden), mask, hidden, penalty, attention.unflatten(2, stream.values.shape[2:-1]))
