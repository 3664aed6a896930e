import pytest

from vidseq.errors import VidseqError
from vidseq.text.vocabulary import END, UNKNOWN, Vocabulary


def test_tiny_set_keeps_every_word_in_a_fixed_order():
    sentences = [["a", "dog"], ["a", "cat"]]
    vocabulary = Vocabulary.build(sentences)
    assert vocabulary.words == Vocabulary.build(sentences[::-1]).words == ["a", "cat", "dog"]
    assert len(vocabulary) == 5


def test_encode_decode_and_coverage():
    vocabulary = Vocabulary(["a", "<end>"])
    assert vocabulary.encode(["a", "bird", "<end>"]) == [2, UNKNOWN, 3]
    assert vocabulary.decode([2, UNKNOWN, END, 2]) == ["a", "<unk>"]
    assert vocabulary.coverage([["a", "bird"], ["a", "a"]]) == 0.75


def test_threshold_grows_with_the_data_unless_most_words_are_rare():
    common = [["a"] * 10] * 30_000
    assert Vocabulary.build([*common, ["four"] * 4, ["five"] * 5]).words == ["a", "five"]
    assert len(Vocabulary.build([*common, [str(n) for n in range(20_000)]]).words) == 20_001


@pytest.mark.parametrize(("sentences", "min_count"), [([[]], None), ([["a"]], 2)])
def test_an_empty_vocabulary_is_refused(sentences, min_count):
    with pytest.raises(VidseqError):
        Vocabulary.build(sentences, min_count)
