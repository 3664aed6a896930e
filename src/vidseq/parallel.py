"""Two ways to spread a stream over threads in bounded memory. The heavy calls all release the GIL."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")


def mapped(work: Callable[[A], B], tasks: Iterable[A], workers: int) -> Generator[B, None, None]:
    """`map` on threads, in order, reading only a little ahead."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[B]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def merged(stream: Callable[[A], Iterable[B]], sources: Sequence[A], workers: int) -> Generator[B, None, None]:
    """The values of several streams at a time. Each stream keeps its own order."""
    waiting = deque(sources)
    values: queue.Queue[tuple[str, Any]] = queue.Queue(2 * workers)
    stopped = threading.Event()

    def read() -> None:
        failure = None
        try:
            while not stopped.is_set():
                try:
                    source = waiting.popleft()
                except IndexError:
                    break
                for value in stream(source):
                    values.put(("value", value))
                    if stopped.is_set():
                        break
        except BaseException as error:
            failure = error
        values.put(("end", failure))

    running = min(workers, len(sources))
    for _ in range(running):
        threading.Thread(target=read, daemon=True).start()
    try:
        while running:
            kind, value = values.get()
            if kind == "value":
                yield value
                continue
            running -= 1
            if value is not None:
                raise value
    finally:
        stopped.set()
        while running:
            running -= values.get()[0] == "end"
