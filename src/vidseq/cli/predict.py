from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from vidseq.cli import options as shared
from vidseq.cli.output import finish, line, table


@shared.with_groups(compute=shared.compute_group)
def predict(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Files, folders or tables; or INPUT=FILE,INPUT=FILE.")
    ],
    run: shared.RunOption = None,
    out: Annotated[Path | None, Option(help="Also write a .csv, .json or .srt file.")] = None,
    format: Annotated[
        Literal["csv", "json", "coco", "srt"] | None, Option(help="Of --out. Default: by its name.")
    ] = None,
    attention: Annotated[Path | None, Option(metavar="DIR", help="Draw where an attention model looked.")] = None,
    window: Annotated[float | None, Option(min=0.01, help="Describe a video in windows of this many seconds.")] = None,
    settings: shared.Set = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Label, caption or describe new files.

    Example: vidseq predict holiday.mov
    """
    from vidseq.workflows.predict import predict

    changes = shared.pairs(settings, "--set")
    result = predict(
        files,
        run=run,
        out=out,
        format=format,
        attention=attention,
        window_seconds=window,
        settings=changes,
        compute=compute,
        workdir=workdir,
    )
    finish(result, as_json, _show)


def _answer(part: Any) -> list[object]:
    slots = ", ".join(f"{slot}={value}" for slot, value in (part.slots or {}).items() if value)
    return [
        value
        for value in (part.label, part.score, part.value, part.caption, part.slots and f"[{slots}]")
        if value is not None
    ]


def _show(result: Any) -> None:
    table([p.path, *_answer(p), p.attention] for p in result.predictions if p.segments is None)
    for prediction in (p for p in result.predictions if p.segments is not None):
        line(prediction.path)
        table([f"  {s.start:.2f} s", f"{s.end:.2f} s", *_answer(s)] for s in prediction.segments)
        if prediction.totals:
            table(
                ([f"  {name}", t.bouts, f"{t.seconds:.2f}"] for name, t in prediction.totals.items()),
                ["  class", "bouts", "seconds"],
            )
