"""The options that several commands share, each defined once.

A group is a function whose parameters are options and whose result is one argument of a workflow. Its options
default to None, so that the defaults themselves stay with the workflow's own types.
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option


def _in(panel: str) -> Callable[..., Any]:
    return functools.partial(Option, rich_help_panel=panel)


_data, _flow, _features, _machine = _in("Data"), _in("Flow"), _in("Features"), _in("Machine")

Data = Annotated[
    Path | None, Argument(metavar="[DATA]", help="A folder or an annotation file. Default: the one last used.")
]
RunOption = Annotated[str | None, Option("--run", help="A run's name or folder. Default: the newest that suits.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Workdir = Annotated[Path | None, _machine(envvar="VIDSEQ_WORKDIR", help="Where vidseq writes. Default: vidseq-work.")]
Seed = Annotated[int, _machine(help="Seeds splits, training and sampling.")]
Every = Annotated[int, _features(min=1, help="Use every N-th frame.")]
Shard = Annotated[str, _machine(metavar="I/N", help="Do part I of N, counted from 0.")]
Scheduler = Annotated[str | None, _machine(metavar="ADDRESS", help="Run on this Dask cluster.")]
KeepPartial = Annotated[bool, _data("--keep-partial", help="Keep the readable part of a damaged video.")]
Name = Annotated[str | None, Option(help="The new run's name.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; `vidseq models` lists them.")
]
Ranking = Annotated[
    Literal["rerank", "likelihood", "embedding"],
    Option(help="Shortlist and re-rank, the paper's exact method, or the embedding alone."),
]


def pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise typer.BadParameter(f"write KEY=VALUE, not {wrong[0]!r}", param_hint=option)
    return {key.strip(): value.strip() for key, _, value in (text.partition("=") for text in texts or ())}


def names(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(name.strip() for name in text.split(",") if name.strip())


def count_or_all(text: str | None, option: str) -> int | str | None:
    if text is not None and text != "all" and not text.isdecimal():
        raise typer.BadParameter(f"write a number or `all`, not {text!r}", param_hint=option)
    return int(text) if text and text != "all" else text


def given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def reading_group(
    annotations: Annotated[Path | None, _data(help="A table or annotation file for the folder.")] = None,
    columns: Annotated[str | None, _data(metavar="ROLE=HEADER,...", help="Map other headers: label=Behavior.")] = None,
    media: Annotated[Literal["frames", "images"] | None, _data(help="Are folders of images clips or stills?")] = None,
    frame_rate: Annotated[float | None, _data(min=0.001, help="Of frame folders. Default: 25.")] = None,
    slots: Annotated[str | None, _data(metavar="A,B,...", help="The slot columns, for description.")] = None,
    intervals: Annotated[
        Literal["timeline", "clips"] | None, _data(help="Rows with start and end: labels in time, or clips.")
    ] = None,
) -> dict[str, Any]:
    mapped = pairs(columns.split(","), "--columns") if columns else None
    return given(
        annotations=annotations,
        columns=mapped,
        media=media,
        frame_rate=frame_rate,
        slots=names(slots),
        intervals=intervals,
    )


def compute_group(
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], _machine(help="Where networks and flow run.")] = "auto",
    precision: Annotated[
        Literal["auto", "fp32", "bf16", "fp16"], _machine(help="auto: bf16 where the hardware has it.")
    ] = "auto",
    workers: Annotated[int | None, _machine(min=1, help="Default: every core that may be used.")] = None,
    seed: Seed = 0,
) -> Any:
    from vidseq.machine import Compute

    return Compute(device=device, precision=precision, workers=workers, seed=seed)


def flow_group(
    preset: Annotated[Literal["default", "opencv"] | None, _flow(help="Our schedule, or OpenCV's.")] = None,
    format: Annotated[Literal["jpg", "png", "flo", "denseflow"] | None, _flow(help="Default: jpg.")] = None,
    size: Annotated[str | None, _flow(metavar="N|native", help="The short side at most. Default: 256.")] = None,
    scale: Annotated[float | None, _flow(help="Grey levels for each pixel of motion. Default: 16.")] = None,
    bound: Annotated[float | None, _flow(help="Where denseflow's format saturates, in px. Default: 20.")] = None,
    quality: Annotated[int | None, _flow(min=1, max=100, help="Of JPEG. Default: 95.")] = None,
    step: Annotated[int | None, _flow(min=1, help="Flow from frame t to t + N. Default: 1.")] = None,
) -> Any:
    from vidseq.store.spec import FlowSettings

    if size not in (None, "native") and not (size.isdecimal() and int(size)):
        raise typer.BadParameter(f"write a number or `native`, not {size!r}", param_hint="--size")
    sizes = {"size": None} if size == "native" else given(size=size)
    return FlowSettings(
        **given(preset=preset, format=format, scale=scale, bound=bound, quality=quality, step=step), **sizes
    )


def with_groups(**groups: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Replace the named parameters of a function by their groups' options."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(function)
        def call(**values: Any) -> Any:
            built = {name: groups[name](**{key: values.pop(key) for key in keys}) for name, keys in members.items()}
            return function(**built, **values)

        own = inspect.signature(function).parameters
        flat = [p.replace(kind=p.KEYWORD_ONLY) for name in own for p in members.get(name, {name: own[name]}).values()]
        call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
        return call

    return decorate


@with_groups(flow=flow_group)
def features_group(
    input: Annotated[str, _features(help="rgb, flow, audio or a column of the table; join several with +.")] = "rgb",
    backbone: Annotated[
        str | None, _features(help="A timm model, a weights folder, or `none`. Default: DINOv2 small.")
    ] = None,
    layers: Annotated[
        str | None, _features(metavar="A,B,...", help="last, fc6, fc7, logits, depth50 or a module's name.")
    ] = None,
    grid: Annotated[
        int | None, _features(min=0, help="Keep spatial grids of N x N. Default: 7 where a model needs one.")
    ] = None,
    image_size: Annotated[int | None, _features(min=16, help="The side that the backbone sees.")] = None,
    crop: Annotated[bool, _features("--crop", help="Use the central square, not the whole frame.")] = False,
    every: Every = 1,
    fps: Annotated[float | None, _features(min=0.0001, help="Use F frames a second.")] = None,
    text_encoder: Annotated[
        str | None, _features(help="A Hugging Face model for text. Default: a small one trained here.")
    ] = None,
    keep_partial: KeepPartial = False,
    flow: Any = None,
) -> Any:
    from vidseq.features.options import FeatureOptions

    chosen = given(
        backbone=backbone, layers=names(layers), grid=grid, image_size=image_size, fps=fps, text_encoder=text_encoder
    )
    return FeatureOptions(input=input, crop=crop, every=every, keep_partial=keep_partial, flow=flow, **chosen)
