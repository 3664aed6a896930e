"""Maps HDR video (PQ and HLG, ITU-R BT.2100) to the SDR that backbones were trained on."""

from functools import cache

import numpy as np

PQ, HLG = 16, 18  # transfer codes of ITU-T H.273
HDR_TRANSFERS = (PQ, HLG)

_WHITE_NITS = 203  # diffuse white in HDR, as in ITU-R BT.2408
_KNEE = 0.5  # light below this share of white is left as it is
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_map(rgb: np.ndarray, transfer: int) -> np.ndarray:
    """(H, W, 3) uint16 in BT.2020 to (H, W, 3) uint8 in BT.709.

    The curve is fixed, so that a frame's value depends on no other frame.
    """
    red, green, blue = _light(transfer)[np.moveaxis(rgb, -1, 0)]
    if transfer == HLG:  # HLG codes the scene's light; this is the gamma of a 1,000-nit display
        gain = (0.2627 * red + 0.6780 * green + 0.0593 * blue) ** 0.2 * (1000 / _WHITE_NITS)
        red, green, blue = red * gain, green * gain, blue * gain
    light = np.stack([r * red + g * green + b * blue for r, g, b in _BT2020_TO_BT709]).clip(min=0)
    # Compressing the three channels by one factor keeps the hue of highlights.
    peak = np.maximum(light.max(axis=0), _KNEE)
    excess = peak - _KNEE
    light *= (_KNEE + (1 - _KNEE) * excess / (excess + 1 - _KNEE)) / peak
    return np.stack(list(np.rint(255 * light ** (1 / 2.4)).astype(np.uint8)), axis=-1)


@cache
def _light(transfer: int) -> np.ndarray:
    """Linear light for each 16-bit code: shares of white for PQ, of the scene's peak for HLG."""
    code = np.linspace(0, 1, 65536)
    if transfer == PQ:
        root = code ** (1 / 78.84375)
        ratio = (root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)
        light = ratio ** (1 / 0.1593017578125) * 10000 / _WHITE_NITS
    else:
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(code <= 0.5, code**2 / 3, bright)
    return light.astype(np.float32)
