"""Scoring a caption or description run."""

from collections.abc import Sequence
from dataclasses import replace

from vidseq import progress
from vidseq.errors import VidseqError
from vidseq.machine import Compute
from vidseq.metrics.captions import CAPTION_METRICS, score_captions
from vidseq.metrics.retrieval import score_retrieval
from vidseq.metrics.score import Score
from vidseq.training.examples import mean_vectors
from vidseq.training.retrieval import Ranking, match, queries
from vidseq.training.run import Run
from vidseq.training.slots import infer
from vidseq.workflows.evaluate import RETRIEVAL_METRICS
from vidseq.workflows.held_out import HeldOut
from vidseq.workflows.results import Evaluation, evaluation, require_any
from vidseq.workflows.workspace import Reading, Workspace
from vidseq.workflows.writing import Writing, start_writing


def evaluate_caption(
    run: Run,
    workspace: Workspace,
    chosen: HeldOut,
    metrics: Sequence[str],
    ranking: Ranking,
    settings: Reading,
    compute: Compute,
) -> Evaluation:
    items = [item for item in chosen.items if item.captions]
    if not items:
        raise VidseqError(f"None of the {len(chosen.items):,} items has a caption to score against.")
    if len(items) < len(chosen.items):
        progress.say(f"Left out {len(chosen.items) - len(items):,} items that have no caption.")
    writing = start_writing(run, workspace, items, chosen.folder_rate, compute)
    require_any(writing.examples, writing.failed)
    writer, references = writing.writer, [example.item.captions for example in writing.examples]
    scores: dict[str, Score] = {}
    captions: list[str] = []
    if names := [name for name in metrics or CAPTION_METRICS if name not in RETRIEVAL_METRICS]:
        how = writing.search_settings(settings).signature
        captions = writing.captions(settings)
        found = score_captions(captions, references, names, writer.plan.tokenizer)
        scores |= {name: replace(score, signature=f"{score.signature}|{how}") for name, score in found.items()}
    if writer.plan.slots and not metrics:
        scores |= _slot_scores(writing)
    if any(name in RETRIEVAL_METRICS for name in metrics):
        sentences, relevant = queries(writer, writing.examples)
        progress.say(
            f"Gallery: {len(references):,} items, with {len(sentences) / len(references):.3g} references each."
        )
        found = score_retrieval(match(writer, writing.examples, sentences, ranking, writing.placement), relevant)
        scores |= {
            name: replace(score, signature=f"{score.signature}|ranking:{ranking}") for name, score in found.items()
        }
    return evaluation(scores, len(references), failed=writing.failed, answers=(writing, captions))


def _slot_scores(writing: Writing) -> dict[str, Score]:
    """The baseline that needs no decoder and, with media, the CRF's accuracy with and without its pair terms."""
    writer, items = writing.writer, [example.item for example in writing.examples]
    slots, best = writer.plan.slots, writer.slots_of(writing.examples)[1]
    assert slots is not None
    typical = [writer.spell(tokens, item) for tokens, item in zip(slots.nearest_sentences(best), items, strict=True)]
    baseline = score_captions(typical, [item.captions for item in items], ["bleu4", "cider"], writer.plan.tokenizer)
    scores = {f"baseline_{name}": score for name, score in baseline.items()}
    labelled = [k for k, item in enumerate(items) if item.slots]
    if writer.crf_without_pairs and labelled:
        truth = slots.labelling(items)[labelled]
        alone = infer(writer.crf_without_pairs, mean_vectors(writing.examples, writer.plan.vectors))[1]
        right, right_alone = ((found[labelled] == truth).float().mean(0) for found in (best, alone))
        values = {"slot_accuracy": right.mean(), "slot_accuracy_no_pairs": right_alone.mean()}
        values |= {f"slot_accuracy.{slot}": share for slot, share in zip(slots.values, right, strict=True)}
        scores |= {name: Score(float(value), len(labelled), "") for name, value in values.items()}
    return scores
