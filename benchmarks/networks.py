"""Training, search, ranking, fusion search and the CRF beside plain baselines.

    python benchmarks/networks.py Flickr8k.token.txt

The features are random, in real sizes. The sentences are real, since padding and shared prefixes depend on them.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch
from timing import seconds
from torch import nn

from vidseq.datasets.item import Item
from vidseq.decoding.search import SearchSettings
from vidseq.features.devices import Placement, place
from vidseq.machine import Compute
from vidseq.models.caption.captioner import padded
from vidseq.models.caption.lrcn import Lrcn
from vidseq.models.describe.crf import SlotCrf
from vidseq.models.front import FrontPlan, Input
from vidseq.store.spec import FeatureSpec
from vidseq.text.tokenizer import tokenize
from vidseq.text.vocabulary import Vocabulary
from vidseq.training.captioning import Likelihood
from vidseq.training.examples import Example, Held, chunks
from vidseq.training.loop import Trainer
from vidseq.training.mfas import Cached, Search
from vidseq.training.retrieval import match
from vidseq.training.settings import CaptionSettings, MfasSettings
from vidseq.training.slots import infer
from vidseq.training.targets import Targets
from vidseq.training.writer import Writer, WriterPlan


def show(name: str, ours: float, baseline: str, theirs: float) -> None:
    print(f"{name}: {ours:.2f} s; {baseline}: {theirs:.2f} s; {theirs / ours:.1f}x", flush=True)


def plain_epoch(examples: list[Example], writer: Writer) -> None:
    """LRCN-2f as it is usually written: float32, torch's LSTM, shuffled and padded batches."""
    size = len(writer.vocabulary)
    layers = nn.ModuleList([nn.Embedding(size, 256), nn.LSTM(256, 512), nn.LSTM(512 + 768, 512), nn.Linear(512, size)])
    embed, first, second, output = layers
    optimizer, drop = torch.optim.AdamW(layers.parameters()), nn.Dropout(0.3)
    pairs = [(e.tracks["rgb"][0], writer.encode(text)) for e in examples for text in e.item.captions]
    for batch in torch.randperm(len(pairs)).split(128):
        images, sentences = zip(*(pairs[k] for k in batch), strict=True)
        words = padded(sentences, torch.device("cpu")).T
        hidden = first(drop(embed(words.roll(1, 0).clamp(min=0))))[0]
        hidden = second(drop(torch.cat([hidden, torch.tensor(np.stack(images)).expand(len(words), -1, -1)], -1)))[0]
        nn.functional.cross_entropy(output(drop(hidden)).flatten(0, 1), words.flatten(), ignore_index=-1).backward()
        optimizer.step()
        optimizer.zero_grad()


def caption_by_caption(
    writer: Writer, examples: list[Example], sentences: list[list[int]], placement: Placement
) -> None:
    for _, state in writer.states(examples, len(examples), placement):
        for sentence in sentences:
            writer.captioner.word_losses(state, padded([sentence], placement.device).expand(len(examples), 1, -1))


def captioning(token_file: Path, placement: Placement) -> None:
    texts = [line.split("\t")[1] for line in token_file.read_text().splitlines()]
    rng, inputs = np.random.default_rng(0), [Input(spec=FeatureSpec(input="rgb"), shape=(768,))]
    examples = [
        Example(Item(str(k), captions=tuple(five)), {"rgb": Held(rng.normal(size=(1, 768)).astype("f"))})
        for k, five in enumerate(chunks(texts[:5000], 5))
    ]
    words = Vocabulary.build([tokenize(text) for text in texts[:30000]]).words
    settings, options = CaptionSettings(epochs=1, min_steps=0), Lrcn.Options(variant="2f").model_dump()
    fields = {"front": FrontPlan(inputs=inputs), "vectors": inputs, "tokenizer": "ptb", "words": words}
    writer = Writer(WriterPlan(task="caption", model="lrcn", options=options, settings=settings, **fields))
    fit = partial(Trainer(placement, 0).fit, "", writer, Likelihood(writer, examples, [], placement), settings)
    fit(quiet=True)  # warms up, and teaches the model when to stop
    show("An epoch of 5,000 captions", seconds(fit), "plain float32", seconds(lambda: plain_epoch(examples, writer)))

    some, beam = examples[:256], SearchSettings()
    singly = seconds(lambda: [writer.write([example], beam, placement) for example in some])
    show("Beam search on 256 images", seconds(lambda: writer.write(some, beam, placement)), "one at a time", singly)

    gallery, sentences = examples[:64], [writer.encode(text) for text in texts[:1000]]
    ours = seconds(lambda: match(writer, gallery, sentences, "likelihood", placement))
    theirs = seconds(lambda: caption_by_caption(writer, gallery, sentences, placement))
    show("Exact ranking of 1,000 captions and 64 images", ours, "caption by caption", theirs)


def fusion(placement: Placement) -> None:
    widths, targets = (
        [[64, 128, 128, 256]] * 2,
        Targets(kind="class", per_frame=False, classes=["c"] * 27, balance=[1] * 27),
    )
    train, val = (
        Cached([torch.randn(n, w) for w in widths[0] * 2], torch.eye(27)[torch.arange(n) % 27]) for n in (320, 110)
    )
    search = Search(widths, targets, train, val, MfasSettings(), Trainer(placement, 0))
    ours = seconds(search.run)
    singly = seconds(lambda: [search.train_briefly([architecture], 0) for architecture in search.scores])
    show(f"A fusion search of {len(search.scores)} candidates", ours, "training them one by one", singly)


def crf() -> None:
    model = SlotCrf(768, [66, 43, 109, 51, 35]).eval()
    print(
        f"CRF marginals and best labels for 1,000 clips: {seconds(lambda: infer(model, torch.randn(1000, 768))):.2f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captions", type=Path)
    token_file, where = parser.parse_args().captions, place(Compute(device="cpu"))
    captioning(token_file, where)
    fusion(where)
    crf()
