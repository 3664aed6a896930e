"""What the user says about the features."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from vidseq.errors import VidseqError
from vidseq.store.spec import FlowSettings, Frozen

NO_BACKBONE = "none"
FLOW_LAYERS: tuple[str, ...] = ("depth75", "last")  # the last layer alone is too specialised in photographs
DEPTHS = {"depth25": 0.25, "depth50": 0.5, "depth75": 0.75}  # layers by their share of any network's depth


class FeatureOptions(Frozen):
    input: str = "rgb"  # several are joined by +
    backbone: str | None = None  # None is the data set's imported features, or else the default
    layers: tuple[str, ...] = ()  # left empty, the model chooses
    grid: NonNegativeInt = 0
    image_size: PositiveInt | None = None
    crop: bool = False
    every: PositiveInt = 1
    fps: PositiveFloat | None = None
    flow: FlowSettings = FlowSettings()
    text_encoder: str | None = None
    keep_partial: bool = False

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name.strip() for name in self.input.split("+")))

    @model_validator(mode="after")
    def _one_sampling(self) -> "FeatureOptions":
        if self.fps and self.every > 1:
            raise VidseqError("--every and --fps both choose frames. Give one of them.")
        return self
