"""One shard: a folder with `features.h5` and `record.json`, committed by a single rename and never changed."""

import io
import threading
import uuid
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from vidseq import atomic
from vidseq.errors import VidseqError
from vidseq.store.spec import FeatureSpec
from vidseq.store.versions import read_versioned

FORMAT = 1
_checking = threading.Lock()  # threads reach a new shard together; a lock of its own would stop it being pickled


class Unit(NamedTuple):
    """Consecutive chosen frames of one source."""

    fingerprint: str
    start: int
    length: int
    row: int  # where they lie in the shard
    last: bool


class Record(BaseModel):
    """Enough to find, check and map the shard's arrays without opening it as HDF5."""

    format: int = FORMAT
    crc32: int
    dtype: str
    shape: tuple[int, ...]
    features_offset: int
    times_offset: int
    units: list[Unit]


def write_shard(
    folder: Path, spec: FeatureSpec, units: Sequence[Unit], features: np.ndarray, times: np.ndarray, made_on: str
) -> None:
    import h5py

    # Built in memory, since HDF5 does not recover from a failed write.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs.update(format=FORMAT, spec=spec.model_dump_json(), made_on=made_on)
        offsets = []
        for name, values in (("features", features), ("times", times)):
            dataset = file.create_dataset(name, data=values)
            dataset.attrs["crc32"] = zlib.crc32(values.data)
            offsets.append(dataset.id.get_offset())
        columns = [("fingerprint", "S40"), ("start", "i8"), ("length", "i8"), ("row", "i8"), ("last", "?")]
        file["units"] = np.array([tuple(unit) for unit in units], columns)
    record = Record(
        crc32=zlib.crc32(image.getbuffer()),
        dtype=features.dtype.str,
        shape=features.shape,
        features_offset=offsets[0],
        times_offset=offsets[1],
        units=list(units),
    )
    with atomic.staged(folder / uuid.uuid4().hex[:16]) as shard:
        atomic.write_bytes(shard / "features.h5", image.getbuffer())
        atomic.write_text(shard / "record.json", record.model_dump_json())


class Shard:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "features.h5"
        self.record = Record.model_validate(read_versioned(folder / "record.json", FORMAT))
        self._checked = False

    def fault(self) -> str | None:
        """What is wrong with the file, if anything. This reads all of it."""
        if not self.path.exists():
            return "is missing"
        crc = 0
        with self.path.open("rb") as file:
            while block := file.read(1 << 22):
                crc = zlib.crc32(block, crc)
        return None if crc == self.record.crc32 else "does not match its checksum"

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The features (rows, ...) and their times (rows,), mapped rather than read."""
        with _checking:
            if not self._checked and (fault := self.fault()):
                atomic.remove(self.folder)
                raise VidseqError(f"{self.path} {fault}, and was dropped. Run the command again to extract it anew.")
            self._checked = True
        return _map(self)


@lru_cache(maxsize=128)  # each mapping holds a file descriptor
def _map(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    record = shard.record
    data = np.memmap(shard.path, np.uint8, "r")
    return (
        np.ndarray(record.shape, record.dtype, data, record.features_offset),
        np.ndarray(record.shape[:1], "<f8", data, record.times_offset),
    )
