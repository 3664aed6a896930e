"""`eval`."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from vidseq import progress
from vidseq.errors import VidseqError
from vidseq.garbage import collecting_rarely
from vidseq.machine import Compute
from vidseq.metrics.captions import CAPTION_METRICS
from vidseq.workflows.held_out import held_out
from vidseq.workflows.results import Evaluation
from vidseq.workflows.runs import find_run
from vidseq.workflows.workspace import Place, Reading, Workspace

ACTION_METRICS = ("top1", "top5", "mean_class", "map", "f1_macro", "f1_weighted", "mae", "rmse", "r2", "pearson")
RETRIEVAL_METRICS = ("medr", "recall", *(f"{way}_{k}" for way in ("t2i", "i2t") for k in ("medr", "r1", "r5", "r10")))
SENTENCE_METRICS = (*CAPTION_METRICS, "meteor")


@collecting_rarely()
def evaluate(
    run: Place = None,
    *,
    metrics: Sequence[str] = (),
    split: Literal["train", "val", "test"] = "test",
    data: Place = None,
    reading: Reading = None,
    ranking: Literal["rerank", "likelihood", "embedding"] = "rerank",
    settings: Reading = None,
    compute: Compute = Compute(),
    workdir: Place = None,
) -> Evaluation:
    """Score a run on a split of its own data, or on other `data`. `settings` change how captions are searched for."""
    legal = (*ACTION_METRICS, *SENTENCE_METRICS, *RETRIEVAL_METRICS)
    if unknown := [name for name in metrics if name not in legal]:
        raise VidseqError(f"There is no metric {unknown[0]!r}. Choose from {', '.join(legal)}.")
    tasks = ["action"] * all(m in ACTION_METRICS for m in metrics) + ["caption", "describe"] * all(
        m not in ACTION_METRICS for m in metrics
    )
    if not tasks:
        raise VidseqError(f"No run has all of {', '.join(metrics)}: some score classes and some score sentences.")
    workspace = Workspace(workdir)
    found = find_run(workspace, run, tasks)
    if settings and found.task == "action":
        raise VidseqError(f"--set changes how captions are searched for, and {found.name} writes none.")
    results = []
    for fold in found.folds:
        if split == "val" and data is None and fold.record.refitted:
            progress.say("This run was refitted on its validation data. These scores are from before that.")
            count = sum(side == "val" for side, _, _ in fold.record.items.values())
            results.append(Evaluation(metrics=fold.record.validation, count=count, signature="split:val,before-refit"))
            continue
        chosen = held_out(fold, workspace, split, data, reading, compute)
        if found.task == "action":
            from vidseq.workflows.evaluate_action import evaluate_action

            result = evaluate_action(fold, workspace, chosen, metrics, compute)
        else:
            from vidseq.workflows.evaluate_caption import evaluate_caption

            result = evaluate_caption(fold, workspace, chosen, metrics, ranking, settings, compute)
        result.signature, result.absent = f"{result.signature}|split:{chosen.origin}", chosen.absent
        results.append(result)
    return (results[0] if len(results) == 1 else _mean(results)).model_copy(update={"run": found.name, "split": split})


def _mean(folds: Sequence[Evaluation]) -> Evaluation:
    def average(rows: Sequence[dict[str, float]]) -> dict[str, float]:
        return {key: fmean(row[key] for row in rows if key in row) for key in rows[0]}

    def tables(found: Sequence[dict[str, dict[str, float]]]) -> dict[str, dict[str, float]]:
        return {name: average([table[name] for table in found if name in table]) for name in found[0]}

    return Evaluation(
        metrics=average([fold.metrics for fold in folds]),
        count=sum(fold.count for fold in folds),
        signature=folds[0].signature.replace("fold:1", f"mean-of-folds:{len(folds)}"),
        absent=sum(fold.absent for fold in folds),
        streams=tables([fold.streams for fold in folds]),
        per_class=tables([fold.per_class for fold in folds]),
        folds=[fold.metrics for fold in folds],
        answers=folds[0].answers,
        failed=list({failure.id: failure for fold in folds for failure in fold.failed}.values()),
    )
