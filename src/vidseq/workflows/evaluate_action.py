"""Scoring an action run."""

from collections.abc import Sequence

import numpy as np

from vidseq import progress
from vidseq.errors import VidseqError
from vidseq.machine import Compute
from vidseq.metrics.classification import confidence_interval, per_class_accuracy, precision_recall
from vidseq.training.run import Run
from vidseq.workflows.held_out import HeldOut
from vidseq.workflows.results import Evaluation, evaluation, require_any
from vidseq.workflows.scoring import score_items
from vidseq.workflows.workspace import Workspace


def evaluate_action(
    run: Run, workspace: Workspace, chosen: HeldOut, metrics: Sequence[str], compute: Compute
) -> Evaluation:
    scored = score_items(run, workspace, chosen.items, chosen.folder_rate, compute)
    require_any(scored.examples, scored.failed)
    targets, fused, truth = scored.plan.targets, scored.fused, scored.truth
    items = [example.item for example in scored.examples]
    if targets.per_frame != any(item.intervals for item in items):
        raise VidseqError(
            f"{run.name} labels {'each frame' if targets.per_frame else 'whole clips'}, and these items do not."
        )
    if targets.kind == "class" and (several := [item.id for item in items if len(item.labels) > 1]):
        raise VidseqError(f"{run.name} gives one label a clip, and these have several: {progress.examples(several)}.")
    labels = {label for item in items for label in (*item.labels, *(i.label for i in item.intervals)) if label}
    if unseen := sorted(labels - set(targets.classes)):
        outcome = "They are left out" if targets.thresholded else "Their items count as errors"
        progress.say(f"Training never saw these classes: {progress.examples(unseen)}. {outcome}.")

    scores = targets.score(fused, truth)
    if lacking := [name for name in metrics if name not in scores]:
        raise VidseqError(f"{run.name} has no {lacking[0]}. Its metrics are {', '.join(scores)}.")
    result = evaluation({name: scores[name] for name in metrics or scores}, len(items), failed=scored.failed)
    result.answers = scored
    result.streams = scored.plan.stream_metrics(scored.streams, truth)
    first = next(iter(result.metrics))
    result.metrics |= {f"{first}_{name}": own[first] for name, own in result.streams.items()}
    if targets.thresholded:
        positive = truth[:, : len(targets.classes)] > 0
        rows = zip(
            targets.classes,
            *precision_recall(targets.exclusive(fused), positive, np.array(targets.thresholds)),
            positive.sum(0),
            strict=True,
        )
        result.per_class = {
            name: {"precision": float(p), "recall": float(r), "count": int(n)} for name, p, r, n in rows
        }
    elif targets.kind == "class":
        correct = truth[np.arange(len(truth)), fused.argmax(1)] > 0
        result.interval = confidence_interval(correct, [item.group or item.id for item in items])
        if (known := truth.any(1)).any():
            result.per_class = {
                targets.classes[k]: {"top1": accuracy, "count": int(truth[:, k].sum())}
                for k, accuracy in per_class_accuracy(fused[known], truth[known].argmax(1)).items()
            }
    return result
