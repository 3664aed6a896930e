import numpy as np
import pytest

from vidseq.errors import VidseqError
from vidseq.metrics.retrieval import score_retrieval

RELEVANT = np.repeat(np.eye(12, dtype=bool), 2, axis=0)


def test_ranks_equal_those_of_a_sort():
    scores = np.random.default_rng(0).normal(size=RELEVANT.shape) + RELEVANT
    results = score_retrieval(scores, RELEVANT)
    for name, matrix, hits in (("t2i", scores, RELEVANT), ("i2t", scores.T, RELEVANT.T)):
        ranks = np.take_along_axis(hits, np.argsort(-matrix), axis=1).argmax(axis=1) + 1
        assert results[f"{name}_medr"].value == np.median(ranks)
        assert [results[f"{name}_r{k}"].value for k in (1, 5, 10)] == [np.mean(ranks <= k) for k in (1, 5, 10)]


@pytest.mark.parametrize("constant", [0.0, -np.inf, np.nan])
def test_a_constant_scorer_comes_last(constant):
    results = score_retrieval(np.full(RELEVANT.shape, constant), RELEVANT)
    assert (results["t2i_medr"].value, results["i2t_medr"].value, results["t2i_r10"].value) == (12, 23, 0)


def test_nan_ranks_against_and_distractors_are_not_queries():
    results = score_retrieval(np.array([[1, np.nan, np.nan, -np.inf]]), np.array([[1, 1, 0, 0]], bool))
    assert (results["t2i_medr"].value, results["i2t_medr"].count) == (2, 2)


@pytest.mark.parametrize("relevant", [RELEVANT.T, np.zeros_like(RELEVANT)])
def test_bad_input_is_refused(relevant):
    with pytest.raises(VidseqError):
        score_retrieval(np.zeros(RELEVANT.shape), relevant)
