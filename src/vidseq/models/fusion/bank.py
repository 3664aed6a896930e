"""MFAS fusion networks (Pérez-Rúa et al., 2019), many at once as one batched model.

    h_l = act(W_l [x_m; y_n; h_(l-1)] + b_l),   logits = W h_last + b

All layers that read one tap share a single matrix product. No weight is shared, so each network trains as it
would alone.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vidseq.models.layers import Dropout

Triple = tuple[int, int, int]  # a tap of the first input, a tap of the second, an activation
Architecture = tuple[Triple, ...]
ACTIVATIONS = ("relu", "sigmoid", "leaky-relu")


class FusionBank(nn.Module):
    """Taps [(B, D_i)], the first input's and then the second's, to logits (K, B, C)."""

    order: Tensor
    activations: Tensor
    in_use: Tensor

    def __init__(
        self,
        architectures: Sequence[Architecture],
        widths: Sequence[Sequence[int]],
        hidden: int,
        outputs: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.architectures, self.dropout = list(architectures), Dropout(dropout)
        count, depth = len(architectures), max(map(len, architectures))
        # A shallower network is padded with layers that are computed and ignored.
        layers = [a[min(level, len(a) - 1)] for level in range(depth) for a in architectures]
        self._taps = [m for m, _, _ in layers] + [len(widths[0]) + n for _, n, _ in layers]
        tap_widths = [*widths[0], *widths[1]]
        self.tap_weights = nn.ParameterList(
            _uniform((self._taps.count(tap), hidden, width), 2 * width) for tap, width in enumerate(tap_widths)
        )
        self.recurrent = _uniform((depth, count, hidden, hidden), 2 * hidden)
        self.bias = nn.Parameter(torch.zeros(depth, count, 1, hidden))
        self.output = _uniform((count, hidden, outputs), hidden)
        self.output_bias = nn.Parameter(torch.zeros(count, 1, outputs))
        self.register_buffer("order", torch.tensor(self._taps).argsort(stable=True).argsort())
        self.register_buffer("activations", torch.tensor([p for _, _, p in layers]).view(depth, count, 1, 1))
        self.register_buffer(
            "in_use", (torch.arange(depth)[:, None] < torch.tensor(list(map(len, architectures))))[..., None, None]
        )

    def forward(self, taps: Sequence[Tensor]) -> Tensor:
        depth, count, width, _ = self.recurrent.shape
        read = torch.cat([weight.flatten(0, 1) @ tap.T for weight, tap in zip(self.tap_weights, taps, strict=True)])
        sums = read.view(-1, width, len(taps[0]))[self.order].view(2, depth, count, width, -1).sum(0).mT + self.bias
        hidden = torch.zeros_like(sums[0])
        for total, weight, kind, in_use in zip(sums, self.recurrent, self.activations, self.in_use, strict=True):
            total = total + hidden @ weight
            output = torch.where(kind == 1, total.sigmoid(), torch.maximum(total, total * (kind * 0.005)))
            hidden = torch.where(in_use, self.dropout(output), hidden)
        return hidden @ self.output + self.output_bias

    def layer_weights(self, network: int, level: int) -> list[Tensor]:
        """Views of one fusion layer's weights, for sharing them between candidates."""
        slots = [side * len(self._taps) // 2 + level * len(self.architectures) + network for side in (0, 1)]
        reads = [self.tap_weights[self._taps[slot]][self._taps[:slot].count(self._taps[slot])] for slot in slots]
        return [weight.detach() for weight in (*reads, self.recurrent[level, network], self.bias[level, network])]


def _uniform(shape: tuple[int, ...], fan_in: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))
