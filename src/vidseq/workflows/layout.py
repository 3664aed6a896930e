"""Names for what is written for each item."""

from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from vidseq.filetypes import IMAGE_SUFFIXES, SOUND_SUFFIXES, VIDEO_SUFFIXES
from vidseq.store.spec import digest

_MEDIA = IMAGE_SUFFIXES | SOUND_SUFFIXES | VIDEO_SUFFIXES


def output_names(ids: Mapping[str, str]) -> dict[str, str]:
    """A relative path for each id, from the name given for it: distinct, unnested and unable to climb out.

    The extension is dropped unless two names then clash.
    """
    whole = {key: _contained(name) for key, name in ids.items()}
    names = {key: str(path.with_suffix("") if path.suffix.lower() in _MEDIA else path) for key, path in whole.items()}
    for fallback in (lambda key: str(whole[key]), lambda key: f"{whole[key]}-{digest(key)[:6]}"):
        taken = Counter(name.casefold() for name in names.values())
        taken.update({str(parent).casefold() for name in names.values() for parent in PurePosixPath(name).parents})
        names = {key: fallback(key) if taken[name.casefold()] > 1 else name for key, name in names.items()}
    return names


def _contained(name: str) -> PurePosixPath:
    parts = [part.replace(":", "_") for part in name.replace("\\", "/").split("/") if part.strip(".")]
    return PurePosixPath(*parts or ["clip"])
