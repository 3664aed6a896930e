"""What the report shows of an action run's answers on its test split."""

from collections import defaultdict

import numpy as np

from vidseq.datasets.item import Item
from vidseq.report import charts
from vidseq.report.cards import card_for
from vidseq.report.content import ActionDetails, Card, Confusion, Spans, Timeline
from vidseq.training.run import Run
from vidseq.training.targets import Targets
from vidseq.workflows.scoring import Scored
from vidseq.workflows.segments import find_segments

_MISTAKES, _FRAMES, _TIMELINES, _LANES = 8, 4, 6, 12


def action_details(run: Run, scored: Scored) -> ActionDetails:
    targets, scores, truth = scored.plan.targets, scored.fused, scored.truth
    said, details = _decisions(targets, scores), ActionDetails()
    errors = _errors(targets, scores, said, truth)
    if targets.kind == "class":
        known, counts = truth.any(1), np.zeros((targets.outputs,) * 2, int)
        np.add.at(counts, (truth[known].argmax(1), said[known].argmax(1)), 1)
        details.confusion = Confusion([*targets.classes, "(no label)"][: targets.outputs], counts)
    elif targets.kind == "value":
        details.scatter = charts.scatter(truth[:, 0], scores[:, 0])
    if targets.per_frame:
        order = np.argsort([own.mean() for own in scored.by_item(errors)], kind="stable")
        shown = order[np.unique(np.linspace(0, len(order) - 1, _TIMELINES).round().astype(int))]
        rows = scored.by_item(scores)
        details.timelines = [_timeline(targets, scored.examples[k].item, rows[k], scored.times[k]) for k in shown]
    else:
        worst = [k for k in (-errors).argsort(kind="stable")[:_MISTAKES] if errors[k]]
        details.mistakes = [_mistake(run, scored, k, scores[k], said[k]) for k in worst]
    return details


def _decisions(targets: Targets, scores: np.ndarray) -> np.ndarray:
    """The model's answers, in the form of the truth."""
    if targets.kind == "value":
        return scores
    if not targets.thresholded:
        return scores.argmax(1)[:, None] == np.arange(targets.outputs)
    active = targets.exclusive(scores) >= np.array(targets.thresholds)
    return np.column_stack([active, ~active.any(1)])[:, : targets.outputs]


def _errors(targets: Targets, scores: np.ndarray, said: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each row, how far off or how sure of a wrong answer the model was. 0 is right."""
    if targets.kind == "value":
        return np.nan_to_num(np.abs(scores - truth)[:, 0])
    wrong = (said != (truth > 0)) & (said if targets.kind == "class" else True)
    return (np.abs(scores - truth) * wrong).max(1)


def _mistake(run: Run, scored: Scored, row: int, scores: np.ndarray, said: np.ndarray) -> Card:
    plan, item = scored.plan, scored.examples[row].item
    card, classes = card_for(item, run.record.request, _FRAMES, with_flow=True), plan.targets.classes
    if plan.targets.kind == "value":
        card.answer, card.truth = f"{scores[0]:.4g}", [f"{item.value:.4g}"]
        return card
    card.answer = "; ".join(f"{classes[k]} ({scores[k]:.2f})" for k in np.flatnonzero(said)) or "(no label)"
    card.truth = [
        f"{label} ({scores[classes.index(label)]:.2f})" if label in classes else f"{label} (never seen in training)"
        for label in item.labels
    ] or ["(no label)"]
    if len(plan.streams) > 1 and plan.targets.kind == "class":
        alone = zip(plan.streams, scored.streams[:, row], strict=True)
        card.note = " · ".join(f"{name}: {classes[own.argmax()]}" for name, own in alone if np.isfinite(own).all())
    return card


def _timeline(targets: Targets, item: Item, scores: np.ndarray, times: np.ndarray) -> Timeline:
    """The segments are those that `predict` gives."""
    timeline = Timeline(item.id, float(times[0]), float(times[-1] + (np.diff(times[-2:]).sum() or 1)))
    if targets.kind == "value":
        timeline.chart = charts.series(times, targets.truth(item, times)[:, 0], scores[:, 0])
        return timeline
    lanes: dict[str, tuple[Spans, Spans]] = defaultdict(lambda: ([], []))
    for interval in item.intervals:
        if interval.label:
            lanes[interval.label][0].append((interval.start_seconds, interval.end_seconds))
    for segment in find_segments(targets, scores, times):
        lanes[segment.label or ""][1].append((segment.start, segment.end))
    longest = sorted(lanes, key=lambda label: sum(a - b for spans in lanes[label] for a, b in spans))
    timeline.classes = {label: lanes[label] for label in sorted(longest[:_LANES])}
    return timeline
