"""What every action model is to the rest of vidseq."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from vidseq.features.options import ACTION_LAYERS
from vidseq.models.base import Batch, Model, Shape, Stream
from vidseq.models.front import Front, FrontPlan, concatenate
from vidseq.models.layers import Dropout, masked_mean


class Output(NamedTuple):
    logits: Tensor  # (B, S, C): S is T for a model with an output at each step, and otherwise 1
    weights: Tensor  # (B, S): each output's share in the clip's loss and score
    hidden: Tensor  # (B, S, D): what the classifier read
    penalty: Tensor | float = 0.0
    attention: Tensor | None = None  # (B, T, G, G)


class Head(Model):
    """Subclasses take `(shape, outputs, options)`, and their `forward` takes a `Stream` of that shape a step."""

    layers = ACTION_LAYERS
    per_step: ClassVar[bool] = True
    separate_layers: ClassVar[bool] = False  # then `shape` and the stream are lists, one entry a layer

    def aggregate(self, scores: Tensor, weights: Tensor) -> Tensor:
        """A clip's score (B, C) from those of its outputs (B, S, C)."""
        return masked_mean(scores, weights)


def whole_clip(hidden: Tensor, classifier: nn.Module) -> Output:
    """The output of a model that gives one answer, from (B, D)."""
    return Output(classifier(hidden)[:, None], hidden.new_ones(len(hidden), 1), hidden[:, None])


def classifier(width: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(Dropout(dropout), nn.Linear(width, outputs))


class ActionNetwork(nn.Module):
    def __init__(self, plan: FrontPlan, head: Any, outputs: int, options: Any) -> None:
        super().__init__()
        self.front = Front(plan)
        shapes = self.front.shapes
        self.head: Head = head(shapes if head.separate_layers else _joined(shapes), outputs, options)

    def forward(self, batch: Batch) -> Output:
        return self._read(self.front(batch))

    def taps(self, batch: Batch) -> list[Tensor]:
        """A one-input network's layers from first to last, each averaged to (B, D)."""
        encoded = self.front.encode(batch)
        output = self._read(self.front.join(encoded))
        pooled = [masked_mean(values, mask) for layers in encoded for values, mask in layers]
        vectors = [tap.flatten(1, -2).mean(1) if tap.ndim > 2 else tap for tap in pooled]
        return [*vectors, masked_mean(output.hidden, output.weights)]

    def _read(self, streams: list[Stream]) -> Output:
        return self.head(streams if self.head.separate_layers else concatenate(streams))


def _joined(shapes: Sequence[Shape]) -> Shape:
    return (*shapes[0][:-1], sum(shape[-1] for shape in shapes))
