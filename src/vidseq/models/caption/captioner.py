"""What every decoder is to search, ranking and training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from vidseq.models.base import Model
from vidseq.text.vocabulary import END


def padded(sentences: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    """(N, T): each sentence, END, then -1."""
    words = np.full((len(sentences), max(map(len, sentences)) + 1), -1)
    for row, sentence in zip(words, sentences, strict=True):
        row[: len(sentence) + 1] = [*sentence, END]
    return torch.from_numpy(words).to(device)


class State(NamedTuple):
    """The state of K sentences for each of B inputs.

    An axis of size 1 broadcasts. That is how all inputs share the work on one prefix, and all of an input's
    sentences share its projection.
    """

    context: tuple[Tensor, ...]  # (B, ...), constant while decoding
    memory: tuple[Tensor, ...]  # (B, K, ...)
    attention: Tensor | None = None  # (B, K, L), of the step just taken

    def choose(self, sentences: Tensor) -> "State":
        """Go on from the sentences (B, K') of each input, or from the same ones (1, K') of all."""

        def pick(values: Tensor) -> Tensor:
            if values.shape[1] == 1:
                return values
            if len(sentences) == 1:
                return values[:, sentences[0]]
            return values.expand(len(sentences), *values.shape[1:])[torch.arange(len(sentences))[:, None], sentences]

        return State(self.context, tuple(map(pick, self.memory)))

    def keep(self, inputs: Tensor) -> "State":
        context, memory = (
            tuple(values if len(values) == 1 else values[inputs] for values in part) for part in self[:2]
        )
        return State(context, memory)


class Forced(NamedTuple):
    """A pass over given sentences."""

    features: Tensor  # (B, K, T, D), which `output` turns into logits
    attention: Tensor | None = None  # (B, K, T, L)
    chosen: Tensor | None = None  # (B, K, T): the log-probability of each place that hard attention drew


class Captioner(Model):
    """Subclasses take `(shapes, vocabulary_size, options)`, with a shape for each stream that `start` gets."""

    output: nn.Module

    def start(self, streams: list) -> State:
        raise NotImplementedError

    def advance(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """The features (B, K, D) of the word after `tokens` (B, K)."""
        raise NotImplementedError

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Logits (B, K, V) of the word after `tokens` (B, K)."""
        features, state = self.advance(tokens, state)
        return self.output(features), state

    def force(self, previous: Tensor, state: State) -> Forced:
        """All steps for the words `previous` (B, K, T). A model overrides this where that is faster."""
        features = []
        for tokens in previous.unbind(2):
            step, state = self.advance(tokens, state)
            features.append(step)
        return Forced(torch.stack(features, 2))

    def penalty(self, forced: Forced, losses: Tensor, mask: Tensor) -> Tensor | float:
        """What training adds to the summed word losses (B, K, T)."""
        return 0.0

    def word_losses(self, state: State, words: Tensor, smoothing: float = 0.0) -> tuple[Tensor, Forced]:
        """Negative log-likelihoods (B, K, T) of sentences that end with END and are padded with -1."""
        forced = self.force(nn.functional.pad(words[..., :-1].clamp(min=END), (1, 0), value=END), state)
        mask = words >= 0
        logits = self.output(forced.features[mask])
        losses = nn.functional.cross_entropy(logits, words[mask], reduction="none")
        if smoothing:  # the same as torch's option, which makes several more passes over the vocabulary
            losses = losses + smoothing * (logits.gather(1, words[mask][:, None])[:, 0] - logits.mean(1))
        return losses.new_zeros(mask.shape).masked_scatter(mask, losses), forced
