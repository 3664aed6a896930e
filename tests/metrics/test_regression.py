import numpy as np
import pytest
from sklearn import metrics

from vidseq.errors import VidseqError
from vidseq.metrics.regression import score_values


@pytest.mark.parametrize("shape", [(30,), (30, 3)])
def test_equals_scikit_learn(shape):
    true, noise = np.random.default_rng(0).normal(size=(2, *shape))
    predicted = true + noise
    columns = zip(predicted.reshape(30, -1).T, true.reshape(30, -1).T, strict=True)
    assert {name: score.value for name, score in score_values(predicted, true).items()} == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(true, predicted),
            "rmse": metrics.root_mean_squared_error(true, predicted),
            "r2": metrics.r2_score(true, predicted),
            "pearson": np.mean([np.corrcoef(*pair)[0, 1] for pair in columns]),
        }
    )


def test_constants_give_finite_scores():
    assert score_values([0.1] * 3, [1, 2, 3])["pearson"].value == 0
    assert score_values([1, 2, 3], [0.1] * 3)["r2"].value == 0


@pytest.mark.parametrize("predicted", [[], [1], [1, np.nan]])
def test_bad_input_is_refused(predicted):
    with pytest.raises(VidseqError):
        score_values(predicted, [1, 2])
