"""A front end and a head, with the option of classifying the scene apart from the movement.

Given frozen features, a sequence model learns to know the room and the person, fits its training data with that,
and never learns the movement. With the scene split off, the head reads only each frame's offset from the clip's
mean, in which both cancel, and a linear classifier reads the rest. Each has its own loss, so neither can lean on
the other, and their logits are averaged.
"""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn

from vidseq.models.action.head import Head, Output, classifier
from vidseq.models.base import Batch, Shape, Stream
from vidseq.models.front import Front, FrontPlan, concatenate
from vidseq.models.layers import masked_mean, over_space

Scene = Literal["clip", "frame"] | None  # what the scene's classifier gives an answer for, if there is one


class ActionNetwork(nn.Module):
    def __init__(self, plan: FrontPlan, head: Any, outputs: int, options: Any, scene: Scene = None) -> None:
        super().__init__()
        self.front, self.scene = Front(plan), scene
        shapes = self.front.shapes
        self.head: Head = head(shapes if head.separate_layers else _joined(shapes), outputs, options)
        if scene:
            self.scene_classifier = classifier(2 * _joined(shapes)[-1], outputs, 0.5)
            nn.init.zeros_(self.scene_classifier.get_parameter("1.weight"))

    def forward(self, batch: Batch) -> Output:
        return self._read(self.front(batch))

    def taps(self, batch: Batch) -> list[Tensor]:
        """A one-input network's layers from first to last, each averaged to (B, D)."""
        encoded = self.front.encode(batch)
        output = self._read(self.front.join(encoded))
        pooled = [masked_mean(over_space(values), mask) for layers in encoded for values, mask in layers]
        return [*pooled, masked_mean(output.hidden, output.weights)]

    def _read(self, streams: list[Stream]) -> Output:
        read = [Stream(2 * _offsets(*stream), stream.mask) for stream in streams] if self.scene else streams
        output: Output = self.head(read if self.head.separate_layers else concatenate(read))
        if not self.scene:
            return output
        (values, mask), movement = concatenate(streams), concatenate(read).values
        # How much each feature varies says what kind of thing moves; the 1 centres it.
        features = over_space(torch.cat([values, movement.abs() - 1], -1))
        scene = self.scene_classifier(features if self.scene == "frame" else masked_mean(features, mask)[:, None])
        return output._replace(scene=scene) if self.training else output._replace(logits=(output.logits + scene) / 2)


def _offsets(values: Tensor, mask: Tensor) -> Tensor:
    return values - masked_mean(values, mask)[:, None]


def _joined(shapes: Sequence[Shape]) -> Shape:
    return (*shapes[0][:-1], sum(shape[-1] for shape in shapes))
