import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from vidseq.cli import options as shared
from vidseq.cli.output import finish, line, table
from vidseq.errors import VidseqError


def _read_config(context: typer.Context, path: Path | None) -> Path | None:
    """A file's top-level keys stand for options, and its [set] table for --set. What is typed wins."""
    if path:
        try:
            values = {key.replace("-", "_"): value for key, value in tomllib.loads(path.read_text("utf-8-sig")).items()}
        except ValueError as error:
            raise VidseqError(f"{path} is not valid TOML: {error}.") from error
        context.meta["set"] = _flattened(values.pop("set", {}))
        legal = [parameter.name or "" for parameter in context.command.params]
        if unknown := [key for key in values if key not in legal]:
            raise VidseqError(f"{path}: {unknown[0]} is not an option of this command. Settings go under [set].")
        context.default_map = {key: ",".join(v) if isinstance(v, list) else str(v) for key, v in values.items()}
    return path


def _flattened(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in values.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: str(value)}
    return flat


@shared.with_groups(reading=shared.reading_group, features=shared.features_group, compute=shared.compute_group)
def training_group(
    context: typer.Context,
    model: Annotated[
        str | None, Option(help="See `vidseq models`. Late fusion also takes one for each input: A+B.")
    ] = None,
    finetune: Annotated[str | None, Option(metavar="N|all", help="Also train the backbone's last N stages.")] = None,
    epochs: Annotated[int | None, Option(min=1, help="Default: what suits the model and the data.")] = None,
    settings: shared.Set = None,
    config: Annotated[
        Path | None,
        Option(
            exists=True,
            dir_okay=False,
            is_eager=True,
            callback=_read_config,
            help="Options and settings from a TOML file.",
        ),
    ] = None,
    name: shared.Name = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the unfinished run, as it was started.")] = False,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Log each epoch to the run's folder.")] = False,
    reading: Any = None,
    features: Any = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
) -> dict[str, Any]:
    changes = context.meta.get("set", {}) | shared.pairs(settings, "--set")
    asked = shared.given(model=model, finetune=shared.count_or_all(finetune, "--finetune"), name=name, workdir=workdir)
    return {
        "epochs": epochs,
        "settings": changes,
        "resume": resume,
        "tensorboard": tensorboard,
        "reading": reading,
        "features": features,
        "compute": compute,
        **asked,
    }


def show_trained(result: Any) -> None:
    line(f"Run {result.run}: {result.path}")
    if result.architecture:
        line(f"Fusion: {' -> '.join(result.architecture)}")
    table((f"validation {name}", value) for name, value in result.validation.items())


@shared.with_groups(options=training_group)
def train_action(
    data: shared.Data = None,
    fusion: Annotated[Literal["late", "concat", "add", "mfas"], Option(help="How several inputs are joined.")] = "late",
    fold: Annotated[str, Option(metavar="N|all", help="Which of the data set's published splits.")] = "1",
    options: Any = None,
    as_json: shared.Json = False,
) -> None:
    """Train a model that labels clips, or each frame of a video.

    Example: vidseq train-action ucf101/ --input rgb+flow --every 4
    """
    from vidseq.workflows.train import train

    finish(
        train("action", data, fusion=fusion, fold=shared.count_or_all(fold, "--fold"), **options), as_json, show_trained
    )


@shared.with_groups(options=training_group)
def train_caption(data: shared.Data = None, options: Any = None, as_json: shared.Json = False) -> None:
    """Train a model that captions images and finds them by text.

    Example: vidseq train-caption flickr8k/ --model attend
    """
    from vidseq.workflows.train import train

    finish(train("caption", data, **options), as_json, show_trained)


@shared.with_groups(options=training_group)
def train_describe(data: shared.Data = None, options: Any = None, as_json: shared.Json = False) -> None:
    """Train a model that describes clips, through a CRF over slots or directly.

    Example: vidseq train-describe clips/ --slots activity,tool,object
    """
    from vidseq.workflows.train import train

    finish(train("describe", data, **options), as_json, show_trained)
