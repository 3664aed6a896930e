"""The five pooling architectures of Beyond Short Snippets (Ng et al., 2015). All pooling is max over time.

Departures: a 1x1 convolution first narrows the grid to `channels`, and the dense layers are 512 wide, not 4096.
"""

from math import prod

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from vidseq.models.action.head import Head, Output, classifier, whole_clip
from vidseq.models.base import Shape, Share, Stream
from vidseq.models.layers import ChannelDropout, Dropout, masked_max, spread


def _dense(inputs: int, options: "_Pooling.Options") -> nn.Module:
    return nn.Sequential(Dropout(options.dropout), nn.Linear(inputs, options.hidden), nn.ReLU())


class _Pooling(Head):
    paper = "Ng et al., 2015"
    grid = 7
    per_step = False

    class Options(Head.Options):
        channels: PositiveInt = 64
        hidden: PositiveInt = 512
        dropout: Share = 0.3

    def __init__(self, shape: Shape, outputs: int, options: Options, windows: int = 1) -> None:
        super().__init__()
        self.options = options
        self.narrow = nn.Sequential(ChannelDropout(options.dropout), nn.Linear(shape[-1], options.channels), nn.ReLU())
        self.first = _dense(prod(shape[:-1]) * options.channels, options)
        self.second = _dense(options.hidden, options)
        self.classifier = classifier(options.hidden * windows, outputs, options.dropout)

    def forward(self, stream: Stream) -> Output:
        grids = self.narrow(stream.values)
        return whole_clip(self.pool(grids * spread(stream.mask, grids), stream.mask), self.classifier)

    def pool(self, grids: Tensor, mask: Tensor) -> Tensor:
        """Grids (B, T, G, G, C), never negative and zero where masked, to (B, D)."""
        raise NotImplementedError


class ConvPool(_Pooling):
    def pool(self, grids: Tensor, mask: Tensor) -> Tensor:
        return self.second(self.first(grids.amax(1).flatten(1)))


class LatePool(_Pooling):
    def pool(self, grids: Tensor, mask: Tensor) -> Tensor:
        return masked_max(self.second(self.first(grids.flatten(2))), mask)


class SlowPool(_Pooling):
    class Options(_Pooling.Options):
        window: PositiveInt = 10
        window_stride: PositiveInt = 5

    options: Options

    def pool(self, grids: Tensor, mask: Tensor) -> Tensor:
        pooled, valid = self.window_maxima(grids, mask)
        return self.second(masked_max(self.first(pooled), valid))

    def window_maxima(self, grids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """A window starts at every stride; those at the end are cut short."""
        window, stride = self.options.window, self.options.window_stride
        maxima = [grids[:, start : start + window].amax(1) for start in range(0, grids.shape[1], stride)]
        return torch.stack(maxima, 1).flatten(2), mask[:, ::stride]


class LocalPool(SlowPool):
    """Its windows are concatenated, so it reads a fixed number of them."""

    class Options(SlowPool.Options):
        windows: PositiveInt = 3

    options: Options

    def __init__(self, shape: Shape, outputs: int, options: Options) -> None:
        super().__init__(shape, outputs, options, options.windows)

    def pool(self, grids: Tensor, mask: Tensor) -> Tensor:
        pooled, valid = (part[:, : self.options.windows] for part in self.window_maxima(grids, mask))
        hidden = self.second(self.first(pooled)) * valid[..., None]
        return nn.functional.pad(hidden, (0, 0, 0, self.options.windows - hidden.shape[1])).flatten(1)


class TimeConv(SlowPool):
    def __init__(self, shape: Shape, outputs: int, options: SlowPool.Options) -> None:
        super().__init__(shape, outputs, options)
        self.convolution = nn.Conv2d(options.channels * options.window, options.channels, 3, padding=1)

    def pool(self, grids: Tensor, mask: Tensor) -> Tensor:
        window, stride = self.options.window, self.options.window_stride
        # A window's frames as channels: the same sum as a 3-D convolution, which is slow on most devices.
        windows = nn.functional.pad(grids, (0, 0, 0, 0, 0, 0, 0, window - 1)).unfold(1, window, stride).flatten(-2)
        maps = self.convolution(windows.flatten(0, 1).permute(0, 3, 1, 2)).relu()
        return self.second(self.first(masked_max(maps.flatten(1).unflatten(0, windows.shape[:2]), mask[:, ::stride])))
