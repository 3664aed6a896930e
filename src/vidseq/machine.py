"""How much of this machine the process may use."""

import ctypes
import math
import os
import platform
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

from vidseq.errors import VidseqError
from vidseq.progress import size

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "fp32", "bf16", "fp16"]


class Compute(BaseModel):
    """Where the work runs, and its seed. None of it decides what a feature means."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    device: Device = "auto"
    precision: Precision = "auto"
    workers: PositiveInt | None = None
    seed: int = 0

    @property
    def cores(self) -> int:
        return self.workers or usable_cores()


def require_space(folder: Path, needed_bytes: float, shortcut: str) -> None:
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if needed_bytes > free:
        raise VidseqError(f"{folder} has {size(free)} free, and this needs about {size(needed_bytes)}. {shortcut}")


def keep_freed_memory() -> None:
    """glibc hands large blocks back at once, and a network then spends a fifth of its time on page faults."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 512 << 20)
        mallopt(mmap_threshold, 32 << 20)


def usable_cores() -> int:
    """The cores that affinity and the container's quota (cgroup 2 or 1) allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", n).read_text() for n in names).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
