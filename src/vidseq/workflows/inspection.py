"""`inspect`: what vidseq makes of some data, before any costly work."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

from pydantic import BaseModel

from vidseq import progress
from vidseq.datasets.item import Dataset, Item
from vidseq.datasets.listing import Purpose
from vidseq.datasets.options import DataOptions
from vidseq.datasets.splits import assign_splits
from vidseq.errors import UnreadableError, VidseqError
from vidseq.filetypes import SOUND_SUFFIXES, natural_key, shows_pictures
from vidseq.machine import Compute
from vidseq.media.frames import read_frames
from vidseq.parallel import mapped
from vidseq.store.catalog import Source
from vidseq.workflows.results import Failure, Result
from vidseq.workflows.workspace import Place, Reading, Workspace, mark_written

_TASKS: tuple[Purpose, ...] = ("action", "caption", "describe")


class Durations(BaseModel):
    shortest: float
    median: float
    longest: float
    total: float


class Inspection(Result):
    path: str
    format: str
    tasks: list[str]  # what it can train; the rest describes it as the first of them reads it
    items: int
    files: int
    absent: int
    folds: int
    official_split: bool
    splits: dict[str, int]  # as training would make them
    groups: int
    classes: dict[str, dict[str, int]]  # the items of each class in each split
    captions: int
    slots: dict[str, int]  # how many values each has
    frames: int
    seconds: Durations | None  # of the videos
    sizes: dict[str, int]
    frame_rates: dict[str, int]
    duplicates: list[list[str]]  # files with the same content
    notes: list[str]
    problems: list[str]


def inspect_data(
    data: Place = None,
    *,
    reading: Reading = None,
    decode: bool = False,
    compute: Compute = Compute(),
    workdir: Place = None,
) -> Inspection:
    """Describe `data` as training would read it. With `decode`, read every file to its end to find damage."""
    workspace = Workspace(workdir)
    options = workspace.options(data, reading)
    readings, problems = _readings(workspace, options)
    dataset = next(iter(readings.values()), None) or workspace.load(options, "features", quiet=True)
    mark_written(workspace.root)
    paths = sorted({path for item in dataset.items for path in _files(item)})
    found = workspace.catalog.sources(paths, options.frame_rate, compute.cores)
    sources = {path: source for path, source in found.items() if isinstance(source, Source)}
    errors = {path: error for path, error in found.items() if isinstance(error, UnreadableError)}
    if not any(_files(item) or item.texts or item.slots for item in dataset.items):
        problems.append("No item has a file. Name the columns that hold files with --input, or use `store import`.")
    if decode:
        errors |= _damage(list(sources.values()), compute)
    if readings:
        workspace.remember(options)
        contents = {
            item.id: "+".join(sorted({sources[path].fingerprint for path in _files(item)}))
            for item in dataset.items
            if _files(item) and all(path in sources for path in _files(item))
        }
        try:
            dataset = assign_splits(dataset, contents, compute.seed)
        except VidseqError as error:
            problems.append(str(error))

    items, videos = dataset.items, [source for source in sources.values() if source.rate]
    lengths = [source.frames / source.rate for source in videos]
    states = {pair for item in readings.get("describe", dataset).items for pair in item.slots.items() if pair[1]}
    classes: dict[str, Counter[str]] = defaultdict(Counter)
    for item in items:
        for label in {*item.labels, *(interval.label for interval in item.intervals if interval.label)}:
            classes[label][item.split or "none"] += 1
    return Inspection(
        path=str(options.path),
        format=dataset.format,
        tasks=list(readings),
        items=len(items),
        files=len(paths),
        absent=len(dataset.absent),
        folds=dataset.folds,
        official_split=dataset.official_split,
        splits={side: n for side in ("train", "val", "test") if (n := sum(item.split == side for item in items))},
        groups=len({item.group for item in items if item.group}),
        classes={label: dict(classes[label]) for label in sorted(classes, key=natural_key)},
        captions=sum(len(item.captions) for item in readings.get("caption", dataset).items),
        slots=_counted(slot for slot, _ in states),
        frames=sum(source.frames for source in videos),
        seconds=Durations(shortest=min(lengths), median=median(lengths), longest=max(lengths), total=sum(lengths))
        if lengths
        else None,
        sizes=_counted(f"{source.width}x{source.height}" for source in sources.values() if source.width),
        frame_rates=_counted(f"{round(source.rate, 2):g}" for source in videos),
        duplicates=_duplicates(sources.values(), dataset.root),
        notes=list(dataset.notes),
        problems=problems,
        failed=[Failure(id=_name(path, dataset.root), reason=errors[path].about(path)) for path in sorted(errors)],
    )


def _readings(workspace: Workspace, options: DataOptions) -> tuple[dict[str, Dataset], list[str]]:
    """The data as each task that can use it reads it or, if none can, why not."""
    readings, refusals = {}, []
    for task in _TASKS:
        try:
            readings[str(task)] = workspace.load(options, task, quiet=True)
        except VidseqError as error:
            refusals.append(str(error))
    labelled = readings["action"].items if "action" in readings else ()
    if len({(item.labels, item.value, item.intervals) for item in labelled}) == 1:
        del readings["action"]  # such as the one folder that holds a caption data set's videos
        refusals.insert(0, f"{options.path}: all items have the same label, so there is nothing to tell apart.")
    described = readings["describe"].items if "describe" in readings else ()
    if described and all(item.slots and not _files(item) for item in described):
        readings.pop("caption", None)  # slots and sentences alone leave a captioner nothing to look at
    return readings, [] if readings else list(dict.fromkeys(refusals))


def _files(item: Item) -> list[Path]:
    return [path for path in (item.path, *item.files.values()) if path]


def _name(path: Path, root: Path) -> str:
    with suppress(ValueError):
        return path.relative_to(root).as_posix() if path != root else path.name
    return str(path)


def _counted(values: Iterable[str]) -> dict[str, int]:
    """Commonest first."""
    return dict(Counter(sorted(values)).most_common())


def _duplicates(sources: Iterable[Source], root: Path) -> list[list[str]]:
    names = defaultdict(list)
    for source in sources:
        names[source.fingerprint].append(_name(source.path, root))
    return sorted(sorted(group) for group in names.values() if len(group) > 1)


def _damage(sources: Sequence[Source], compute: Compute) -> dict[Path, UnreadableError]:
    errors = {}
    with progress.forecast("Decoding", len(sources), "files", "Leaving out --decode would cut it.") as advance:
        for source, error in zip(sources, mapped(_read_whole, sources, compute.cores), strict=True):
            if error:
                errors[source.path] = error
            advance(1)
    return errors


def _read_whole(source: Source) -> UnreadableError | None:
    from vidseq.media.series import read_series
    from vidseq.media.sound import read_sound

    try:
        if shows_pictures(source.path):
            for frame in read_frames(source.path, source.rate or 1):
                frame.rgb(16)  # an image is decoded only when it is asked for
        elif source.path.suffix.lower() in SOUND_SUFFIXES:
            deque(read_sound(source.path), maxlen=0)
        else:
            read_series(source.path)
    except UnreadableError as error:
        return error
    return None
