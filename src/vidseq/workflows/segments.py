"""From a score at each frame to segments in seconds."""

from collections import defaultdict

import numpy as np

from vidseq.training.targets import Targets
from vidseq.workflows.results import Bouts, Segment


def find_segments(targets: Targets, scores: np.ndarray, times: np.ndarray) -> list[Segment]:
    """A frame holds until the next one's time."""
    edges = np.append(times, times[-1] + (np.median(np.diff(times)) if len(times) > 1 else 0)).round(3).tolist()
    if targets.kind == "value":
        return [
            Segment(start=a, end=b, value=v) for a, b, v in zip(edges, edges[1:], scores[:, 0].tolist(), strict=False)
        ]
    active = targets.exclusive(scores) >= np.array(targets.thresholds)
    segments = []
    for k, label in enumerate(targets.classes):
        bouts: list[list[int]] = []
        for start, stop in np.flatnonzero(np.diff(active[:, k], prepend=False, append=False)).reshape(-1, 2).tolist():
            gap = slice(bouts[-1][1] if bouts else start, start)
            taken = targets.kind == "class" and active[gap].any()  # exclusive classes must not come to overlap
            if bouts and not taken and edges[start] - edges[gap.start] < targets.shortest_seconds:
                bouts[-1][1] = stop
            else:
                bouts.append([start, stop])
        segments += [
            Segment(start=edges[start], end=edges[stop], label=label, score=float(scores[start:stop, k].mean()))
            for start, stop in bouts
            if edges[stop] - edges[start] >= targets.shortest_seconds
        ]
    return sorted(segments, key=lambda segment: segment.start)


def count_bouts(classes: list[str], segments: list[Segment]) -> dict[str, Bouts]:
    lengths = defaultdict(list)
    for segment in segments:
        lengths[segment.label].append(segment.end - segment.start)
    return {label: Bouts(bouts=len(lengths[label]), seconds=round(sum(lengths[label]), 3)) for label in classes}
