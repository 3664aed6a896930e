"""Which file names hold which kind of media, and the order in which numbered files play."""

import re
from pathlib import Path

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg"}
    | {".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)
IMAGE_SUFFIXES = frozenset({".avif", ".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
SOUND_SUFFIXES = frozenset({".aac", ".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav"})
ARRAY_SUFFIXES = frozenset({".csv", ".mat", ".npy", ".safetensors", ".skeleton", ".tsv"})


def is_litter(name: str) -> bool:
    """Whether an operating system, not the user, left this file or folder."""
    return name.startswith(".") or name == "__MACOSX"


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def natural_key(name: str) -> list[str | int]:
    """Sort key that puts `frame2` before `frame10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name.casefold()))]


def frame_files(folder: Path) -> list[Path]:
    """The images of a frame folder, in playing order."""
    images = (path for path in folder.iterdir() if is_image(path) and not is_litter(path.name))
    return sorted(images, key=lambda path: (natural_key(path.name), path.name))


def shows_pictures(path: Path) -> bool:
    """False for sound and for numbers. A name that says nothing is left for the decoder to judge."""
    return path.suffix.lower() not in SOUND_SUFFIXES | ARRAY_SUFFIXES
