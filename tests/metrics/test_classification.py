import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from vidseq.errors import VidseqError
from vidseq.metrics.classification import (
    best_thresholds,
    confidence_interval,
    per_class_accuracy,
    precision_recall,
    score_classes,
    score_labels,
)

quick = settings(derandomize=True, database=None, deadline=None, max_examples=10)
generators = st.integers(0, 10_000).map(np.random.default_rng)


def values(scores):
    return {name: score.value for name, score in scores.items()}


def labelled(rng):
    """Scores with many ties, and 20 positives in each of 4 classes."""
    targets = rng.permuted(np.tile(np.arange(60)[:, None] < 20, 4), axis=0)
    return (rng.normal(size=targets.shape) + targets).round(1), targets


@quick
@given(generators)
def test_classes_equal_scikit_learn(rng):
    probabilities, targets = rng.dirichlet(np.ones(8), 40), rng.integers(0, 7, 40)
    chosen, present = probabilities.argmax(axis=1), np.unique(targets)
    recall = metrics.recall_score(targets, chosen, labels=present, average=None)
    assert values(score_classes(probabilities, targets)) == pytest.approx(
        {
            "top1": metrics.accuracy_score(targets, chosen),
            "top5": metrics.top_k_accuracy_score(targets, probabilities, k=5, labels=range(8)),
            "mean_class": recall.mean(),
            "map": metrics.average_precision_score(targets[:, None] == present, probabilities[:, present]),
            "f1_macro": metrics.f1_score(targets, chosen, labels=present, average="macro"),
            "f1_weighted": metrics.f1_score(targets, chosen, labels=present, average="weighted"),
        }
    )
    assert per_class_accuracy(probabilities, targets) == pytest.approx(dict(zip(present, recall, strict=True)))


@pytest.mark.parametrize("constant", [0.1, np.nan])
def test_a_constant_scorer_is_not_flattered(constant):
    scores = values(score_classes(np.full((20, 10), constant), np.arange(20) % 10))
    assert scores.pop("map") == pytest.approx(0.1)
    assert set(scores.values()) == {0}


@quick
@given(generators)
def test_labels_equal_scikit_learn(rng):
    scores, targets = labelled(rng)
    thresholds = np.array([0, 0.5, 1, 9])
    chosen = scores >= thresholds
    assert values(score_labels(scores, targets, thresholds)) == pytest.approx(
        {
            "map": metrics.average_precision_score(targets, scores),
            "f1_macro": metrics.f1_score(targets, chosen, average="macro"),
            "f1_weighted": metrics.f1_score(targets, chosen, average="weighted"),
        }
    )
    expected = metrics.precision_recall_fscore_support(targets, chosen, zero_division=0)[:2]
    np.testing.assert_allclose(precision_recall(scores, targets, thresholds), expected)


@quick
@given(generators)
def test_no_threshold_beats_the_best(rng):
    scores, targets = labelled(rng)
    chosen = scores >= np.unique(scores)[:, None, None]
    f1 = 2 * (chosen & targets).sum(axis=1) / (chosen.sum(axis=1) + 20)
    found = score_labels(scores, targets, best_thresholds(scores, targets))["f1_macro"].value
    assert found == pytest.approx(f1.max(axis=0).mean())


def test_rare_classes_lean_on_the_shared_threshold():
    targets = np.arange(40)[:, None] < [20, 1, 0]
    scores = np.where(targets, [0.9, 0.7, 0], 0.1)
    np.testing.assert_allclose(best_thresholds(scores, targets), [0.5, 0.4, 0.4])
    scores[0, 1] = 0.05
    assert 0.4 < best_thresholds(scores, targets)[1] < 0.5


def test_wilson_interval_widens_only_when_groups_agree():
    correct = np.arange(100) < 80
    plain = confidence_interval(correct)
    assert plain == pytest.approx((0.71117, 0.86663), abs=1e-5)
    assert confidence_interval(correct, [str(i) for i in range(100)]) == pytest.approx(plain)
    assert confidence_interval(correct, [str(i % 10) for i in range(100)]) == pytest.approx(plain)
    blocks = [str(i // 10) for i in range(100)]
    assert confidence_interval(correct, blocks) == pytest.approx(confidence_interval(correct[::10]))
    assert confidence_interval(np.ones(100), blocks) == pytest.approx(confidence_interval(np.ones(10)))


@pytest.mark.parametrize(
    "call",
    [
        lambda: score_classes(np.eye(2), np.array([0, -1])),
        lambda: score_classes(np.empty((0, 2)), np.array([])),
        lambda: score_labels(np.eye(2), np.zeros((2, 2)), np.zeros(2)),
        lambda: score_labels(np.eye(2), np.eye(2), np.zeros(3)),
        lambda: confidence_interval(np.ones(2), ["a"]),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(VidseqError):
        call()
