"""`models`: what can be trained, and what can be set."""

from typing import Any

from vidseq.models.table import MODELS, model_class
from vidseq.training.settings import ActionSettings, CaptionSettings, FusionSettings, MfasSettings


def list_models() -> list[dict[str, Any]]:
    classes = [(task, name, model_class(task, name)) for task, names in MODELS.items() for name in names]
    return [
        {"task": task, "name": name, "paper": model.paper, "options": model.Options().model_dump() | dict(model.recipe)}
        for task, name, model in classes
    ]


def list_settings() -> dict[str, dict[str, Any]]:
    kinds = {
        "action": ActionSettings,
        "fusion": FusionSettings,
        "mfas": MfasSettings,
        "caption and describe": CaptionSettings,
    }
    return {name: kind().model_dump() for name, kind in kinds.items()}
