import json
import os
import pickle

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csr_matrix

SMALL = ["--set", "hidden=32", "--set", "learning_rate=0.01", "--epochs", 10]
WORDS = ("cat", "dog", "owl")
FEATURES = (np.tile(np.eye(3), 8)[np.arange(30) % 3] + 0.05 * np.random.default_rng(0).normal(size=(30, 24))).astype(
    "f"
)
NAMES = [f"{k}.jpg" for k in range(30)]


@pytest.fixture
def karpathy(tmp_path):
    """Annotations without media, listed in another order than their features."""
    images = [
        {
            "filename": NAMES[k],
            "imgid": k,
            "split": "test" if k < 6 else "train",
            "sentences": [{"raw": f"a {WORDS[k % 3]} sits"}],
        }
        for k in reversed(range(30))
    ]
    (path := tmp_path / "data/dataset.json").parent.mkdir()
    path.write_text(json.dumps({"images": images}))
    return path


def as_hdf5(path):
    with h5py.File(path, "w") as file:
        file.update(zip(NAMES, FEATURES, strict=True))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("vgg_feats.mat", lambda path: savemat(path, {"feats": FEATURES.T})),
        ("f.npy", lambda path: np.save(path, FEATURES)),
        ("f.npz", lambda path: np.savez(path, names=NAMES[::-1], features=FEATURES[::-1])),
        ("f.h5", as_hdf5),
    ],
)
def test_each_row_reaches_its_own_item(cli, karpathy, tmp_path, name, write):
    write(tmp_path / name)
    assert cli("store", "import", name, "--data", karpathy, "--json").json["done"] == 30
    cli("store", "export", "--out", "npy")
    np.testing.assert_allclose(np.load(tmp_path / "npy/7.rgb.npy"), FEATURES[7:8], atol=1e-3)


def test_a_run_on_imported_features_predicts_from_features_only(cli, karpathy, images, tmp_path):
    assert "store import" in cli("train-caption", karpathy, status=1).err
    savemat(tmp_path / "f.mat", {"feats": FEATURES.T})
    cli("store", "import", "f.mat", "--data", karpathy, "--reshape", "2x12")
    cli("train-caption", "--model", "attend", *SMALL)
    assert cli("eval", "--json").json["metrics"]["bleu1"] > 0.99
    for k in (1, 2):
        np.save(tmp_path / "one.npy", FEATURES[k])
        assert f"a {WORDS[k]} sits" in cli("predict", "one.npy").out
    assert "cannot read raw files" in cli("predict", images / "red-box-0.png", status=1).err


def test_a_grids_axes_are_stated_and_checked(cli, karpathy, tmp_path):
    grids = np.random.default_rng(0).normal(size=(30, 64, 3, 3)).astype(np.float16)
    np.save(tmp_path / "g.npy", grids)
    assert "--axes" in cli("store", "import", "g.npy", "--data", karpathy, status=1).err
    assert "64 x 3" in cli("store", "import", "g.npy", "--data", karpathy, "--axes", "hwc", status=1).err
    cli("store", "import", "g.npy", "--data", karpathy, "--axes", "chw")
    cli("store", "export", "--out", "npy")
    assert np.array_equal(np.load(tmp_path / "npy/4.rgb.npy")[0], grids[4].transpose(1, 2, 0))


def test_arctic_pickles(cli, tmp_path):
    (tmp_path / "arctic").mkdir()
    for split, rows in (("train", range(9, 30)), ("dev", range(3)), ("test", range(3, 9))):
        parts = [(f"a {WORDS[k % 3]} sits", n) for n, k in enumerate(rows)], csr_matrix(FEATURES[list(rows)])
        (tmp_path / f"arctic/flicker_8k_align.{split}.pkl").write_bytes(
            b"".join(pickle.dumps(part, 1) for part in parts)
        )
    cli("store", "import", "arctic")
    cli("train-caption", *SMALL, "--epochs", 20)
    result = cli("eval", "--json").json
    assert (result["count"], result["metrics"]["bleu1"] > 0.99) == (6, True)


def test_a_pickle_cannot_run_code(cli, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "a_align.train.pkl").write_bytes(pickle.dumps(Maker()))
    assert "only arrays and plain values" in cli("store", "import", "a_align.train.pkl", status=1).err
    assert not (tmp_path / "made").exists()
