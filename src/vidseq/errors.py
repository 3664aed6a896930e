"""The errors that a user can act on. Anything else that is raised is a bug."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class VidseqError(Exception):
    """A refusal whose message names the file, the cause and the fix."""


class UnreadableError(VidseqError):
    """One source cannot be read. A job reports it and goes on with the others."""

    absent_stream = False  # the file is intact, but lacks the stream that was asked for

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"

    def about(self, source: Path | None) -> str:
        """The reason, with the file's name where that is not the source itself, as for one frame of a folder."""
        return self.reason if source in (None, self.path) else f"{self.path.name}: {self.reason}"


def install_hint(name: str) -> str:
    return f'in vidseq\'s folder, run pip install ".[{name}]"'


@contextmanager
def extra(name: str, feature: str) -> Iterator[None]:
    """Around an import that only this extra provides."""
    try:
        yield
    except ImportError as error:
        raise VidseqError(f"{feature} needs the `{name}` extra: {install_hint(name)}") from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to parse a file that vidseq wrote into a message that names it."""
    try:
        yield
    except (ValueError, KeyError, TypeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise VidseqError(f"{path} is damaged ({cause}). Restore it from a copy, or delete it.") from error
