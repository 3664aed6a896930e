"""What comes before every head: scaling each input, encoding raw ones, and joining them on one timeline."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from vidseq.models.base import Batch, Shape, Stream
from vidseq.models.encoders import ENCODERS
from vidseq.models.layers import Standardise, spread
from vidseq.store.spec import FeatureSpec


class Input(BaseModel):
    spec: FeatureSpec
    shape: Shape  # of one step


class FrontPlan(BaseModel):
    inputs: list[Input]
    join: Literal["concat", "add"] = "concat"
    finetune: int | Literal["all"] = 0
    flip: bool = True

    @property
    def tuned_inputs(self) -> list[str]:
        names = (i.spec.input for i in self.inputs if i.spec.encoder == "backbone")
        return list(dict.fromkeys(names)) if self.finetune else []


def raw_label(name: str) -> str:
    """The name in a batch of an input's pictures, as opposed to its stored features."""
    return f"{name}.raw"


class Front(nn.Module):
    """A batch of named inputs to one stream for each layer, with the inputs joined along the channels."""

    def __init__(self, plan: FrontPlan) -> None:
        super().__init__()
        self.plan = plan
        self.labels = [i.spec.label for i in plan.inputs]
        self.scalers, self.encoders = nn.ModuleList(), nn.ModuleList()
        shapes = []
        for spec, shape in ((i.spec, i.shape) for i in plan.inputs):
            channels = shape if spec.encoder == "series" else shape[-1:]
            self.scalers.append(nn.Identity() if spec.encoder in ("words", "slots") else Standardise(channels))
            encoder = ENCODERS[spec.encoder](shape) if spec.encoder in ENCODERS else None
            self.encoders.append(encoder or nn.Identity())
            shapes.append((encoder.width,) if encoder else shape)
        self._layers = _group_by_layer(plan.inputs, shapes)
        self.projections = nn.ModuleList()
        self.shapes: list[Shape] = []
        for members in self._layers:
            widths = [shapes[k][-1] for k in members]
            adding = plan.join == "add" and len(members) > 1
            self.projections.append(nn.Linear(sum(widths), max(widths)) if adding else nn.Identity())
            self.shapes.append((*shapes[members[0]][:-1], max(widths) if adding else sum(widths)))
        self.backbones = nn.ModuleList()

    def add_backbones(self) -> None:
        """From here on the tuned inputs are read as pictures."""
        from vidseq.models.tuned import TunedBackbone  # timm takes seconds to import

        stages = None if self.plan.finetune == "all" else self.plan.finetune
        for name in self.plan.tuned_inputs:
            specs = [i.spec for i in self.plan.inputs if i.spec.input == name]
            self.backbones.append(TunedBackbone(specs, stages, self.plan.flip))

    @property
    def needs(self) -> dict[str, Shape]:
        """The inputs that a batch must hold, each with the shape of one step."""
        tuned = self.plan.tuned_inputs if self.backbones else []
        needs: dict[str, Shape] = {}
        for spec, shape in ((i.spec, i.shape) for i in self.plan.inputs):
            side = spec.weights.size or 0 if spec.weights else 0
            needs |= {raw_label(spec.input): (side, side, 3)} if spec.input in tuned else {spec.label: shape}
        return needs

    def forward(self, batch: Batch) -> list[Stream]:
        return self.join(self.encode(batch))

    def encode(self, batch: Batch) -> list[list[Stream]]:
        """For each input, its encoder's layers; a stored feature is its own only layer."""
        for name, backbone in zip(self.plan.tuned_inputs, self.backbones, strict=False):
            batch = batch | backbone(batch[raw_label(name)])
        taps = []
        for label, scaler, encoder in zip(self.labels, self.scalers, self.encoders, strict=True):
            values, mask = batch[label]
            values = scaler(values)
            encoded = encoder(Stream(values if mask.all() else values * spread(mask, values), mask))
            taps.append(encoded if isinstance(encoded, list) else [encoded])
        return taps

    def join(self, taps: list[list[Stream]]) -> list[Stream]:
        # A linear layer on the joined inputs is the sum of a projection of each.
        joined = (concatenate([taps[k][-1] for k in members]) for members in self._layers)
        return [Stream(project(values), mask) for project, (values, mask) in zip(self.projections, joined, strict=True)]


def concatenate(streams: Sequence[Stream]) -> Stream:
    """Join along the channels, each item's streams stretched to its longest. A missing stream is zeros."""
    if len(streams) == 1:
        return streams[0]
    longest = torch.stack([stream.mask.sum(1) for stream in streams]).amax(0)
    mask = torch.arange(max(stream.mask.shape[1] for stream in streams), device=longest.device) < longest[:, None]
    return Stream(torch.cat([stretch(stream, mask) for stream in streams], -1), mask)


def stretch(stream: Stream, mask: Tensor) -> Tensor:
    """Each item's valid steps, repeated or thinned to fill those of `mask`."""
    if torch.equal(stream.mask, mask):
        return stream.values
    have, want = stream.mask.sum(1, keepdim=True), mask.sum(1, keepdim=True).clamp(min=1)
    rows = (2 * torch.arange(mask.shape[1], device=mask.device) + 1) * have // (2 * want)
    values = stream.values[
        torch.arange(len(mask), device=mask.device)[:, None], rows.clamp(max=stream.mask.shape[1] - 1)
    ]
    return values * spread(mask & (have > 0), values)


def _group_by_layer(inputs: Sequence[Input], shapes: Sequence[Shape]) -> list[list[int]]:
    """Inputs are joined with those of the same layer and grid."""
    groups: dict[tuple, list[int]] = {}
    for k, (spec, shape) in enumerate(zip((i.spec for i in inputs), shapes, strict=True)):
        groups.setdefault((spec.layer, shape[:-1]), []).append(k)
    return list(groups.values())
