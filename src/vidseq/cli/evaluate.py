from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from vidseq.cli import options as shared
from vidseq.cli.output import finish, line, table


@shared.with_groups(reading=shared.reading_group, compute=shared.compute_group)
def evaluate(
    run: Annotated[
        str | None, Argument(metavar="[RUN]", help="A run's name or folder. Default: the newest that suits.")
    ] = None,
    metric: Annotated[
        list[str] | None, Option(help="Repeatable. Default: all but meteor and retrieval (medr).")
    ] = None,
    split: Annotated[Literal["train", "val", "test"], Option(help="Which part of the data.")] = "test",
    data: Annotated[Path | None, Option(help="Score on other data, or on the same data in a new place.")] = None,
    fold: Annotated[int | None, Option(min=1, help="Default: the run's own.")] = None,
    ranking: shared.Ranking = "rerank",
    settings: shared.Set = None,
    predictions: Annotated[Path | None, Option(help="Score this file of captions, with no run.")] = None,
    references: Annotated[Path | None, Option(help="The references for --predictions.")] = None,
    reading: Any = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Score a run on held-out data, or a file of captions against references.

    Example: vidseq eval --metric medr
    """
    metrics = [name.lower() for text in metric or () for name in shared.names(text) or ()]
    if predictions or references:
        if run or not (predictions and references):
            raise typer.BadParameter("give both --predictions and --references, and no run")
        from vidseq.workflows.score_file import score_file

        result = score_file(predictions, references, metrics)
    else:
        from vidseq.workflows.evaluate import evaluate

        changes, reading = shared.pairs(settings, "--set"), reading | shared.given(fold=fold)
        result = evaluate(
            run,
            metrics=metrics,
            split=split,
            data=data,
            reading=reading,
            ranking=ranking,
            settings=changes,
            compute=compute,
            workdir=workdir,
        )
    finish(result, as_json, _show)


def _show(result: Any) -> None:
    left_out = [
        f"{count:,} {why}"
        for count, why in ((result.absent, "listed but absent"), (len(result.failed), "unreadable"))
        if count
    ]
    line(
        f"{result.run + ', ' if result.run else ''}{result.count:,} {result.split or 'scored'} items"
        + (f" ({', '.join(left_out)})" if left_out else "")
    )
    columns = {**result.streams, **{f"fold {k}": fold for k, fold in enumerate(result.folds, 1)}}
    names = [name for name in result.metrics if not any(name.endswith(f"_{stream}") for stream in result.streams)]
    header = ["", "fused" if result.streams else "mean", *columns] if columns else []
    table(([name, result.metrics[name], *(column.get(name) for column in columns.values())] for name in names), header)
    if result.interval:
        line(f"95% interval of top1: {result.interval[0]:.3f} to {result.interval[1]:.3f}")
    if result.per_class:
        line()
        rows = (
            [name, *(round(v) if key == "count" else v for key, v in row.items())]
            for name, row in result.per_class.items()
        )
        table(rows, ["class", *next(iter(result.per_class.values()))])
    line(f"\nSignature: {result.signature}")
