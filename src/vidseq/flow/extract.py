"""Filling flow folders, with every core on the pairs of however many sources are open."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

import cv2
from filelock import Timeout

from vidseq.errors import UnreadableError
from vidseq.flow.folder import Draft, FlowFolder
from vidseq.flow.pairs import Step, write_flow
from vidseq.media.frames import read_frames
from vidseq.media.sampling import choose
from vidseq.parallel import merged


def fill(
    folders: Sequence[FlowFolder], workers: int, on_gpu: bool, advance: Callable[[int], None]
) -> Iterator[tuple[FlowFolder, UnreadableError | None]]:
    """Yield each folder when it is committed, or with the reason why it was not."""
    cv2.setNumThreads(1)  # the pairs already fill the cores
    # Those that another job is writing are put off. Waiting for one while holding others could deadlock.
    while folders:
        busy: list[FlowFolder] = []
        yield from _fill_free(folders, busy, workers, on_gpu, advance)
        if folders := busy:
            time.sleep(0.5)


def _fill_free(
    folders: Sequence[FlowFolder], busy: list[FlowFolder], workers: int, on_gpu: bool, advance: Callable[[int], None]
) -> Iterator[tuple[FlowFolder, UnreadableError | None]]:
    drafts: dict[Draft, UnreadableError | None] = {}

    def steps(folder: FlowFolder) -> Iterator[Step]:
        try:
            draft = Draft(folder)
        except Timeout:
            busy.append(folder)
            return
        drafts[draft] = None
        source, record = folder.source, draft.record
        resume_at = len(record.crc32) * record.every
        try:
            if not draft.redundant:
                threads = max(1, workers // len(folders))
                frames = read_frames(source.path, source.rate, threads=threads, keep_partial=source.keep_partial)
                for frame, pair in choose(frames, record.every, step=record.settings.step):
                    if frame.index >= resume_at and pair[1].index == frame.index + record.settings.step:
                        yield Step(draft, frame.index, pair)
            yield Step(draft)
        except UnreadableError as error:
            yield Step(draft, error=error)

    try:
        with closing(merged(steps, folders, workers)) as stream, closing(write_flow(stream, workers, on_gpu)) as solved:
            for draft, start, crc32, error in solved:
                drafts[draft] = drafts[draft] or error
                if start is None:
                    error = drafts.pop(draft)
                    if not error and not draft.redundant:
                        draft.commit()
                    draft.close(keep=False)
                    yield draft.folder, error
                elif not drafts[draft]:
                    draft.note(crc32)
                    advance(1)
    finally:
        for draft in drafts:
            draft.close(keep=True)
