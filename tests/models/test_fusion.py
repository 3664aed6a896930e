import numpy as np
import pytest
import torch

from vidseq.models.fusion.bank import FusionBank
from vidseq.models.fusion.late import LateFusion, fit_late


def test_a_bank_computes_each_network_as_the_paper_writes_it():
    architectures = [((0, 1, 0),), ((1, 0, 1), (0, 0, 2), (1, 1, 0)), ((1, 1, 2), (1, 1, 1))]
    bank, taps = (
        FusionBank(architectures, [[3, 5], [4, 2]], 6, 7, 0.0),
        [torch.randn(9, width) for width in (3, 5, 4, 2)],
    )
    bank.bias.data.normal_()
    for k, architecture in enumerate(architectures):
        hidden = torch.zeros(9, 6)
        for level, (m, n, p) in enumerate(architecture):
            from_x, from_y, recurrent, bias = bank.layer_weights(k, level)
            activate = (torch.relu, torch.sigmoid, torch.nn.functional.leaky_relu)[p]
            hidden = activate(taps[m] @ from_x.T + taps[2 + n] @ from_y.T + hidden @ recurrent.T + bias.T)
        torch.testing.assert_close(bank(taps)[k], hidden @ bank.output[k].T + bank.output_bias[k].T)


@pytest.mark.parametrize("rule", ["fitted", "learned"])
def test_the_useful_stream_gets_the_weight(rule):
    rng = np.random.default_rng(0)
    truth = np.eye(3)[rng.integers(3, size=200)]
    weights = fit_late(rule, np.stack([rng.dirichlet([1] * 3, 200), 0.7 * truth + 0.1]), truth, "class").weights
    assert weights[1] > 3 * weights[0]


@pytest.mark.parametrize("rule", ["mean", "vote", "learned"])
def test_a_missing_stream_leaves_the_answer_to_the_others(rule):
    scores = np.array([[[np.nan, np.nan]], [[0.2, 0.8]]])
    assert LateFusion(rule=rule, weights=[0.9, 0.1])(scores, exclusive=True).argmax() == 1


def test_a_vote_goes_to_the_majority_however_sure_the_rest():
    scores = np.array([[[0.55, 0.45]], [[0.55, 0.45]], [[0.0, 1.0]]])
    assert LateFusion(rule="vote", weights=[1, 1, 1])(scores, exclusive=True).argmax() == 0
