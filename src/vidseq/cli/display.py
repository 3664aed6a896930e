"""Progress on stderr: bars on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vidseq import progress

_LINE_SECONDS = 10


def printable(text: object) -> str:
    """A name or a caption must not be able to move the cursor or recolour the terminal."""
    return "".join(c if c.isprintable() or c in "\n\u3000\u200c\u200d" else repr(c)[1:-1] for c in str(text))


class Lines(progress.Display):
    def say(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    @contextmanager
    def track(self, label: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
        started = shown = time.monotonic()
        done = 0

        def advance(count: int) -> None:
            nonlocal done, shown
            done += count
            if total and done and (now := time.monotonic()) - shown > _LINE_SECONDS:
                shown, rate = now, done / (now - started)
                left = progress.duration(max(0, total - done) / rate)
                self.say(f"{label}: {done:,}/{total:,} {unit}, {rate:.1f}/s, {left} left")

        yield advance


class Bars(Lines):
    @contextmanager
    def track(self, label: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
        if total <= 1:
            yield lambda count: None
            return
        from rich import progress as bars
        from rich.console import Console

        columns = (
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn(f"{unit}, {{task.fields[rate]:.1f}}/s", markup=False),
            bars.TimeRemainingColumn(),
        )
        with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as shown:
            task = shown.add_task(printable(label), total=total, rate=0.0)
            yield lambda count: shown.update(task, advance=count, rate=shown.tasks[0].speed or 0.0)
