"""A timm model that takes raw pictures and returns the layers asked for."""

import json
import math
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn

from vidseq.errors import VidseqError
from vidseq.features.options import DEPTHS
from vidseq.features.weights import verified_folder
from vidseq.store.spec import Weights

_ALIASES = {"fc6": "pre_logits.act1", "fc7": "pre_logits.act2"}
_seen = threading.local()  # several threads run one model at once


class Tap(NamedTuple):
    layer: str
    grid: int


def _keep(layer: str, module: nn.Module, inputs: object, output: Tensor) -> None:
    _seen.outputs[layer] = output.clone()  # the next layer may work in place


class Backbone(nn.Module):
    """Pictures (N, H, W, 3) uint8 to, for each tap, vectors (N, C) or grids (N, G, G, C).

    A transformer's vector is its class token beside the mean of its patch tokens.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, weights: Weights, taps: Sequence[Tap]) -> None:
        super().__init__()
        self.taps = list(taps)
        self.model: Any = _create(weights, with_classifier=any(tap.layer == "logits" for tap in taps))
        self.register_buffer("mean", 255 * torch.tensor(weights.mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(weights.std), persistent=False)
        modules = dict(self.model.named_modules())
        for layer in {tap.layer for tap in taps} - {"last", "logits"}:
            name = self.stages[max(0, round(DEPTHS[layer] * len(self.stages)) - 1)] if layer in DEPTHS else layer
            if (name := _ALIASES.get(name, name)) not in modules:
                aliases = [alias for alias, target in _ALIASES.items() if target in modules]
                legal = ", ".join(["last", "logits", *aliases, *DEPTHS, *self.stages])
                raise VidseqError(f"{weights.name} has no layer {layer!r}. Its layers include {legal}.")
            modules[name].register_forward_hook(partial(_keep, layer))
        self.eval()
        blank = torch.zeros(1, 3, weights.size or 0, weights.size or 0)
        with torch.no_grad():
            outputs = self._outputs(blank)
        self._sizes = {layer: output.shape for layer, output in outputs.items()}
        for tap in taps:
            if tap.grid and (outputs[tap.layer].ndim == 2 or tap.layer in _ALIASES):
                raise VidseqError(f"Layer {tap.layer} of {weights.name} is a vector, so it has no grid.")
        self.shapes = [tuple(self._pool(tap, outputs).shape[1:]) for tap in taps]

    @property
    def stages(self) -> list[str]:
        """The names of the model's stages or blocks, from the input on."""
        info = self.model.feature_info
        return [stage["module"] for stage in getattr(info, "info", info)]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        return self.features(self.normalise(pictures))

    def normalise(self, pictures: Tensor) -> Tensor:
        return (pictures - self.mean).div_(self.std).permute(0, 3, 1, 2)

    def features(self, images: Tensor) -> list[Tensor]:
        outputs = self._outputs(images)
        return [self._pool(tap, outputs) for tap in self.taps]

    def _outputs(self, images: Tensor) -> dict[str, Tensor]:
        _seen.outputs = outputs = {}
        outputs["last"] = self.model.forward_features(images)
        outputs["head"] = self.model.forward_head(outputs["last"], pre_logits=True)
        if any(tap.layer == "logits" for tap in self.taps):
            outputs["logits"] = self.model.forward_head(outputs["last"])
        del _seen.outputs
        return outputs

    def _pool(self, tap: Tap, outputs: dict[str, Tensor]) -> Tensor:
        output, rank = outputs[tap.layer].float(), len(self._sizes[tap.layer])
        if rank == 2:
            return output
        if rank == 3:
            prefix = getattr(self.model, "num_prefix_tokens", 0)
            patches = output[:, prefix:]
            if not tap.grid:
                return torch.cat([output[:, 0], patches.mean(1)], 1) if prefix else patches.mean(1)
            side = math.isqrt(self._sizes[tap.layer][1] - prefix)
            maps = patches.unflatten(1, (side, side)).permute(0, 3, 1, 2)
        elif tap.layer == "last" and not tap.grid:
            return outputs["head"].float().flatten(1)
        else:
            maps = output.permute(0, 3, 1, 2) if getattr(self.model, "output_fmt", "") == "NHWC" else output
        if not tap.grid:
            return maps.mean((2, 3))
        return nn.functional.adaptive_avg_pool2d(maps, tap.grid).permute(0, 2, 3, 1)


def _create(weights: Weights, with_classifier: bool) -> nn.Module:
    folder = verified_folder(weights)
    options: dict = {} if with_classifier else {"num_classes": 0}
    config = json.loads((folder / "config.json").read_bytes())["pretrained_cfg"]
    if config.get("fixed_input_size") and config["input_size"][-1] != weights.size:
        options["img_size"] = weights.size
    return timm.create_model(f"local-dir:{folder}", pretrained=True, **options)
