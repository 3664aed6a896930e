"""Finding each item's features in the store, and computing those that it lacks."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vidseq import progress
from vidseq.datasets.item import Item
from vidseq.errors import UnreadableError, VidseqError
from vidseq.features.job import Job
from vidseq.features.options import FLOW_LAYERS, FeatureOptions
from vidseq.machine import Compute
from vidseq.store.catalog import Source
from vidseq.store.spec import FeatureSpec, digest
from vidseq.store.store import Stored
from vidseq.workflows.inputs import base_spec, tapped
from vidseq.workflows.results import Failure, FeaturesExtracted
from vidseq.workflows.sharding import shard_of
from vidseq.workflows.workspace import Place, Reading, Workspace


@dataclass
class Sources:
    """For each item that can be read, the source of each input that it has."""

    items: list[Item]
    of: dict[str, dict[str, Source]]
    failed: list[Failure]
    rate: float | None = None  # sources at a clearly different frame rate are made to look like this one
    keep_partial: bool = False

    def usual_rate(self) -> float | None:
        rates = [source.rate for sources in self.of.values() for source in sources.values() if source.rate]
        return round(statistics.median_high(rates), 2) if rates else None

    def check_intervals(self) -> None:
        """Before any costly work. A header's length may be a little off, and so may a hand's timing."""
        for item in self.items:
            end = max((interval.end_seconds for interval in item.intervals), default=item.end_seconds or 0)
            for source in self.of[item.id].values():
                if source.rate and end > 1.02 * (length := source.frames / source.rate) + 1:
                    raise VidseqError(
                        f"{source.path} lasts {length:.1f} s, and an interval ends at {end:g} s. "
                        f"Are the times frame numbers? Then divide them by its rate, {source.rate:.4g}."
                    )

    def contents(self) -> dict[str, str]:
        """A fingerprint for each item. Texts do not count beside files: many items may say the same."""
        return {
            item.id: "+".join(
                sorted({s.fingerprint for name, s in sources.items() if name not in item.texts or len(sources) == 1})
            )
            for item in self.items
            if (sources := self.of[item.id])
        }


@dataclass
class Features:
    """For each item that has them, its features under each spec's label."""

    items: list[Item] = field(default_factory=list)
    of: dict[str, dict[str, Stored]] = field(default_factory=dict)
    failed: list[Failure] = field(default_factory=list)
    computed: set[str] = field(default_factory=set)  # the items that needed work
    frames: int = 0


def imported_source(name: str) -> Source:
    return Source(Path(name), digest(["imported", name]))


def source_without_file(item: Item, spec: FeatureSpec) -> Source | None:
    """Text goes by itself. Imported features go by the item's id, or by the name that its text gives them."""
    text = item.texts.get(spec.input)
    if spec.encoder == "imported":
        return imported_source(text or item.id)
    return Source(Path(item.id), digest(text)) if text else None


def find_sources(
    workspace: Workspace, items: Sequence[Item], specs: Sequence[FeatureSpec], folder_rate: float, compute: Compute
) -> Sources:
    inputs = {spec.input: spec for spec in specs}
    in_table = {name for item in items for name in (*item.files, *item.texts)}

    def file_of(item: Item, name: str) -> Path | None:
        if inputs[name].encoder in ("imported", "words", "language"):
            return None
        return item.files.get(name) if name in in_table else item.path

    paths = {path for item in items for name in inputs if (path := file_of(item, name))}
    catalog = workspace.catalog.sources(sorted(paths), folder_rate, compute.cores)
    found = Sources([], {}, [])
    for item in items:
        sources = {}
        try:
            for name, spec in inputs.items():
                if path := file_of(item, name):
                    if isinstance(source := catalog[path], UnreadableError):
                        raise source
                    sources[name] = source
                elif other := source_without_file(item, spec):
                    sources[name] = other
            if inputs and not sources:
                raise UnreadableError(Path(item.id), f"has no file for {' or '.join(inputs)}")
        except UnreadableError as error:
            found.failed.append(Failure(id=item.id, reason=error.about(item.path)))
        else:
            found.items.append(item)
            found.of[item.id] = sources
    return found


