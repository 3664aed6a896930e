"""Still images and folders of them, through Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from vidseq.errors import UnreadableError
from vidseq.filetypes import frame_files
from vidseq.media.source import MAX_PIXELS, Frame, MediaInfo, Size, check_file, check_pixels

# Pillow goes by content, and would hand PostScript named .jpg to Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_ORIENTATION_TAG = 0x0112
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's own limit refuses real photographs, and its warnings (odd EXIF, large size) name no file.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


def probe_images(path: Path, folder_rate: float) -> MediaInfo:
    files, rate = _listing(path, folder_rate)
    return MediaInfo(*_displayed_size(files[0]), rate, len(files))


def read_images(path: Path, folder_rate: float, keep_partial: bool, seek_seconds: float) -> Iterator[Frame]:
    files, rate = _listing(path, folder_rate)
    size = _displayed_size(files[0])
    start = min(max(0, int(seek_seconds * rate + 1e-6)), len(files) - 1)
    for index in range(start, len(files)):
        frame = Frame(index, index / rate if rate else 0.0, size, partial(_render, files[index]))
        if keep_partial and index > 0:
            try:
                frame.rgb(1)  # only decoding shows where the readable part ends
            except UnreadableError:
                return
        yield frame


def _listing(path: Path, folder_rate: float) -> tuple[list[Path], float]:
    try:
        if not path.is_dir():
            return [path], 0.0
        files = frame_files(path)
    except OSError as error:
        raise UnreadableError(path, f"cannot be opened: {error.strerror}") from None
    if not files:
        raise UnreadableError(path, "the folder holds no images")
    return files, folder_rate


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    check_file(path)
    try:
        with Image.open(path, formats=_known_formats()) as image:
            check_pixels(path, image.size)
            yield image
    except UnreadableError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableError(path, f"too many pixels: over {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise UnreadableError(path, "not an image, or its header is damaged") from None
    except Exception as error:  # Pillow's parsers raise a dozen types on bad bytes
        cut = "truncated" in str(error).lower()
        raise UnreadableError(path, "the image is cut short" if cut else f"damaged image: {error}") from None


def _known_formats() -> tuple[str, ...]:
    from PIL import features

    return _FORMATS if "avif" in features.modules else _FORMATS[:-1]


def _orientation(image: Image.Image) -> int:
    # Pillow turns a TIFF upright by itself, and would decode a whole PNG to look for a trailing tag.
    if image.format == "TIFF" or (image.format == "PNG" and "exif" not in image.info):
        return 1
    try:
        orientation = image.getexif().get(_ORIENTATION_TAG)
    except Exception:  # a broken EXIF block leaves the picture usable
        return 1
    return int(orientation) if orientation in _TURNS else 1


def _displayed_size(path: Path) -> Size:
    with _opened(path) as image:
        return (image.height, image.width) if _orientation(image) >= 5 else image.size


def _render(path: Path, size: Size) -> np.ndarray:
    with _opened(path) as image:
        orientation = _orientation(image)
        width, height = size[::-1] if orientation >= 5 else size
        # JPEG can decode at 1/2 to 1/8 scale. The factor of two leaves the last step to a proper filter.
        draft = image.draft(None, (2 * width, 2 * height))
        image = _as_rgb(image)
        if image.size != (width, height):
            # Hamming costs as little as a box filter and, unlike Pillow's box, weighs partial pixels.
            image = image.resize((width, height), Image.Resampling.HAMMING, draft[1] if draft else None)
        if orientation in _TURNS:
            image = image.transpose(_TURNS[orientation])
        return np.array(image)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow's conversion clips deep grey at 255, which would turn it white.
        values = np.nan_to_num(np.asarray(image, np.float32))
        scale = 1 / 257 if image.mode != "F" else 255 if values.max() <= 1 else 1
        image = Image.fromarray(np.rint(values * scale).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
