"""Small pieces that several models use."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def spread(mask: Tensor, like: Tensor) -> Tensor:
    """A (B, T) mask shaped to broadcast over (B, T, ...)."""
    return mask.reshape(*mask.shape, *[1] * (like.ndim - mask.ndim))


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    """(B, T, ...) to (B, ...). With no valid step the result is zero."""
    weights = spread(weights, values)
    return (values * weights).sum(1) / weights.sum(1).float().clamp(min=1e-6)


def over_space(values: Tensor) -> Tensor:
    """(B, T, ..., C) to (B, T, C), by the mean."""
    return values.flatten(2, -2).mean(2) if values.ndim > 3 else values


def masked_max(values: Tensor, mask: Tensor) -> Tensor:
    mask = spread(mask, values)
    return values.masked_fill(~mask, -torch.inf).amax(1).masked_fill(~mask.any(1), 0)


def last_step(mask: Tensor) -> Tensor:
    """A (B, T) mask of each sequence's last valid step."""
    return mask & ~nn.functional.pad(mask[:, 1:], (0, 1))


def run_recurrent(network: nn.Module, values: Tensor, mask: Tensor) -> Tensor:
    """(B, T, D) to (B, T, H). Only a backward direction would see the padding, so only then is it packed."""
    if not network.bidirectional or mask.all():
        return network(values)[0]
    packed = pack_padded_sequence(values, mask.sum(1).clamp(min=1).cpu(), batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(network(packed)[0], batch_first=True, total_length=values.shape[1])[0]


def lstm_update(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new output and cell, from gates (..., 4H) in torch's order. Leading axes broadcast."""
    keep_new, keep_old, new, show = gates.chunk(4, -1)
    cell = keep_old.sigmoid() * cell + keep_new.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell


class Standardise(nn.Module):
    """Zero mean and unit spread in each channel, by the training data."""

    mean: Tensor
    scale: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("scale", torch.ones(shape))

    def fit(self, rows: Tensor) -> None:
        rows = rows.float().reshape(-1, *self.mean.shape)
        deviation = rows.std(0, correction=0)
        self.mean.copy_(rows.mean(0))
        # The floor keeps a channel that hardly moves in training from exploding on new data.
        self.scale.copy_(1 / (deviation + 0.05 * deviation.mean() + 1e-6))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean).mul_(self.scale)


class Dropout(nn.Dropout):
    """On the CPU, torch's own spends a whole random number on each value. This spends a byte."""

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.p or not values.is_cpu:
            return super().forward(values)
        draws = torch.empty(values.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)
        level = min(255, round(256 * self.p))
        keep = (draws[: values.numel()].view(values.shape) >= level).to(values.dtype)
        return values * keep.mul_(256 / (256 - level))


class ChannelDropout(nn.Module):
    """Dropout on (B, ..., C) with one draw for each clip and channel.

    Neighbouring frames and regions are so alike that independent draws would average out.
    """

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.share:
            return values
        ones = values.new_ones(len(values), *[1] * (values.ndim - 2), values.shape[-1])
        return values * nn.functional.dropout(ones, self.share)


class TimeConvolution(nn.Conv1d):
    """(B, T, C) to (B, ceil(T / stride), C'), with zeros beyond both ends.

    The padding is explicit: with oneDNN's own, bfloat16 gradients are wrong on a sequence of one step.
    """

    def forward(self, values: Tensor) -> Tensor:
        reach = self.dilation[0] * (self.kernel_size[0] // 2)
        return super().forward(nn.functional.pad(values, (0, 0, reach, reach)).transpose(1, 2)).transpose(1, 2)


class AdditiveAttention(nn.Module):
    """softmax_i(w . tanh(W_a a_i + W_h h)), with the keys W_a a_i computed once."""

    def __init__(self, features: int, query: int, width: int) -> None:
        super().__init__()
        self.keys = nn.Linear(features, width)
        self.query = nn.Linear(query, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, keys: Tensor, query: Tensor, mask: Tensor | None = None) -> Tensor:
        """Keys (B, L, W), queries (B, K, Q) and a mask (B, L) to weights (B, K, L)."""
        energy = self.score((keys[:, None] + self.query(query)[:, :, None]).tanh_()).squeeze(-1).float()
        return (energy if mask is None else energy.masked_fill(~mask[:, None], -1e4)).softmax(-1)


def coverage_penalty(attention: Tensor, mask: Tensor) -> Tensor:
    """The doubly stochastic term of attention (B, T, L) over valid steps (B, T), for each sequence."""
    return (1 - (attention * mask[..., None]).sum(1)).square().sum(-1)
