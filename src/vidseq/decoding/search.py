"""Beam search and sampling, batched over inputs. Neither ever emits the unknown token or an empty sentence."""

from collections.abc import Callable
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from vidseq.models.caption.captioner import State
from vidseq.store.spec import Frozen
from vidseq.text.vocabulary import END, UNKNOWN

Step = Callable[[Tensor, State], tuple[Tensor, State]]
Ranked = list[tuple[float, list[int]]]  # sentences without END, each after its score, best first


class SearchSettings(Frozen):
    search: Literal["auto", "beam", "greedy", "sample", "consensus"] = "auto"  # training settles auto
    beam: PositiveInt = 3
    length_penalty: NonNegativeFloat = 0.7  # finished sentences rank by log-probability / length ** this
    samples: PositiveInt = 100
    sharpness: PositiveFloat = 1.5  # LRCN's T: it multiplies the logits before sampling
    consensus_beam: PositiveInt = 12
    max_words: PositiveInt = 50

    @property
    def width(self) -> int:
        return {"greedy": 1, "sample": self.samples, "consensus": self.consensus_beam}.get(self.search, self.beam)

    @property
    def signature(self) -> str:
        detail = f"T:{self.sharpness}" if self.search == "sample" else f"length:{self.length_penalty}"
        return f"{self.search.replace('auto', 'beam')}:{self.width},{detail}"


def search(step: Step, state: State, settings: SearchSettings) -> list[Ranked]:
    """The candidates for each input."""
    if settings.search != "sample":
        return beam_search(step, state, settings.width, settings.length_penalty, settings.max_words)
    words, scores = sample(step, state, settings.samples, settings.sharpness, settings.max_words)
    scores, best = (scores - 1e6 * (words != END).all(-1)).max(1)  # an unfinished sentence wins only where none ended
    sentences = words[torch.arange(len(words)), best].tolist()
    return [[(score, [w for w in row if w > END])] for score, row in zip(scores.tolist(), sentences, strict=True)]


def _next_scores(step: Step, tokens: Tensor, state: State, first: bool) -> tuple[Tensor, State]:
    logits, state = step(tokens, state)
    scores = logits.log_softmax(-1, dtype=torch.float32)
    scores[..., [UNKNOWN, END] if first else [UNKNOWN]] = -torch.inf
    return scores, state


def beam_search(step: Step, state: State, width: int, length_penalty: float, max_words: int) -> list[Ranked]:
    """A sentence that ends leaves the beam. An input is done when `width` have ended, so width 1 is greedy."""
    count, device = len(state.context[0]), state.context[0].device
    finished: list[Ranked] = [[] for _ in range(count)]
    inputs = torch.arange(count, device=device)  # those still being searched
    words, scores = torch.full((count, 1, 1), END, device=device), torch.zeros(count, 1, device=device)
    room = torch.full((count, 1), width, device=device)
    for length in range(1, max_words + 1):
        next_scores, state = _next_scores(step, words[..., -1], state, length == 1)
        candidates = next_scores.add_(scores[..., None]).flatten(1)
        scores, picks = candidates.topk(min(int(room.max()), candidates.shape[1]))
        scores = scores.masked_fill(torch.arange(scores.shape[1], device=device) >= room, -torch.inf)
        parents, tokens = picks // next_scores.shape[-1], picks % next_scores.shape[-1]
        words = torch.cat([words[torch.arange(len(inputs))[:, None], parents], tokens[..., None]], -1)
        ended = (tokens == END) & scores.isfinite()
        owners = inputs[ended.nonzero()[:, 0]].tolist()
        for owner, score, sentence in zip(owners, scores[ended].tolist(), words[ended].tolist(), strict=True):
            finished[owner].append((score / length**length_penalty, sentence[1:-1]))
        room, scores = room - ended.sum(1, keepdim=True), scores.masked_fill(ended, -torch.inf)
        state = state.choose(parents)
        if not (going := scores.isfinite().any(1)).all():
            inputs, words, scores, room = (values[going] for values in (inputs, words, scores, room))
            if not len(inputs):
                break
            state = state.keep(going)
    for owner, score, sentence in zip(inputs.tolist(), scores[:, 0].tolist(), words[:, 0, 1:].tolist(), strict=True):
        finished[owner] = finished[owner] or [(score, sentence)]
    return [sorted(ranked, reverse=True) for ranked in finished]


def sample(step: Step, state: State, count: int, sharpness: float, max_words: int) -> tuple[Tensor, Tensor]:
    """Sentences (B, count, T), ended by END and padded with -1, and their log-probabilities (B, count)."""
    inputs, device = len(state.context[0]), state.context[0].device
    tokens = torch.full((inputs, count), END, device=device)
    going, total, words = (torch.ones_like(tokens, dtype=torch.bool), torch.zeros(inputs, count, device=device), [])
    for length in range(max_words):
        scores, state = _next_scores(step, tokens, state, length == 0)
        # By the cumulative distribution: torch.multinomial draws a number for every word, and is ten times slower.
        cumulative = (sharpness * scores).softmax(-1).cumsum(-1)
        draws = (1 - torch.rand(inputs, count, 1, device=device)) * cumulative[..., -1:]
        tokens = torch.searchsorted(cumulative, draws)[..., 0]
        total += scores.gather(2, tokens[..., None])[..., 0].masked_fill(~going, 0)
        words.append(tokens.masked_fill(~going, -1))
        going = going & (tokens != END)
        if not going.any():
            break
    return torch.stack(words, -1), total
