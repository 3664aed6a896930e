"""What the user says about where the data is and how to read it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict


class DataOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    path: Path  # a folder, an annotation file or one media file
    annotations: Path | None = None
    columns: dict[str, str] = {}  # role -> header
    media: Literal["frames", "images"] | None = None
    frame_rate: float = 25.0  # of frame folders
    fold: int = 1
    slots: tuple[str, ...] | None = None
    inputs: tuple[str, ...] = ()  # a table column with one of these names holds that input
    intervals: Literal["timeline", "clips"] = "timeline"
