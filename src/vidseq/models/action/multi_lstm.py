"""MultiLSTM (Yeung et al., 2015): each step attends over the last N frames, and predicts for all N.

Departures: a frame's predictions are averaged as logits, and the state starts anew in each clip.
Unless `split_scene` is off, it reads only the movement: see `network.py`.
"""

import torch
from pydantic import PositiveInt
from torch import nn

from vidseq.models.action.head import SPLIT_SCENE, Head, Output, classifier
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout


class MultiLstm(Head):
    paper = "Yeung et al., 2015"
    recipe = SPLIT_SCENE

    class Options(Head.Options):
        hidden: PositiveInt = 256
        window: PositiveInt = 15
        attention_width: PositiveInt = 50
        dropout: Share = 0.5

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        self.window = options.window
        self.dropout = ChannelDropout(options.dropout)
        self.keys = nn.Linear(shape[-1], options.attention_width)
        self.query = nn.Linear(options.hidden, options.attention_width)
        self.score = nn.Linear(options.attention_width, 1, bias=False)
        self.cell = nn.LSTMCell(shape[-1], options.hidden)
        self.classifier = classifier(options.hidden, options.window * outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        values, mask = self.dropout(stream.values), stream.mask
        keys, steps = self.keys(values).tanh(), mask.shape[1]
        state = (values.new_zeros(len(values), self.cell.hidden_size),) * 2
        states = []
        for step in range(steps):
            recent = slice(max(0, step + 1 - self.window), step + 1)
            weights = self.score(self.query(state[0]).tanh()[:, None] * keys[:, recent]).softmax(1)
            state = self.cell((weights * values[:, recent]).sum(1), state)
            states.append(state[0])
        hidden = torch.stack(states, 1)
        # Slot k of a step speaks about the frame k steps before it.
        votes = self.classifier(hidden).unflatten(-1, (self.window, -1)) * mask[..., None, None]
        total = sum(nn.functional.pad(votes[:, k:, k], (0, 0, 0, k)) for k in range(min(self.window, steps)))
        voters = (mask.sum(1, keepdim=True) - torch.arange(steps, device=mask.device)).clamp(1, self.window)
        return Output(total / voters[..., None], mask, hidden)
