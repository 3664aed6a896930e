"""How the library tells its user what it is doing. It logs, unless the command line installs a display."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager


class Display:
    def say(self, text: str) -> None:
        logging.getLogger("vidseq").info(text)

    @contextmanager
    def track(self, label: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
        yield lambda count: None


_display = Display()


def use(display: Display) -> None:
    global _display
    _display = display


def say(text: str) -> None:
    _display.say(text)


def track(label: str, total: int, unit: str) -> AbstractContextManager[Callable[[int], None]]:
    """A progress bar, as a function that advances it."""
    return _display.track(label, total, unit)


@contextmanager
def forecast(label: str, total: int, unit: str, shortcut: str) -> Iterator[Callable[[int], None]]:
    """A progress bar that, after a few seconds, says how long a long job will take and what would cut it."""
    started: float | None = None
    done, told = 0, False

    def step(count: int) -> None:
        nonlocal started, done, told
        advance(count)
        if started is None:  # the first step also pays for start-up
            started = time.monotonic()
            return
        done += count
        if not told and done and (elapsed := time.monotonic() - started) > 3:
            told = True
            if (seconds := total * elapsed / done) > 20:
                say(f"At {done / elapsed:.0f} {unit} a second this takes about {duration(seconds)}. {shortcut}")

    with track(label, total, unit) as advance:
        yield step


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def size(count: float) -> str:
    """A number of bytes."""
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{max(0.1, count / 1e6):.1f} MB"


def examples(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
