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

    sums: Tensor
    slopes: Tensor
    squashed: Tensor
    last: Tensor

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
        self.bias = nn.Parameter(torch.zeros(depth, count, hidden, 1))
        self.output = _uniform((count, outputs, hidden), hidden)
        self.output_bias = nn.Parameter(torch.zeros(count, outputs, 1))
        kinds = torch.tensor([p for _, _, p in layers]).view(depth, count)
        derived = {
            "sums": torch.tensor(self._taps).argsort(stable=True) % len(layers),  # the layer that each product feeds
            "slopes": (kinds == ACTIVATIONS.index("leaky-relu")) * 0.01,
            "squashed": (kinds == ACTIVATIONS.index("sigmoid"))[..., None, None].float(),
            "last": torch.tensor([(len(a) - 1) * count + k for k, a in enumerate(architectures)]),
        }
        for name, value in derived.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, taps: Sequence[Tensor]) -> Tensor:
        """The batch is the last axis throughout, which makes every step one operation on contiguous memory."""
        depth, count, width, _ = self.recurrent.shape
        products = [weight.flatten(0, 1) @ tap.T for weight, tap in zip(self.tap_weights, taps, strict=True)]
        read = torch.cat(products).float().view(len(self._taps), width, -1)
        sums = self.bias.flatten(0, 1).expand(-1, -1, read.shape[2]).index_add(0, self.sums, read)
        sums = sums.view(depth, count, width, -1)
        states: list[Tensor] = []
        levels = zip(sums, self.recurrent, self.slopes, self.squashed, self.dropout(torch.ones_like(sums)), strict=True)
        for total, weight, slopes, squashed, kept in levels:
            total = total.baddbmm(weight, states[-1]).float() if states else total
            rectified = nn.functional.prelu(total.view(1, count, -1), slopes).view_as(total).float()
            states.append(rectified.lerp(total.sigmoid(), squashed) * kept)
        return self.output_bias.baddbmm(self.output, torch.cat(states).index_select(0, self.last)).mT

    def layer_weights(self, network: int, level: int) -> list[Tensor]:
        """Views of one fusion layer's weights, for sharing them between candidates."""
        slots = [side * len(self._taps) // 2 + level * len(self.architectures) + network for side in (0, 1)]
        reads = [self.tap_weights[self._taps[slot]][self._taps[:slot].count(self._taps[slot])] for slot in slots]
        return [weight.detach() for weight in (*reads, self.recurrent[level, network], self.bias[level, network])]


def _uniform(shape: tuple[int, ...], fan_in: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))
