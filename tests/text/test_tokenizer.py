import csv
import io
import json
import os
import shutil
import unicodedata
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidseq.errors import VidseqError
from vidseq.text.tokenizer import TOKENIZERS, choose_tokenizer, detokenize, tokenize

# The right side is what pycocoevalcap gives.
CASES = {
    "A dog (brown) can't catch the man's ball.": "a dog -lrb- brown -rrb- ca n't catch the man 's ball",
    "He cannot go, he's gonna wait...": "he can not go he 's gon na wait",
    'A "stop" sign; black-and-white & red/blue': "a stop sign black-and-white & red/blue",
    "Mr. Smith in the U.S. paid $3.50 at 10:30, 1,000 times": "mr. smith in the u.s. paid $ 3.50 at 10:30 1,000 times",
    "The dogs' toys [x] {y} - wow!!! ok?!": "the dogs toys -lsb- x -rsb- -lcb- y -rcb- wow !!! ok ?!",
    "A grey colour theatre café 50% 1/2": "a grey colour theatre café 50 % 1/2",
    "It’s “£20-£25” — or €5…": "it 's # 20 # 25 or $ 5",
    "No. 7 says no. Plan B. The end": "no. 7 says no plan b the end",
    "rock'n'roll at 5 o'clock, y'all": "rock 'n' roll at 5 o'clock y' all",
    "Texas A&M in the center., r&b &amp; <unk>": "texas a&m in the center. r & b & <unk>",
    "a 😀 dog": "a dog",
    " . ": "",
}


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize("text", CASES)
def test_treebank_rules_and_round_trip(text, tokenizer):
    tokens = tokenize(text, tokenizer)
    assert tokens == CASES[text].split()
    assert tokenize(detokenize(tokens, tokenizer), tokenizer) == tokens


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize(
    "text", ["कुत्ता दौड़ता है", "كَلْبٌ يجري", "سگ می\u200cدود", "чёрный пёс", "개가 달린다", "chó chạy trên cỏ"]
)
def test_words_in_other_scripts_stay_whole(text, tokenizer, form):
    text = unicodedata.normalize(form, text)
    assert tokenize(text + ".", tokenizer) == text.split()


def test_unspaced_scripts_split_by_character_with_their_marks():
    assert tokenize("「犬」がTシャツを2枚。", "ptb+char") == list("犬がtシャツを2枚")
    assert tokenize("วิ่ง", "ptb+char") == ["วิ่", "ง"]
    assert tokenize("か\u3099𠮷 big dog's", "ptb+char") == ["か\u3099", "𠮷", "big", "dog", "'s"]


def test_choice_of_tokenizer():
    assert choose_tokenizer([]) == choose_tokenizer(["개가 달린다"]) == "ptb"
    assert choose_tokenizer(["a man stands under a sign that reads 出口"]) == "ptb"
    assert choose_tokenizer(iter(["iPhoneを持つ男性", "a dog"])) == "ptb+char"


@pytest.mark.parametrize(
    "text",
    ["the man's dog (brown) can't run", "he cannot pay $5 or £20 at 50%", "the no. 7 of A&M", "犬が2匹走る", "หมาวิ่ง"],
)
def test_detokenize_restores_the_sentence(text):
    assert detokenize(tokenize(text, "ptb+char"), "ptb+char") == text


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(), st.sampled_from(TOKENIZERS))
def test_any_text_gives_tokens_without_white_space(text, tokenizer):
    tokens = tokenize(text, tokenizer)
    assert " ".join(tokens).split() == tokens
    detokenize(tokens, tokenizer)


def test_unknown_tokenizer_lists_the_known():
    with pytest.raises(VidseqError, match=r"'spacy'.*ptb\+char"):
        tokenize("a dog", "spacy")


@pytest.mark.skipif("VIDSEQ_TEST_DATA" not in os.environ, reason="VIDSEQ_TEST_DATA is not set")
@pytest.mark.skipif(not shutil.which("java"), reason="the reference tokenizer needs Java")
def test_agrees_with_java_on_real_captions():
    java = pytest.importorskip("pycocoevalcap.tokenizer.ptbtokenizer").PTBTokenizer()
    data = Path(os.environ["VIDSEQ_TEST_DATA"])
    lines = (data / "flickr8k/Flickr8k.token.txt").read_text("utf-8").splitlines()
    texts = [line.split("\t")[1] for line in lines]
    with zipfile.ZipFile(data / "e2e-dataset.zip") as archive:
        for name in ("trainset", "devset", "testset_w_refs"):
            table = io.StringIO(archive.read(f"e2e-dataset/{name}.csv").decode())
            texts += [row["ref"] for row in csv.DictReader(table)]
    texts += [c for row in json.loads((data / "msvd/testing_label.json").read_bytes()) for c in row["caption"]]
    rows = json.loads((data / "caption-scores/references.json").read_bytes())["annotations"]
    rows += json.loads((data / "caption-scores/predictions.json").read_bytes())
    texts += [row["caption"] for row in rows]

    expected = java.tokenize({0: [{"caption": " ".join(text.split())} for text in texts]})[0]
    different = [text for text, line in zip(texts, expected, strict=True) if tokenize(text) != line.split()]
    # After a final initial, Java keeps or drops the full stop according to how the next caption starts.
    assert [text[-5:] for text in different] == ["25 L."]
