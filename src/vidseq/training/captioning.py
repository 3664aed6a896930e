"""Training a `Writer`: by likelihood, self-critically on CIDEr, and its embedding by contrast."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vidseq import progress
from vidseq.decoding.search import sample
from vidseq.features.devices import Placement
from vidseq.metrics.captions import score_captions
from vidseq.metrics.cider import CiderReward
from vidseq.models.base import Batch
from vidseq.models.caption.captioner import padded
from vidseq.text.vocabulary import END
from vidseq.training.examples import Example, chunks, fit_scalers, mean_vectors
from vidseq.training.loop import Trainer
from vidseq.training.retrieval import choose_rerank_weight
from vidseq.training.settings import LoopSettings
from vidseq.training.slots import cross_fitted, train_crf
from vidseq.training.updates import Objective
from vidseq.training.writer import Writer, WriterPlan

_MOST_VALIDATION = 1000
_MOST_REMEMBERED = 10_000
_MANY = 2000  # captions: epochs then last long enough to show samples between them
_SAMPLES = 5
_SHARPNESS = 1.5  # label smoothing would otherwise put a stray word in most samples


class Likelihood(Objective):
    def __init__(self, writer: Writer, train: Sequence[Example], val: Sequence[Example], placement: Placement) -> None:
        self.writer, self.train, self.val, self.placement = writer, train, val, placement
        self.decodes = bool(writer.front.backbones)
        most = 2 * writer.plan.settings.max_words
        self.references = [[writer.encode(text, e.item)[:most] for text in e.item.captions] for e in train]
        self.pairs = [(k, words) for k, sentences in enumerate(self.references) for words in sentences]
        self.count = len(self.pairs)

    def epoch(self, batch_size: int, rng: np.random.Generator) -> Sequence[np.ndarray]:
        """Batches of about one length waste no work on padding."""
        lengths = np.array([len(words) for _, words in self.pairs]) + rng.uniform(0, 2, self.count)
        batches = chunks(np.argsort(lengths), batch_size)
        return [batches[k] for k in rng.permutation(len(batches))]

    def load(self, batch: np.ndarray) -> tuple[Batch, Tensor]:
        owners, sentences = zip(*(self.pairs[k] for k in batch), strict=True)
        device = self.placement.device
        return self.writer.load([self.train[k] for k in owners], device), padded(sentences, device)[:, None]

    def loss(self, loaded: tuple[Batch, Tensor]) -> Tensor:
        (batch, words), captioner = loaded, self.writer.captioner
        losses, forced = captioner.word_losses(
            self.writer.start(batch), words, self.writer.plan.settings.label_smoothing
        )
        return (losses.sum() + captioner.penalty(forced, losses, words >= 0)) / (words >= 0).sum()

    def validate(self) -> dict[str, float]:
        return self.score("beam", show=2 if len(self.pairs) > _MANY else 0) if self.val else {}

    def score(self, search: str, show: int = 0) -> dict[str, float]:
        settings = self.writer.plan.settings.model_copy(update={"search": search})
        captions = self.writer.write(self.val, settings, self.placement)
        for example, caption in zip(self.val[:show], captions, strict=False):
            progress.say(f"  {example.item.id}: {caption}")
        references = [example.item.captions for example in self.val]
        scores = score_captions(captions, references, ["cider", "bleu4"], self.writer.plan.tokenizer)
        return {name: scores[name].value for name in ("cider", "bleu4")}


class SelfCritical(Likelihood):
    """Rennie et al. (2017), with the other samples' mean reward as the baseline."""

    def __init__(self, writer: Writer, train: Sequence[Example], val: Sequence[Example], placement: Placement) -> None:
        super().__init__(writer, train, val, placement)
        self.count = len(train)
        # END counts as a word, or sentences would learn to stop after "with a".
        self.reward = CiderReward([[[*words, END] for words in sentences] for sentences in self.references])
        self.longest = int(np.quantile([len(words) for _, words in self.pairs], 0.95)) + 1

    def epoch(self, batch_size: int, rng: np.random.Generator) -> Sequence[np.ndarray]:
        return Objective.epoch(self, batch_size, rng)

    def load(self, batch: np.ndarray) -> tuple[Batch, Tensor]:
        return self.writer.load([self.train[k] for k in batch], self.placement.device), torch.from_numpy(batch)

    def loss(self, loaded: tuple[Batch, Tensor]) -> Tensor:
        (batch, owners), captioner = loaded, self.writer.captioner
        for module in self.writer.modules():  # no dropout, so that what is sampled is what is scored
            module.training = isinstance(module, nn.RNNBase)
        state = self.writer.start(batch)
        with torch.no_grad():
            words = sample(captioner.step, state, _SAMPLES, _SHARPNESS, self.longest)[0]
        candidates = [[word for word in row if word >= 0] for row in words.flatten(0, 1).tolist()]
        rewards = torch.tensor(
            self.reward(owners.repeat_interleave(_SAMPLES).tolist(), candidates), dtype=torch.float32
        )
        rewards = rewards.view(-1, _SAMPLES).to(words.device)
        torch.clear_autocast_cache()  # weights cast without gradients must not be reused with them
        losses = captioner.word_losses(state, words)[0].sum(-1)
        return ((rewards - rewards.mean(1, keepdim=True)) * losses).mean()


