"""What every action model is to the rest of vidseq."""

from types import MappingProxyType
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from vidseq.features.options import FLOW_LAYERS
from vidseq.models.base import Model
from vidseq.models.layers import Dropout, masked_mean

SPLIT_SCENE = MappingProxyType({"split_scene": True})  # the recipe of the models that gain from it


class Output(NamedTuple):
    logits: Tensor  # (B, S, C): S is T for a model with an output at each step, and otherwise 1
    weights: Tensor  # (B, S): each output's share in the clip's loss and score
    hidden: Tensor  # (B, S, D): what the classifier read
    penalty: Tensor | float = 0.0
    attention: Tensor | None = None  # (B, T, G, G)
    scene: Tensor | None = None  # in training, logits that have a loss of their own: see `network.py`


class Head(Model):
    """Subclasses take `(shape, outputs, options)`, and their `forward` takes a `Stream` of that shape a step."""

    flow_layers = FLOW_LAYERS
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
