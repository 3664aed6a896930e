"""Description without slots: a bidirectional GRU over the frames, and a decoder that attends over time."""

from collections.abc import Sequence

from pydantic import NonNegativeFloat
from torch import nn

from vidseq.models.base import Shape, Stream
from vidseq.models.caption.attend import Attend
from vidseq.models.caption.captioner import State
from vidseq.models.front import concatenate
from vidseq.models.layers import run_recurrent


class Seq2Seq(Attend):
    paper = "after Yao et al., 2015"
    grid = 0

    class Options(Attend.Options):
        coverage: NonNegativeFloat = 0.0

    def __init__(self, shapes: Sequence[Shape], vocabulary_size: int, options: Options) -> None:
        super().__init__([(2 * (options.hidden // 2),), *shapes], vocabulary_size, options)
        self.encoder = nn.GRU(sum(s[-1] for s in shapes), options.hidden // 2, batch_first=True, bidirectional=True)

    def start(self, streams: list[Stream]) -> State:
        values, mask = concatenate(streams)
        return super().start([Stream(run_recurrent(self.encoder, self.input_dropout(values), mask), mask), *streams])
