import numpy as np

from vidseq.training.targets import Targets
from vidseq.workflows.segments import find_segments


def segments(frames):
    targets = Targets(kind="class", per_frame=True, classes=["a", "b"], thresholds=[0.5, 0.5], shortest_seconds=2.5)
    scores = np.eye(3)[["ab.".index(frame) for frame in frames]]
    return [(s.label, s.start, s.end) for s in find_segments(targets, scores, np.arange(len(frames), dtype=float))]


def test_flicker_is_bridged_or_dropped():
    assert segments("aa.aa....b....bbb") == [("a", 0, 5), ("b", 14, 17)]


def test_exclusive_classes_never_overlap():
    assert segments("aaabbabbb") == [("a", 0, 3), ("b", 6, 9)]
