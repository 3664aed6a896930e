"""`extract-flow`."""

from collections.abc import Sequence
from pathlib import Path

from vidseq import atomic, progress
from vidseq.datasets.item import Item
from vidseq.errors import UnreadableError, VidseqError
from vidseq.flow.folder import FlowFolder
from vidseq.garbage import collecting_rarely
from vidseq.machine import Compute, require_space
from vidseq.store.catalog import Source
from vidseq.store.spec import FlowSettings, digest
from vidseq.workflows.cluster import on_cluster
from vidseq.workflows.layout import output_names
from vidseq.workflows.results import Failure, FlowExtracted
from vidseq.workflows.sharding import shard_of
from vidseq.workflows.workspace import Place, Reading, Workspace, mark_written

_BYTES_A_PIXEL = {"jpg": 0.25, "png": 0.8, "flo": 8.0, "denseflow": 0.15}
_SHORTCUT = "--every N would cut it."


@collecting_rarely()
def extract_flow(
    data: Place,
    *,
    reading: Reading = None,
    settings: FlowSettings = FlowSettings(),
    every: int = 1,
    out: Place = None,
    shard: str = "0/1",
    scheduler: str | None = None,
    keep_partial: bool = False,
    compute: Compute = Compute(),
    workdir: Place = None,
) -> FlowExtracted:
    """Write the TV-L1 flow of every video or frame folder in `data`, skipping those already done."""
    workspace = Workspace(workdir)
    options = workspace.options(data, reading)
    export = Path(out).expanduser().resolve() if out else None
    dataset = workspace.load(options, "flow", (export,) if export else ())
    everything = list({item.path: item for item in dataset.items if item.path}.values())
    if export and any(item.path and export in item.path.parents for item in everything):
        raise VidseqError(f"--out {export} holds source files, and sources are never written to. Name another folder.")
    tag = f"{settings.preset}-{settings.format}-{digest([settings.model_dump(), every])[:8]}"
    name = workspace.remember(options).name
    if scheduler:
        same = {"settings": settings, "every": every, "out": export, "keep_partial": keep_partial}
        return on_cluster(
            scheduler, extract_flow, options, len(everything), shard, compute, workdir=workspace.root, **same
        )
    root = export or workspace.root / "flow" / name / tag
    names = output_names({item.id: _source_name(item, dataset.root) for item in everything})
    items = {item.path: item for item in shard_of(everything, shard) if item.path}

    errors: dict[Path, UnreadableError] = {}
    todo, skipped = [], 0
    for path, source in workspace.catalog.sources(items, options.frame_rate, compute.cores).items():
        if isinstance(source, UnreadableError):
            errors[path] = source
            continue
        versions = [source, source.readable_part()] if keep_partial else [source]
        folders = [FlowFolder(root / names[items[path].id], version, settings, every) for version in versions]
        if finished := next((folder for folder in folders if folder.open() and folder.is_whole()), None):
            workspace.flow_index.add(finished)  # a kill may have come just after its commit
            atomic.drop_lock(finished.lock)
            skipped += 1
        else:
            folders[0].require_ours()
            todo.append(folders[0])

    mark_written(root)
    pairs = _fill(todo, root, workspace, compute, errors)
    if keep_partial and (damaged := [folder for folder in todo if folder.source.path in errors]):
        progress.say(
            f"Keeping the readable part of {progress.examples([str(errors.pop(f.source.path)) for f in damaged])}"
        )
        parts = [FlowFolder(folder.path, folder.source.readable_part(), settings, every) for folder in damaged]
        pairs += _fill(parts, root, workspace, compute, errors)
    failed = [Failure(id=items[path].id, reason=error.about(path)) for path, error in sorted(errors.items())]
    return FlowExtracted(
        done=len(items) - skipped - len(failed), skipped=skipped, failed=failed, pairs=pairs, path=str(root)
    )


def _source_name(item: Item, root: Path) -> str:
    assert item.path is not None
    return item.path.relative_to(root).as_posix() if root in item.path.parents else item.path.name


def _fill(
    folders: Sequence[FlowFolder],
    root: Path,
    workspace: Workspace,
    compute: Compute,
    errors: dict[Path, UnreadableError],
) -> int:
    """The number of pairs in the folders that were finished."""
    if not folders:
        return 0
    from vidseq.flow.device import use_gpu
    from vidseq.flow.extract import fill

    settings, every = folders[0].record.settings, folders[0].record.every
    counts = [len(range(0, folder.source.frames - settings.step, every)) for folder in folders]
    pixels = sum(count * _pixels(folder.source, settings) for count, folder in zip(counts, folders, strict=True))
    needed = pixels * _BYTES_A_PIXEL[settings.format]
    files = sum(counts) * len(folders[0].names(0))
    progress.say(
        f"Computing flow for {len(folders):,} sources: about {files:,} files and {progress.size(needed)}, in {root}"
    )
    require_space(root, needed / 2, _SHORTCUT)  # calm video compresses to half the estimate
    pairs, on_gpu = 0, use_gpu(compute, sum(counts), pixels)
    with progress.forecast("Flow on the GPU" if on_gpu else "Flow", sum(counts), "pairs", _SHORTCUT) as advance:
        for folder, error in fill(folders, compute.cores, on_gpu, advance):
            if error:
                errors[folder.source.path] = error
            else:
                pairs += len(folder.record.crc32)
                workspace.flow_index.add(folder)
    return pairs


def _pixels(source: Source, settings: FlowSettings) -> float:
    shrink = min(1, settings.size / min(source.width, source.height)) if settings.size else 1
    return source.width * source.height * shrink**2
