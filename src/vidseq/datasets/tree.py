"""The files under DATA, scanned once, and the look-up of the names that annotations give them."""
# ruff: noqa: PTH112, PTH113, PTH118  (pathlib is several times slower, and this runs once a file)

import hashlib
import os
import posixpath
import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vidseq.filetypes import IMAGE_SUFFIXES, SOUND_SUFFIXES, VIDEO_SUFFIXES, is_litter

MARKER = ".vidseq"  # in every folder that vidseq wrote
MEDIA_SUFFIXES = VIDEO_SUFFIXES | IMAGE_SUFFIXES | SOUND_SUFFIXES


def suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def stem(name: str) -> str:
    """`name` without its media extension."""
    return name[: name.rfind(".")] if suffix(name) in MEDIA_SUFFIXES else name


def endings(name: str) -> Iterator[str]:
    """`a/b/c`, `b/c` and `c`."""
    while name:
        yield name
        name = name.partition("/")[2]


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=8).hexdigest()


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class Tree:
    """Names are posix paths relative to `root`. The scan waits until something needs it."""

    def __init__(self, root: Path, exclude: Sequence[Path] = ()) -> None:
        self.root = root
        self.unreadable: list[str] = []
        self._exclude = exclude
        self._prefix = root.as_posix().rstrip("/") + "/"

    @cached_property
    def files(self) -> list[str]:
        seen = set()
        for folder in (*self._exclude, *self.root.parents):  # a link to a parent would pull in its siblings
            with suppress(OSError):
                seen.add(_identity(folder))
        found: list[str] = []
        pending = deque([""])
        while pending:
            prefix = pending.popleft()
            try:
                identity = _identity(self._prefix + prefix)
                if prefix and identity in seen:
                    continue
                seen.add(identity)
                with os.scandir(self._prefix + prefix) as scan:
                    entries = sorted(scan, key=lambda entry: entry.name)
            except OSError:
                self.unreadable.append(prefix or ".")
                continue
            if prefix and any(entry.name == MARKER for entry in entries):
                continue
            for entry in entries:
                if is_litter(entry.name):
                    continue
                if entry.is_symlink() and Path(entry).is_dir():
                    pending.append(f"{prefix}{entry.name}/")  # last, so that a folder keeps its real name
                elif entry.is_dir(follow_symlinks=False):
                    pending.appendleft(f"{prefix}{entry.name}/")
                else:
                    found.append(prefix + entry.name)
        return sorted(found)

    @cached_property
    def media(self) -> list[str]:
        return [name for name in self.files if suffix(name) in MEDIA_SUFFIXES]

    @cached_property
    def image_folders(self) -> dict[str, list[str]]:
        folders = defaultdict(list)
        for name in self.media:
            if suffix(name) in IMAGE_SUFFIXES:
                folder, _, base = name.rpartition("/")
                folders[folder].append(base)
        return dict(folders)

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        """Every trailing part of every name, with and without a media extension."""
        index = defaultdict(list)
        for name in (*self.files, *self.image_folders):
            for ending in endings(_key(name)):
                index[ending].append(name)
                if (short := stem(ending)) != ending:
                    index[short].append(name)
        return index

    def find(self, listed: str, base: str) -> list[str]:
        """The names that `listed` may mean: absolute, relative to `base` or the root, or a name's ending."""
        listed = posixpath.normpath(listed.replace("\\", "/"))
        for folder in dict.fromkeys((base, str(self.root))):
            path = os.path.normpath(os.path.join(folder, listed))
            if os.path.isfile(path) or (os.path.isdir(path) and _holds_frames(path)):
                path = path.replace(os.sep, "/")
                return [(path + "/").removeprefix(self._prefix).rstrip("/")]
        tries = [listed, listed.rpartition(self.root.name + "/")[2]]
        if re.match(r"/|[A-Za-z]:/", listed):  # written on another machine, where DATA had another name
            tries += list(endings(listed))[1:]
        for ending in tries:
            names = self._by_ending.get(_key(ending), [])
            if ending is not listed:
                names = [name for name in names if _key(name) == _key(ending)]
            if names:
                return _likeliest(names, ending)
        return []

    def id_of(self, name: str) -> str:
        """An id that is safe to use as a relative path, also for a file outside the root."""
        if not name:
            return self.root.name + ("@frames" if (self.root / self.root.name).exists() else "")
        if name.startswith(("/", "../")) or name[1:3] == ":/" or name == "..":
            return f"_outside/{digest(name)}/{posixpath.basename(name).strip('.')}".rstrip("/")
        return name


def _likeliest(names: list[str], listed: str) -> list[str]:
    """The exact spelling beats another case, and a video beats its thumbnail, sound track or frames."""
    if len(names) > 1:
        names = [name for name in names if listed in name] or names
        names = [name for name in names if suffix(name) in VIDEO_SUFFIXES] or names
    return names


def _holds_frames(folder: str) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return any(suffix(entry.name) in IMAGE_SUFFIXES and not is_litter(entry.name) for entry in entries)
    return False


def _identity(folder: Path | str) -> tuple[int, int]:
    status = Path(folder).stat()
    return status.st_dev, status.st_ino
