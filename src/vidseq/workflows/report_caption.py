"""What the report shows of a caption or description run's sentences on its test split."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

import numpy as np

from vidseq.datasets.item import Item
from vidseq.errors import VidseqError
from vidseq.metrics.cider import CiderReward
from vidseq.report.cards import card_for
from vidseq.report.content import CaptionDetails, Card, Query
from vidseq.text.tokenizer import tokenize
from vidseq.training.retrieval import match, queries
from vidseq.training.run import Run
from vidseq.workflows.attention import find_gaze
from vidseq.workflows.writing import Writing

_CARDS, _FRAMES, _REFERENCES, _QUERIES, _HITS = 4, 2, 5, 4, 5


def caption_details(run: Run, writing: Writing, captions: Sequence[str]) -> CaptionDetails:
    items = [example.item for example in writing.examples]
    cider = _each_cider(captions, items, writing.writer.plan.tokenizer)
    order, size = (-cider).argsort(kind="stable"), max(1, min(_CARDS, len(items) // 3))
    best, rest = np.split(order, [size])
    worst, middle = rest[::-1][:size], rest[:-size]
    groups = {"Best": best, "Typical": middle[max(0, len(middle) - size) // 2 :][:size], "Worst": worst}

    def scored_card(k: int) -> Card:
        card = _card(run, items[k], _FRAMES)
        card.answer, card.truth = captions[k], list(items[k].captions[:_REFERENCES])
        card.note = " · ".join(filter(None, (f"CIDEr {cider[k]:.2f}", card.note and f"in the data: {card.note}")))
        return card

    gazes = {}
    for title, rows in groups.items():
        for k in rows[:1]:
            with suppress(VidseqError):  # the model has no attention, or the item no picture
                gazes[f"{title}: {items[k].id}"] = find_gaze(run, writing, writing.examples[k], captions[k])
    gallery = {title: [scored_card(k) for k in rows] for title, rows in groups.items()}
    return CaptionDetails(gallery, gazes, _searches(run, writing, items))


def _card(run: Run, item: Item, frames: int) -> Card:
    card = card_for(item, run.record.request, frames)
    card.note = ", ".join(f"{slot}={value}" for slot, value in item.slots.items() if value)
    return card


def _each_cider(captions: Sequence[str], items: Sequence[Item], tokenizer: str) -> np.ndarray:
    numbers = defaultdict[str, int](count().__next__)

    def encode(text: str) -> list[int]:
        return [numbers[word] for word in tokenize(text, tokenizer)]

    reward = CiderReward([list(map(encode, item.captions)) for item in items])
    return reward(range(len(items)), list(map(encode, captions)))


def _searches(run: Run, writing: Writing, items: Sequence[Item]) -> list[Query]:
    """The sentences are evenly spaced through the split, not picked for their results."""
    texts = [text for item in items for text in item.captions]
    sentences, relevant = queries(writing.writer, writing.examples)
    asked = range(0, len(texts), -(-len(texts) // _QUERIES))
    scores = match(writing.writer, writing.examples, [sentences[k] for k in asked], "rerank", writing.placement)
    return [
        Query(
            texts[k],
            rank=int(relevant[k, ranked].argmax()) + 1,
            gallery=len(items),
            hits=[(_card(run, items[hit], 1), bool(relevant[k, hit])) for hit in ranked[:_HITS]],
        )
        for k, ranked in zip(asked, (-scores).argsort(kind="stable"), strict=True)
    ]
