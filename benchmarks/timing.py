"""Time and memory for the benchmarks."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # without mapped files, which the system can always take back
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 1 else 1}f} s, {self.peak_bytes / 1e9:.2f} GB"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def process(*arguments: object) -> Cost:
    """A whole Python process."""
    started, peak, pipe = time.perf_counter(), 0, subprocess.PIPE
    job = psutil.Popen([sys.executable, *map(str, arguments)], stdout=pipe, stderr=pipe, text=True)
    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(job.communicate)
        while not wait([ending], 0.05).done:
            with suppress(psutil.Error):
                memory = job.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
    output, errors = ending.result()
    if job.returncode:
        sys.exit(errors)
    return Cost(time.perf_counter() - started, peak, output)


def vidseq(*arguments: object) -> Cost:
    return process("-m", "vidseq", *arguments, "--json")
