"""Finding an installed font that can write a word."""

import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.font_manager import findSystemFonts
from matplotlib.ft2font import FT2Font
from PIL import ImageFont

from vidseq import progress

_BUNDLED = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))


def font_for(word: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(word), size)


@cache
def _font_file(word: str) -> str:
    lacking = _lacking(_BUNDLED, word)
    if not lacking:
        return _BUNDLED
    if found := next((path for path in _installed() if not _lacking(path, word)), None):
        return found
    _ask_for(unicodedata.name(lacking[0], "unnamed").split()[0])
    return _BUNDLED


@cache
def _installed() -> list[str]:
    """Plain sans-serif faces first. The system is asked, since Matplotlib's own list misses new fonts."""

    def oddness(path: str) -> tuple[bool, bool, int, str]:
        name = Path(path).stem.lower()
        return "sans" not in name, "regular" not in name, len(name), name

    return sorted(findSystemFonts(), key=oddness)


def _lacking(path: str, word: str) -> list[str]:
    with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps alone
        face = FT2Font(path)
        if face.scalable:
            return [c for c in word if c.isprintable() and not face.get_char_index(ord(c))]
    return list(word)


@cache  # once for each script
def _ask_for(script: str) -> None:
    is_cjk = script in ("CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL", "IDEOGRAPHIC")
    font = "Noto Sans CJK (fonts-noto-cjk" if is_cjk else "the Noto Sans family (fonts-noto-core"
    progress.say(
        f"No installed font has {script} characters, so the pictures show boxes for them. "
        f"Install {font} on Debian and Ubuntu)."
    )
