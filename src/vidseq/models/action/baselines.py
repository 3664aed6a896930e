"""Two models that cannot see order: a classifier on each frame, and one on the mean of the frames."""

from vidseq.models.action.head import Head, Output, classifier, whole_clip
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import masked_mean


class SingleFrame(Head):
    paper = "Donahue et al., 2015"

    class Options(Head.Options):
        dropout: Share = 0.5

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__()
        self.classifier = classifier(shape[-1], outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        return Output(self.classifier(stream.values), stream.mask, stream.values)


class MeanPool(SingleFrame):
    paper = "a baseline"
    per_step = False

    def forward(self, stream: Stream) -> Output:
        return whole_clip(masked_mean(*stream), self.classifier)
