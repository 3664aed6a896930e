"""A caption or description run's answers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from vidseq.datasets.item import Item
from vidseq.errors import VidseqError
from vidseq.machine import Compute
from vidseq.training.examples import Example
from vidseq.training.run import Run
from vidseq.training.slots import given
from vidseq.workflows.results import Failure, Prediction, Segment
from vidseq.workflows.workspace import Reading, Workspace
from vidseq.workflows.writing import Writing, start_writing

_LONG = 3  # times the usual training clip: beyond this a video is described window by window


def predict_caption(
    run: Run,
    workspace: Workspace,
    items: Sequence[Item],
    folder_rate: float,
    attention: Path | None,
    window_seconds: float | None,
    timed: bool,
    settings: Reading,
    compute: Compute,
) -> tuple[list[Prediction], list[Failure]]:
    writing = start_writing(run, workspace, items, folder_rate, compute)
    usual, whole, spans = writing.writer.plan.clip_seconds, [], []
    for example in writing.examples:
        length = _length(example) if run.record.specs else 0
        if length and (timed or window_seconds or (usual and length > _LONG * usual)):
            edges = np.linspace(0, length, max(1, round(length / (window_seconds or usual or 5))) + 1).round(3).tolist()
            spans += [
                replace(example.item, id=f"{example.item.id}@{a}", start_seconds=a, end_seconds=b)
                for a, b in pairwise(edges)
            ]
        else:
            whole.append(example)

    if attention and spans:
        raise VidseqError(f"{spans[0].path} is described in windows, and --attention draws one clip. Cut the video.")
    clips = replace(writing, examples=whole)
    answers = {
        e.item.id: Prediction(path=e.item.id, **fields)
        for e, fields in zip(whole, _describe(clips, settings), strict=True)
    }
    if attention:
        from vidseq.workflows.attention import draw_on_images

        captions = [answer.caption or "" for answer in answers.values()]
        for answer, path in zip(answers.values(), draw_on_images(run, clips, captions, attention), strict=True):
            answer.attention = str(path)
    if spans:
        windows, segments = start_writing(run, workspace, spans, folder_rate, compute), defaultdict(list)
        for example, fields in zip(windows.examples, _describe(windows, settings), strict=True):
            item = example.item
            segments[item.id.rpartition("@")[0]].append(
                Segment(start=item.start_seconds or 0, end=item.end_seconds or 0, **fields)
            )
        for name, found in segments.items():
            # A sentence that holds over several windows is said once.
            caption = ". ".join(text or "" for text, _ in groupby(segment.caption for segment in found))
            answers[name] = Prediction(path=name, caption=caption, segments=found)
    return [answers[example.item.id] for example in writing.examples], writing.failed


def _length(example: Example) -> float:
    times = next(iter(example.tracks.values())).times
    return float(times[-1] + np.diff(times[-2:]).sum()) if example.item.path else 0


def _describe(writing: Writing, settings: Reading) -> list[dict]:
    fields: list[dict] = [{"caption": caption} for caption in writing.captions(settings)]
    if (plan := writing.writer.plan.slots) and fields:
        for answer, example, states in zip(
            fields, writing.examples, writing.writer.slots_of(writing.examples)[1].tolist(), strict=True
        ):
            pairs = zip(plan.values.items(), states, strict=True)
            answer["slots"] = {
                slot: values[k] if plan.from_media else given(example.item, slot) for (slot, values), k in pairs
            }
    return fields
