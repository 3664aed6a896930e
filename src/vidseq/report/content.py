"""What the report's page shows. Charts are SVG text and pictures are RGB arrays; the templates embed both."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vidseq.report.gaze import Gaze

Spans = list[tuple[float, float]]  # start and end, in seconds


@dataclass
class Card:
    """One item, with what the model said of it and what it should have said."""

    id: str
    frames: list[np.ndarray] = field(default_factory=list)
    answer: str = ""
    truth: list[str] = field(default_factory=list)
    note: str = ""
    flow: list[np.ndarray] = field(default_factory=list)


@dataclass
class Confusion:
    classes: list[str]
    counts: np.ndarray  # (true, predicted)

    def commonest(self, count: int) -> list[tuple[str, str, int]]:
        """The most frequent errors: true class, predicted class and how many."""
        errors = self.counts - np.diag(self.counts.diagonal())
        worst = zip(*np.unravel_index((-errors).argsort(None, "stable")[:count], errors.shape), strict=True)
        return [(self.classes[a], self.classes[b], int(errors[a, b])) for a, b in worst if errors[a, b]]


@dataclass
class Timeline:
    id: str
    start: float
    end: float
    classes: dict[str, tuple[Spans, Spans]] = field(default_factory=dict)  # true, then predicted
    chart: str = ""  # for a number that changes in time


@dataclass
class ActionDetails:
    confusion: Confusion | None = None
    scatter: str = ""
    mistakes: list[Card] = field(default_factory=list)
    timelines: list[Timeline] = field(default_factory=list)


@dataclass
class Query:
    text: str
    rank: int  # of the first item that has this caption
    gallery: int
    hits: list[tuple[Card, bool]]  # with whether each has this caption


@dataclass
class CaptionDetails:
    gallery: dict[str, list[Card]]
    gazes: dict[str, Gaze]
    queries: list[Query]


@dataclass
class FoundFusion:
    taps: list[list[str]]  # the layers of each of the two networks
    layers: list[tuple[int, int, str]]  # a tap of each, and the activation
    spelled: list[str]
    trials: int
    chart: str


@dataclass
class Section:
    """One run. Without its data it has no `test` and no details."""

    name: str
    facts: dict[str, str]
    settings: dict[str, dict[str, Any]]
    command: str
    validation: dict[str, float]
    curves: dict[str, str]
    fusion: FoundFusion | None
    test: dict[str, Any] | None = None  # as `eval --json` prints it
    notes: list[str] = field(default_factory=list)
    action: ActionDetails | None = None
    captions: CaptionDetails | None = None
