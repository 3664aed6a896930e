from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vidseq.cli import options as shared
from vidseq.cli.output import finish, line


@shared.with_groups(compute=shared.compute_group)
def report(
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN...]", help="Names or folders. Default: the newest finished run.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE.html", help="Default: in the work directory.")] = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Write one HTML file with the scores, curves and examples of one run, or of several side by side.

    Example: vidseq report rgb-run flow-run --out streams.html
    """
    from vidseq.workflows.report import write_report

    finish(write_report(runs, out=out, compute=compute, workdir=workdir), as_json, lambda result: line(result.path))
