"""What `--set` and `--config` can change."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from vidseq.decoding.search import SearchSettings
from vidseq.errors import VidseqError
from vidseq.models.base import Share
from vidseq.models.fusion.late import Rule
from vidseq.store.spec import Frozen

S = TypeVar("S", bound=BaseModel)


class LoopSettings(Frozen):
    epochs: PositiveInt = 30
    min_steps: NonNegativeInt = 0  # small data gets more epochs, until it has had this many updates
    batch_size: PositiveInt = 32
    accumulate: PositiveInt = 1  # batches for each update
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.05
    clip_gradient: PositiveFloat | None = 5.0
    patience: PositiveInt = 10  # epochs without a better validation score
    backbone_rate: PositiveFloat = 0.1  # times the learning rate


class TrainSettings(LoopSettings):
    label_smoothing: Share = 0.1
    tune_epochs: PositiveInt = 6  # with --finetune, after the head has trained on frozen features
    tune_batch_size: PositiveInt = 4
    tune_learning_rate: PositiveFloat = 3e-4
    flip: bool = True

    def tuning(self) -> LoopSettings:
        changes = {"epochs": self.tune_epochs, "batch_size": self.tune_batch_size, "min_steps": 0}
        return self.model_copy(update={**changes, "learning_rate": self.tune_learning_rate})


class ActionSettings(TrainSettings):
    epochs: PositiveInt = 15
    min_steps: NonNegativeInt = 200
    split_scene: bool = False  # classify the scene apart from the movement; most recurrent models ask for it
    clip_length: PositiveInt | None = None  # in chosen frames; None is 16, or 1024 for signals
    clip_stride: PositiveInt | None = None  # None is half a clip
    jitter: Share | None = None  # the most by which a training clip is shortened; None is 0.3, or 0.1 for signals


class FusionSettings(Frozen):
    late: Rule = "fitted"
    weights: str | None = None  # fixed ones, in the order of --input: 1/3,2/3
    refit: bool | None = None  # train again with the validation data; None does so if vidseq carved it out


class MfasSettings(Frozen):
    strategy: Literal["surrogate", "random"] = "surrogate"
    depth: PositiveInt = 4
    candidates: PositiveInt = 15
    passes: PositiveInt = 3
    search_epochs: PositiveInt = 3
    search_width: PositiveInt = 16
    temperature_start: PositiveFloat = 10.0
    temperature_end: PositiveFloat = 0.2
    share_weights: bool = False
    finalists: PositiveInt = 5
    final_epochs: PositiveInt = 30
    final_width: PositiveInt = 256


class CaptionSettings(TrainSettings, SearchSettings):
    epochs: PositiveInt = 7
    min_steps: NonNegativeInt = 300
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.1
    patience: PositiveInt = 4
    tune_epochs: PositiveInt = 2
    tune_batch_size: PositiveInt = 16
    tune_learning_rate: PositiveFloat = 1e-4
    min_count: PositiveInt | None = None  # None suits the size of the data
    most_frames: PositiveInt = 32
    critical_epochs: NonNegativeInt = 0  # of self-critical training on CIDEr
    critical_learning_rate: PositiveFloat = 1e-4
    joint_width: PositiveInt = 512  # of the embedding that retrieval uses
    embedding_epochs: PositiveInt = 12


def check_names(given: Mapping[str, Any], *kinds: type[BaseModel]) -> None:
    legal = sorted({name for kind in kinds for name in kind.model_fields})
    if unknown := [name for name in given if name not in legal]:
        raise VidseqError(f"--set {unknown[0]}: there is no such setting here. Choose from {', '.join(legal)}.")


def build(kind: type[S], given: Mapping[str, Any], recipe: Mapping[str, Any] | None = None) -> S:
    """The user's values over the model's recipe over the defaults."""
    values = {name: value for name, value in {**(recipe or {}), **given}.items() if name in kind.model_fields}
    if "epochs" in given and "epochs" in kind.model_fields:
        # A number of epochs that the user names is kept to, and bounds the later phases.
        asked = _parse(kind, {"epochs": given["epochs"]}).epochs  # type: ignore[attr-defined]
        later = [name for name in kind.model_fields if name.endswith("_epochs") and name not in given]
        values |= {name: min(asked, values.get(name, kind.model_fields[name].default)) for name in later}
        values["min_steps"] = given.get("min_steps", 0)
    return _parse(kind, values)


def _parse(kind: type[S], values: Mapping[str, Any]) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise VidseqError(f"--set {problem['loc'][0]}={problem['input']}: {problem['msg']}.") from error
