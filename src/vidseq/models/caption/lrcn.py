"""LRCN's captioner (Donahue et al., 2015): stacked LSTMs that get the image at every step.

1u and 2u give it to the first layer; 2f and 4f give it to the second. Departures: 512 units, not 1000; dropout;
and the image vector is the backbone's pooled feature unless `--layers logits` asks for the paper's fc8.
"""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from vidseq.models.base import Shape, Share, Stream
from vidseq.models.caption.captioner import Captioner, Forced, State
from vidseq.models.layers import Dropout, lstm_update, masked_mean, over_space


class Lrcn(Captioner):
    paper = "Donahue et al., 2015"

    class Options(Captioner.Options):
        variant: Literal["1u", "2u", "2f", "4f"] = "1u"
        hidden: PositiveInt = 512
        embedding: PositiveInt = 256
        dropout: Share = 0.4
        input_dropout: Share = 0.5

    def __init__(self, shapes: Sequence[Shape], vocabulary_size: int, options: Options) -> None:
        super().__init__()
        width, depth = options.hidden, int(options.variant[0])
        self.image_enters = int(options.variant[1] == "f")
        self.embedding = nn.Embedding(vocabulary_size, options.embedding)
        self.image = nn.Sequential(
            Dropout(options.input_dropout), nn.Linear(sum(s[-1] for s in shapes), 4 * width, bias=False)
        )
        self.inputs = nn.ModuleList(nn.Linear(width if k else options.embedding, 4 * width) for k in range(depth))
        self.recurrent = nn.ModuleList(nn.Linear(width, 4 * width, bias=False) for _ in range(depth))
        for layer in self.inputs:  # open forget gates, and a signal that does not fade from layer to layer
            nn.init.constant_(layer.get_parameter("bias")[width : 2 * width], 1.0)
        for layer in self.inputs[1:]:
            nn.init.normal_(layer.get_parameter("weight"), std=2.5 * width**-0.5)
        self.dropout = Dropout(options.dropout / 2)
        self.output = nn.Sequential(Dropout(options.dropout), nn.Linear(width, vocabulary_size))

    def start(self, streams: list[Stream]) -> State:
        image = self.image(torch.cat([pooled(stream) for stream in streams], -1))
        return State((image[:, None],), (image.new_zeros(1, 1, image.shape[-1] // 4),) * (2 * len(self.inputs)))

    def advance(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        features, state = self.run(tokens[..., None], state)
        return features[:, :, 0], state

    def force(self, previous: Tensor, state: State) -> Forced:
        return Forced(self.run(previous, state)[0])

    def run(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Layer by layer over words (B, K, T), so that each layer's inputs take one matrix product."""
        values, memory = self.embedding(tokens), []
        for depth, (read, recur) in enumerate(zip(self.inputs, self.recurrent, strict=True)):
            gates = read(self.dropout(values))
            if depth == self.image_enters:
                gates = gates + state.context[0][:, :, None]
            (hidden, cell), states = state.memory[2 * depth : 2 * depth + 2], []
            for step in gates.unbind(2):
                hidden, cell = lstm_update(step + recur(hidden), cell)
                states.append(hidden)
            values = torch.stack(states, 2)
            memory += [hidden, cell]
        return values, State(state.context, tuple(memory))


def pooled(stream: Stream) -> Tensor:
    """The mean over time and any regions, (B, C)."""
    return masked_mean(over_space(stream.values), stream.mask)
