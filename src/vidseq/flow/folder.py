"""One source's flow on disk: a folder of files with `flow.json`, committed by rename."""

import time
import zlib
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from vidseq import atomic
from vidseq.errors import VidseqError
from vidseq.filetypes import frame_files
from vidseq.store.catalog import Source
from vidseq.store.spec import FlowSettings, digest
from vidseq.store.versions import read_versioned

FORMAT = 1
_RECORD = "flow.json"
_CHECKPOINT_SECONDS = 5


class FlowRecord(BaseModel):
    format: int = FORMAT
    fingerprint: str
    settings: FlowSettings
    every: int
    crc32: list[int] = []  # one for each pair, over its files

    def covers(self, wanted: "FlowRecord") -> bool:
        return (self.fingerprint, self.settings, self.every) == (wanted.fingerprint, wanted.settings, wanted.every)


def read_record(folder: Path) -> FlowRecord | None:
    with suppress(OSError, ValueError):
        return FlowRecord.model_validate(read_versioned(folder / _RECORD, FORMAT))
    return None


def checksum(files: list[bytes]) -> int:
    return zlib.crc32(b"".join(files))


class FlowFolder:
    def __init__(self, path: Path, source: Source, settings: FlowSettings, every: int) -> None:
        self.path = path
        self.source = source
        self.record = FlowRecord(fingerprint=source.fingerprint, settings=settings, every=every)
        self.lock = path.with_name(f".draft-{digest(path.name)}.lock")
        self._stems: list[str] | None = None

    def names(self, index: int) -> list[str]:
        """The files for the flow that starts at this frame. LRCN names them after the pair's second frame."""
        settings = self.record.settings
        if settings.format == "denseflow":
            gap = f"p{settings.step}_" if settings.step > 1 else ""
            return [f"flow_{axis}_{gap}{index:05d}.jpg" for axis in "xy"]
        if self._stems is None:
            stems = [file.stem for file in frame_files(self.source.path)] if self.source.path.is_dir() else []
            self._stems = stems if len({stem.casefold() for stem in stems}) == len(stems) else []
        second = index + settings.step
        return [f"flow_image_{self._stems[second] if second < len(self._stems) else f'{second:06d}'}.{settings.format}"]

    def open(self) -> bool:
        """Whether the folder holds this very flow."""
        found = read_record(self.path)
        if found is None or not found.covers(self.record):
            return False
        self.record = found
        return True

    def is_whole(self) -> bool:
        present = {path.name for path in self.path.iterdir()}
        return all(present.issuperset(self.names(k * self.record.every)) for k in range(len(self.record.crc32)))

    def read(self, index: int) -> list[bytes] | None:
        """The files of one pair, if they are here and unharmed."""
        k, between = divmod(index, self.record.every)
        with suppress(OSError, IndexError):
            files = [(self.path / name).read_bytes() for name in self.names(index)]
            return files if not between and checksum(files) == self.record.crc32[k] else None
        return None

    def require_ours(self) -> None:
        """Replacing a folder must never delete a file of the user's."""
        if self.path.exists():
            ours = (self.path / _RECORD).exists()
            for path in self.path.iterdir() if self.path.is_dir() else [self.path]:
                if not (ours and path.is_file() and path.name.startswith(("flow_", _RECORD, "."))):
                    raise VidseqError(f"{path} is in the way, and vidseq did not write it. Move it, or change --out.")


class Draft:
    """A flow folder being written. It survives a kill, and the next job goes on from its last checkpoint.

    Making one raises `filelock.Timeout` while another job has it.
    """

    def __init__(self, folder: FlowFolder) -> None:
        self.folder = folder
        self.path = folder.lock.with_suffix("")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(folder.lock, thread_local=False)
        self._lock.acquire(blocking=False)
        self.redundant = folder.open() and folder.is_whole()
        found = read_record(self.path)
        if found is None or not found.covers(folder.record):
            atomic.remove(self.path)
            found = folder.record.model_copy(update={"crc32": []})
        self.path.mkdir(exist_ok=True)
        atomic.sweep(self.path)
        self.record = found
        self._saved = time.monotonic()

    def write(self, index: int, files: list[bytes]) -> int:
        for name, content in zip(self.folder.names(index), files, strict=True):
            (self.path / name).write_bytes(content)
        return checksum(files)

    def note(self, crc32: int) -> None:
        """Count the next pair as written."""
        self.record.crc32.append(crc32)
        if time.monotonic() - self._saved > _CHECKPOINT_SECONDS:
            atomic.write_text(self.path / _RECORD, self.record.model_dump_json())
            self._saved = time.monotonic()

    def commit(self) -> None:
        (self.path / _RECORD).write_text(self.record.model_dump_json())
        if self.folder.path.exists():
            # Its record goes last, so that a half-removed folder is still known to be ours.
            for path in sorted(self.folder.path.iterdir(), key=lambda path: path.name == _RECORD):
                path.unlink()
            self.folder.path.rmdir()
        self.path.rename(self.folder.path)
        self.folder.record = self.record

    def close(self, keep: bool) -> None:
        if not keep:
            atomic.remove(self.path)
        atomic.drop_lock(self.folder.lock)
        self._lock.release()
