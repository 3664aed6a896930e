"""The errors that a user can act on. Anything else that is raised is a bug."""

from pathlib import Path


class VidseqError(Exception):
    """A refusal whose message names the file, the cause and the fix."""


class UnreadableError(VidseqError):
    """One source cannot be read. A job reports it and goes on with the others."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"
