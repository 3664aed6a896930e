"""The encoder of skeletons, sensors and other series: random temporal convolutions, then a trained layer.

After ROCKET (Dempster et al., 2020), each kernel is summed up by its peak and by how often it fires. Kernels that
train overfit the few people whom such data sets usually have, so these stay as they were drawn.
"""

from math import prod

import torch
from torch import Tensor, nn

from vidseq.models.base import Shape, Stream
from vidseq.models.layers import Standardise, masked_mean

_STEPS = 64  # every clip is resampled to this, which evens out rates and tempos
_DILATIONS = (1, 2, 4)
_KERNELS = 512
_TAPS = 9


class SeriesEncoder(nn.Module):
    """Its layers are the clip's mean, each dilation's summaries, and all of them together. Each is one step long."""

    kernels: Tensor
    thresholds: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        channels, banks = prod(shape), (len(_DILATIONS), _KERNELS)
        reads = torch.rand(*banks, channels, 1)
        reads = (reads < 0.08) | (reads == reads.amin(2, keepdim=True)) | (torch.rand_like(reads) < 1 / channels)
        kernels = torch.randn(*banks, channels, _TAPS) * reads
        self.register_buffer("kernels", kernels - kernels.mean(3, keepdim=True) * (torch.rand(*banks, 1, 1) < 0.7))
        self.register_buffer("thresholds", 0.7 * torch.randn(*banks, 1))
        self.widths = [channels, *[2 * _KERNELS] * len(_DILATIONS)]
        self.width = sum(self.widths)
        self.scaler = Standardise((self.width,))

    def fit(self, stream: Stream) -> None:
        """Scale the thresholds and the summaries to a sample of the training data."""
        self.eval()
        for threshold, response in zip(self.thresholds, self._respond(stream)[1], strict=True):
            threshold *= response.std((0, 2))[:, None]
        self.scaler.fit(self._summarise(stream))
        # The few means weigh as much as all the kernels, whose number would otherwise drown a posture or a tilt.
        means = self.widths[0]
        self.scaler.scale[:means] *= max(1, (self.width - means) / means) ** 0.5

    def forward(self, stream: Stream) -> list[Stream]:
        present = stream.mask[:, :1]
        summary = (self.scaler(self._summarise(stream)) * present)[:, None]
        return [Stream(layer, present) for layer in (*summary.split(self.widths, 2), summary)]

    def _summarise(self, stream: Stream) -> Tensor:
        level, responses = self._respond(stream)
        parts = [level]
        for threshold, response in zip(self.thresholds, responses, strict=True):
            parts += [response.amax(2) / 20, (response > threshold).sum(2) / response.shape[2]]
        return torch.cat(parts, 1)

    def _respond(self, stream: Stream) -> tuple[Tensor, list[Tensor]]:
        values = stream.values.flatten(2)
        level = masked_mean(values, stream.mask)
        lengths = stream.mask.sum(1).clamp(min=1).tolist()
        motion = torch.cat([_resampled(rows[:n]) for rows, n in zip(values - level[:, None], lengths, strict=True)])
        if self.training:  # people differ in build and vigour
            motion = motion * (1 + 0.15 * torch.randn_like(motion[..., :1]))
        return level, [torch.conv1d(motion, k, dilation=d) for k, d in zip(self.kernels, _DILATIONS, strict=True)]


def _resampled(rows: Tensor) -> Tensor:
    """(T, C) to (1, C, steps)."""
    return nn.functional.interpolate(rows.T[None], _STEPS, mode="area" if len(rows) > 2 * _STEPS else "linear")
