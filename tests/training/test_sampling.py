import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vidseq.media.sampling import choose
from vidseq.media.source import Frame
from vidseq.training.clips import covering_spans, random_span

seeded = settings(derandomize=True, max_examples=100, deadline=None)


def frames(count, rate=25):
    return [Frame(k, k / rate, (1, 1), None) for k in range(count)]


@seeded
@given(st.integers(1, 200), st.integers(1, 40), st.integers(1, 50))
def test_windows_cover_every_row_and_none_repeats(rows, length, stride):
    spans = covering_spans(rows, length, stride)
    assert {row for span in spans for row in range(*span)} == set(range(rows))
    assert len(set(spans)) == len(spans)
    assert {stop - start for start, stop in spans} == {min(rows, length)}


@seeded
@given(st.integers(1, 200), st.integers(1, 40), st.floats(0, 0.99), st.integers(0, 9))
def test_a_random_clip_lies_within_its_video(rows, length, jitter, seed):
    start, stop = random_span(rows, length, jitter, np.random.default_rng(seed))
    assert 0 <= start < stop <= min(rows, start + length)


@seeded
@given(st.integers(1, 40), st.integers(1, 7), st.integers(1, 4))
def test_flow_is_to_the_next_frame_however_sparse_the_choice(count, every, step):
    found = [(c.frame.index, c.pair[0].index, c.pair[1].index) for c in choose(frames(count), every, step=step)]
    last = max(0, count - 1 - step)
    assert found == [(k, min(k, last), min(k + step, count - 1)) for k in range(0, count, every)]


def test_choosing_by_time_takes_the_nearest_frame():
    assert [choice.frame.index for choice in choose(frames(13, 60), fps=25)] == [0, 2, 5, 7, 10, 12]
    assert [choice.frame.index for choice in choose(frames(3, 5), fps=15)] == [0, 0, 1, 1, 1, 2, 2]
