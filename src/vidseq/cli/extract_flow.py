from pathlib import Path
from typing import Annotated, Any

from typer import Option

from vidseq.cli import options as shared
from vidseq.cli.output import finish, line


@shared.with_groups(reading=shared.reading_group, settings=shared.flow_group, compute=shared.compute_group)
def extract_flow(
    data: shared.Data = None,
    out: Annotated[Path | None, Option(help="Write here, not in the work directory.")] = None,
    every: shared.Every = 1,
    settings: Any = None,
    reading: Any = None,
    keep_partial: shared.KeepPartial = False,
    shard: shared.Shard = "0/1",
    scheduler: shared.Scheduler = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Compute TV-L1 optical flow for a video, a tree of videos, or folders of frames.

    Example: vidseq extract-flow ucf101/
    """
    from vidseq.workflows.extract_flow import extract_flow

    result = extract_flow(
        data,
        reading=reading,
        settings=settings,
        every=every,
        out=out,
        shard=shard,
        scheduler=scheduler,
        keep_partial=keep_partial,
        compute=compute,
        workdir=workdir,
    )
    finish(
        result,
        as_json,
        lambda r: line(
            f"{r.done:,} done ({r.pairs:,} pairs), {r.skipped:,} skipped, {len(r.failed):,} failed: {r.path}"
        ),
    )
