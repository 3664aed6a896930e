"""One action network: training it on clips, and scoring whole items with it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from vidseq.features.devices import Placement
from vidseq.models.action.head import Output
from vidseq.models.action.network import ActionNetwork, Scene
from vidseq.models.base import Batch, Stream
from vidseq.models.front import FrontPlan, stretch
from vidseq.models.layers import masked_mean
from vidseq.models.table import model_class
from vidseq.parallel import mapped
from vidseq.training.clips import covering_spans, random_span
from vidseq.training.examples import Clip, Example, chunks, collate, fit_scalers
from vidseq.training.loop import Trainer, best_epoch
from vidseq.training.settings import ActionSettings
from vidseq.training.targets import Targets
from vidseq.training.updates import Objective

_ENOUGH_TO_STOP_BY = 50  # on fewer validation items the best epoch is noise, and a refit runs in full


class MemberPlan(BaseModel):
    name: str
    front: FrontPlan
    model: str
    options: dict[str, Any]
    settings: ActionSettings
    scene: Scene = None

    @property
    def reads_signal(self) -> bool:
        return self.front.inputs[0].spec.encoder in ("log-mel", "series", "words")

    @property
    def clip_length(self) -> int:
        return self.settings.clip_length or (1024 if self.reads_signal else 16)

    @property
    def jitter(self) -> float:
        return (0.1 if self.reads_signal else 0.3) if self.settings.jitter is None else self.settings.jitter


class Member(nn.Module):
    def __init__(self, plan: MemberPlan, targets: Targets) -> None:
        super().__init__()
        self.plan, self.targets = plan, targets
        head = model_class("action", plan.model)
        self.network = ActionNetwork(plan.front, head, targets.outputs, head.Options(**plan.options), plan.scene)

    def usable(self, examples: Sequence[Example]) -> list[Example]:
        return [example for example in examples if example.lead(self.network.front.needs)]

    def times(self, example: Example) -> np.ndarray:
        lead = example.lead(self.network.front.needs)
        return lead.times if lead else np.zeros(1)

    def at_each_frame(self, output: Output, batch: Batch) -> Stream:
        """The logits on the rows of each clip's lead input, whatever the encoders did to its length."""
        masks = [batch[label].mask for label in self.network.front.needs]
        lengths = masks[0].sum(1)
        for mask in masks[1:]:
            lengths = torch.where(lengths > 0, lengths, mask.sum(1))
        wanted = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
        valid = (output.weights > 0).flip(1).cumsum(1).flip(1) > 0
        return Stream(stretch(Stream(output.logits, valid), wanted), wanted)

    def sweep(
        self, examples: Sequence[Example], placement: Placement
    ) -> Iterator[tuple[list[tuple[int, Clip]], Batch]]:
        """Batches of the windows that cover the examples, each with its example's index."""
        needs, length = self.network.front.needs, self.plan.clip_length
        windows = [
            (k, Clip(example, *span))
            for k, example in enumerate(examples)
            if (lead := example.lead(needs))
            for span in covering_spans(lead.shape[0], length, self.plan.settings.clip_stride or max(1, length // 2))
        ]
        groups = chunks(windows, self.plan.settings.tune_batch_size if self.network.front.backbones else 64)
        return mapped(lambda group: (group, collate([clip for _, clip in group], needs, placement.device)), groups, 1)

    @torch.no_grad()
    def scores(self, examples: Sequence[Example], placement: Placement) -> list[np.ndarray]:
        """For each example (1, outputs), or a row for each frame. NaN if it lacks this network's input."""
        rows = [len(self.times(example)) if self.targets.per_frame else 1 for example in examples]
        totals = [np.zeros((count, self.targets.outputs + 1), np.float32) for count in rows]
        # Heads are cheap, and in float32 an item's score does not depend on its batch.
        precision = placement if self.network.front.backbones else placement._replace(dtype=torch.float32)
        for windows, batch in self.sweep(examples, placement):
            with precision.autocast():
                output = self.network(batch)
            if self.targets.per_frame:
                scores = self.targets.activate(self.at_each_frame(output, batch).values)
            else:
                scores = self.network.head.aggregate(self.targets.activate(output.logits), output.weights)[:, None]
            for (k, clip), values in zip(
                windows, nn.functional.pad(scores, (0, 1), value=1).cpu().numpy(), strict=True
            ):
                span = totals[k][clip.start : clip.stop] if self.targets.per_frame else totals[k]
                span += values[: len(span)]
        with np.errstate(invalid="ignore"):
            return [total[:, :-1] / total[:, -1:] for total in totals]

    @torch.no_grad()
    def taps(self, examples: Sequence[Example], placement: Placement) -> list[Tensor]:
        """Each of the network's layers as (N, D), averaged over the windows. Zeros if the input is missing."""
        totals: list[Tensor] = []
        counts = torch.zeros(len(examples), 1)
        # An item that lacks the input is shown as an empty clip, which gives the taps' widths.
        empty: list[tuple[list, Batch]] = [
            ([], collate([Clip(examples[0])], self.network.front.needs, placement.device))
        ]
        for windows, batch in self.sweep(examples, placement) if self.usable(examples) else empty:
            taps, owners = self.network.taps(batch), torch.tensor([k for k, _ in windows], dtype=torch.long)
            totals = totals or [torch.zeros(len(examples), tap.shape[1]) for tap in taps]
            for total, tap in zip([counts, *totals], [torch.ones(len(owners), 1), *taps], strict=True):
                total.index_add_(0, owners, tap[: len(owners)].float().cpu())
        return [total / counts.clamp(min=1) for total in totals]


class _Clips(Objective):
    def __init__(self, member: Member, train: Sequence[Example], val: Sequence[Example], placement: Placement) -> None:
        self.member, self.val, self.placement = member, val, placement
        self.decodes = bool(member.network.front.backbones)
        # Labels in time are seen about once an epoch, however long their video.
        repeats = [
            -(-len(member.times(e)) // member.plan.clip_length) if member.targets.per_frame else 1 for e in train
        ]
        self.examples = [example for example, count in zip(train, repeats, strict=True) for _ in range(count)]
        self.count = len(self.examples)
        self.truth = {e.item.id: member.targets.truth(e.item, member.times(e)) for e in (*train, *val)}

    def epoch(self, batch_size: int, rng: np.random.Generator) -> list[list[Clip]]:
        plan, shuffled = self.member.plan, (self.examples[k] for k in rng.permutation(self.count))
        clips = [Clip(e, *random_span(len(self.member.times(e)), plan.clip_length, plan.jitter, rng)) for e in shuffled]
        return chunks(clips, batch_size)

    def load(self, batch: list[Clip]) -> tuple[Batch, Tensor]:
        spans = (slice(clip.start, clip.stop) if self.member.targets.per_frame else slice(1) for clip in batch)
        truth = [
            torch.from_numpy(self.truth[clip.example.item.id][span]) for clip, span in zip(batch, spans, strict=True)
        ]
        inputs = collate(batch, self.member.network.front.needs, self.placement.device)
        return inputs, nn.utils.rnn.pad_sequence(truth, batch_first=True).to(self.placement.device)

    def loss(self, loaded: tuple[Batch, Tensor]) -> Tensor:
        (batch, truth), member = loaded, self.member
        output = member.network(batch)

        def loss_of(answer: Output) -> Tensor:
            logits, weights = member.at_each_frame(answer, batch) if member.targets.per_frame else answer[:2]
            return masked_mean(member.targets.loss(logits, truth, member.plan.settings.label_smoothing), weights).mean()

        scene = 0 if output.scene is None else loss_of(output._replace(logits=output.scene))
        return loss_of(output) + scene + output.penalty

    def validate(self) -> dict[str, float]:
        if not self.val:
            return {}
        scores = np.concatenate(self.member.scores(self.val, self.placement))
        return self.member.targets.criterion(scores, np.concatenate([self.truth[e.item.id] for e in self.val]))


def _scene(plan: MemberPlan, targets: Targets, train: Sequence[Example]) -> Scene:
    """Only moving pictures have a scene to split off. A number would be halved by a branch that cannot see it."""
    spec = plan.front.inputs[0].spec
    moves = any(e.tracks[spec.label].shape[0] > 2 for e in train if spec.label in e.tracks)
    if plan.settings.split_scene and moves and spec.encoder in ("backbone", "imported") and targets.kind != "value":
        return "frame" if targets.per_frame else "clip"
    return None


def train_member(
    plan: MemberPlan,
    targets: Targets,
    train: Sequence[Example],
    val: Sequence[Example],
    trainer: Trainer,
    refit: int = 0,
) -> Member:
    """The head trains on frozen features first: a random head would wreck the backbone that it tunes.

    `refit` is the number of validation items that have joined `train`. It then stops where the first fit was best.
    """

    def fit(phase: str, settings: Any) -> None:
        earlier = trainer.history[phase] if refit else None
        until = earlier[best_epoch(earlier) - 1]["share"] if earlier and refit >= _ENOUGH_TO_STOP_BY else 1.0
        objective = _Clips(member, train, member.usable(val), trainer.placement)
        trainer.fit(f"{phase} refit" if refit else phase, member, objective, settings, until=until)

    trainer.seeded(plan.name)
    plan.scene = _scene(plan, targets, train)
    member = Member(plan, targets)
    train = member.usable(train)
    fit_scalers(member.network.front, train)
    fit(plan.name, plan.settings)
    if plan.front.tuned_inputs:
        member.network.front.add_backbones()
        fit(f"{plan.name} tuning", plan.settings.tuning())
    return member
