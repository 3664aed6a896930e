"""LRCN's three ways from slots to a sentence (Donahue et al., 2015). Each is the captioner with another input.

Departure: they train on a CRF's held-out outputs, so that they meet its mistakes before test time.
"""

from collections.abc import Sequence
from typing import ClassVar, Literal

import torch
from pydantic import PositiveInt

from vidseq.models.base import Shape, Share, Stream
from vidseq.models.caption.captioner import State
from vidseq.models.caption.lrcn import Lrcn


class CrfProb(Lrcn):
    """Form (c): the slots' probabilities, side by side, at every step."""

    reads: ClassVar[Literal["probabilities", "labels", "words"]] = "probabilities"

    class Options(Lrcn.Options):
        hidden: PositiveInt = 320
        embedding: PositiveInt = 128
        dropout: Share = 0.3
        input_dropout: Share = 0.0

    def __init__(self, shapes: Sequence[Shape], vocabulary_size: int, options: Options) -> None:
        super().__init__(shapes, vocabulary_size, options)
        # Only one input of each slot is on, so these weights are embeddings, and start at an embedding's scale.
        torch.nn.init.normal_(self.image.get_parameter("1.weight"), std=0.4)


class CrfMax(CrfProb):
    """Form (b): one-hot blocks of the best labelling, at every step."""

    reads = "labels"


class CrfSeq2Seq(CrfProb):
    """Form (a): one two-layer LSTM reads the best labels as words, and then writes the sentence."""

    reads = "words"

    class Options(CrfProb.Options):
        variant: Literal["2u"] = "2u"
        hidden: PositiveInt = 256

    def __init__(self, shapes: Sequence[Shape], vocabulary_size: int, options: Options) -> None:
        super().__init__(shapes, vocabulary_size, options)
        del self.image
        self.width = options.hidden
        for layer in self.inputs:  # some units start with a memory long enough to carry the labels to the end
            torch.nn.init.uniform_(layer.get_parameter("bias")[self.width : 2 * self.width], 1, 5)

    def start(self, streams: list[Stream]) -> State:
        words, mask = streams[0]
        zeros = torch.zeros(len(words), 1, self.width, device=words.device)
        state = State((zeros[..., :1],), (zeros,) * (2 * len(self.inputs)))
        for tokens, valid in zip(words.long().unbind(1), mask.unbind(1), strict=True):
            after = self.advance(tokens, state)[1].memory
            memory = (torch.where(valid[:, None, None], new, old) for new, old in zip(after, state.memory, strict=True))
            state = State(state.context, tuple(memory))
        return state
