"""Writes that a kill or a full disk cannot leave half done."""

import os
import shutil
import socket
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_PREFIX = f".tmp-{zlib.crc32(socket.gethostname().encode()):08x}-"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A temporary path, for a file or a folder, that becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    sweep(target.parent)
    temporary = target.with_name(f"{_PREFIX}{os.getpid()}-{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        remove(temporary)


def write_bytes(target: Path, data: bytes | memoryview) -> None:
    with staged(target) as temporary, temporary.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def write_text(target: Path, text: str) -> None:
    write_bytes(target, text.encode(errors="backslashreplace"))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def drop_lock(path: Path) -> None:
    with suppress(OSError):  # Windows refuses while it is held
        path.unlink()


@cache
def sweep(folder: Path) -> None:
    """Remove, once, what this host's dead processes were staging. Live jobs, here or elsewhere, are left alone."""
    for path in folder.glob(_PREFIX + "*"):
        import psutil

        if not psutil.pid_exists(int(path.name.split("-")[2])):
            remove(path)
