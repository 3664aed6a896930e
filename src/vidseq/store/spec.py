"""Everything that decides a feature's value. Changing a field here changes the stored format."""

import hashlib
import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

Preset = Literal["default", "opencv"]
FlowFormat = Literal["jpg", "png", "flo", "denseflow"]
Encoder = Literal["backbone", "pixels", "log-mel", "series", "words", "language", "imported", "slots"]

_SAME_RATE = 1.3  # 24, 25 and 30 fps pass for one another


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class FlowSettings(Frozen):
    preset: Preset = "default"
    format: FlowFormat = "jpg"
    size: PositiveInt | None = 256  # the longest allowed short side; None is the native size
    scale: PositiveFloat = 16.0  # grey levels for each pixel of motion
    bound: PositiveFloat = 20.0  # the motion at which denseflow's format saturates
    quality: int = Field(default=95, ge=1, le=100)
    step: PositiveInt = 1
    solver: int = 1  # rises whenever a preset's result changes, so that old flow is not reused


class Weights(Frozen):
    """A pretrained network and its preprocessing. `name` only says where to find it."""

    name: str
    architecture: str
    sha256: str
    size: PositiveInt | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None


class FeatureSpec(Frozen):
    input: str
    encoder: Encoder = "backbone"
    weights: Weights | None = None
    layer: str = "last"
    grid: NonNegativeInt = 0  # 0 is one vector a frame
    crop: bool = False
    every: PositiveInt = 1
    fps: PositiveFloat | None = None
    flow: FlowSettings | None = None
    flow_gain: float = 1.0
    layout: str | None = None  # of imported features
    columns: tuple[str, ...] | None = None  # of a series from tables with a header

    @property
    def key(self) -> str:
        return digest(self.model_dump(exclude={"weights": {"name"}}, exclude_none=True))

    @property
    def label(self) -> str:
        """The name of this input to a network: `rgb`, `rgb.fc6`, `flow.grid7`."""
        return (
            self.input + (f".{self.layer}" if self.layer != "last" else "") + (f".grid{self.grid}" if self.grid else "")
        )

    @property
    def shows_pictures(self) -> bool:
        return self.encoder in ("backbone", "pixels")

    def retimed(self, source_rate: float, trained_rate: float | None) -> "FeatureSpec":
        """The spec that makes a source look as if it had been filmed at the training data's rate."""
        if (
            not (self.shows_pictures and source_rate and trained_rate)
            or 1 / _SAME_RATE < source_rate / trained_rate < _SAME_RATE
        ):
            return self
        gain = round(source_rate / trained_rate, 2) if self.flow else 1.0
        return self.model_copy(update={"every": 1, "fps": self.fps or trained_rate / self.every, "flow_gain": gain})
