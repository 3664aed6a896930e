"""Small encoders for inputs that no pretrained network reads. Each returns all its layers, as taps for fusion."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from vidseq.features.signals import WORD_BUCKETS
from vidseq.models.base import Shape, Stream
from vidseq.models.layers import TimeConvolution, masked_mean, spread
from vidseq.models.series import SeriesEncoder


def _masked(values: Tensor, mask: Tensor) -> Tensor:
    return values * spread(mask, values)


class WordEncoder(nn.Module):
    """Embeddings of hashed words, then a convolution over their neighbours."""

    width = 128

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.embedding = nn.Embedding(WORD_BUCKETS, 64)
        nn.init.normal_(self.embedding.weight, std=0.02)  # a word never seen in training then says nothing
        self.convolution = TimeConvolution(64, self.width, 3)

    def forward(self, stream: Stream) -> list[Stream]:
        words = _masked(10 * self.embedding(stream.values[..., 0].long()), stream.mask)
        phrases = self.convolution(words).relu()
        return [Stream(words, stream.mask), Stream(phrases, stream.mask)]


class SpectrogramEncoder(nn.Module):
    """A LeNet over time and mel bands: three strided convolutions and a dense layer at each step."""

    width = 128

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv2d(a, b, 5, 2, (0, 2)) for a, b in pairwise([1, 16, 32, 32]))
        self.dense = nn.Linear(32 * -(-shape[0] // 8), self.width)

    def forward(self, stream: Stream) -> list[Stream]:
        values, mask = stream
        # A band's mean over time is the microphone and the room rather than the sound.
        values = values - masked_mean(values, mask)[:, None]
        if self.training:
            values = values * (torch.rand_like(values[:, :1]) > 0.1)
        values, taps = values[..., None], []
        for convolution in self.convolutions:
            padded = nn.functional.pad(_masked(values, mask), (0, 0, 0, 0, 2, 2))  # see TimeConvolution
            values = convolution(padded.permute(0, 3, 1, 2)).relu().permute(0, 2, 3, 1)
            mask = mask[:, ::2]
            taps.append(Stream(values.flatten(2), mask))
        return [*taps, Stream(self.dense(values.flatten(2)).relu(), mask)]


class PixelEncoder(nn.Module):
    """A LeNet for small pictures, applied to each frame."""

    width = 128

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv2d(a, b, 5, 2, 2) for a, b in pairwise([shape[-1], 16, 32]))
        self.dense = nn.Linear(32 * (shape[0] // 4) * (shape[1] // 4), self.width)

    def forward(self, stream: Stream) -> list[Stream]:
        values, taps = stream.values.flatten(0, 1).permute(0, 3, 1, 2), []
        for convolution in self.convolutions:
            values = convolution(values).relu()
            taps.append(nn.functional.adaptive_avg_pool2d(values, 2).flatten(1))
        taps.append(self.dense(values.flatten(1)).relu())
        return [Stream(tap.unflatten(0, stream.mask.shape), stream.mask) for tap in taps]


ENCODERS: dict[str, Any] = {
    "series": SeriesEncoder,
    "words": WordEncoder,
    "log-mel": SpectrogramEncoder,
    "pixels": PixelEncoder,
}
