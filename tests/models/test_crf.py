from itertools import combinations, product

import pytest
import torch

from vidseq.models.describe.crf import exact, propagate

SIZES = (3, 4, 2, 3)


def problem(edges, strength):
    torch.manual_seed(0)
    return [torch.randn(5, n) for n in SIZES], {(k, m): strength * torch.randn(SIZES[k], SIZES[m]) for k, m in edges}


def enumerated(unaries, pairs):
    labellings = torch.tensor(list(product(*map(range, SIZES))))
    scores = sum(unary[:, labellings[:, k]] for k, unary in enumerate(unaries))
    scores = scores + sum(pair[labellings[:, k], labellings[:, m]] for (k, m), pair in pairs.items())
    marginals = [scores.softmax(1) @ torch.eye(size)[labellings[:, k]] for k, size in enumerate(SIZES)]
    return marginals, labellings[scores.argmax(1)]


@pytest.mark.parametrize(
    ("infer", "edges", "strength", "tolerance"),
    [
        (exact, list(combinations(range(4), 2)), 2.0, 1e-5),
        (propagate, [(0, 1), (1, 2), (1, 3)], 2.0, 1e-5),  # exact on a tree
        (propagate, list(combinations(range(4), 2)), 0.3, 0.01),
    ],
)
def test_inference_agrees_with_enumeration(infer, edges, strength, tolerance):
    unaries, pairs = problem(edges, strength)
    marginals, best = enumerated(unaries, pairs)
    for found, wanted in zip(infer(unaries, pairs), marginals, strict=True):
        torch.testing.assert_close(found.exp(), wanted, atol=tolerance, rtol=0)
    assert torch.equal(torch.stack([scores.argmax(1) for scores in infer(unaries, pairs, best=True)], 1), best)
