"""Flow in the colour wheel of the Middlebury benchmark: hue is direction, and white is no motion."""

import numpy as np

from vidseq.flow.encoding import encode, flow_between, picture
from vidseq.media.frames import Frame
from vidseq.media.sampling import Choice
from vidseq.store.spec import FlowSettings

# Red, yellow, green, cyan, blue, magenta and red again, spaced so that the steps between them look alike.
_HUES = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0)])
_TURNS = np.cumsum([0, 15, 6, 4, 11, 13, 6]) / 55


def colours(flow: np.ndarray) -> np.ndarray:
    """(H, W, 2) to (H, W, 3) uint8. A length of 1 is full colour."""
    turn = np.arctan2(flow[..., 1], flow[..., 0]) / (2 * np.pi) % 1
    hue = np.dstack([np.interp(turn, _TURNS, channel) for channel in _HUES.T])
    # The root keeps slow motion visible on a scale that is the same for every frame.
    strength = np.sqrt(np.linalg.norm(flow, axis=-1, keepdims=True).clip(max=1))
    return (255.5 - 255 * strength * (1 - hue)).astype(np.uint8)


def flow_colours(pair: tuple[Frame, Frame], settings: FlowSettings) -> np.ndarray:
    """The flow as a backbone gets it, after encoding. Full colour is where that encoding saturates."""
    levels = picture(encode(flow_between(*pair, settings), settings), settings)
    return colours(levels[..., :2] / 128 - 1)


def beside_flow(choice: Choice, settings: FlowSettings) -> np.ndarray:
    """The frame, and to its right its flow with the wheel in a corner."""
    flow = flow_colours(choice.pair, settings)
    side = min(flow.shape[:2]) // 7
    key = np.dstack(np.meshgrid(*[np.linspace(-1.2, 1.2, side)] * 2))
    disc = np.linalg.norm(key, axis=-1) <= 1
    flow[:side, :side][disc] = colours(key)[disc]
    return np.hstack([choice.frame.rgb(settings.size), flow])
