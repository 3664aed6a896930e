"""Where a captioner looked for each word, and that drawn as one sheet."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from vidseq.report.fonts import font_for
from vidseq.report.spotlight import spotlight

_PANEL, _COLUMNS, _THUMBNAIL = 240, 5, 120
_GAP, _LINE, _TEXT = 10, 32, 18
_PAPER, _INK, _ACCENT = "white", (28, 33, 40), (31, 95, 191)


@dataclass(frozen=True)
class Gaze:
    words: list[str]
    frames: list[np.ndarray]
    seconds: list[float]
    weights: np.ndarray  # (words, frames, G, G), or (words, frames) for attention over time alone
    crop: bool = False

    @property
    def spatial(self) -> bool:
        return self.weights.ndim == 4

    def panels(self) -> list[np.ndarray]:
        """For each word, the frame that it looked at most, lit where it looked."""
        best = self.weights.sum((2, 3)).argmax(1)
        return [spotlight(self.frames[k], own[k], self.crop) for own, k in zip(self.weights, best, strict=True)]

    def shades(self) -> np.ndarray:
        """Attention over time, with each word's largest weight as 1."""
        return self.weights / self.weights.max(1, keepdims=True)


def draw_sheet(gaze: Gaze) -> Image.Image:
    return _panels(gaze) if gaze.spatial else _strip(gaze)


def _panels(gaze: Gaze) -> Image.Image:
    tiles = [_fitted(picture, _PANEL) for picture in (gaze.frames[0], *gaze.panels())]
    width, height = max(tiles[0].width, _PANEL // 2) + _GAP, tiles[0].height + _LINE + _GAP
    columns, rows = min(len(tiles), _COLUMNS), -(-len(tiles) // _COLUMNS)
    sheet = Image.new("RGB", (columns * width + _GAP, rows * height + _GAP), _PAPER)
    for k, (tile, word) in enumerate(zip(tiles, ["", *gaze.words], strict=True)):
        left, top = _GAP + k % columns * width, _GAP + k // columns * height
        sheet.paste(tile, (left, top))
        _write(sheet, word, left, top + tile.height, width - _GAP)
    return sheet


def _strip(gaze: Gaze) -> Image.Image:
    tiles = [_fitted(frame, _THUMBNAIL) for frame in gaze.frames]
    width, margin, head = max(tiles[0].width, 60) + 2, 160, _GAP + _LINE + tiles[0].height + 2
    sheet = Image.new("RGB", (margin + len(tiles) * width + _GAP, head + len(gaze.words) * _LINE + _GAP), _PAPER)
    for k, (tile, seconds) in enumerate(zip(tiles, gaze.seconds, strict=True)):
        _write(sheet, f"{seconds:.2f} s", margin + k * width, _GAP, width - _GAP)
        sheet.paste(tile, (margin + k * width, _GAP + _LINE))
    for row, (word, shades) in enumerate(zip(gaze.words, gaze.shades(), strict=True)):
        top = head + row * _LINE
        _write(sheet, word, _GAP, top, margin - 2 * _GAP)
        for k, shade in enumerate(shades):
            cover = Image.new("L", (width - 2, _LINE - 2), round(255 * shade))
            sheet.paste(_ACCENT, (margin + k * width, top), cover)
    return sheet


def _fitted(picture: np.ndarray, side: int) -> Image.Image:
    height, width = picture.shape[:2]
    scale = side / max(height, width)
    return Image.fromarray(picture).resize((max(1, round(width * scale)), max(1, round(height * scale))))


def _write(sheet: Image.Image, word: str, left: int, top: int, width: int) -> None:
    """On one line, smaller if the word is too long for `width`."""
    font = font_for(word, _TEXT)
    if (length := font.getlength(word)) > width:
        font = font_for(word, max(6, int(_TEXT * width / length)))
    ImageDraw.Draw(sheet).text((left, top + _LINE * 0.7), word, _INK, font, anchor="ls")
