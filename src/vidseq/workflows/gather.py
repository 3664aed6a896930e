"""Finding each item's features in the store, and computing those that it lacks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vidseq import progress
from vidseq.datasets.item import Item
from vidseq.errors import UnreadableError, VidseqError
from vidseq.features.job import Job
from vidseq.machine import Compute
from vidseq.store.catalog import Source
from vidseq.store.spec import FeatureSpec
from vidseq.store.store import Store, Stored
from vidseq.workflows.results import Failure
from vidseq.workflows.sources import Sources
from vidseq.workflows.workspace import Workspace


@dataclass
class Features:
    """For each item that has them, its features under each spec's label."""

    items: list[Item] = field(default_factory=list)
    of: dict[str, dict[str, Stored]] = field(default_factory=dict)
    failed: list[Failure] = field(default_factory=list)
    computed: set[str] = field(default_factory=set)  # the items that needed work
    frames: int = 0


def gather(workspace: Workspace, sources: Sources, specs: Sequence[FeatureSpec], compute: Compute) -> Features:
    """Each item's features, cut to its segment. Only the store's missing part is computed."""
    result, lookup = Features(failed=list(sources.failed)), _Lookup(workspace.store, sources, specs)
    jobs: dict[tuple, Job] = {}
    for item in sources.items:
        for _, spec, source in lookup.wanted(item):
            if spec.encoder != "imported" and not lookup.stored(spec, source):
                result.computed.add(item.id)
                job = jobs.setdefault(_job_key(spec, source), Job(source, {}, item.texts.get(spec.input, "")))
                job.stored_rows[spec] = workspace.store.shelf(spec).stored_rows(source.fingerprint)
    _run(workspace, list(jobs.values()), compute)
    damaged = {key: job for key, job in jobs.items() if job.error and job.source.frames}
    if sources.keep_partial and damaged:
        progress.say(f"Keeping the readable part of {progress.examples([str(job.error) for job in damaged.values()])}")
        for key, job in damaged.items():
            jobs[key] = Job(job.source.readable_part(), dict.fromkeys(job.stored_rows, 0))
        _run(workspace, [jobs[key] for key in damaged], compute)
    result.frames = sum(job.frames for job in jobs.values() if not job.error)

    for item in sources.items:
        try:
            result.of[item.id] = lookup.tracks(item, jobs)
            result.items.append(item)
        except UnreadableError as error:
            result.failed.append(Failure(id=item.id, reason=error.about(item.path)))
    for label in dict.fromkeys(spec.label for spec in specs):
        if lacking := [item.id for item in result.items if label not in result.of[item.id]]:
            progress.say(
                f"{len(lacking):,} items have no {label}, which is masked for them: {progress.examples(lacking)}."
            )
    return result


class _Lookup:
    def __init__(self, store: Store, sources: Sources, specs: Sequence[FeatureSpec]) -> None:
        self._store, self._sources, self._specs = store, sources, {spec.label: spec for spec in specs}

    def wanted(self, item: Item) -> list[tuple[str, FeatureSpec, Source]]:
        """Each label that the item has a source for, with its spec at that source's frame rate."""
        own, rate = self._sources.of[item.id], self._sources.rate
        return [
            (label, spec.retimed(source.rate, rate), source)
            for label, spec in self._specs.items()
            if (source := own.get(spec.input))
        ]

    def stored(self, spec: FeatureSpec, source: Source) -> Stored | None:
        shelf = self._store.shelf(spec)
        whole = shelf.get(source.fingerprint)
        return whole if whole or not self._sources.keep_partial else shelf.get(source.readable_part().fingerprint)

    def tracks(self, item: Item, jobs: Mapping[tuple, Job]) -> dict[str, Stored]:
        """Raises if the item cannot be used. An input that its file simply lacks is left out, if others remain."""
        tracks, error = {}, None
        for label, spec, source in self.wanted(item):
            if track := self.stored(spec, source):
                tracks[label] = _segment(track, item, spec)
                continue
            job = jobs.get(_job_key(spec, source))
            error = (job and job.error) or UnreadableError(item.path or source.path, "has no imported features")
            if not error.absent_stream:
                raise error
        if error and not tracks:
            raise error
        return tracks


def _segment(track: Stored, item: Item, spec: FeatureSpec) -> Stored:
    if (item.start_seconds is None and item.end_seconds is None) or spec.encoder in ("words", "language"):
        return track
    if spec.encoder in ("series", "imported"):
        raise VidseqError(f"{item.id}: {spec.input} has no clock, so `start` and `end` cannot cut it. Cut the files.")
    if segment := track.between(item.start_seconds, item.end_seconds):
        return segment
    raise UnreadableError(item.path or Path(item.id), f"the segment starts after its end, at {track.times[-1]:.1f} s")


def _job_key(spec: FeatureSpec, source: Source) -> tuple:
    return (
        spec.encoder,
        spec.weights,
        "" if spec.shows_pictures else spec.input,
        spec.every,
        spec.fps,
        source.fingerprint,
    )


def _run(workspace: Workspace, jobs: Sequence[Job], compute: Compute) -> None:
    groups = defaultdict(list)
    for job in jobs:
        groups[_job_key(job.spec, job.source)[:3]].append(job)
    for group in groups.values():
        if group[0].spec.shows_pictures:
            from vidseq.features.pipeline import extract_pictures  # torch loads only when there is work

            extract_pictures(group, workspace.store, workspace.flow_index, compute)
        else:
            from vidseq.features.signals import extract_signals

            extract_signals(group, workspace.store, compute)
