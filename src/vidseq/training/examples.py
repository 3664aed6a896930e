"""Items with their features, and how they become batches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch

from vidseq.datasets.item import Item
from vidseq.models.base import Batch, Shape, Stream
from vidseq.models.front import Front, Input
from vidseq.models.layers import Standardise
from vidseq.models.series import SeriesEncoder

_SCALER_VALUES = 20_000_000  # enough to estimate a mean and a spread


class Track(Protocol):
    """One input of one item, (T, ...): stored features, pictures still to be decoded, or an array."""

    shape: Shape

    @property
    def times(self) -> np.ndarray: ...

    def __getitem__(self, rows: np.ndarray) -> np.ndarray: ...


class Held:
    def __init__(self, values: np.ndarray) -> None:
        self.shape, self.times, self._values = values.shape, np.zeros(len(values)), values

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self._values[rows]


class Resident:
    """A track whose rows also lie in `table`, on the device, from row `start`. The table's first row is zeros."""

    def __init__(self, track: Track, table: torch.Tensor, start: int) -> None:
        self.shape, self.times, self._track, self.table, self.start = track.shape, track.times, track, table, start

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self._track[rows]


@dataclass(frozen=True)
class Example:
    item: Item
    tracks: Mapping[str, Track]

    def lead(self, labels: Mapping[str, Shape]) -> Track | None:
        """The first of these inputs that it has. Clips count that one's rows."""
        return next((self.tracks[label] for label in labels if label in self.tracks), None)


class Clip(NamedTuple):
    example: Example
    start: int = 0
    stop: int | None = None
    most_rows: int | None = None  # a longer span is thinned evenly


def collate(clips: Sequence[Clip], needs: Mapping[str, Shape], device: torch.device) -> Batch:
    """Every input gives the same share of its length as the lead does, which aligns different rates."""
    batch = {}
    for label, shape in needs.items():
        parts = {k: part for k, clip in enumerate(clips) if (part := _rows(clip, label, needs))}
        lengths = np.array([len(parts[k][1]) if k in parts else 0 for k in range(len(clips))])
        mask = np.arange(max(1, lengths.max())) < lengths[:, None]
        batch[label] = Stream(_padded(list(parts.values()), mask, shape), torch.from_numpy(mask)).to(device)
    return batch


def batch_dtype(parts: Iterable[np.ndarray]) -> np.dtype:
    dtype = np.result_type(np.uint8, *{part.dtype for part in parts})
    return np.dtype(np.int32) if dtype == np.uint16 else dtype


def _padded(parts: Sequence[tuple[Track, np.ndarray]], mask: np.ndarray, shape: Shape) -> torch.Tensor:
    resident = [(track, rows) for track, rows in parts if isinstance(track, Resident)]
    if parts and len(resident) == len(parts):
        index = np.zeros(mask.shape, np.int64)
        index[mask] = np.concatenate([track.start + rows for track, rows in resident])
        return resident[0][0].table[torch.from_numpy(index)]
    taken = [track[rows] for track, rows in parts]
    values = np.zeros((*mask.shape, *shape), batch_dtype(taken))
    for k, part in zip(np.flatnonzero(mask[:, 0]), taken, strict=True):
        values[k, : len(part)] = part
    return torch.from_numpy(values)


def _rows(clip: Clip, label: str, needs: Mapping[str, Shape]) -> tuple[Track, np.ndarray] | None:
    track, lead = clip.example.tracks.get(label), clip.example.lead(needs)
    if track is None or lead is None:
        return None
    length, lead_length = track.shape[0], lead.shape[0]
    start = clip.start * length // lead_length
    stop = max(start + 1, (clip.stop or lead_length) * length // lead_length)
    if clip.most_rows and stop - start > clip.most_rows:
        return track, np.linspace(start, stop - 1, clip.most_rows).round().astype(int)
    return track, np.arange(start, stop)


def fit_scalers(front: Front, examples: Sequence[Example]) -> None:
    for source, scaler, encoder in zip(front.plan.inputs, front.scalers, front.encoders, strict=True):
        if isinstance(scaler, Standardise):
            tracks = [e.tracks[source.spec.label] for e in examples if source.spec.label in e.tracks]
            rows = max(1, _SCALER_VALUES // int(np.prod(source.shape)))
            tracks = tracks[:: -(-len(tracks) // rows)]
            each = max(1, rows // len(tracks))
            sample = [track[np.arange(0, track.shape[0], -(-track.shape[0] // each))] for track in tracks]
            scaler.fit(torch.from_numpy(np.concatenate(sample)))
        if isinstance(encoder, SeriesEncoder):
            label = source.spec.label
            clips = [Clip(example, most_rows=1024) for example in examples if label in example.tracks]
            values, mask = collate(clips[:: -(-len(clips) // 512)], {label: source.shape}, torch.device("cpu"))[label]
            encoder.fit(Stream(scaler(values), mask))


def mean_vectors(examples: Sequence[Example], inputs: Sequence[Input]) -> torch.Tensor:
    """(N, D): the inputs side by side, each averaged over time and space. A missing one is zeros."""
    vectors = []
    for example in examples:
        parts = []
        for source in inputs:
            track, width = example.tracks.get(source.spec.label), source.shape[-1]
            rows = track[np.arange(0, track.shape[0], -(-track.shape[0] // 512))] if track else np.zeros(width)
            parts.append(rows.reshape(-1, width).mean(0, dtype=np.float32))
        vectors.append(np.concatenate(parts))
    return torch.from_numpy(np.stack(vectors))


def chunks(values: Sequence | np.ndarray, size: int) -> list:
    return [values[start : start + size] for start in range(0, len(values), size)]