def gather(workspace: Workspace, sources: Sources, specs: Sequence[FeatureSpec], compute: Compute) -> Features:
    """Each item's features, cut to its segment. Only the store's missing part is computed."""
    store, result = workspace.store, Features(failed=list(sources.failed))
    wanted = {
        item.id: [
            (
                spec.label,
                spec.retimed(source.rate, sources.rate) if spec.encoder in ("backbone", "pixels") else spec,
                source,
            )
            for spec in specs
            if (source := sources.of[item.id].get(spec.input))
        ]
        for item in sources.items
    }

    def stored(spec: FeatureSpec, source: Source) -> Stored | None:
        shelf = store.shelf(spec)
        part = source.readable_part().fingerprint
        return shelf.get(source.fingerprint) or (shelf.get(part) if sources.keep_partial else None)

    jobs: dict[tuple, Job] = {}
    for item in sources.items:
        for _, spec, source in wanted[item.id]:
            if not stored(spec, source) and spec.encoder != "imported":
                result.computed.add(item.id)
                job = jobs.setdefault(_job_key(spec, source), Job(source, {}, item.texts.get(spec.input, "")))
                job.stored_rows[spec] = store.shelf(spec).stored_rows(source.fingerprint)
    _run(workspace, list(jobs.values()), compute)
    damaged = {key: job for key, job in jobs.items() if job.error and job.source.frames}
    if sources.keep_partial and damaged:
        progress.say(f"Keeping the readable part of {progress.examples([str(job.error) for job in damaged.values()])}")
        jobs |= {
            key: Job(job.source.readable_part(), dict.fromkeys(job.stored_rows, 0)) for key, job in damaged.items()
        }
        _run(workspace, [jobs[key] for key in damaged], compute)
    result.frames = sum(job.frames for job in jobs.values() if not job.error)

    for item in sources.items:
        tracks, reasons = {}, []
        for label, spec, source in wanted[item.id]:
            if track := stored(spec, source):
                tracks[label] = track
            elif spec.encoder == "imported":
                reasons.append("no features were imported for it")
            elif (error := jobs[_job_key(spec, source)].error) and not (
                error.absent_stream and len(wanted[item.id]) > 1
            ):
                reasons.append(error.about(item.path))
        if item.start_seconds is not None or item.end_seconds is not None:
            if untimed := [spec.input for spec in specs if spec.encoder in ("series", "imported")]:
                raise VidseqError(
                    f"{item.id}: {untimed[0]} has no clock, so `start` and `end` cannot cut it. Cut the files."
                )
            texts = {spec.label for spec in specs if spec.input in item.texts}
            cut = {
                k: track if k in texts else track.between(item.start_seconds, item.end_seconds)
                for k, track in tracks.items()
            }
            reasons += [
                f"the segment starts after the file's end, at {tracks[k].times[-1]:.1f} s" for k in cut if not cut[k]
            ]
            tracks = {label: track for label, track in cut.items() if track}
        if reasons:
            result.failed.append(Failure(id=item.id, reason=reasons[0]))
        else:
            result.items.append(item)
            result.of[item.id] = tracks
    for label in dict.fromkeys(spec.label for spec in specs):
        if lacking := [item.id for item in result.items if label not in result.of[item.id]]:
            progress.say(
                f"{len(lacking):,} items have no {label}, which is masked for them: {progress.examples(lacking)}."
            )
    return result


def _job_key(spec: FeatureSpec, source: Source) -> tuple:
    shares_frames = spec.encoder in ("backbone", "pixels")
    return (spec.encoder, spec.weights, "" if shares_frames else spec.input, spec.every, spec.fps, source.fingerprint)


def _run(workspace: Workspace, jobs: Sequence[Job], compute: Compute) -> None:
    groups = defaultdict(list)
    for job in jobs:
        groups[_job_key(job.spec, job.source)[:3]].append(job)
    for (encoder, _, _), group in groups.items():
        if encoder in ("backbone", "pixels"):
            from vidseq.features.pipeline import extract_pictures  # torch loads only when there is work

            extract_pictures(group, workspace.store, workspace.flow_index, compute)
        else:
            from vidseq.features.signals import extract_signals

            extract_signals(group, workspace.store, compute)


def extract_features(
    data: Place = None,
    *,
    reading: Reading = None,
    features: FeatureOptions = FeatureOptions(),
    shard: str = "0/1",
    compute: Compute = Compute(),
    workdir: Place = None,
) -> FeaturesExtracted:
    """Put the features of every item of `data` in the store, skipping those that are there."""
    workspace = Workspace(workdir)
    options = workspace.options(data, reading).model_copy(update={"inputs": features.inputs})
    dataset = workspace.load(options, "features")
    workspace.remember(options)
    specs = []
    for name in features.inputs:
        base = base_spec(name, dataset.items, features, workspace.catalog)
        # Vectors cost next to nothing, so those that training will ask for are always kept.
        specs += tapped(base, features.layers or (FLOW_LAYERS if base.flow else ()))
        specs += tapped(base, features.layers, features.grid) if features.grid else []
    sources = find_sources(workspace, shard_of(dataset.items, shard), specs, options.frame_rate, compute)
    sources.keep_partial = features.keep_partial
    found = gather(workspace, sources, list(dict.fromkeys(specs)), compute)
    done = sum(item.id in found.computed for item in found.items)
    return FeaturesExtracted(
        done=done,
        skipped=len(found.items) - done,
        failed=found.failed,
        frames=found.frames,
        path=str(workspace.store.root),
    )
