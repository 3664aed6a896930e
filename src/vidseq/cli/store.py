from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from vidseq import progress
from vidseq.cli import options as shared
from vidseq.cli.output import finish, line, table

app = typer.Typer(no_args_is_help=True, help="List, check, import, export and delete stored features.")

_Data = Annotated[Path | None, Option(help="A folder or an annotation file. Default: the one last used.")]


def _show(result: Any) -> None:
    rows = []
    for entry in result.features:
        spec = entry.spec
        source = spec.weights.name if spec.weights else spec.encoder
        sampling = f"{spec.fps:g} fps" if spec.fps else f"every {spec.every}"
        shape = "x".join(map(str, entry.shape))
        rows.append(
            [entry.key[:8], spec.label, source, sampling, shape, entry.items, entry.frames, progress.size(entry.bytes)]
        )
    table(rows, ["key", "input", "from", "frames used", "shape", "items", "frames", "size"])


@app.command("list")
def list_store(workdir: shared.Workdir = None, as_json: shared.Json = False) -> None:
    """List the stored features.

    Example: vidseq store list
    """
    from vidseq.workflows.stores import list_store

    finish(list_store(workdir), as_json, _show)


@app.command()
def verify(workdir: shared.Workdir = None, as_json: shared.Json = False) -> None:
    """Check every shard. A faulty one is dropped, and the next extraction makes it again.

    Example: vidseq store verify
    """
    from vidseq.workflows.stores import verify_store

    finish(verify_store(workdir), as_json, lambda r: line(f"{r.shards:,} shards checked, {len(r.failed):,} faulty."))


@app.command("import")
@shared.with_groups(reading=shared.reading_group)
def import_features(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help=".npy, .npz, HDF5, .mat, align .pkl, or a folder of .npy.")
    ],
    data: _Data = None,
    input: Annotated[str, Option(help="The name that training knows them by.")] = "rgb",
    ids: Annotated[Path | None, Option(help="The file of each row of a matrix, one a line.")] = None,
    axes: Annotated[str | None, Option(help="What an item's axes are: tc, hwc, chw, lc, thwc...")] = None,
    reshape: Annotated[str | None, Option(metavar="8x512", help="Reshape each item first, in C order.")] = None,
    reading: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Bring in features that were made elsewhere.

    Example: vidseq store import vgg_feats.mat --data dataset.json --reshape 8x512
    """
    from vidseq.workflows.importing import import_features

    result = import_features(
        files, data=data, reading=reading, input=input, ids=ids, axes=axes, reshape=reshape, workdir=workdir
    )
    finish(result, as_json, lambda r: line(f"{r.done:,} imported, {r.skipped:,} there already: {r.path}"))


@app.command()
@shared.with_groups(reading=shared.reading_group, compute=shared.compute_group)
def export(
    out: Annotated[Path, Option(help="The folder to write to.")],
    key: Annotated[list[str] | None, Option(help="Only these features; see `store list`.")] = None,
    data: _Data = None,
    reading: Any = None,
    compute: Any = None,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Write one .npy file, time first, for each item and input.

    Example: vidseq store export --out features/
    """
    from vidseq.workflows.stores import export_store

    result = export_store(out, key or (), data=data, reading=reading, compute=compute, workdir=workdir)
    finish(result, as_json, lambda r: line(f"{r.done:,} items exported, {r.skipped:,} have no features: {r.path}"))


@app.command()
def prune(
    keys: Annotated[list[str] | None, Argument(metavar="[KEY...]", help="As `store list` shows them.")] = None,
    unused: Annotated[bool, Option("--unused", help="All computed features that no run reads.")] = False,
    workdir: shared.Workdir = None,
    as_json: shared.Json = False,
) -> None:
    """Delete stored features, and list what went.

    Example: vidseq store prune --unused
    """
    from vidseq.workflows.stores import prune_store

    finish(prune_store(keys or (), unused=unused, workdir=workdir), as_json, _show)
