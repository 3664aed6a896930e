"""`store import`: features made elsewhere, filed under the items of a data set."""

import csv
import hashlib
import io
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from vidseq import atomic, progress
from vidseq.datasets.item import Item
from vidseq.datasets.options import DataOptions
from vidseq.datasets.textfile import read_lines
from vidseq.errors import VidseqError
from vidseq.store.arrays import SUFFIXES, read_aligned, read_arrays, read_pickles
from vidseq.store.layout import Layout
from vidseq.store.spec import FeatureSpec, Weights
from vidseq.store.writer import Writer
from vidseq.training.run import Run
from vidseq.workflows.features import imported_source
from vidseq.workflows.results import Extracted, Failure
from vidseq.workflows.workspace import Place, Reading, Workspace, mark_written

Rows = dict[str, Callable[[], Any]]  # each item's array, read when it is called
_ARCTIC_GRID = 14 * 14 * 512
_ARCTIC_SPLITS = {"train": "train", "dev": "val", "val": "val", "test": "test"}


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
        options, rows = _from_arctic(workspace, paths)
        failed: list[Failure] = []
        if not reshape and np.size(next(iter(rows.values()))()) == _ARCTIC_GRID:
            reshape, axes = "14x14x512", axes or "hwc"
            progress.say("Reading each row as 14x14x512 with the channel fastest, as arctic-captions does.")
    else:
        options = workspace.options(data, reading)
        items = _items(workspace, options)
        rows = {key: row for path in paths for key, row in _matched(path, items, Path(ids) if ids else None).items()}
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
        arrays, rows = read_arrays(Path(name)), {}
        for key, array in arrays.items():
            label = name if len(arrays) == 1 else f"{name}:{key}"
            layout, step = _layout(spec), int(np.prod(run.record.shapes[spec.label]))
            several = array.ndim > len(layout.axes) if "t" in layout.axes else array.size > step
            rows |= {f"{label}:{k}": array[k] for k in range(len(array))} if several else {label: np.asarray(array)}
        keyed = {
            label: Item(label, texts={spec.input: hashlib.sha256(np.ascontiguousarray(row)).hexdigest()})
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


def _matched(path: Path, items: Sequence[Item], ids: Path | None) -> Rows:
    """By name or, for the rows of one matrix, by a list of names or the annotations' own numbers. Never by order."""
    arrays = read_arrays(path)
    forms = {
        item.id: {
            item.id,
            str(PurePosixPath(item.id).with_suffix("")),
            PurePosixPath(item.id).name,
            PurePosixPath(item.id).stem,
        }
        for item in items
    }
    uses = Counter(form for own in forms.values() for form in own)
    by_name = {form: key for key, own in forms.items() for form in own if uses[form] == 1 or form == key}
    by_name = {str(item.coco_id): item.id for item in items if item.coco_id is not None} | by_name
    if named := {by_name[key]: partial(arrays.__getitem__, key) for key in arrays if key in by_name}:
        return dict(named)
    matrices = [key for key in arrays if arrays[key].dtype.kind == "f" and arrays[key].ndim > 1]
    if len(matrices) != 1:
        raise VidseqError(
            f"{path}: no array is named after an item such as {items[0].id}. "
            f"It has {progress.examples(list(arrays)) or 'none'}."
        )
    matrix, lists = arrays[matrices[0]], [key for key in arrays if arrays[key].dtype.kind in "SUO"]
    if ids is None and (path.parent / "tasks.txt").is_file() and items[0].number is None:
        ids = path.parent / "tasks.txt"
    if ids or lists:
        names = (
            [line.strip() for _, line in read_lines(ids)] if ids else list(map(os.fsdecode, np.ravel(arrays[lists[0]])))
        )
        if len(names) != len(matrix):
            raise VidseqError(
                f"{ids or path} has {len(names):,} names, and {path.name} has {len(matrix):,} rows of features."
            )
        places = {
            by_name[form]: k
            for k, name in enumerate(names)
            for form in (name, PurePosixPath(name).name)
            if form in by_name
        }
    elif all(item.number is not None and item.number != item.coco_id for item in items):
        places = {item.id: item.number for item in items if item.number is not None and 0 <= item.number < len(matrix)}
    else:
        raise VidseqError(
            f"{path} has {len(matrix):,} rows and no names. List each row's file, one a line, and pass --ids."
        )
    if not places:
        raise VidseqError(f"{path}: none of its rows belongs to an item such as {items[0].id}. Check --data and --ids.")
    return {key: partial(matrix.__getitem__, k) for key, k in places.items()}


def _from_arctic(workspace: Workspace, paths: Sequence[Path]) -> tuple[DataOptions, Rows]:
    """These files hold the captions too, which become a table in the work directory."""
    table, rows = [["id", "caption", "split"]], {}
    for path in paths:
        if path.name.startswith("dictionary"):
            read_pickles(path)
            progress.say(f"{path.name} is not needed: training builds its vocabulary from the training captions alone.")
            continue
        split = next(
            (_ARCTIC_SPLITS[part] for part in path.name.replace("_", ".").split(".") if part in _ARCTIC_SPLITS), ""
        )
        captions, matrix = read_aligned(path)
        for number, (text, row) in enumerate(captions, 1):
            if not 0 <= row < matrix.shape[0]:
                raise VidseqError(
                    f"{path}: caption {number} points to row {row}, and there are {matrix.shape[0]:,} rows."
                )
            table.append([name := f"{split or path.stem}-{row}", text, split])
            rows[name] = partial(_dense_row, matrix, row)
    if not rows:
        raise VidseqError(f"{paths[0]} holds no features. Import the align files.")
    text, target = io.StringIO(), workspace.root / "imported" / paths[0].parent.name / "captions.csv"
    csv.writer(text).writerows(table)
    mark_written(workspace.root)
    atomic.write_text(target, text.getvalue())
    progress.say(f"The captions are now the data set {target}")
    return DataOptions(path=target), dict(rows)


def _dense_row(matrix: Any, row: int) -> np.ndarray:
    return matrix[[row]].toarray()[0] if hasattr(matrix, "toarray") else matrix[row]
