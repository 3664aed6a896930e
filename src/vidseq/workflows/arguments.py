"""From what `predict` is given to items: files, folders, tables, and inputs written as `name=value`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from vidseq.datasets.item import Item
from vidseq.datasets.options import DataOptions
from vidseq.datasets.table import TABLE_SUFFIXES
from vidseq.errors import VidseqError
from vidseq.filetypes import SOUND_SUFFIXES, is_image, shows_pictures
from vidseq.training.run import Run
from vidseq.workflows.workspace import Workspace


def as_items(run: Run, workspace: Workspace, names: Sequence[str]) -> list[Item]:
    specs = run.all_specs
    if any(spec.encoder == "imported" for spec in specs):
        from vidseq.workflows.importing import items_from_features

        return items_from_features(run, workspace, names)
    encoders = {spec.input: spec.encoder for spec in specs}
    slots = (run.record.plan.get("slots") or {}).get("values", {}) if not specs else {}
    items: dict[str, Item] = {}
    for name in names:
        path = Path(name).expanduser()
        parts = _named_parts(name, [*encoders, *slots]) if not os.path.lexists(path) else {}
        is_table = path.suffix.lower() in TABLE_SUFFIXES and list(encoders.values()) != ["series"]
        if parts and slots:
            found = [Item(name, slots=parts)]
        elif parts:
            texts = {key: value for key, value in parts.items() if encoders[key] in ("words", "language")}
            files = {key: Path(value).expanduser().absolute() for key, value in parts.items() if key not in texts}
            found = [Item(name, files.get("rgb"), files, texts)]
        elif path.is_dir() or (is_table and path.exists()):
            found = _listed(run, workspace, path, describes=bool(slots))
        elif set(encoders.values()) <= {"words", "language"} and encoders:
            found = [Item(name, texts=dict.fromkeys(encoders, name))]
        else:
            found = [_one_file(run, name, encoders, slots)]
        items |= {item.id: item for item in found}
    return list(items.values())


def _named_parts(text: str, keys: Sequence[str]) -> dict[str, str]:
    """`a=x,b=y`. A comma that no known name follows belongs to the value."""
    parts: dict[str, str] = {}
    for piece in text.split(","):
        key, equals, value = piece.partition("=")
        if equals and key.strip() in keys:
            parts[last := key.strip()] = value
        elif not parts:
            return {}
        else:
            parts[last] += f",{piece}"
    return parts


def _one_file(run: Run, name: str, encoders: dict, slots: dict) -> Item:
    path = Path(name).expanduser().absolute()
    kinds = ("series",) if not shows_pictures(path) else ("backbone", "pixels", *["log-mel"] * (not is_image(path)))
    served = [
        key
        for key, encoder in encoders.items()
        if encoder in (("log-mel",) if path.suffix.lower() in SOUND_SUFFIXES else kinds)
    ]
    if not served or (len(served) > 1 and not shows_pictures(path)):
        example = ",".join(f"{key}=..." for key in encoders or slots)
        raise VidseqError(
            f"{name}: {run.name} reads {', '.join(encoders or slots)}. Give a table, or write each item as {example}"
        )
    return Item(name, path, dict.fromkeys(served, path))


def _listed(run: Run, workspace: Workspace, path: Path, describes: bool) -> list[Item]:
    own = run.record.request.data
    # Folders of images are clips to a run that learned from clips.
    media: Literal["frames", "images"] = "frames" if run.record.rate else "images"
    options = DataOptions(
        path=path,
        inputs=own.inputs,
        frame_rate=own.frame_rate,
        slots=own.slots,
        media=media if path.is_dir() else own.media,
    )
    dataset = workspace.load(options, "describe" if describes else "features")
    if not path.is_dir():
        return list(dataset.items)
    return [replace(item, id=str(path if item.path == dataset.root else path / item.id)) for item in dataset.items]
