from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vidseq.cli import options as shared
from vidseq.cli.output import finish, line


@shared.with_groups(settings=shared.flow_group, compute=shared.compute_group)
def preview(
    file: Annotated[Path, Argument(metavar="FILE", help="A video or a folder of frames.")],
    out: Annotated[Path | None, Option(metavar="FILE.mp4", help="Default: in the work directory.")] = None,
    seconds: Annotated[float | None, Option(min=0.001, help="Stop after this much of the video.")] = None,
    frame_rate: Annotated[float | None, Option(min=0.001, help="Of a frame folder. Default: 25.")] = None,
    every: shared.Every = 1,
    settings: Any = None,
    keep_partial: shared.KeepPartial = False,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Write a video of the frames beside their optical flow, to check the flow by eye.

    Example: vidseq preview holiday.mov --seconds 10
    """
    from vidseq.workflows.preview import preview

    result = preview(
        file,
        out=out,
        settings=settings,
        every=every,
        seconds=seconds,
        frame_rate=frame_rate,
        keep_partial=keep_partial,
        compute=compute,
        workdir=workdir,
    )
    finish(result, as_json, lambda result: line(result.path))
