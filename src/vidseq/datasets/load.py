"""From what the user typed to a Dataset: recognise the layout, read it and find the files."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from vidseq.datasets.assemble import assemble
from vidseq.datasets.formats import (
    charades,
    coco,
    e2e,
    flickr,
    folders,
    hmdb51,
    karpathy,
    kinetics,
    mmimdb,
    msrvtt,
    msvd,
    multithumos,
    ntu,
    own_table,
    something,
    tacos,
    ucf101,
)
from vidseq.datasets.item import Dataset, Item
from vidseq.datasets.listing import Listing, Purpose, Source, siblings
from vidseq.datasets.options import DataOptions
from vidseq.datasets.table import TABLE_SUFFIXES
from vidseq.datasets.tree import MEDIA_SUFFIXES, Tree, suffix
from vidseq.errors import VidseqError

# The first reader that recognises the data and has what the purpose needs is used.
READERS: tuple[Callable[[Source], Listing | None], ...] = (
    ucf101.read,
    hmdb51.read,
    tacos.read,
    e2e.read,
    kinetics.read,
    charades.read,
    something.read,
    multithumos.read,
    mmimdb.read,
    ntu.read,
    karpathy.read,
    coco.read,
    msrvtt.read,
    msvd.read,
    flickr.read,
    own_table.read,
    folders.read,
)
# Published data sets keep their media beside these folders, not in them.
ANNOTATION_FOLDERS = ("annotations", "flickr8k_text", "testtrainmulti_7030_splits", "ucftraintestlist")


@contextmanager
def _without_collection() -> Iterator[None]:
    """Loading makes many small objects and no cycles, so searching them for cycles only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def load_dataset(options: DataOptions, purpose: Purpose, exclude: Sequence[Path] = ()) -> Dataset:
    """Read the data for `purpose`, without opening any media. Folders in `exclude` are not searched."""
    path = _existing(options.path)
    named = _existing(options.annotations) if options.annotations else None
    if named and named.is_dir():
        raise VidseqError(f"{named}: is a folder. --annotations takes a file.")
    if path.is_dir():
        root = path
    elif suffix(path.name) in MEDIA_SUFFIXES:
        if purpose not in ("flow", "features"):
            raise VidseqError(f"{path}: one file is not a data set. Give a folder or a table as DATA.")
        return Dataset(path.parent, "file", (Item(path.name, path),))
    elif named:
        raise VidseqError(f"{path}: is not a folder. With --annotations, DATA is the folder of media.")
    else:
        named = path
        root = path.parent.parent if path.parent.name.lower() in ANNOTATION_FOLDERS else path.parent
    tree = Tree(root, exclude)
    source = Source(tree, purpose, named, options.columns, options.inputs, options.slots, options.media, options.fold)
    listing = _read_named(source) if named else _read_folder(source)
    if purpose == "describe" and options.annotations and not _suits(source, listing):
        captions = _read_folder(replace(source, named=None, columns={}, slots=()))
        listing = replace(captions, rows=captions.rows + listing.rows, notes=listing.notes)
    _check(source, listing)
    return assemble(source, listing, clips=options.intervals == "clips")


def _existing(path: Path) -> Path:
    path = path.expanduser()
    if not path.exists():
        raise VidseqError(f"{path}: there is no such file or folder. Check the path.")
    # A linked file keeps its own name and place, since its neighbours are what it refers to.
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _read_named(source: Source) -> Listing:
    return next(listing for read in READERS if (listing := read(source)))


def _read_folder(source: Source) -> Listing:
    """The folder's own table, or else a published layout, or else its media alone."""
    notes = []
    unsuited: list[Listing] = []
    for read in (_read_own_tables, *READERS):
        try:
            listing = read(source)
        except VidseqError as error:
            if not source.wants_media_only or source.columns:
                raise
            notes.append(f"Annotations were not used. {error}")
            continue
        if listing is None or not (listing.scanned or _is_about(source, listing)):
            continue
        # A table that lacks labels probably needs --columns; folder names must not stand in for them.
        if _suits(source, listing) and not (listing.scanned and any(u.format == "table" for u in unsuited)):
            listing.notes += notes
            return listing
        unsuited.append(listing)
    return unsuited[0]


def _read_own_tables(source: Source) -> Listing | None:
    found: list[Path] = []
    for name in ("labels", "captions"):
        paths = siblings(source.tree.root, rf"{name}({'|'.join(TABLE_SUFFIXES)})".replace(".", r"\."))
        if len(paths) > 1:
            raise VidseqError(f"{paths[0]} and {paths[1].name} both exist. Choose one with --annotations.")
        if paths and not (found and source.purpose == "action"):
            found.append(paths[0])
    if not source.wants_media_only:
        found = found[-1:]
    read = [_read_named(replace(source, named=path)) for path in found]
    return replace(read[0], rows=[row for listing in read for row in listing.rows]) if read else None


def _is_about(source: Source, listing: Listing) -> bool:
    """Whether annotations that nobody named belong to this folder's media."""
    tree = source.tree
    if not listing.rows:
        return False
    if not source.wants_media_only and Path(str(listing.rows[0].file)).is_relative_to(tree.root):
        return True
    if source.purpose != "flow" and any(row.files or row.texts for row in listing.rows):
        return True
    names = (name for row in listing.rows for name in (row.name, *row.other_names) if name)
    return not tree.media or any(tree.find(name, str(tree.root)) for name in names)


def _suits(source: Source, listing: Listing) -> bool:
    if source.purpose == "action":
        return any(row.labels or row.value is not None for row in listing.rows)
    return bool(listing.rows) and (source.wants_media_only or any(any(row.captions) for row in listing.rows))


def _check(source: Source, listing: Listing) -> None:
    where = listing.rows[0].file if listing.rows else source.named or source.tree.root
    if not listing.rows:
        what = "holds no videos or images" if listing.scanned else "lists no files"
        raise VidseqError(f"{where}: {what}. Check the path.")
    if not _suits(source, listing):
        role = "label" if source.purpose == "action" else "caption"
        fix = f"Add a table with `path` and `{role}` columns, as {role}s.csv or with --annotations"
        if listing.format == "table":
            fix = f"{' '.join(listing.notes)} Fill in a `{role}` column, or pass --columns {role}=HEADER"
        elif role == "label":
            fix += ", or put each class in a folder of its own"
        raise VidseqError(f"{where}: has no {role}s. {fix.strip()}.")
    if not 1 <= source.fold <= listing.folds and not source.wants_media_only:
        raise VidseqError(f"{where}: has no fold {source.fold}. Use --fold 1 to {listing.folds}.")
    names_inputs = listing.scanned or any(row.name or row.files or row.texts for row in listing.rows)
    if source.wants_media_only and not names_inputs:
        raise VidseqError(f"{where}: names no media, so there is nothing to extract. Use train-describe.")
