"""A whole captioning or description model: front end, decoder, joint embedding and, with slots, the CRF."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from vidseq.datasets.item import Item
from vidseq.decoding.consensus import Consensus
from vidseq.decoding.search import SearchSettings, search
from vidseq.errors import VidseqError
from vidseq.features.devices import Placement
from vidseq.models.base import Batch
from vidseq.models.caption.captioner import Captioner, State
from vidseq.models.caption.embedding import JointEmbedding
from vidseq.models.describe.crf import SlotCrf
from vidseq.models.front import Front, FrontPlan, Input
from vidseq.models.table import Task, model_class
from vidseq.text.tokenizer import detokenize, tokenize
from vidseq.text.vocabulary import END, Vocabulary
from vidseq.training.examples import Clip, Example, Held, chunks, collate, mean_vectors
from vidseq.training.settings import CaptionSettings
from vidseq.training.slots import SlotPlan, infer

SLOTS = "slots"  # the decoder's input, in the form that it reads
SLOT_SHARES = "slots.shares"


class WriterPlan(BaseModel):
    task: Task
    model: str
    options: dict[str, Any]
    settings: CaptionSettings
    front: FrontPlan
    vectors: list[Input]  # what the embedding and the CRF read
    tokenizer: str
    words: list[str]
    slots: SlotPlan | None = None
    remembered: int = 0  # the length of the training captions that it keeps
    rerank_weight: float = 0.5
    clip_seconds: float = 0.0  # the usual length of what it was taught to describe


class Writer(nn.Module):
    captions: Tensor

    def __init__(self, plan: WriterPlan) -> None:
        super().__init__()
        self.plan, self.vocabulary = plan, Vocabulary(plan.words)
        self.front = Front(plan.front)
        kind, width = model_class(plan.task, plan.model), sum(source.shape[-1] for source in plan.vectors)
        self.captioner: Captioner = kind(self.front.shapes, len(self.vocabulary), kind.Options(**plan.options))
        self.embedding = JointEmbedding(width, len(self.vocabulary), plan.settings.joint_width)
        self.register_buffer("captions", torch.zeros(plan.remembered, dtype=torch.int32))
        self.crf = self.crf_without_pairs = None
        if plan.slots and plan.slots.from_media:
            self.crf, self.crf_without_pairs = (SlotCrf(width, plan.slots.sizes, pairs) for pairs in (True, False))

    @classmethod
    def untrained(cls, plan: WriterPlan) -> "Writer":
        writer = cls(plan)
        if plan.front.tuned_inputs:
            writer.front.add_backbones()
        return writer

    def encode(self, text: str, item: Item | None = None) -> list[int]:
        tokens = tokenize(text, self.plan.tokenizer)
        if self.plan.slots and item:
            tokens = self.plan.slots.blank_out(tokens, item, self.plan.tokenizer)
        return self.vocabulary.encode(tokens)

    def spell(self, tokens: Sequence[str], item: Item) -> str:
        return detokenize(self.plan.slots.fill_in(tokens, item) if self.plan.slots else tokens, self.plan.tokenizer)

    def slots_of(self, examples: Sequence[Example]) -> tuple[list[Tensor], Tensor]:
        """Each slot's probabilities, and the best labelling. With media, the table's slots are never looked at."""
        assert self.plan.slots is not None
        if self.crf:
            return infer(self.crf, mean_vectors(examples, self.plan.vectors))
        shares = self.plan.slots.given_probabilities([example.item for example in examples])
        return shares, torch.stack([block.argmax(1) for block in shares], 1)

    def prepared(self, examples: Sequence[Example], slots: tuple[list[Tensor], Tensor] | None = None) -> list[Example]:
        """The examples with the input that a slot decoder reads."""
        plan = self.plan.slots
        if plan is None or not examples:
            return list(examples)
        blocks, best = slots or self.slots_of(examples)
        shares = torch.cat(blocks, 1)[:, None].numpy()
        inputs: Any = shares
        if self.captioner.reads == "labels":
            hot = [nn.functional.one_hot(states, size) for states, size in zip(best.T, plan.sizes, strict=True)]
            inputs = torch.cat(hot, 1)[:, None].float().numpy()
        elif self.captioner.reads == "words":
            spelled = (
                self.vocabulary.encode(plan.words(labelling, self.plan.tokenizer)) for labelling in best.tolist()
            )
            inputs = [np.array(words or [END], np.int32)[:, None] for words in spelled]
        return [
            replace(e, tracks={**e.tracks, SLOTS: Held(value), SLOT_SHARES: Held(share)})
            for e, value, share in zip(examples, inputs, shares, strict=True)
        ]

    def load(self, examples: Sequence[Example], device: torch.device) -> Batch:
        pictures = self.plan.front.inputs[0].spec.encoder in ("backbone", "pixels", "imported")
        most = self.plan.settings.most_frames if pictures else None
        return collate([Clip(example, most_rows=most) for example in examples], self.front.needs, device)

    def start(self, batch: Batch) -> State:
        return self.captioner.start(self.front(batch))

    def states(self, examples: Sequence[Example], size: int, placement: Placement) -> Iterator[tuple[range, State]]:
        """The starting state of each chunk of prepared examples. The caller's block runs under autocast too."""
        with torch.no_grad(), placement.autocast():
            for rows in chunks(range(len(examples)), min(size, 8) if self.front.backbones else size):
                yield rows, self.start(self.load([examples[k] for k in rows], placement.device))

    def remember(self, captions: Sequence[Sequence[list[int]]]) -> None:
        """Keep training items' captions for consensus: END closes a sentence, and -1 an item."""
        flat = [word for own in captions for word in (*(w for words in own for w in (*words, END)), -1)]
        self.captions, self.plan.remembered = torch.tensor(flat, dtype=torch.int32), len(flat)

    def _recall(self) -> list[list[list[int]]]:
        def split(values: list[int], closer: int) -> list[list[int]]:
            return [list(run) for is_closer, run in groupby(values, lambda value: value == closer) if not is_closer]

        return [split(own, END) for own in split(self.captions.tolist(), -1)]

    def write(self, examples: Sequence[Example], settings: SearchSettings, placement: Placement) -> list[str]:
        states = self.states(examples, max(1, 768 // settings.width), placement)
        candidates = [ranked for _, state in states for ranked in search(self.captioner.step, state, settings)]
        sentences = [ranked[0][1] for ranked in candidates]
        if settings.search == "consensus" and examples:
            if not self.plan.remembered:
                raise VidseqError("search=consensus needs training captions, and this run kept none. Use beam.")
            vectors = mean_vectors(examples, self.plan.vectors).to(placement.device)
            sentences = Consensus(self.embedding, self._recall()).choose(candidates, vectors)
        return [self.spell(self.vocabulary.decode(words), e.item) for words, e in zip(sentences, examples, strict=True)]
