"""`store import`: features made elsewhere, filed under the items of a data set."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vidseq import progress
from vidseq.datasets.item import Item
from vidseq.datasets.options import DataOptions
from vidseq.errors import VidseqError
from vidseq.store.arrays import SUFFIXES, read_arrays
from vidseq.store.layout import Layout
from vidseq.store.spec import FeatureSpec, Weights
from vidseq.store.writer import Writer
from vidseq.training.run import Run
from vidseq.workflows.import_arctic import from_arctic
from vidseq.workflows.import_matching import matched
from vidseq.workflows.results import Extracted, Failure
from vidseq.workflows.sources import imported_source
from vidseq.workflows.workspace import Place, Reading, Workspace, mark_written

_ARCTIC_GRID = 14 * 14 * 512


def import_features(
    files: Sequence[str | os.PathLike[str]],
    *,
    data: Place = None,
    reading: Reading = None,
    input: str = "rgb",
    ids: Place = None,
    axes: str | None = None,
    reshape: str | None = None,
    workdir: Place = None,
) -> Extracted:
    """Store the features in `files` for the items of `data`. Training on that data then uses them."""
    workspace, paths = Workspace(workdir), [Path(file).expanduser().resolve() for file in files]
    if missing := [path for path in paths if not path.exists()]:
        raise VidseqError(f"{missing[0]}: there is no such file or folder. Check the path.")
    paths = [found for path in paths for found in sorted(path.glob("*align*.pkl")) or [path]]
    if any(path.suffix.lower() == ".pkl" for path in paths):
        options, rows = from_arctic(workspace, paths)
        failed: list[Failure] = []
        if not reshape and np.size(next(iter(rows.values()))()) == _ARCTIC_GRID:
            reshape, axes = "14x14x512", axes or "hwc"
            progress.say("Reading each row as 14x14x512 with the channel fastest, as arctic-captions does.")
    else:
        options = workspace.options(data, reading)
        items = _items(workspace, options)
        rows = {key: row for path in paths for key, row in matched(path, items, Path(ids) if ids else None).items()}
        failed = [Failure(id=item.id, reason="has no features in these files") for item in items if item.id not in rows]
    layout = Layout.stated(np.shape(next(iter(rows.values()))()), axes, reshape)

    content, shapes = hashlib.sha256(), set()
    for name, row in rows.items():
        values = _arranged(layout, name, row)
        content.update(name.encode(errors="replace") + values.tobytes())
        shapes.add(values.shape[1:])
        if len(shapes) > 1:
            raise VidseqError(f"{name}: its features have the shape {values.shape[1:]}, unlike those before it.")
    weights = Weights(name=paths[0].name, architecture="imported", sha256=content.hexdigest()[:32])
    spec = FeatureSpec(input=input, encoder="imported", weights=weights, layout=layout.model_dump_json())
    done = _store(workspace, spec, {imported_source(name).fingerprint: (name, row) for name, row in rows.items()})
    known = workspace.known(options.path)
    workspace.remember(options, [*(s for s in (known.imported if known else ()) if s.input != input), spec])
    return Extracted(done=done, skipped=len(rows) - done, failed=failed, path=str(workspace.store.folder(spec)))


def items_from_features(run: Run, workspace: Workspace, names: Sequence[str]) -> list[Item]:
    """What `predict` takes for a run on imported features: files laid out as those were, or the ids of its items."""
    spec, items = run.record.specs[0], []
    for name in names:
        if name in run.record.items and not os.path.lexists(name):
            items.append(Item(name))
            continue
        if Path(name).suffix.lower() not in SUFFIXES[:-1] or len(run.record.specs) != 1:
            raise VidseqError(
                f"{name}: {run.name} was trained on imported features, so it cannot read raw files. "
                "Give their features as .npy."
            )
        arrays = read_arrays(Path(name))
        rows: dict[str, np.ndarray] = {}
        for key, array in arrays.items():
            label = name if len(arrays) == 1 else f"{name}:{key}"
            layout, step = _layout(spec), int(np.prod(run.record.shapes[spec.label]))
            several = array.ndim > len(layout.axes) if "t" in layout.axes else array.size > step
            rows |= {f"{label}:{k}": array[k] for k in range(len(array))} if several else {label: np.asarray(array)}
        keyed = {
            label: Item(label, texts={spec.input: hashlib.sha256(row.tobytes()).hexdigest()})
            for label, row in rows.items()
        }
        _store(
            workspace,
            spec,
            {imported_source(i.texts[spec.input]).fingerprint: (k, partial(rows.get, k)) for k, i in keyed.items()},
        )
        items += keyed.values()
    return items


def _layout(spec: FeatureSpec) -> Layout:
    return Layout.model_validate_json(spec.layout or "")


def _arranged(layout: Layout, name: str, row: Callable[[], Any]) -> np.ndarray:
    try:
        values = np.asarray(row())
        return layout.arrange(values[0] if values.ndim > len(layout.axes) and len(values) == 1 else values)
    except (ValueError, TypeError) as error:
        raise VidseqError(f"The features of {name} cannot be used: {error}.") from error


def _store(workspace: Workspace, spec: FeatureSpec, rows: Mapping[str, tuple[str, Callable[[], Any]]]) -> int:
    mark_written(workspace.root)
    todo = {fingerprint: row for fingerprint, row in rows.items() if not workspace.store.shelf(spec).has(fingerprint)}
    with Writer(workspace.store, "imported") as writer, progress.track("Importing", len(todo), "items") as advance:
        for fingerprint, (name, row) in todo.items():
            values = _arranged(_layout(spec), name, row)
            writer.add(spec, fingerprint, 0, values, list(map(float, range(len(values)))))
            writer.finish(spec, fingerprint)
            advance(1)
    return len(todo)


def _items(workspace: Workspace, options: DataOptions) -> Sequence[Item]:
    """The media may be absent, and only a purpose with annotations then still lists the items."""
    errors = []
    for purpose in ("caption", "action", "features"):
        try:
            return workspace.load(options, purpose).items
        except VidseqError as error:
            errors.append(error)
    raise errors[0]
