"""From what the user asks for to the `FeatureSpec` of each input."""

from collections.abc import Sequence
from typing import Any

from vidseq.datasets.item import Item
from vidseq.errors import VidseqError
from vidseq.features.options import NO_BACKBONE, FeatureOptions
from vidseq.features.weights import DEFAULT_BACKBONE, backbone_weights, language_weights
from vidseq.filetypes import SOUND_SUFFIXES, shows_pictures
from vidseq.media.series import column_names
from vidseq.store.catalog import Catalog
from vidseq.store.spec import FeatureSpec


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
        columns = column_names(item.files[name] for item in items if name in item.files)
        return FeatureSpec(input=name, encoder="series", columns=columns or None)
    if not file and name not in ("rgb", "flow"):
        raise VidseqError(
            f"--input {name}: the data has no such column. Use rgb, flow, audio, or a column of the table."
        )
    backbone = options.backbone or DEFAULT_BACKBONE
    weights = None if backbone == NO_BACKBONE else backbone_weights(backbone, options.image_size, catalog)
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
    return [
        spec.model_copy(update={"layer": layer, "grid": grid * (spec.encoder == "backbone")})
        for layer in layers or ["last"]
    ]


def specs_for(spec: FeatureSpec, model: Any, name: str, options: FeatureOptions) -> list[FeatureSpec]:
    """The form of an input that a model reads: its layers, as grids if it needs them."""
    if model.grid and spec.encoder not in ("backbone", "imported"):
        raise VidseqError(f"{name} reads a backbone's grid, which {spec.input} does not have. Choose another --model.")
    usual = model.flow_layers if spec.flow and not model.grid else model.layers
    return tapped(spec, options.layers or usual, model.grid and (options.grid or model.grid))
