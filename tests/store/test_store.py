import json
import os

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidseq import atomic
from vidseq.errors import VidseqError
from vidseq.store import writer
from vidseq.store.spec import FeatureSpec, Weights
from vidseq.store.store import Store

SPEC = FeatureSpec(input="rgb")
VALUES = np.arange(120, dtype=np.float32).reshape(40, 3)


def put(store, start, stop, values=VALUES, last=False):
    with writer.Writer(store, "test") as writing:
        for row in range(start, stop):
            writing.add(SPEC, "a", row, values[row : row + 1], [row / 10])
        if last:
            writing.finish(SPEC, "a")


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(2, 12)), max_size=5), st.lists(st.integers(0, 39), min_size=1))
def test_overlapping_jobs_read_back_as_one(tmp_path_factory, jobs, rows):
    store = Store(tmp_path_factory.mktemp("store"))
    for behind, count in jobs:
        start = max(0, store.shelf(SPEC).stored_rows("a") - behind)
        put(store, start, min(40, start + count))
    assert store.shelf(SPEC).get("a") is None
    put(store, store.shelf(SPEC).stored_rows("a"), 40, last=True)
    stored = store.shelf(SPEC).get("a")
    assert np.array_equal(stored[np.array(rows)], VALUES[rows])
    assert np.array_equal(stored.between(1.0, 2.5)[np.arange(15)], VALUES[10:25])


def test_plain_h5py_reads_a_shard_and_large_values_keep_float32(tmp_path):
    put(Store(tmp_path), 0, 40, VALUES * 1e4, last=True)
    with h5py.File(next(tmp_path.rglob("*.h5"))) as file:
        np.testing.assert_allclose(file["features"], VALUES * 1e4, rtol=1e-3)
        assert FeatureSpec.model_validate_json(file.attrs["spec"]) == SPEC
        assert file["units"][0].tolist() == (b"a", 0, 40, 0, True)


def test_a_flipped_byte_is_never_served(tmp_path):
    put(Store(tmp_path), 0, 40, last=True)
    path = next(tmp_path.rglob("*.h5"))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(VidseqError, match="checksum"):
        Store(tmp_path).shelf(SPEC).get("a")[np.arange(3)]
    assert not Store(tmp_path).shelf(SPEC).has("a")


def test_a_newer_format_is_refused(tmp_path):
    put(Store(tmp_path), 0, 40, last=True)
    path = next(tmp_path.rglob("spec.json"))
    path.write_text(json.dumps({"format": 2}))
    with pytest.raises(VidseqError, match="Upgrade vidseq"):
        Store(tmp_path).shelf(SPEC)


def test_the_key_follows_the_weights_and_not_their_place():
    def key(**changes):
        return FeatureSpec(
            input="rgb", weights=Weights(**{"name": "a", "architecture": "x", "sha256": "1", **changes})
        ).key

    assert key() == key(name="moved") != key(sha256="2")


def test_sweeping_spares_a_live_job(tmp_path):
    with atomic.staged(tmp_path / "live") as live:
        live.touch()
        dead = live.with_name(live.name.replace(f"-{os.getpid()}-", "-4194999-"))
        dead.touch()
        atomic.sweep.cache_clear()
        atomic.sweep(tmp_path)
        assert (live.exists(), dead.exists()) == (True, False)
