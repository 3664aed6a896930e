"""A stream of frame pairs to flow files, on the CPU's cores or in batches on the GPU."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from vidseq.errors import UnreadableError
from vidseq.flow.encoding import encode, flow_between, grey
from vidseq.flow.folder import Draft
from vidseq.flow.solver import pyramids
from vidseq.parallel import mapped

_BATCH_PIXELS = 20_000_000  # 1.4 GB on the GPU; at 320 x 240, two pairs for each of an H100's multiprocessors
_BATCH_SOURCES = 128  # each holds a file open until it is committed


class Step(NamedTuple):
    """The pair that starts at frame `start` or, without one, the end of the source."""

    draft: Draft
    start: int | None = None
    value: Any = None  # the two frames, then their pyramids, their flow and its files' checksum
    error: UnreadableError | None = None


def write_flow(steps: Iterable[Step], workers: int, on_gpu: bool) -> Generator[Step, None, None]:
    """Each step in order, once its files are written."""
    if not on_gpu:
        yield from mapped(lambda step: _apply(_write, _apply(_solve, step)), steps, workers)
        return
    with (
        closing(mapped(partial(_apply, _prepare), steps, workers)) as prepared,
        closing(mapped(_solve_batch, _batches(prepared), 1)) as solved,
    ):
        yield from mapped(partial(_apply, _write), chain.from_iterable(solved), workers)


def _apply(work: Callable[[Step], Any], step: Step) -> Step:
    try:
        return step if step.value is None else step._replace(value=work(step))
    except UnreadableError as error:
        return step._replace(value=None, error=error)


def _solve(step: Step) -> Any:
    return flow_between(step.value[0], step.value[1], step.draft.record.settings)


def _write(step: Step) -> int:
    assert step.start is not None
    return step.draft.write(step.start, encode(step.value, step.draft.record.settings))


def _prepare(step: Step) -> Any:
    settings = step.draft.record.settings
    return pyramids(grey(step.value[0], settings), grey(step.value[1], settings), settings.preset)


def _batches(steps: Iterable[Step]) -> Iterator[list[Step]]:
    batch, pixels, sources = [], 0, 0
    for step in steps:
        batch.append(step)
        pixels += step.value[0][0].size if step.value else 0
        sources += step.start is None
        if pixels >= _BATCH_PIXELS or sources == _BATCH_SOURCES:
            yield batch
            batch, pixels, sources = [], 0, 0
    yield batch


def _solve_batch(batch: list[Step]) -> list[Step]:
    from vidseq.flow.cuda import solve_many

    by_size = defaultdict(list)
    for k, step in enumerate(batch):
        if step.value:
            by_size[step.value[0][0].shape].append(k)
    for members in by_size.values():
        flows = solve_many([batch[k].value for k in members], batch[0].draft.record.settings.preset)
        for k, flow in zip(members, flows, strict=True):
            batch[k] = batch[k]._replace(value=flow)
    return batch
