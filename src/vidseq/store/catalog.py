"""Fingerprints of the sources' content, cached by path, size and time."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vidseq import atomic, progress
from vidseq.errors import UnreadableError
from vidseq.filetypes import frame_files, shows_pictures
from vidseq.media.frames import probe
from vidseq.parallel import mapped
from vidseq.store.spec import digest


class Source(NamedTuple):
    """A file or a frame folder. What shows no pictures has zero for its frames, rate and size."""

    path: Path
    fingerprint: str
    frames: int = 0
    rate: float = 0.0
    width: int = 0
    height: int = 0
    keep_partial: bool = False

    def readable_part(self) -> "Source":
        """A damaged source cut to what decodes. It is stored apart, so that it never passes for the whole."""
        return self._replace(fingerprint=self.fingerprint + "-part", keep_partial=True)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe(path: Path, folder_rate: float, pictures: bool = True) -> Source:
    try:
        info = probe(path, folder_rate) if pictures and shows_pictures(path) else None
        content = digest([folder_rate, *map(sha256, frame_files(path))]) if path.is_dir() else sha256(path)
    except OSError as error:
        raise UnreadableError(path, error.strerror or str(error)) from error
    return Source(path, content[:32], *((info.frames, info.rate, info.width, info.height) if info else ()))


class Catalog:
    """The cache. Jobs that save at once may drop each other's entries, which only costs a second look."""

    def __init__(self, path: Path | None) -> None:
        self._path = path

    def sources(self, paths: Iterable[Path], folder_rate: float, workers: int) -> dict[Path, Source | UnreadableError]:
        known = self._load()
        stamps = {path: _stamp(path, folder_rate) for path in paths}
        found: dict[Path, Source | UnreadableError] = {
            path: Source(path, *entry[1:])
            for path, stamp in stamps.items()
            if (entry := known.get(str(path))) and entry[0] == stamp
        }
        new = [path for path in stamps if path not in found]
        with progress.track("Reading files", len(new), "files") as advance:
            for path, source in zip(new, mapped(_caught(folder_rate), new, workers), strict=True):
                found[path] = source
                if isinstance(source, Source):
                    known[str(path)] = [stamps[path], *source[1:-1]]
                advance(1)
        if new and self._path:
            atomic.write_text(self._path, json.dumps(known))
        return found

    def fingerprint(self, path: Path) -> str:
        source = self.sources([path], 0, 1)[path]
        if isinstance(source, UnreadableError):
            raise source
        return source.fingerprint

    def _load(self) -> dict[str, list]:
        with suppress(OSError, ValueError):
            return json.loads(self._path.read_bytes()) if self._path else {}
        return {}


def _caught(folder_rate: float) -> Callable[[Path], Source | UnreadableError]:
    def attempt(path: Path) -> Source | UnreadableError:
        try:
            return describe(path, folder_rate)
        except UnreadableError as error:
            return error

    return attempt


def _stamp(path: Path, folder_rate: float) -> str | None:
    # The change time catches an edit that put the modification time back.
    def times(status: os.stat_result) -> str:
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"

    with suppress(OSError):
        if path.is_dir():
            return digest([folder_rate, *(file.name + times(file.stat()) for file in frame_files(path))])
        return times(path.stat())
    return None
