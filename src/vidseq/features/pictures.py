"""What a backbone is shown for a chosen frame: the frame itself or its flow, resized."""

import numpy as np
import torch

from vidseq.flow.index import FlowIndex
from vidseq.media.sampling import Choice
from vidseq.store.catalog import Source
from vidseq.store.spec import FeatureSpec

SMALL_SIDE = 32  # of the pixels that a small encoder trains on


class Pictures:
    """Makes one input's pictures for one source. Any thread may call it."""

    def __init__(self, source: Source, spec: FeatureSpec, stored_flow: FlowIndex | None) -> None:
        self._spec = spec
        self._side = spec.weights.size if spec.weights and spec.weights.size else SMALL_SIDE
        self._folder = (
            stored_flow.find(source, spec.flow) if stored_flow and spec.flow and spec.flow_gain == 1 else None
        )

    def __call__(self, choice: Choice) -> torch.Tensor:
        """(side, side, 3) uint8."""
        # The decoder's own cheap shrinking stops at twice the size, where the filter below hides it.
        return resize(
            self._flow(choice) if self._spec.flow else choice.frame.rgb(2 * self._side), self._side, self._spec.crop
        )

    def _flow(self, choice: Choice) -> np.ndarray:
        from vidseq.flow.encoding import encode, flow_between, picture  # Numba and OpenCV load only for flow

        settings, (first, second) = self._spec.flow, choice.pair
        assert settings is not None
        files = self._folder.read(first.index) if self._folder else None
        if files is None:
            files = encode(flow_between(first, second, settings) * np.float32(self._spec.flow_gain), settings)
        return picture(files, settings)


def resize(picture: np.ndarray, side: int, crop: bool) -> torch.Tensor:
    height, width = picture.shape[:2]
    if crop:
        short = min(height, width)
        top, left = (height - short) // 2, (width - short) // 2
        picture = picture[top : top + short, left : left + short]
    image = torch.from_numpy(np.require(picture, requirements=["C", "W"])).permute(2, 0, 1)[None]
    return torch.nn.functional.interpolate(image, (side, side), mode="bicubic", antialias=True)[0].permute(1, 2, 0)
