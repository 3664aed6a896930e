"""Show, Attend and Tell (Xu et al., 2015), with soft or hard attention, in the form of the authors' code.

Departures: narrower layers; a 7x7 grid; the doubly stochastic term is masked and is per caption; and the
backbone's pooled vector, where there is one, joins the regions' mean in starting the state and feeds every step.
Like the authors' generation script, a hard model decodes with the expectation.
"""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from vidseq.models.base import Shape, Share, Stream
from vidseq.models.caption.captioner import Captioner, Forced, State
from vidseq.models.caption.lrcn import pooled
from vidseq.models.layers import AdditiveAttention, ChannelDropout, Dropout, coverage_penalty, lstm_update, masked_mean


class Attend(Captioner):
    paper = "Xu et al., 2015"
    grid = 7
    baseline: Tensor

    class Options(Captioner.Options):
        attention: Literal["soft", "hard"] = "soft"
        hidden: PositiveInt = 384
        embedding: PositiveInt = 256
        attention_width: PositiveInt = 96
        whole_image: bool = True  # False is the paper: the image reaches later steps only through attention
        coverage: NonNegativeFloat = 0.02  # the weight of the doubly stochastic term
        reward_weight: NonNegativeFloat = 0.1
        entropy_weight: NonNegativeFloat = 0.002
        dropout: Share = 0.4
        input_dropout: Share = 0.4

    def __init__(self, shapes: Sequence[Shape], vocabulary_size: int, options: Options) -> None:
        """The first stream holds the places to attend over; any others only describe the whole."""
        super().__init__()
        self.options = options
        width, features, whole = options.hidden, shapes[0][-1], sum(shape[-1] for shape in shapes)
        self.input_dropout = ChannelDropout(options.input_dropout)
        self.initial = nn.Linear(whole, 2 * width)
        self.whole = nn.Linear(whole, 4 * width, bias=False) if options.whole_image else None
        self.embedding = nn.Embedding(vocabulary_size, options.embedding)
        self.attention = AdditiveAttention(features, width, options.attention_width)
        self.gate = nn.Linear(width, 1)
        self.from_word = nn.Linear(options.embedding, 4 * width)
        self.recurrent = nn.Linear(width + features, 4 * width, bias=False)
        self.deep_output = nn.Sequential(Dropout(options.dropout), nn.Linear(width + features, options.embedding))
        self.output = nn.Sequential(Dropout(options.dropout / 2), nn.Linear(options.embedding, vocabulary_size))
        nn.init.normal_(self.embedding.weight, std=0.3)  # it is added to the deep output, inside a tanh
        self.register_buffer("baseline", torch.zeros(()))

    def start(self, streams: list[Stream]) -> State:
        streams = [Stream(self.input_dropout(values), mask) for values, mask in streams]
        values, mask = streams[0]
        places = values.flatten(1, -2)
        keys = self.attention.keys(places)
        whole = torch.cat([pooled(stream) for stream in streams], -1)
        bias = self.whole(whole) if self.whole else keys.new_zeros(len(keys), 1)
        context = (
            places.to(keys.dtype),
            keys,
            mask.repeat_interleave(places.shape[1] // mask.shape[1], 1),
            bias[:, None],
        )
        return State(context, self.initial(whole)[:, None].tanh().chunk(2, -1))

    def advance(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        words = self.embedding(tokens)
        seen, state, _ = self._look(self.from_word(words), state, None)
        return (self.deep_output(seen) + words).tanh(), state

    def force(self, previous: Tensor, state: State) -> Forced:
        words = self.embedding(previous)
        drawing = self.training and self.options.attention == "hard"
        # For half of the images the expectation stands in for the draw, which lowers the variance.
        draws = torch.rand(len(words), 1, device=words.device) < 0.5 if drawing else None
        steps = []
        for gates in self.from_word(words).unbind(2):
            seen, state, chosen = self._look(gates, state, draws)
            steps.append((seen, state.attention.expand(*chosen.shape, -1), chosen))  # type: ignore[union-attr]
        seen, attention, chosen = (torch.stack(part, 2) for part in zip(*steps, strict=True))
        return Forced((self.deep_output(seen) + words).tanh(), attention, chosen if drawing else None)

    def _look(self, gates: Tensor, state: State, draws: Tensor | None) -> tuple[Tensor, State, Tensor]:
        """One step: the new state beside what it looked at, and the log-probability of a drawn place."""
        (places, keys, mask, bias), (hidden, cell) = state.context, state.memory
        weights = attention = self.attention(keys, hidden, mask)
        chosen = attention.new_zeros(len(places), gates.shape[1])
        if draws is not None:
            place = torch.multinomial(attention.detach().flatten(0, 1), 1).view(*attention.shape[:2], 1)
            weights = torch.where(draws[..., None], torch.zeros_like(attention).scatter_(2, place, 1), attention)
            chosen = chosen + draws * attention.gather(2, place)[..., 0].log()
        context = self.gate(hidden).sigmoid() * (weights.to(places.dtype) @ places)
        hidden, cell = lstm_update(gates + (bias + self.recurrent(torch.cat([hidden, context], -1))), cell)
        seen = torch.cat([hidden, context.expand(*hidden.shape[:2], -1)], -1)
        return seen, State(state.context, (hidden, cell), attention), chosen

    def penalty(self, forced: Forced, losses: Tensor, mask: Tensor) -> Tensor:
        assert forced.attention is not None
        attention, mask = forced.attention.flatten(0, 1), mask.flatten(0, 1)
        if forced.chosen is None:
            return self.options.coverage * coverage_penalty(attention, mask).sum()
        surprise = masked_mean(losses.detach().flatten(0, 1), mask)
        reinforce = ((surprise - self.baseline)[:, None] * forced.chosen.flatten(0, 1) * mask).sum()
        self.baseline.lerp_(surprise.mean(), 0.1)
        negative_entropy = ((attention * attention.clamp(min=1e-9).log()).sum(-1) * mask).sum()
        return self.options.reward_weight * reinforce + self.options.entropy_weight * negative_entropy
