from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidseq.datasets.item import Dataset, Item
from vidseq.datasets.splits import assign_splits
from vidseq.errors import VidseqError


def split(items, contents=None, official=False, seed=0):
    return assign_splits(Dataset(Path("data"), "table", tuple(items), official), contents or {}, seed)


def sides(dataset):
    return {item.id: item.split for item in dataset.items}


def many(count, side=None):
    return [Item(f"{side}{n}", labels=("ab"[n % 2],), split=side) for n in range(count)]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 20), st.integers(0, 60)), min_size=1, max_size=30))
def test_a_made_split_never_leaks_and_ignores_order(rows):
    items = [Item(str(n), labels=(label,), group=f"g{group}") for n, (label, group, _) in enumerate(rows)]
    contents = {str(n): str(content) for n, (*_, content) in enumerate(rows)}
    try:
        dataset = split(items, contents)
    except VidseqError as error:
        assert "too few" in str(error)
        return
    assert sides(dataset) == sides(split(items[::-1], contents))
    for key in (lambda item: item.group, lambda item: contents[item.id]):
        assert len({(key(item), item.split) for item in dataset.items}) == len(set(map(key, items)))
    assert {item.labels for item in dataset.items if item.split == "train"} == {item.labels for item in items}


def test_shares_are_stratified_seeded_and_capped():
    counts = Counter((item.labels[0], item.split) for item in split(many(200)).items)
    assert [counts[label, side] for label in "ab" for side in ("train", "val", "test")] == [65, 15, 20] * 2
    assert sides(split(many(200))) != sides(split(many(200), seed=1))
    assert Counter(sides(split(many(40_000))).values()) == {"train": 30_000, "val": 5000, "test": 5000}


def test_tiny_sets():
    assert Counter(sides(split(many(6))).values()) == {"train": 2, "val": 2, "test": 2}
    assert "no validation set" in split(many(4)).notes[-1]
    with pytest.raises(VidseqError, match="too few"):
        split(many(2))
    with pytest.raises(VidseqError, match="no item is in the training split"):
        split(many(2, "test"))


def test_only_a_published_validation_set_becomes_the_test_set():
    items = many(20, "train") + many(4, "val")
    assert sides(split(items)) == {item.id: item.split for item in items}
    made = sides(split(items, official=True))
    assert made["val0"] == "test"
    assert "val" in made.values()


@pytest.mark.parametrize(
    ("shared", "contents", "message"),
    [
        ({"group": "m1"}, {}, "the group m1"),
        ({"path": Path("v.mp4")}, {}, "one file"),
        ({}, {"x": "same", "y": "same"}, "identical content"),
    ],
)
def test_a_leak_is_refused_unless_it_is_official(shared, contents, message):
    items = [*many(10, "train"), Item("x", split="train", **shared), Item("y", split="test", **shared)]
    with pytest.raises(VidseqError, match=rf"x \(train\) and y \(test\) share {message}"):
        split(items, contents)
    assert any(message in note for note in split(items, contents, official=True).notes)


def test_blank_splits_and_unseen_classes_are_noted():
    dataset = split([*many(10, "train"), Item("blank"), Item("new", labels=("z",), split="test")])
    assert "blank" not in sides(dataset)
    assert "in no split: blank" in dataset.notes[0]
    assert dataset.notes[-1].endswith("learned: z.")
