"""Slots: their values, the CRF's training, and the form in which a decoder reads them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from vidseq.datasets.item import Item
from vidseq.models.describe.crf import SlotCrf
from vidseq.text.tokenizer import tokenize
from vidseq.training.loop import Trainer
from vidseq.training.settings import LoopSettings
from vidseq.training.updates import Objective

_FOLDS = 4
_CRF = LoopSettings(epochs=12, min_steps=300, batch_size=128, learning_rate=2e-3, weight_decay=0.1)


def marker(slot: str) -> str:
    """A token that stands for a slot. No tokenizer leaves a space in one, so no word can be taken for it."""
    return f"<slot {slot}>"


class SlotPlan(BaseModel):
    values: dict[str, list[str]]  # the empty value comes first
    copied: list[str] = []  # slots such as names, whose text is pasted into the sentence
    from_media: bool
    typical: list[tuple[list[int], list[str]]] = []  # each training labelling's most typical sentence

    @property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.values.values()]

    def state(self, slot: str, value: str) -> int:
        """-1 for a value that training never saw. A copied slot is only present or empty."""
        if slot in self.copied:
            return int(bool(value))
        return self.values[slot].index(value) if value in self.values[slot] else -1

    def labelling(self, items: Sequence[Item]) -> Tensor:
        return torch.tensor([[self.state(slot, given(item, slot)) for slot in self.values] for item in items])

    def given_probabilities(self, items: Sequence[Item]) -> list[Tensor]:
        """Each slot's (N, states) as the table gives them, for items without media."""
        blocks = [torch.zeros(len(items), size + 1) for size in self.sizes]  # the spare column takes unknown values
        for row, item in enumerate(items):
            for block, slot in zip(blocks, self.values, strict=True):
                for value, share in (item.slot_probabilities.get(slot) or {given(item, slot): 1.0}).items():
                    block[row, self.state(slot, value)] += share
        return [block[:, :-1] for block in blocks]

    def words(self, labelling: Sequence[int], tokenizer: str) -> list[str]:
        """The labels spelled out, last slot first, which puts the first one next to the sentence's start.

        A copied slot is its marker, and a value that several slots have follows its slot's marker.
        """
        words = []
        for (slot, values), state in reversed(list(zip(self.values.items(), labelling, strict=True))):
            if value := values[state]:
                marked = slot in self.copied or sum(value in others for others in self.values.values()) > 1
                words += [marker(slot)] * marked + tokenize(value * (slot not in self.copied), tokenizer)
        return words

    def blank_out(self, tokens: list[str], item: Item, tokenizer: str) -> list[str]:
        for slot in sorted(self.copied, key=lambda slot: -len(given(item, slot))):
            tokens = _replaced(tokens, tokenize(given(item, slot), tokenizer), marker(slot))
        return tokens

    def fill_in(self, tokens: Sequence[str], item: Item) -> list[str]:
        texts = {marker(slot): given(item, slot) * (slot in self.copied) for slot in self.values}
        return [text for token in tokens if (text := texts.get(token, token))]

    def nearest_sentences(self, labellings: Tensor) -> list[list[str]]:
        known = torch.tensor([labelling for labelling, _ in self.typical])
        return [self.typical[int((known == labelling).sum(1).argmax())][1] for labelling in labellings]


def given(item: Item, slot: str) -> str:
    shares = item.slot_probabilities.get(slot)
    return item.slots.get(slot) or (max(shares, key=shares.__getitem__) if shares else "")


def learn_slots(items: Sequence[Item], from_media: bool, tokenizer: str) -> SlotPlan:
    seen: dict[str, set[str]] = defaultdict(set)
    for item in items:
        for slot in (*item.slots, *item.slot_probabilities):
            seen[slot] |= {given(item, slot), *item.slot_probabilities.get(slot, ())}
    uncertain = from_media or any(item.slot_probabilities for item in items)
    copied = [] if uncertain else [slot for slot in seen if len(seen[slot]) > 10 and _is_quoted(slot, items, tokenizer)]
    values = {slot: ["", "present"] if slot in copied else sorted({"", *found}) for slot, found in seen.items()}
    plan = SlotPlan(values=values, copied=copied, from_media=from_media)
    sentences: dict[tuple[int, ...], list[list[str]]] = defaultdict(list)
    for item, labelling in zip(items, plan.labelling(items).tolist(), strict=True):
        sentences[tuple(labelling)] += [
            plan.blank_out(tokenize(text, tokenizer), item, tokenizer) for text in item.captions
        ]
    commonest_first = sorted((pair for pair in sentences.items() if pair[1]), key=lambda pair: -len(pair[1]))
    plan.typical = [(list(labelling), _most_typical(group)) for labelling, group in commonest_first]
    return plan


