"""What the workflows return. Each is printed as it is by `--json`."""

from pydantic import BaseModel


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
