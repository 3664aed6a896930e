"""What `train-caption` and `train-describe` make of a request."""

import statistics
from collections.abc import Mapping, Sequence

from vidseq import progress
from vidseq.datasets.item import Dataset, Item
from vidseq.errors import VidseqError
from vidseq.models.front import FrontPlan, Input
from vidseq.models.table import model_class
from vidseq.store.spec import FeatureSpec
from vidseq.text.tokenizer import choose_tokenizer, tokenize
from vidseq.text.vocabulary import Vocabulary
from vidseq.training.captioning import train_writer
from vidseq.training.loop import Trainer
from vidseq.training.run import Request, Run
from vidseq.training.settings import CaptionSettings, build, check_names
from vidseq.training.slots import SlotPlan, learn_slots, marker
from vidseq.training.writer import SLOT_SHARES, SLOTS, WriterPlan
from vidseq.workflows.examples import Examples
from vidseq.workflows.inputs import specs_for, tapped

DEFAULT_MODEL = "lrcn"


class CaptionRecipe:
    def __init__(self, request: Request, dataset: Dataset, bases: Mapping[str, FeatureSpec]) -> None:
        self.request = request
        has_slots = any(item.slots or item.slot_probabilities for item in dataset.items)
        self.name = request.model or (
            DEFAULT_MODEL if request.task == "caption" else "crf-prob" if has_slots else "seq2seq"
        )
        self.model = model_class(request.task, self.name)
        self.uses_slots = hasattr(self.model, "reads")
        if self.uses_slots and not has_slots:
            raise VidseqError(
                f"{self.name} needs slots, and the data has none. Name their columns with --slots, or use seq2seq."
            )
        if self.uses_slots and request.finetune:
            raise VidseqError(f"{self.name} reads slots, not pictures, so there is nothing to fine-tune. Use seq2seq.")
        if not self.uses_slots and not bases:
            raise VidseqError(f"{self.name} reads video, and the data names none. Use crf-prob.")
        check_names(request.settings, CaptionSettings, self.model.Options)
        self.settings = build(CaptionSettings, request.settings, self.model.recipe)
        self.options = build(self.model.Options, request.settings)
        read = [spec for base in bases.values() for spec in specs_for(base, self.model, self.name, request.features)]
        self.vectors = [spec for base in bases.values() for spec in tapped(base, request.features.layers)]
        self.specs = list(dict.fromkeys([*read, *self.vectors]))

    def train(self, run: Run, examples: Examples, trainer: Trainer) -> None:
        train, val = (examples.split("train"), [example for example in examples.split("val") if example.item.captions])
        items = [example.item for example in train]
        tokenizer = choose_tokenizer(text for item in items for text in item.captions)
        slots = learn_slots(items, bool(self.specs), tokenizer) if self.uses_slots else None
        inputs, vectors = examples.inputs(self.specs), examples.inputs(self.vectors)
        if slots:
            shares = (sum(slots.sizes),)
            inputs = [
                Input(
                    spec=FeatureSpec(input=SLOTS, encoder="slots"),
                    shape=(1,) if self.model.reads == "words" else shares,
                )
            ]
            vectors = vectors or [Input(spec=FeatureSpec(input=SLOT_SHARES, encoder="slots"), shape=shares)]
            if slots.copied:
                progress.say(f"The values of {', '.join(slots.copied)} are copied into the sentence.")
        elif self.model.grid and len(inputs[0].shape) < 2:
            raise VidseqError(
                f"{self.name} attends over regions, and the imported features are vectors. Import them with --reshape."
            )
        lengths = [track.times[-1] - track.times[0] for e in train[:1000] for track in list(e.tracks.values())[:1]]
        plan = WriterPlan(
            task=self.request.task,
            model=self.name,
            options=self.options.model_dump(),
            settings=self.settings,
            front=FrontPlan(inputs=inputs, finetune=self.request.finetune, flip=self.settings.flip),
            vectors=vectors,
            tokenizer=tokenizer,
            words=self._words(items, tokenizer, slots),
            slots=slots,
            clip_seconds=statistics.median(lengths or [0]),
        )
        writer, run.record.validation = train_writer(plan, train, val, trainer)
        run.record.model, run.record.plan = self.name, plan.model_dump(mode="json")
        run.save_weights(writer)

    def _words(self, items: Sequence[Item], tokenizer: str, slots: SlotPlan | None) -> list[str]:
        pairs = [(item, tokenize(text, tokenizer)) for item in items for text in item.captions]
        sentences = [slots.blank_out(tokens, item, tokenizer) if slots else tokens for item, tokens in pairs]
        vocabulary = Vocabulary.build(sentences, self.settings.min_count)
        progress.say(
            f"Vocabulary: {len(vocabulary.words):,} words ({tokenizer}), "
            f"covering {vocabulary.coverage(sentences):.1%} of the training text."
        )
        if slots is None or self.model.reads != "words":
            return vocabulary.words
        spelled = (word for values in slots.values.values() for value in values for word in tokenize(value, tokenizer))
        return list(dict.fromkeys([*vocabulary.words, *map(marker, slots.values), *spelled]))
