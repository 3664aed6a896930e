"""Scoring every sentence against every item."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch

from vidseq import progress
from vidseq.decoding.ranking import PrefixTree, minus_prior
from vidseq.features.devices import Placement
from vidseq.metrics.retrieval import score_retrieval
from vidseq.models.caption.captioner import padded
from vidseq.models.caption.embedding import SHARPNESS
from vidseq.training.examples import Example, chunks, mean_vectors
from vidseq.training.writer import Writer

Ranking = Literal["rerank", "likelihood", "embedding"]
Sentences = Sequence[Sequence[int]]

_SHORTLIST = 16
_TREE_SENTENCES = 512  # these two bound the exact method's memory
_TREE_ITEMS = 4


def match(
    writer: Writer, examples: Sequence[Example], sentences: Sentences, ranking: Ranking, placement: Placement
) -> np.ndarray:
    """(sentences, examples), higher being a better match."""
    if ranking == "likelihood":
        return minus_prior(_all_likelihoods(writer, examples, sentences, placement))
    similarity = _similarities(writer, examples, sentences, placement)
    if ranking == "embedding":
        return similarity
    return similarity + writer.plan.rerank_weight * _evidence(writer, examples, sentences, similarity, placement)


def queries(writer: Writer, examples: Sequence[Example]) -> tuple[list[list[int]], np.ndarray]:
    """Every caption, and which examples (sentences, examples) it belongs to. An identical caption is a hit."""
    texts = [
        (k, " ".join(text.lower().split()), writer.encode(text, e.item))
        for k, e in enumerate(examples)
        for text in e.item.captions
    ]
    owners: dict[str, list[int]] = {}
    for k, text, _ in texts:
        owners.setdefault(text, []).append(k)
    relevant = np.zeros((len(texts), len(examples)), bool)
    for row, (_, text, _) in zip(relevant, texts, strict=True):
        row[owners[text]] = True
    return [words for _, _, words in texts], relevant


def choose_rerank_weight(writer: Writer, val: Sequence[Example], placement: Placement) -> float:
    sentences, relevant = queries(writer, val)
    # Every item stays in the gallery, but a thousand queries are enough to choose one number.
    every = -(-len(sentences) // 1000)
    sentences, relevant = sentences[::every], relevant[::every]
    similarity = _similarities(writer, val, sentences, placement)
    evidence = _evidence(writer, val, sentences, similarity, placement, both_ways=False)
    gallery = relevant.any(0)

    def recall(weight: float) -> float:
        scores = score_retrieval((similarity + weight * evidence)[:, gallery], relevant[:, gallery])
        return sum(scores[f"t2i_r{k}"].value for k in (1, 5))

    return max((0.5, 0.25, 1.0, 0.125, 2.0, 0.0), key=recall)


@torch.no_grad()
def _similarities(
    writer: Writer, examples: Sequence[Example], sentences: Sentences, placement: Placement
) -> np.ndarray:
    pictures = writer.embedding.embed_pictures(mean_vectors(examples, writer.plan.vectors).to(placement.device))
    texts = (writer.embedding.embed_sentences(padded(part, placement.device)) for part in chunks(sentences, 1024))
    return np.concatenate([(SHARPNESS * part @ pictures.T).cpu().numpy() for part in texts])


def _evidence(
    writer: Writer,
    examples: Sequence[Example],
    sentences: Sentences,
    similarity: np.ndarray,
    placement: Placement,
    both_ways: bool = True,
) -> np.ndarray:
    """The paper's score on the pairs that the embedding shortlists. Other pairs get the shortlists' worst."""
    listed = _top(similarity, max(_SHORTLIST, 256 // len(sentences)))
    if both_ways and len(sentences) > _SHORTLIST:
        listed |= _top(similarity.T, _SHORTLIST).T
    needed = np.flatnonzero(listed.any(0))
    lengths = np.array(list(map(len, sentences)))
    likelihoods = np.full(similarity.shape, -np.inf, np.float32)
    for rows, state in writer.states([examples[k] for k in needed.tolist()], 128, placement):
        texts, owners = np.nonzero(listed[:, needed[rows]])
        for part in chunks(np.argsort(lengths[texts], kind="stable"), 256):
            words = padded([sentences[k] for k in texts[part]], placement.device)[:, None]
            losses = writer.captioner.word_losses(state.keep(torch.from_numpy(owners[part])), words)[0]
            likelihoods[texts[part], needed[rows][owners[part]]] = -losses.sum((1, 2)).cpu().numpy()
    return minus_prior(likelihoods).clip(-10) + 10


def _top(scores: np.ndarray, count: int) -> np.ndarray:
    listed = np.zeros(scores.shape, bool)
    np.put_along_axis(listed, np.argpartition(-scores, min(count, scores.shape[1]) - 1, axis=1)[:, :count], True, 1)
    return listed


def _all_likelihoods(
    writer: Writer, examples: Sequence[Example], sentences: Sentences, placement: Placement
) -> np.ndarray:
    groups = chunks(sorted(range(len(sentences)), key=lambda k: list(sentences[k])), _TREE_SENTENCES)
    trees = [PrefixTree([sentences[k] for k in group], placement.device) for group in groups]
    size = _TREE_ITEMS * _TREE_SENTENCES // len(groups[0])
    likelihoods = np.empty((len(sentences), len(examples)), np.float32)
    with progress.forecast("Ranking", len(examples), "items", "--ranking rerank would cut it.") as advance:
        for rows, state in writer.states(examples, min(size, 256), placement):
            for group, tree in zip(groups, trees, strict=True):
                likelihoods[group, rows.start : rows.stop] = (
                    tree.likelihoods(writer.captioner.step, state).cpu().numpy()
                )
            advance(len(rows))
    return likelihoods
