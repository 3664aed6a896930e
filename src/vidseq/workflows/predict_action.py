"""An action run's answers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vidseq.datasets.item import Item
from vidseq.machine import Compute
from vidseq.training.run import Run
from vidseq.training.targets import Targets
from vidseq.workflows.results import Failure, Prediction
from vidseq.workflows.scoring import score_items
from vidseq.workflows.segments import count_bouts, find_segments
from vidseq.workflows.workspace import Workspace


def predict_action(
    run: Run, workspace: Workspace, items: Sequence[Item], folder_rate: float, attention: Path | None, compute: Compute
) -> tuple[list[Prediction], list[Failure]]:
    scored = score_items(run, workspace, items, folder_rate, compute)
    rows = zip(scored.examples, scored.by_item(scored.fused), scored.times, strict=True)
    predictions = [_answer(scored.plan.targets, example.item.id, scores, times) for example, scores, times in rows]
    if attention:
        from vidseq.workflows.attention import draw_on_videos

        for prediction, path in zip(
            predictions, draw_on_videos(run, scored, attention, folder_rate, compute), strict=True
        ):
            prediction.attention = str(path)
    return predictions, scored.failed


def _answer(targets: Targets, path: str, scores: np.ndarray, times: np.ndarray) -> Prediction:
    if targets.per_frame:
        segments = find_segments(targets, scores, times)
        return Prediction(path=path, segments=segments, totals=count_bouts(targets.classes, segments) or None)
    if targets.kind == "value":
        return Prediction(path=path, value=float(scores[0, 0]))
    order = (-scores[0]).argsort(kind="stable")
    shown = [k for k in order if scores[0, k] >= targets.thresholds[k]] if targets.thresholded else order[:5]
    best = {targets.classes[k]: float(scores[0, k]) for k in shown}
    label = ";".join(best) if targets.thresholded else targets.classes[order[0]]
    return Prediction(path=path, label=label, score=max(best.values(), default=float(1 - scores.max())), scores=best)
