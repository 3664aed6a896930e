"""Whether a job's flow runs on the GPU. Asking loads torch only where a GPU may pay."""

import ctypes

from vidseq import progress
from vidseq.errors import VidseqError
from vidseq.machine import Compute

_AGREEMENT = 0.005  # px
_PIXELS_A_CORE = 100e6  # about ten seconds of work, which is what loading torch and Triton may cost
_LARGEST_FRAME = 500_000  # a pair gets one thread block, so a batch of few large frames leaves the GPU idle


def use_gpu(compute: Compute, pairs: int, pixels: float) -> bool:
    """`pixels` is the sum over the pairs."""
    if compute.device == "auto":
        if not (_PIXELS_A_CORE * compute.cores < pixels <= _LARGEST_FRAME * pairs and _has_driver()):
            return False
    elif compute.device != "cuda":
        return False
    if fault := _gpu_fault():
        if compute.device == "cuda":
            raise VidseqError(f"--device cuda: the GPU solver {fault}. Use --device cpu.")
        progress.say(f"Flow stays on the CPU, since the GPU solver {fault}.")
    return not fault


def _gpu_fault() -> str | None:
    try:
        from vidseq.flow.cuda import disagreement

        distance = disagreement()
    except Exception as error:  # torch, Triton, the driver and the C compiler that Triton calls each have their own
        return f"does not run ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
    return None if distance < _AGREEMENT else f"is {distance:.3f} px from the CPU solver on a test pair"


def _has_driver() -> bool:
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False
