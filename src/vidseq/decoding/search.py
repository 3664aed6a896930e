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


class SearchSettings(Frozen):
    search: Literal["beam", "greedy", "sample"] = "beam"
    beam: PositiveInt = 3
    length_penalty: NonNegativeFloat = 0.7  # finished sentences rank by log-probability / length ** this
    samples: PositiveInt = 100
    sharpness: PositiveFloat = 1.5  # LRCN's T: it multiplies the logits before sampling
    max_words: PositiveInt = 50

    @property
    def width(self) -> int:
        return {"beam": self.beam, "greedy": 1, "sample": self.samples}[self.search]

    @property
    def signature(self) -> str:
        details = {"beam": f"{self.beam},length:{self.length_penalty}", "sample": f"{self.samples},T:{self.sharpness}"}
        return f"{self.search}:{details[self.search]}" if self.search in details else self.search


def search(step: Step, state: State, settings: SearchSettings) -> list[list[int]]:
    """The best sentence for each input, without END."""
    if settings.search != "sample":
        return beam_search(step, state, settings.width, settings.length_penalty, settings.max_words)
    words, scores = sample(step, state, settings.samples, settings.sharpness, settings.max_words)
    scores = scores - 1e6 * (words != END).all(-1)  # an unfinished sentence wins only where none ended
    return _as_lists(words[torch.arange(len(words)), scores.argmax(1)])


def _next_scores(step: Step, tokens: Tensor, state: State, first: bool) -> tuple[Tensor, State]:
    logits, state = step(tokens, state)
    scores = logits.float().log_softmax(-1)
    scores[..., [UNKNOWN, END] if first else [UNKNOWN]] = -torch.inf
    return scores, state


def beam_search(step: Step, state: State, width: int, length_penalty: float, max_words: int) -> list[list[int]]:
    """A sentence that ends leaves the beam. An input is done when `width` have ended, so width 1 is greedy."""
    count, device = len(state.context[0]), state.context[0].device
    inputs = torch.arange(count, device=device)  # those still being searched
    best, best_scores = (
        torch.full((count, max_words), END, device=device),
        torch.full((count,), -torch.inf, device=device),
    )
    words, scores = torch.full((count, 1, 1), END, device=device), torch.zeros(count, 1, device=device)
    room = torch.full((count, 1), width, device=device)
    for length in range(1, max_words + 1):
        next_scores, state = _next_scores(step, words[..., -1], state, length == 1)
        candidates = (scores[..., None] + next_scores).flatten(1)
        scores, picks = candidates.topk(min(width, candidates.shape[1]))
        scores = scores.masked_fill(torch.arange(scores.shape[1], device=device) >= room, -torch.inf)
        parents, tokens = picks // next_scores.shape[-1], picks % next_scores.shape[-1]
        rows = torch.arange(len(inputs), device=device)
        words = torch.cat([words[rows[:, None], parents], tokens[..., None]], -1)
        ended = (tokens == END) & scores.isfinite()
        room = room - ended.sum(1, keepdim=True)
        eligible = ended | ((length == max_words) & (best_scores[inputs] == -torch.inf) & ~ended.any(1))[:, None]
        top, which = (scores / length**length_penalty).masked_fill(~eligible, -torch.inf).max(1)
        better = top > best_scores[inputs]
        best[inputs[better], :length], best_scores[inputs[better]] = (words[rows, which, 1:][better], top[better])
        scores, state = scores.masked_fill(ended, -torch.inf), state.choose(parents)
        if not (going := scores.isfinite().any(1)).all():
            if not going.any():
                break
            inputs, words, scores, room, state = (
                inputs[going],
                words[going],
                scores[going],
                room[going],
                state.keep(going),
            )
    return _as_lists(best)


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


def _as_lists(words: Tensor) -> list[list[int]]:
    return [row[: row.index(END)] if END in row else row for row in words.tolist()]
