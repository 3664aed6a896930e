"""A run folder: `run.json` and safetensors files. Reading the record needs no torch."""

import json
import os
import re
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from vidseq import atomic
from vidseq.datasets.item import Split
from vidseq.datasets.options import DataOptions
from vidseq.errors import VidseqError, reading
from vidseq.features.options import FeatureOptions
from vidseq.models.table import Task
from vidseq.store.spec import FeatureSpec
from vidseq.store.versions import read_versioned

FORMAT = 1
Fusion = Literal["late", "concat", "add", "mfas"]


class Request(BaseModel):
    """All that the user asked for, which is enough to train the run again."""

    model_config = ConfigDict(extra="forbid")

    task: Task
    data: DataOptions
    features: FeatureOptions
    model: str | None = None
    fusion: Fusion = "late"
    fold: PositiveInt | Literal["all"] = 1
    finetune: NonNegativeInt | Literal["all"] = 0
    settings: dict[str, Any] = {}
    seed: int = 0


class Record(BaseModel):
    format: int = FORMAT
    version: str = Field(default_factory=lambda: version("vidseq"))
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    finished: datetime | None = None
    request: Request
    model: str = ""
    parts: list[str] = []  # folders within this one: the folds, or the runs that were fused
    specs: list[FeatureSpec] = []
    shapes: dict[str, tuple[int, ...]] = {}  # of one step, by the label of each spec
    rate: float | None = None
    official_split: bool = False
    refitted: bool = False
    items: dict[str, tuple[Split, str, str | None]] = {}  # id to split, fingerprint and group
    plan: dict[str, Any] = {}  # rebuilds the networks; holds the labels or the vocabulary
    history: dict[str, list[dict[str, float]]] = {}
    validation: dict[str, float] = {}
    architecture: list[str] = []  # what a fusion search found, layer by layer
    parameters: int = 0
    training_seconds: float = 0.0


class Run:
    def __init__(self, folder: Path, record: Record | None = None) -> None:
        self.folder, self.name = folder, folder.name
        self.weights = folder / "weights.safetensors"
        self.checkpoints = folder / "checkpoints"
        self.record = record or self._read()

    @classmethod
    def open_or_start(cls, folder: Path, request: Request) -> "Run":
        """A run that was stopped before it had trained anything is started anew."""
        run = cls(folder) if (folder / "run.json").exists() else None
        if run and (run.record.finished or any(folder.rglob("*.safetensors"))):
            return run
        return cls(folder, Record(request=request))

    def _read(self) -> Record:
        path = self.folder / "run.json"
        with reading(path):
            return Record.model_validate(read_versioned(path, FORMAT))

    @property
    def task(self) -> Task:
        return self.record.request.task

    @property
    def folds(self) -> list["Run"]:
        """The run of each fold, which is this one unless it was trained with `--fold all`."""
        return self.parts if self.record.request.fold == "all" else [self]

    @property
    def parts(self) -> list["Run"]:
        return [Run(self.folder / Path(name).name) for name in self.record.parts if self.record.finished]

    @property
    def all_specs(self) -> list[FeatureSpec]:
        """Its own and its parts'."""
        return [*self.record.specs, *(spec for part in self.parts for spec in part.record.specs)]

    def save(self) -> None:
        atomic.write_text(self.folder / "run.json", json.dumps(self.record.model_dump(mode="json"), indent=1))

    def finish(self) -> None:
        self.record.finished = datetime.now(UTC)
        self.save()
        self.tidy()

    def tidy(self) -> None:
        atomic.remove(self.checkpoints)
        atomic.drop_lock(self.folder / ".lock")

    def save_weights(self, model: Any) -> None:
        from safetensors.torch import save

        from vidseq.training.checkpoint import snapshot

        self.record.parameters = sum(p.numel() for p in model.parameters() if p.requires_grad)
        atomic.write_bytes(self.weights, save(snapshot(model)))

    def require_trusted(self, named: str | None = None) -> None:
        """A run may come from anyone, so it cannot choose by itself which code is imported."""
        trusted = {*os.environ.get("VIDSEQ_MODELS", "").split(","), *sys.modules, *re.split("[+:]", named or "")}
        plan, asked = self.record.plan, (self.record.request.model or "").split("+")
        for model in (*asked, *(part.get("model", "") for part in (plan, *plan.get("members", ())))):
            module = model.partition(":")[0]
            if ":" in model and module not in trusted:
                raise VidseqError(f"{self.name} uses the model {model}. To import it, set VIDSEQ_MODELS={module}")

    def load_weights(self, model: Any, device: Any) -> None:
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        try:
            model.load_state_dict(load_file(self.weights))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise VidseqError(
                f"{self.weights} is missing or damaged. Restore it from a copy, or train again."
            ) from error
        model.to(device).eval()
