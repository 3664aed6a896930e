"""Timing for the benchmarks."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def process(*arguments: object) -> tuple[float, Any]:
    """The time of a whole Python process, and the JSON that it prints."""
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started, json.loads(done.stdout)


def vidseq(*arguments: object) -> tuple[float, Any]:
    return process("-m", "vidseq", *arguments, "--json")
