"""The command line that trains a run again."""

import shlex
from collections.abc import Mapping
from typing import Any

from vidseq.training.run import Run


def reproduce(run: Run) -> str:
    """One line, or for a fusion of runs a line for each and then the one that fuses them."""
    request = run.record.request
    if not run.record.parts or request.fold == "all":
        return shlex.join(_training(run))
    lines = [[*_training(part), "--name", part.name] for part in run.parts]
    lines.append(["vidseq", "fuse", *run.record.parts, *_changes(request.settings)])
    return "\n".join(map(shlex.join, lines))


def _training(run: Run) -> list[str]:
    request = run.record.request
    flow = request.features.flow.model_dump(exclude_defaults=True, exclude={"solver"})
    # The fields are named as the options are.
    options = {
        **request.data.model_dump(exclude_defaults=True, exclude={"path", "fold", "inputs"}),
        **request.features.model_dump(exclude_defaults=True, exclude={"flow"}),
        **{key: "native" if value is None else value for key, value in flow.items()},
        **request.model_dump(exclude_defaults=True, exclude={"task", "data", "features", "settings"}),
    }
    words = [word for key, value in options.items() for word in _option(key, value)]
    return ["vidseq", f"train-{request.task}", str(request.data.path), *words, *_changes(request.settings)]


def _option(key: str, value: Any) -> list[str]:
    flag = "--" + key.replace("_", "-")
    if value is True:
        return [flag]
    if isinstance(value, dict):
        value = tuple(f"{role}={header}" for role, header in value.items())
    return [flag, ",".join(value) if isinstance(value, tuple) else str(value)]


def _changes(settings: Mapping[str, Any]) -> list[str]:
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
