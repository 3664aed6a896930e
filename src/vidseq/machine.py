"""How much of this machine the process may use."""

import math
import os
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
        raise VidseqError(
            f"{folder} has {size(free)} free, and this needs about {size(needed_bytes)}. {shortcut}"
        )


def usable_cores() -> int:
    """The cores that affinity and the container's quota (cgroup 2 or 1) allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", n).read_text() for n in names).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
