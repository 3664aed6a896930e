from itertools import product

import numpy as np
import pytest
import torch

from vidseq.decoding.ranking import PrefixTree, minus_prior
from vidseq.decoding.search import SearchSettings, beam_search, sample, search
from vidseq.models.base import Stream
from vidseq.models.caption.captioner import padded
from vidseq.models.table import model_class
from vidseq.text.vocabulary import END, UNKNOWN

WORDS, CPU = 5, torch.device("cpu")
VARIANTS = [
    *(("caption", "lrcn", {"variant": variant}) for variant in ("1u", "2u", "2f", "4f")),
    *(("caption", "attend", {"attention": kind}) for kind in ("soft", "hard")),
    ("describe", "seq2seq", {}),
    ("describe", "crf-seq2seq", {}),
]


@pytest.fixture(params=VARIANTS, ids=str)
def toy(request):
    """A random model, and inputs of which the first is padded."""
    task, name, options = request.param
    torch.manual_seed(1)
    kind = model_class(task, name)
    shape = (1,) if name == "crf-seq2seq" else (2, 2, 6) if kind.grid else (6,)
    model = kind([shape], WORDS, kind.Options(hidden=8, embedding=8, **options)).eval()
    for parameter in model.parameters():
        parameter.data.normal_(std=0.7)
    values = torch.randint(WORDS, (4, 3, 1)) if name == "crf-seq2seq" else torch.randn(4, 3, *shape)
    with torch.no_grad():
        yield model, Stream(values, torch.tensor([[True, True, False]] + [[True] * 3] * 3))


def best(model, stream, settings):
    return [ranked[0][1] for ranked in search(model.step, model.start([stream]), settings)]


def likelihoods(model, stream, sentences):
    return -model.word_losses(model.start([stream]), padded(sentences, CPU).expand(len(stream.mask), -1, -1))[0].sum(-1)


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_equals_exhaustive_search(toy, penalty):
    model, stream = toy
    sentences = [list(words) for n in (1, 2, 3) for words in product(range(2, WORDS), repeat=n)]
    scores = likelihoods(model, stream, sentences) / torch.tensor([len(s) + 1 for s in sentences]) ** penalty
    found = beam_search(model.step, model.start([stream]), 200, penalty, 4)
    assert [ranked[0][1] for ranked in found] == [sentences[k] for k in scores.argmax(1)]


def test_width_one_is_greedy(toy):
    model, stream = toy
    state, tokens, steps = model.start([stream]), torch.full((4, 1), END), []
    for length in range(6):
        logits, state = model.step(tokens, state)
        logits[..., [UNKNOWN] if length else [UNKNOWN, END]] = -torch.inf
        steps.append(tokens := logits.argmax(-1))
    greedy = [row[: row.index(END)] if END in row else row for row in torch.cat(steps, 1).tolist()]
    assert best(model, stream, SearchSettings(search="greedy", max_words=6)) == greedy


def test_an_input_gets_the_same_sentence_alone_and_in_a_padded_batch(toy):
    model, stream = toy
    alone = [Stream(v[None, m], m[None, m]) for v, m in zip(*stream, strict=True)]
    found = [best(model, one, SearchSettings())[0] for one in alone]
    assert found == best(model, stream, SearchSettings())


@pytest.mark.parametrize("way", ["beam", "sample"])
def test_search_never_says_unknown_and_answers_when_nothing_ends(toy, way):
    model, stream = toy
    model.output[-1].bias.data[[END, UNKNOWN]] = torch.tensor([-1e9, 30.0])
    for words in best(model, stream, SearchSettings(search=way, samples=4, max_words=5, beam=2)):
        assert len(words) == 5
        assert min(words) > UNKNOWN


def test_samples_follow_the_sharpened_distribution(toy):
    model, stream = toy
    logits = model.step(torch.full((4, 1), END), model.start([stream]))[0][:, 0, 2:]
    first = sample(model.step, model.start([stream]), 4000, 1.5, 1)[0][..., 0]
    torch.testing.assert_close(torch.eye(WORDS)[first].mean(1)[:, 2:], (1.5 * logits).softmax(1), atol=0.04, rtol=0)


def test_shared_prefixes_give_each_sentences_own_likelihood(toy):
    model, stream = toy
    sentences = [[2, 3], [2, 3, 4], [2, 3], [4], [], [2, 1, 2, 2]]
    found = PrefixTree(sentences, CPU).likelihoods(model.step, model.start([stream]))
    torch.testing.assert_close(found, likelihoods(model, stream, sentences).T, atol=1e-4, rtol=1e-4)


def test_the_prior_does_not_underflow():
    np.testing.assert_allclose(minus_prior(np.array([[-5000.0, -5000 - np.log(3)]])), np.log([[1.5, 0.5]]))
