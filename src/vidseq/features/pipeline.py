"""Sources to backbone features: several decoders feed batches that span files to a worker on each core."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np
import torch

from vidseq import progress
from vidseq.errors import UnreadableError, VidseqError
from vidseq.features.backbone import Tap
from vidseq.features.devices import place
from vidseq.features.frozen import FrozenBackbone
from vidseq.features.job import Job
from vidseq.features.pictures import SMALL_SIDE, Pictures
from vidseq.flow.index import FlowIndex
from vidseq.machine import Compute, require_space
from vidseq.media.frames import read_frames
from vidseq.media.sampling import choose
from vidseq.parallel import mapped, merged
from vidseq.store.store import Store
from vidseq.store.writer import Writer

_SHORTCUT = "--every N or --fps F would cut it."


class _Step(NamedTuple):
    """A picture to make and show to the network or, without one, the end of the job."""

    job: Job
    input: str = ""
    row: int = 0
    seconds: float = 0.0
    make: Callable[[], torch.Tensor] | None = None
    picture: torch.Tensor | None = None  # replaces `make`, which holds a frame at its full size


class _Pixels:
    """Stands where a backbone would, for small encoders that train on the pictures themselves."""

    batch_size = 64
    shapes = {Tap("last", 0): (SMALL_SIDE, SMALL_SIDE, 3)}  # noqa: RUF012

    def __call__(self, pictures: Sequence[torch.Tensor]) -> dict[Tap, np.ndarray]:
        return {Tap("last", 0): torch.stack(list(pictures)).numpy()}


def extract_pictures(jobs: Sequence[Job], store: Store, stored_flow: FlowIndex, compute: Compute) -> None:
    """Do jobs that share one backbone. A source that cannot be read gets its job's `error` set."""
    placement, weights = place(compute, frozen=True), jobs[0].spec.weights
    taps = sorted({Tap(spec.layer, spec.grid) for job in jobs for spec in job.stored_rows})
    network = FrozenBackbone(weights, taps, placement) if weights else _Pixels()
    total = sum(sum({spec.input: job.expected_rows(spec) for spec in job.stored_rows}.values()) for job in jobs)
    needed = sum(
        2 * job.expected_rows(spec) * prod(network.shapes[Tap(spec.layer, spec.grid)])
        for job in jobs
        for spec in job.stored_rows
    )
    labels = ", ".join(dict.fromkeys(spec.label for job in jobs for spec in job.stored_rows))
    progress.say(
        f"Extracting {labels} from {len(jobs):,} sources with {weights.name if weights else 'no backbone'} "
        f"({placement}): about {total:,} pictures, {progress.size(needed)} in a few files."
    )
    require_space(store.root, needed, _SHORTCUT)
    steps = partial(_steps, stored_flow=stored_flow, threads=max(1, compute.cores // len(jobs)))
    runners = placement.runners(compute.cores)
    try:
        with (
            Writer(store, str(placement)) as writer,
            progress.forecast("Features", total, "pictures", _SHORTCUT) as advance,
            closing(merged(steps, jobs, compute.cores)) as stream,
            closing(mapped(_make, stream, compute.cores)) as made,
            closing(mapped(partial(_run, network), _batches(made, network.batch_size), runners)) as results,
        ):
            for batch, outputs in results:
                advance(_save(batch, outputs, writer))
    finally:
        torch.set_num_threads(compute.cores)


def _steps(job: Job, stored_flow: FlowIndex, threads: int) -> Iterator[_Step]:
    source, sampling = job.source, job.spec
    specs = {spec.input: spec for spec in job.stored_rows}
    makers = {name: Pictures(source, spec, stored_flow) for name, spec in specs.items()}
    resume_at = {name: min(n for spec, n in job.stored_rows.items() if spec.input == name) for name in specs}
    gap = max(spec.flow.step if spec.flow else 1 for spec in specs.values())
    try:
        frames = read_frames(source.path, source.rate or 1, threads=threads, keep_partial=source.keep_partial)
        for row, choice in enumerate(choose(frames, sampling.every, sampling.fps, gap)):
            job.frames = row + 1
            for name, make in makers.items():
                if row >= resume_at[name]:
                    yield _Step(job, name, row, choice.frame.seconds, partial(make, choice))
    except UnreadableError as error:
        job.error = error
    yield _Step(job)


def _make(step: _Step) -> _Step | None:
    torch.set_num_threads(1)
    try:
        return step._replace(make=None, picture=step.make()) if step.make else step
    except UnreadableError as error:
        step.job.error = error
        return None


def _batches(steps: Iterable[_Step | None], size: int) -> Iterator[list[_Step]]:
    batch, pictures = [], 0
    for step in filter(None, steps):
        batch.append(step)
        pictures += step.picture is not None
        if pictures == size:
            yield batch
            batch, pictures = [], 0
    yield batch


def _run(network: FrozenBackbone | _Pixels, batch: list[_Step]) -> tuple[list[_Step], dict[Tap, np.ndarray]]:
    """One row of output for each step that has a picture."""
    torch.set_num_threads(1)
    pictures = [step.picture for step in batch if step.picture is not None]
    return batch, network(pictures) if pictures else {}


def _save(batch: list[_Step], outputs: dict[Tap, np.ndarray], writer: Writer) -> int:
    if not all(np.isfinite(values).all() for values in outputs.values()):
        raise VidseqError(f"{batch[0].job.source.path}: the backbone's output overflowed. Use --precision fp32.")
    position = 0
    for job, name, row, seconds, _, picture in batch:
        for spec, stored in job.stored_rows.items():
            if job.error:
                writer.discard(spec, job.source.fingerprint)
            elif picture is None:
                writer.finish(spec, job.source.fingerprint)
            elif spec.input == name and row >= stored:
                values = outputs[Tap(spec.layer, spec.grid)][position : position + 1]
                writer.add(spec, job.source.fingerprint, row, values, [seconds])
        position += picture is not None
    return position
