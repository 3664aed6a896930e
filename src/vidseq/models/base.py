"""What all models share: their input, and how they declare what they need."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from vidseq.store.spec import Frozen

Shape = tuple[int, ...]
Share = Annotated[float, Field(ge=0, lt=1)]


class Stream(NamedTuple):
    """One named input. The valid steps come first; an input that an item lacks has none."""

    values: Tensor  # (B, T, ...)
    mask: Tensor  # (B, T) bool

    def to(self, device: torch.device) -> "Stream":
        return Stream(self.values.to(device), self.mask.to(device))


Batch = dict[str, Stream]


class Model(nn.Module):
    paper: ClassVar[str] = ""
    grid: ClassVar[int] = 0  # the side of the spatial grid that it reads; 0 for vectors
    layers: ClassVar[tuple[str, ...]] = ("last",)
    flow_layers: ClassVar[tuple[str, ...]] = ()  # in their place, for vectors of flow
    recipe: ClassVar[Mapping[str, Any]] = {}  # the training settings that suit it

    class Options(Frozen):
        pass
