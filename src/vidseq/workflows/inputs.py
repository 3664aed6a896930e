"""From what the user asks for to the `FeatureSpec` of each input."""

from collections.abc import Sequence

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from vidseq.datasets.item import Item
from vidseq.errors import VidseqError
from vidseq.features.weights import DEFAULT_BACKBONE, backbone_weights, language_weights
from vidseq.filetypes import SOUND_SUFFIXES, shows_pictures
from vidseq.store.catalog import Catalog
from vidseq.store.spec import FeatureSpec, FlowSettings, Frozen

NO_BACKBONE = "none"


class FeatureOptions(Frozen):
    input: str = "rgb"  # several are joined by +
    backbone: str = DEFAULT_BACKBONE
    layers: tuple[str, ...] = ("last",)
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


def base_spec(name: str, items: Sequence[Item], options: FeatureOptions, catalog: Catalog) -> FeatureSpec:
    """The spec of an input's last layer, as one vector a step."""
    if any(name in item.texts for item in items):
        if options.text_encoder:
            return FeatureSpec(input=name, encoder="language", weights=language_weights(options.text_encoder, catalog))
        return FeatureSpec(input=name, encoder="words")
    file = next((item.files[name] for item in items if name in item.files), None)
    if name == "audio" or (file and file.suffix.lower() in SOUND_SUFFIXES):
        return FeatureSpec(input=name, encoder="log-mel")
    if file and not shows_pictures(file):
        return FeatureSpec(input=name, encoder="series")
    if not file and name not in ("rgb", "flow"):
        raise VidseqError(f"--input {name}: the data has no such column. Use rgb, flow, audio, or a column of the table.")
    weights = None if options.backbone == NO_BACKBONE else backbone_weights(options.backbone, options.image_size, catalog)
    return FeatureSpec(
        input=name,
        encoder="backbone" if weights else "pixels",
        weights=weights,
        crop=options.crop,
        every=options.every,
        fps=options.fps,
        flow=options.flow if name == "flow" else None,
    )


def tapped(spec: FeatureSpec, layers: Sequence[str], grid: int = 0) -> list[FeatureSpec]:
    """The same input at other layers. What no pretrained network made has only the one form."""
    if spec.weights is None or spec.encoder == "imported":
        return [spec]
    return [spec.model_copy(update={"layer": layer, "grid": grid * (spec.encoder == "backbone")}) for layer in layers]
