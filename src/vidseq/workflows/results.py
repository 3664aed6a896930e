"""What the workflows return. Each is printed as it is by `--json`."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field

from vidseq.errors import VidseqError
from vidseq.metrics.score import Score


class Failure(BaseModel):
    id: str
    reason: str


class Result(BaseModel):
    failed: list[Failure] = []


class Extracted(Result):
    done: int
    skipped: int
    path: str


class FlowExtracted(Extracted):
    pairs: int


class FeaturesExtracted(Extracted):
    frames: int


class Trained(Result):
    run: str
    path: str
    validation: dict[str, float]
    architecture: list[str] | None = None  # what a fusion search found


class Evaluation(Result):
    metrics: dict[str, float]
    count: int
    signature: str
    run: str | None = None
    split: str | None = None
    absent: int = 0  # items that the split lists, and whose files are not there
    interval: tuple[float, float] | None = None  # of top1, at 95%
    streams: dict[str, dict[str, float]] = {}
    per_class: dict[str, dict[str, float]] = {}
    folds: list[dict[str, float]] = []
    answers: Any = Field(
        default=None, exclude=True, repr=False
    )  # what was scored, in the first fold; the report draws it


class Segment(BaseModel):
    start: float
    end: float
    label: str | None = None
    score: float | None = None
    value: float | None = None
    caption: str | None = None
    slots: dict[str, str] | None = None


class Bouts(BaseModel):
    bouts: int
    seconds: float


class Prediction(BaseModel):
    path: str
    label: str | None = None
    score: float | None = None
    scores: dict[str, float] | None = None  # the best few classes, or every label that applies
    value: float | None = None
    caption: str | None = None
    slots: dict[str, str] | None = None
    segments: list[Segment] | None = None
    totals: dict[str, Bouts] | None = None
    attention: str | None = None  # the file that shows it


class Predictions(Result):
    run: str
    predictions: list[Prediction]


class Hit(BaseModel):
    path: str
    score: float
    start: float | None = None
    end: float | None = None


class Hits(Result):
    run: str
    results: list[Hit]


def evaluation(scores: Mapping[str, Score], count: int, **details: Any) -> Evaluation:
    """The scores' values, under one signature that has each of their settings once."""
    settings = dict.fromkeys(part for score in scores.values() for part in score.signature.split("|") if part)
    metrics = {name: float(score.value) for name, score in scores.items()}
    return Evaluation(metrics=metrics, count=count, signature="|".join(settings), **details)


def require_any(readable: Sequence[object], failed: Sequence[Failure]) -> None:
    if not readable:
        raise VidseqError(f"None of the {len(failed):,} items can be read. {failed[0].id}: {failed[0].reason}.")
