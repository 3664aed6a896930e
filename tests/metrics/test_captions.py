import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from vidseq.errors import VidseqError
from vidseq.metrics.captions import CAPTION_METRICS, score_captions
from vidseq.metrics.cider import CiderReward

CANDIDATES = ["A dog is\r\nrunning ||| on the grass.", "two men ride", "a girl eats an apple", ""]
REFERENCES = [
    ["a dog runs on the grass", "a brown dog is running ||| outside"],
    ["two men ride bikes", "two people are\nriding bikes down a road", "."],
    ["a child eats an apple", "a small girl is eating fruit"],
    ["a café"],
]

sentences = st.lists(st.integers(0, 3), max_size=9)
corpora = st.lists(st.tuples(sentences, st.lists(sentences, min_size=1, max_size=3)), min_size=1, max_size=5)


def words(ids):
    return " ".join(f"w{index}" for index in ids)


@settings(derandomize=True, database=None, deadline=None)
@given(corpora.filter(lambda corpus: any(any(group) for _, group in corpus)))
def test_equals_pycocoevalcap(corpus):
    said = {i: [words(candidate)] for i, (candidate, _) in enumerate(corpus)}
    wanted = {i: [words(reference) for reference in group] for i, (_, group) in enumerate(corpus)}
    expected = {f"bleu{n}": v for n, v in enumerate(Bleu().compute_score(wanted, said, verbose=0)[0], 1)}
    expected["rouge_l"] = Rouge().compute_score(wanted, said)[0]
    expected["cider"], each = Cider().compute_score(wanted, said)

    scores = score_captions([text for (text,) in said.values()], list(wanted.values()), list(expected))
    assert {name: score.value for name, score in scores.items()} == pytest.approx(expected, abs=1e-9)

    items = [*reversed(range(len(corpus))), 0, 0]
    reward = CiderReward([group for _, group in corpus])
    np.testing.assert_allclose(reward(items, [corpus[i][0] for i in items]), each[items], atol=1e-9)


@pytest.mark.skipif("VIDSEQ_TEST_DATA" not in os.environ, reason="VIDSEQ_TEST_DATA is not set")
def test_equals_pycocoevalcap_on_a_real_system():
    folder = Path(os.environ["VIDSEQ_TEST_DATA"], "caption-scores")
    predictions, references, expected = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("predictions", "references", "expected")
    )
    groups = {row["image_id"]: [] for row in predictions}
    for row in references["annotations"]:
        groups[row["image_id"]].append(row["caption"])
    del expected["meteor"]
    scores = score_captions([row["caption"] for row in predictions], list(groups.values()))
    assert {name: scores[name].value for name in expected} == pytest.approx(expected, abs=1e-9)


def test_names_count_and_signature():
    scores = score_captions(CANDIDATES, REFERENCES)
    assert tuple(scores) == CAPTION_METRICS
    assert (scores["cider"].count, scores["cider"].signature) == (4, "tok:ptb|refs:1-3")


def test_bleu_without_the_penalty():
    scores = score_captions(["a dog"], [["a dog runs fast"]])
    assert scores["bleu2_no_penalty"].value == pytest.approx(1)
    assert scores["bleu2"].value == pytest.approx(np.exp(-1))


def test_japanese_is_scored_by_character():
    score = score_captions(["猫が走る"], [["犬が走る。"]])["bleu1"]
    assert (score.value, score.signature) == (pytest.approx(0.75), "tok:ptb+char|refs:1")


def test_nothing_but_empty_text():
    assert score_captions([""], [["."]])["cider"].value == 0
    assert CiderReward([[[2, 3]]])([], []).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], [["a"]], ["spice"]), "'spice'.*cider"),
        ((["a", "b"], [["a"]]), "2 captions"),
        (([], []), "no captions"),
        ((["a"], [[]]), "Item 0"),
        ((["a"], ["a dog"]), "Item 0"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(VidseqError, match=message):
        score_captions(*arguments)


@pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
def test_meteor_equals_pycocoevalcap_on_awkward_text():
    # The constant is pycocoevalcap 1.2's score of the same tokens; a second JVM would double the time.
    assert score_captions(CANDIDATES, REFERENCES, ["meteor"])["meteor"].value == pytest.approx(0.40906071)


@pytest.mark.parametrize(("missing", "message"), [("shutil.which", "Java"), ("importlib.util.find_spec", "extra")])
def test_meteor_says_what_it_lacks(monkeypatch, missing, message):
    monkeypatch.setattr(missing, lambda name: None)
    with pytest.raises(VidseqError, match=message):
        score_captions(CANDIDATES, REFERENCES, ["meteor"])


def test_scoring_loads_nothing_heavy():
    code = "import sys, vidseq.metrics.captions; assert not {'torch', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
