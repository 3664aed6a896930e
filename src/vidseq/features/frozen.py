"""A backbone made ready for extraction on one device."""

import platform
from collections.abc import Callable, Sequence

import numpy as np
import torch

from vidseq import progress
from vidseq.features.backbone import Backbone, Tap
from vidseq.features.devices import Placement
from vidseq.features.fusing import fuse
from vidseq.store.spec import Weights


class FrozenBackbone:
    """Called from several threads. On the CPU each runs a small batch on one core, which stays in its cache."""

    def __init__(self, weights: Weights, taps: Sequence[Tap], placement: Placement) -> None:
        self.placement = placement
        self.batch_size = self._at_once = {"cpu": 4, "cuda": 128}.get(placement.device.type, 32)
        self._backbone = Backbone(weights, taps).requires_grad_(False)
        self.shapes = dict(zip(taps, self._backbone.shapes, strict=True))
        self._features: Callable[[torch.Tensor], list[torch.Tensor]] = self._backbone.features
        if placement.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64"):
            self._features = self._fused(weights.size or 0) or self._features
        self._backbone.to(placement.device).model.to(placement.dtype, memory_format=torch.channels_last)

    @torch.no_grad()
    def _fused(self, size: int) -> Callable[[torch.Tensor], list[torch.Tensor]] | None:
        example = self._backbone.normalise(torch.arange(size * size * 3).reshape(1, size, size, 3) // 7 % 256)
        try:
            return fuse(self._backbone, example, self.batch_size, self.placement.dtype)
        except Exception:  # any timm model may be named, and one that branches on its data cannot be traced
            return None

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[torch.Tensor]) -> dict[Tap, np.ndarray]:
        while True:
            size = self._at_once
            try:
                parts = [self._run(pictures[k : k + size], size) for k in range(0, len(pictures), size)]
                return dict(zip(self.shapes, map(np.concatenate, zip(*parts, strict=True)), strict=True))
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self._at_once = size // 2
                progress.say(f"The GPU is short of memory, so it now takes {size // 2} pictures at a time.")

    def _run(self, pictures: Sequence[torch.Tensor], size: int) -> list[np.ndarray]:
        device, dtype = self.placement
        pinned = device.type == "cuda"
        batch = torch.empty(size, *pictures[0].shape, dtype=torch.uint8, pin_memory=pinned)
        # Rounding depends on the batch's size, so padding makes a frame's features the same in any company.
        torch.stack([*pictures, *[pictures[0]] * (size - len(pictures))], out=batch)
        outputs = self._features(self._backbone.normalise(batch.to(device, non_blocking=pinned)).to(dtype))
        return [output[: len(pictures)].cpu().numpy() for output in outputs]
