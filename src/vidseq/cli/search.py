from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vidseq.cli import options as shared
from vidseq.cli.output import finish, table


@shared.with_groups(reading=shared.reading_group, compute=shared.compute_group)
def search(
    text: Annotated[str, Argument(help="What to look for.")],
    run: shared.RunOption = None,
    data: Annotated[
        Path | None, Option(help="Where to look; it needs no captions. Default: the data last used.")
    ] = None,
    top: Annotated[int, Option(min=1, help="How many to list.")] = 10,
    ranking: shared.Ranking = "rerank",
    reading: Any = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Find the images or videos that a sentence describes.

    Example: vidseq search "a dog jumps into a lake" --data photos/
    """
    from vidseq.workflows.search import search

    result = search(
        text, run=run, data=data, reading=reading, top=top, ranking=ranking, compute=compute, workdir=workdir
    )
    finish(
        result,
        as_json,
        lambda r: table((h.score, h.path, None if h.start is None else f"{h.start} to {h.end} s") for h in r.results),
    )
