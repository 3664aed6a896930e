"""A pretrained backbone as a front end that trains with the sequence model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vidseq.features.backbone import Backbone, Tap
from vidseq.models.base import Batch, Stream
from vidseq.store.spec import FeatureSpec

_SMALLEST_CROP = 0.7  # of the side


class TunedBackbone(nn.Module):
    """Raw pictures (B, T, H, W, 3) to the features that `specs` describe, which share one input."""

    def __init__(self, specs: Sequence[FeatureSpec], stages: int | None, flip: bool) -> None:
        """`stages` counts from the output; None trains everything."""
        super().__init__()
        assert specs[0].weights is not None
        self.labels = [spec.label for spec in specs]
        self.is_flow, self.flip = specs[0].flow is not None, flip
        self.backbone = Backbone(specs[0].weights, [Tap(spec.layer, spec.grid) for spec in specs])
        names = self.backbone.stages
        if stages is not None and stages < len(names):
            self._freeze_through(names[-stages - 1])

    def _freeze_through(self, stage: str) -> None:
        model = self.backbone.model
        last_frozen = list(model.get_submodule(stage).modules())[-1]
        for module in model.modules():
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(False)
            if module is last_frozen:
                return

    def train(self, mode: bool = True) -> "TunedBackbone":
        super().train(mode)
        self.backbone.eval()  # a batch of a few clips would spoil the batch-norm statistics
        return self

    def forward(self, stream: Stream) -> Batch:
        pictures, mask = stream
        if self.training:
            pictures = torch.stack([self._augment(clip) for clip in pictures])
        batch = {}
        for label, features in zip(self.labels, self.backbone(pictures[mask]), strict=True):
            values = features.new_zeros(*mask.shape, *features.shape[1:])
            values[mask] = features
            batch[label] = Stream(values, mask)
        return batch

    def _augment(self, clip: Tensor) -> Tensor:
        """One crop and one flip for all frames of a clip (T, H, W, 3)."""
        side = clip.shape[1]
        height, width = torch.randint(int(_SMALLEST_CROP * side), side + 1, (2,)).tolist()
        top, left = int(torch.randint(side - height + 1, ())), int(torch.randint(side - width + 1, ()))
        crop = clip[:, top : top + height, left : left + width].permute(0, 3, 1, 2).float()
        clip = nn.functional.interpolate(crop, (side, side), mode="bilinear").permute(0, 2, 3, 1)
        return mirror(clip, self.is_flow) if self.flip and torch.rand(()) < 0.5 else clip


def mirror(clip: Tensor, is_flow: bool) -> Tensor:
    """Flip float pictures (T, H, W, 3) left to right. Flow in x, centred on 128, changes sign."""
    clip = clip.flip(2)
    if is_flow:
        clip[..., 0] = (256 - clip[..., 0]).clamp(max=255)
    return clip
