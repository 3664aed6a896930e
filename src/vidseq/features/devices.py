"""Turning `--device` and `--precision` into torch's terms."""

from collections.abc import Callable
from typing import NamedTuple

import torch

from vidseq.errors import VidseqError
from vidseq.machine import Compute, keep_freed_memory

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_PRESENT: dict[str, Callable[[], bool]] = {
    "cuda": torch.cuda.is_available,
    "mps": torch.backends.mps.is_available,
    "cpu": lambda: True,
}


class Placement(NamedTuple):
    device: torch.device
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        reduced = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if reduced else None, enabled=reduced)

    def seed(self, seed: int) -> None:
        # Seeding every kind of device takes milliseconds, which short phases feel.
        (torch.default_generator if self.device.type == "cpu" else torch).manual_seed(seed)

    def runners(self, cores: int) -> int:
        """Threads that run a frozen network. On a GPU two overlap transfers with it, and leave the cores to decode."""
        return cores if self.device.type == "cpu" else 2

    def __str__(self) -> str:
        return f"{self.device.type} {str(self.dtype).removeprefix('torch.')}"


def place(compute: Compute, frozen: bool = False) -> Placement:
    """`frozen` is for a network that only runs forwards, where float16 is safe: an overflow shows in its output."""
    kind = next(name for name, found in _PRESENT.items() if found()) if compute.device == "auto" else compute.device
    if not _PRESENT[kind]():
        raise VidseqError(f"--device {kind}: torch {torch.__version__} finds no such device. Use --device cpu.")
    keep_freed_memory()
    torch.set_num_threads(compute.cores)
    torch.manual_seed(compute.seed)
    if compute.precision != "auto":
        return Placement(torch.device(kind), _DTYPES[compute.precision])
    if _has_bfloat16(kind):
        return Placement(torch.device(kind), torch.bfloat16)
    tensor_cores = kind == "cuda" and torch.cuda.get_device_capability() >= (7, 0)
    return Placement(torch.device(kind), torch.float16 if frozen and tensor_cores else torch.float32)


def _has_bfloat16(kind: str) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # The second test follows ONEDNN_MAX_CPU_ISA, but alone it would also accept emulation.
    return kind == "cpu" and torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
