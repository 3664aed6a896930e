from typing import Annotated

from typer import Argument

from vidseq.cli import options as shared
from vidseq.cli.output import finish
from vidseq.cli.train import show_trained


def fuse(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="Finished action runs on the same split.")],
    settings: shared.Set = None,
    name: shared.Name = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Combine finished action runs into a new one, by late fusion.

    Example: vidseq fuse rgb-run flow-run --set late=learned
    """
    from vidseq.workflows.fuse import fuse

    finish(fuse(runs, settings=shared.pairs(settings, "--set"), name=name, workdir=workdir), as_json, show_trained)
