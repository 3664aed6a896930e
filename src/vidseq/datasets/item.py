"""The one row type that every annotation format is read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Split = Literal["train", "val", "test"]


@dataclass(frozen=True, slots=True)
class Interval:
    """A label, or a number, that holds for start <= t < end."""

    start_seconds: float
    end_seconds: float
    label: str | None = None
    value: float | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """One example. `path` is a video, an image, a sound file or a folder of frames."""

    id: str
    path: Path | None = None
    files: Mapping[str, Path] = field(default_factory=dict)  # inputs that have a file of their own
    texts: Mapping[str, str] = field(default_factory=dict)  # inputs that are text
    start_seconds: float | None = None
    end_seconds: float | None = None
    labels: tuple[str, ...] = ()
    value: float | None = None
    intervals: tuple[Interval, ...] = ()
    captions: tuple[str, ...] = ()
    slots: Mapping[str, str] = field(default_factory=dict)
    slot_probabilities: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    split: Split | None = None
    group: str | None = None
    number: int | None = None  # the format's own image id: COCO's `image_id`, neuraltalk's `imgid`
    coco_id: int | None = None  # what a COCO results file calls the image


@dataclass(frozen=True)
class Dataset:
    root: Path
    format: str
    items: tuple[Item, ...]
    official_split: bool = False  # a published split, which is used as it is even where it overlaps
    folds: int = 1
    absent: Mapping[str, Split | None] = field(default_factory=dict)  # listed ids that have no file
    notes: tuple[str, ...] = ()  # what the reader decided or left out, for the user to see
