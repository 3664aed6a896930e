"""The result of every metric."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    """A value, the count it was taken over, and the settings that two values must share to be compared."""

    value: float
    count: int
    signature: str