class _Contrast(Objective):
    def __init__(self, writer: Writer, pairs: Sequence[tuple[int, list[int]]], vectors: Tensor) -> None:
        self.embedding, self.pairs, self.vectors, self.count = writer.embedding, pairs, vectors, len(pairs)

    def loss(self, loaded: np.ndarray) -> Tensor:
        owners, sentences = zip(*(self.pairs[k] for k in loaded), strict=True)
        return self.embedding.loss(self.vectors[list(owners)], padded(sentences, self.vectors.device))


def train_writer(
    plan: WriterPlan, train: Sequence[Example], val: Sequence[Example], trainer: Trainer
) -> tuple[Writer, dict[str, float]]:
    """The model, and its scores on validation data."""
    trainer.seeded("writer")
    writer, settings, placement = Writer(plan), plan.settings, trainer.placement
    held_out = None
    if plan.slots and plan.slots.from_media:
        progress.say(f"Training the CRF over {', '.join(plan.slots.values)}.")
        vectors, labelling = mean_vectors(train, plan.vectors), plan.slots.labelling([e.item for e in train])
        writer.crf = train_crf("crf", plan.slots, vectors, labelling, trainer)
        writer.crf_without_pairs = train_crf("crf", plan.slots, vectors, labelling, trainer, pairwise=False)
        groups = [e.item.group or str(e.item.path or e.item.id) for e in train]
        held_out = cross_fitted(plan.slots, vectors, labelling, groups, trainer)
    train = [example for example in writer.prepared(train, held_out) if example.item.captions]
    val = writer.prepared(val[:: -(-len(val) // _MOST_VALIDATION) or 1])
    fit_scalers(writer.front, train)

    decoder = nn.ModuleDict({"front": writer.front, "captioner": writer.captioner})
    likelihood = Likelihood(writer, train, val, placement)
    trainer.fit(plan.model, decoder, likelihood, settings)
    if plan.front.tuned_inputs:
        writer.front.add_backbones()
        trainer.fit("tuning", decoder, Likelihood(writer, train, val, placement), settings.tuning())
    if settings.critical_epochs:
        changes = {"epochs": settings.critical_epochs, "learning_rate": settings.critical_learning_rate, "min_steps": 0}
        critical = settings.model_copy(
            update={**changes, "batch_size": settings.tune_batch_size if plan.front.finetune else 32}
        )
        trainer.fit("self-critical", decoder, SelfCritical(writer, train, val, placement), critical)

    vectors = mean_vectors(train, plan.vectors)
    writer.embedding.scaler.fit(vectors)
    contrast = LoopSettings(
        epochs=settings.embedding_epochs, min_steps=settings.min_steps // 3, batch_size=512, learning_rate=3e-3
    )
    trainer.fit(
        "embedding", writer.embedding, _Contrast(writer, likelihood.pairs, vectors.to(placement.device)), contrast
    )
    writer.to(placement.device).eval()
    if len(val) > 1:
        plan.rerank_weight = choose_rerank_weight(writer, val, placement)
    return writer, _settle_search(writer, likelihood)


def _settle_search(writer: Writer, data: Likelihood) -> dict[str, float]:
    """`auto` becomes consensus if that validates better, except after a CRF, which it would bypass."""
    plan = writer.plan
    options = [plan.settings.search]
    if options == ["auto"]:
        options = ["beam", "consensus"] if len(data.val) >= 100 and not plan.slots else ["beam"]
    if "consensus" in options:
        captions = [[words for words in own if words] for own in data.references if any(own)]
        writer.remember(captions[:: -(-len(captions) // _MOST_REMEMBERED)])
    scores = {search: data.score(search, show=2 * (search == options[-1])) if data.val else {} for search in options}
    best = max(scores, key=lambda search: scores[search].get("cider", 0))
    if best != "consensus":
        writer.remember([])
    plan.settings = plan.settings.model_copy(update={"search": best})
    return scores[best]