def _is_quoted(slot: str, items: Sequence[Item], tokenizer: str) -> bool:
    """Whether nine sentences in ten hold the slot's value word for word."""
    hits = [
        "" in _replaced(tokenize(text, tokenizer), tokenize(value, tokenizer), "")
        for item in items
        if (value := given(item, slot))
        for text in item.captions
    ]
    return bool(hits) and sum(hits) >= 0.9 * len(hits)


def _replaced(tokens: list[str], phrase: list[str], token: str) -> list[str]:
    result, k = [], 0
    while k < len(tokens):
        found = bool(phrase) and tokens[k] == phrase[0] and tokens[k : k + len(phrase)] == phrase
        result.append(token if found else tokens[k])
        k += len(phrase) if found else 1
    return result


def _most_typical(sentences: Sequence[list[str]]) -> list[str]:
    """The sentence whose words the others share most, as an F-score would count it."""
    counts = Counter(word for sentence in sentences for word in set(sentence))
    usual = counts.total() / len(sentences)
    return max(
        sentences, key=lambda sentence: sum(counts[word] for word in set(sentence)) / (len(sentence) + usual + 1e-9)
    )


class _Marginals(Objective):
    def __init__(self, crf: SlotCrf, vectors: Tensor, labelling: Tensor) -> None:
        self.crf, self.vectors, self.labelling, self.count = crf, vectors, labelling, len(vectors)

    def loss(self, loaded: np.ndarray) -> Tensor:
        slots = zip(self.crf(self.vectors[loaded]), self.labelling[loaded].T, strict=True)
        return torch.stack([nn.functional.nll_loss(marginals, states) for marginals, states in slots]).sum()


def train_crf(
    phase: str, plan: SlotPlan, vectors: Tensor, labelling: Tensor, trainer: Trainer, pairwise: bool = True
) -> SlotCrf:
    trainer.seeded(phase)
    crf, device = SlotCrf(vectors.shape[1], plan.sizes, pairwise), trainer.placement.device
    crf.scaler.fit(vectors)
    trainer.fit(phase, crf, _Marginals(crf, vectors.to(device), labelling.to(device)), _CRF, quiet=True)
    return crf


@torch.no_grad()
def infer(crf: SlotCrf, vectors: Tensor) -> tuple[list[Tensor], Tensor]:
    """Each slot's marginals (N, states), and the best labelling (N, slots)."""
    parts = vectors.to(crf.scaler.mean.device).split(256)
    marginals = [torch.cat(slot).exp().cpu() for slot in zip(*map(crf, parts), strict=True)]
    best = [torch.stack([scores.argmax(1) for scores in crf(part, best=True)], 1) for part in parts]
    return marginals, torch.cat(best).cpu()


def cross_fitted(
    plan: SlotPlan, vectors: Tensor, labelling: Tensor, groups: Sequence[str], trainer: Trainer
) -> tuple[list[Tensor], Tensor]:
    """As `infer` on the training items, each by a CRF that did not see its group."""
    names = sorted(set(groups))
    fold_of = dict(zip(names, trainer.seeded("folds").permutation(len(names)) % _FOLDS, strict=True))
    folds = torch.tensor([fold_of[group] for group in groups])
    marginals, best = [torch.zeros(len(vectors), size) for size in plan.sizes], torch.zeros_like(labelling)
    for fold in folds.unique().tolist():
        held = folds == fold
        rest = held if held.all() else ~held
        found, best[held] = infer(
            train_crf(f"crf {fold}", plan, vectors[rest], labelling[rest], trainer), vectors[held]
        )
        for block, part in zip(marginals, found, strict=True):
            block[held] = part
    return marginals, best
