"""`predict --attention`: where a model looked."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePath

import numpy as np
import torch

from vidseq import atomic, progress
from vidseq.errors import VidseqError
from vidseq.features.devices import Placement, place
from vidseq.machine import Compute
from vidseq.media.write import write_video
from vidseq.models.caption.captioner import padded
from vidseq.models.front import Input
from vidseq.report.footage import Footage, find_footage
from vidseq.report.gaze import Gaze, draw_sheet
from vidseq.report.spotlight import spotlight
from vidseq.text.tokenizer import tokenize
from vidseq.training.examples import Example
from vidseq.training.member import Member
from vidseq.training.run import Run
from vidseq.workflows.layout import output_names
from vidseq.workflows.scoring import Scored
from vidseq.workflows.workspace import mark_written
from vidseq.workflows.writing import Writing

_VIDEO_SIDE, _STILL_SIDE = 720, 240  # short sides
_STRIP_FRAMES = 10


def draw_on_videos(run: Run, scored: Scored, folder: Path, folder_rate: float, compute: Compute) -> list[Path]:
    """For each example, a video of the frames that the model read, lit where it looked."""
    if scored.model is None:
        raise VidseqError(
            f"{run.name} only combines other runs' scores. For --attention name one of them, "
            f"such as --run {run.name}/{run.record.parts[0]}."
        )
    placement, paths = place(compute), _paths(scored.examples, folder, ".mp4")
    with progress.track("Drawing", len(paths), "videos") as advance:
        for example, path in zip(scored.examples, paths, strict=True):
            looks = ((member, _looks(member, example, placement)) for member in scored.model.members)
            member, weights = next((pair for pair in looks if pair[1] is not None), (None, None))
            if member is None or weights is None:
                raise _no_attention(run, "visual-attention")
            source = member.plan.front.inputs[0]
            footage = _footage(run, example, source, folder_rate)
            times = footage.spread(len(weights)) if source.spec.encoder == "imported" else member.times(example)
            frames = (
                spotlight(choice.frame.rgb(_VIDEO_SIDE), grid, source.spec.crop)
                for choice, grid in zip(footage.at(times), weights, strict=True)
            )
            mark_written(folder)
            with atomic.staged(path) as temporary:
                write_video(temporary, frames, (len(times) - 1) / np.ptp(times) if np.ptp(times) else 1)
            advance(1)
    return paths


def draw_on_images(run: Run, writing: Writing, captions: Sequence[str], folder: Path) -> list[Path]:
    """For each example, a PNG that shows where the model looked for each word of its caption."""
    paths = _paths(writing.examples, folder, ".png")
    with progress.track("Drawing", len(paths), "pictures") as advance:
        for example, caption, path in zip(writing.examples, captions, paths, strict=True):
            sheet = draw_sheet(find_gaze(run, writing, example, caption))
            mark_written(folder)
            with atomic.staged(path) as temporary:
                sheet.save(temporary)
            advance(1)
    return paths


@torch.no_grad()
def find_gaze(run: Run, writing: Writing, example: Example, caption: str) -> Gaze:
    writer, device = writing.writer, writing.placement.device
    words = tokenize(caption, writer.plan.tokenizer)
    sentence = padded([writer.vocabulary.encode(words)], device)[:, None]
    attention = writer.captioner.word_losses(writer.start(writer.load([example], device)), sentence)[1].attention
    if attention is None or writer.plan.slots:
        raise _no_attention(run, "attend" if run.task == "caption" else "seq2seq")
    source, weights = writer.plan.front.inputs[0], attention[0, 0, : len(words)].float().cpu().numpy()
    footage = _footage(run, example, source, run.record.request.data.frame_rate)
    grid = writer.front.shapes[0][:-1]
    steps = weights.shape[1] // int(np.prod(grid))
    track = example.tracks.get(source.spec.label)
    if track is None or source.spec.encoder not in ("backbone", "pixels"):
        times = footage.spread(steps)
    else:
        times = track.times[np.linspace(0, track.shape[0] - 1, steps).round().astype(int)]
    if grid:
        weights = weights.reshape(len(words), steps, *grid)
    else:
        edges = np.unique(np.linspace(0, steps, _STRIP_FRAMES + 1).round().astype(int))
        times = times[(edges[:-1] + edges[1:]) // 2]
        weights = np.add.reduceat(weights, edges[:-1], axis=1) / np.diff(edges)
    frames = [choice.frame.rgb(_STILL_SIDE) for choice in footage.at(times)]
    return Gaze(words, frames, times.tolist(), weights, source.spec.crop)


@torch.no_grad()
def _looks(member: Member, example: Example, placement: Placement) -> np.ndarray | None:
    """(frames, G, G), summed over the windows that hold each frame. None if this network does not attend."""
    total = None
    for windows, batch in member.sweep([example], placement):
        if (attention := member.network(batch).attention) is None:
            return None
        if total is None:
            total = np.zeros((len(member.times(example)), *attention.shape[2:]), np.float32)
        for (_, clip), weights in zip(windows, attention.float().cpu().numpy(), strict=True):
            span = total[clip.start : clip.stop]
            span += weights[: len(span)]
    return total


def _footage(run: Run, example: Example, source: Input, folder_rate: float) -> Footage:
    if source.spec.encoder == "imported" and len(source.shape) == 2:
        raise VidseqError(
            f"{run.name} attends over imported features whose {source.shape[0]} parts are not places in a "
            "picture. Leave out --attention, or train on a backbone's grid."
        )
    if footage := find_footage(example.item, folder_rate, source.spec.input):
        return footage
    raise VidseqError(f"{example.item.id} comes with no picture to draw on. Leave out --attention.")


def _no_attention(run: Run, model: str) -> VidseqError:
    return VidseqError(
        f"The model of {run.name}, {run.record.model}, has no attention over pictures to draw. "
        f"Leave out --attention, or train with --model {model}."
    )


def _paths(examples: Sequence[Example], folder: Path, suffix: str) -> list[Path]:
    """Named after the items, less the folders that all share. The ending keeps a source beside them safe."""
    parts = {example.item.id: PurePath(example.item.id).parts for example in examples}
    levels = zip(*(own[:-1] for own in parts.values()), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    names = output_names({name: "/".join(own[shared:]) for name, own in parts.items()})
    return [folder / f"{names[example.item.id]}.attention{suffix}" for example in examples]
