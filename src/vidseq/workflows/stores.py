"""`store list`, `verify`, `export` and `prune`."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from vidseq import atomic, progress
from vidseq.errors import VidseqError
from vidseq.features.options import FLOW_LAYERS
from vidseq.machine import Compute
from vidseq.parallel import mapped
from vidseq.store.catalog import Source
from vidseq.store.spec import FeatureSpec
from vidseq.store.store import Stored
from vidseq.workflows.layout import output_names
from vidseq.workflows.results import Extracted, Failure, Result
from vidseq.workflows.runs import list_runs
from vidseq.workflows.sources import source_without_file
from vidseq.workflows.workspace import Place, Reading, Workspace, mark_written


class Entry(BaseModel):
    key: str
    spec: FeatureSpec
    items: int
    frames: int
    shape: tuple[int, ...]
    bytes: int


class Listing(Result):
    features: list[Entry]


class Verified(Result):
    shards: int
    ok: bool


def list_store(workdir: Place = None) -> Listing:
    store, entries = Workspace(workdir).store, []
    for spec in store.specs():
        shelf = store.shelf(spec)
        complete = shelf.fingerprints()
        entries.append(
            Entry(
                key=spec.key,
                spec=spec,
                items=len(complete),
                frames=sum(map(shelf.stored_rows, complete)),
                shape=shelf.shards[0].record.shape[1:] if shelf.shards else (),
                bytes=sum(shard.path.stat().st_size for shard in shelf.shards if shard.path.exists()),
            )
        )
    return Listing(features=sorted(entries, key=lambda entry: entry.spec.label))


def verify_store(workdir: Place = None) -> Verified:
    """Check every shard against its checksum. A faulty one is dropped, and the next extraction makes it again."""
    checked = list(Workspace(workdir).store.verify())
    failed = [
        Failure(id=str(path), reason=f"{fault}; the next extraction makes it again") for path, fault in checked if fault
    ]
    return Verified(shards=len(checked), ok=not failed, failed=failed)


def prune_store(keys: Sequence[str] = (), *, unused: bool = False, workdir: Place = None) -> Listing:
    """Delete the features with these keys or, with `unused`, the computed ones that no run reads."""
    entries = _chosen(list_store(workdir).features, keys) if keys else []
    if unused:
        used = {spec.key for run in list_runs(workdir) for spec in run.all_specs}
        entries += [
            e
            for e in list_store(workdir).features
            if e.key not in used and e.spec.encoder != "imported" and e not in entries
        ]
    elif not keys:
        raise VidseqError("Name the keys to delete, as `vidseq store list` shows them, or pass --unused.")
    for entry in entries:
        atomic.remove(Workspace(workdir).store.folder(entry.spec))
    return Listing(features=entries)


def export_store(
    out: str | os.PathLike[str],
    keys: Sequence[str] = (),
    *,
    data: Place = None,
    reading: Reading = None,
    compute: Compute = Compute(),
    workdir: Place = None,
) -> Extracted:
    """Write `<out>/<item>.<input>.npy`, time first, for each item of `data` and each of its stored features."""
    workspace, target = Workspace(workdir), Path(out).expanduser().resolve()
    entries = _chosen(list_store(workdir).features, keys)
    specs = {entry.spec for entry in entries}
    for entry in (
        [] if keys else [e for e in entries if e.spec.flow and e.spec.layer == FLOW_LAYERS[0] and not e.spec.grid]
    ):
        if entry.spec.model_copy(update={"layer": "last"}) in specs:
            progress.say(f"Left out {entry.spec.label}, which is kept for training. --key {entry.key[:8]} exports it.")
            entries.remove(entry)
    options = workspace.options(data, reading).model_copy(update={"inputs": tuple({e.spec.input: 0 for e in entries})})
    known = workspace.known(options.path)
    items = workspace.load(options, "caption" if known and known.imported else "features", (target,), quiet=True).items
    paths = {path for item in items for path in (item.path, *item.files.values()) if path}
    if any(target in path.parents for path in paths):
        raise VidseqError(f"--out {target} holds source files, and sources are never written to. Name another folder.")
    sources = workspace.catalog.sources(paths, options.frame_rate, compute.cores)
    found: dict[FeatureSpec, dict[str, Stored]] = {}
    for spec in (entry.spec for entry in entries):
        for item in items:
            source = source_without_file(item, spec) or sources.get(item.files.get(spec.input) or item.path or Path())
            if isinstance(source, Source) and (stored := workspace.store.shelf(spec).get(source.fingerprint)):
                found.setdefault(spec, {})[item.id] = stored
    if not found:
        raise VidseqError(f"The store has no features of {options.path}. Run extract-features first.")
    mark_written(target)
    names, labels = output_names({item.id: item.id for item in items}), [spec.label for spec in found]
    files: dict[Path, Stored] = {}
    for spec, tracks in found.items():
        label = spec.label if labels.count(spec.label) == 1 else f"{spec.label}.{spec.key[:8]}"
        files |= {target / f"{names[name]}.{label}.npy": stored for name, stored in tracks.items()}
    with progress.track("Exporting", len(files), "files") as advance:
        for _ in mapped(lambda path: _write_array(path, files[path]), files, compute.cores):
            advance(1)
    done = len({name for tracks in found.values() for name in tracks})
    return Extracted(done=done, skipped=len(items) - done, path=str(target))


def _write_array(path: Path, stored: Stored) -> None:
    """As float32, a block at a time."""
    with atomic.staged(path) as temporary, temporary.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": stored.shape})
        for start in range(0, stored.shape[0], 1024):
            file.write(stored[np.arange(start, min(start + 1024, stored.shape[0]))].astype("<f4").data)


def _chosen(entries: list[Entry], keys: Sequence[str]) -> list[Entry]:
    if unknown := [key for key in keys if not any(key in (entry.key, entry.key[:8]) for entry in entries)]:
        raise VidseqError(f"The store has no key {unknown[0]}. `vidseq store list` shows the keys.")
    return [entry for entry in entries if not keys or {entry.key, entry.key[:8]} & set(keys)]
