import os
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from vidseq.errors import UnreadableError
from vidseq.media.series import read_series


def test_gaps_are_interpolated(tmp_path):
    np.save(tmp_path / "a.npy", [[np.nan, np.nan], [1, np.nan], [np.inf, np.nan], [5, np.nan]])
    series = read_series(tmp_path / "a.npy")
    assert series.dtype == np.float32
    assert series.tolist() == [[1, 0], [1, 0], [3, 0], [5, 0]]


@pytest.mark.parametrize(
    ("array", "words"), [([{}], "objects"), (["a"], "not real"), ([], "no time steps"), ([np.nan], "every value")]
)
def test_arrays_that_are_no_series(tmp_path, array, words):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(UnreadableError, match=words):
        read_series(tmp_path / "a.npy")


@pytest.mark.parametrize("suffix", [".npy", ".mat", ".skeleton", ".csv", ".xyz"])
def test_other_bytes(tmp_path, suffix):
    (tmp_path / f"a{suffix}").write_bytes(np.random.default_rng(0).bytes(500))
    with pytest.raises(UnreadableError):
        read_series(tmp_path / f"a{suffix}")


@pytest.mark.parametrize(
    ("stored", "read"), [((20, 3, 7), (7, 20, 3)), ((7, 20, 3),) * 2, ((7, 6),) * 2, ((1, 7), (7, 1))]
)
def test_mat_has_time_first(tmp_path, stored, read):
    savemat(tmp_path / "a.mat", {"d": np.ones(stored), "note": "text", "rate": 50})
    assert read_series(tmp_path / "a.mat").shape == read


def test_mat_with_several_arrays(tmp_path):
    savemat(tmp_path / "a.mat", {"left": np.ones((4, 2)), "right": np.ones((4, 2))})
    with pytest.raises(UnreadableError, match="left, right"):
        read_series(tmp_path / "a.mat")


def test_ntu_follows_bodies(tmp_path):
    lines = ["4"]
    for bodies in [[], [7], [8, 7], [9, 7, 8]]:
        lines.append(str(len(bodies)))
        for body in bodies:
            lines += [f"{body}" + " 0" * 9, "25", *[f"{body} 2 3" + " 0" * 9] * 25]
    path = tmp_path / "a.skeleton"
    path.write_text("\n".join(lines))
    series = read_series(path)
    assert series.shape == (4, 2, 25, 3)
    assert series[:, :, 0, 0].tolist() == [[0, 0], [7, 0], [7, 8], [7, 8]]
    path.write_text("\n".join(lines[:-3]))
    with pytest.raises(UnreadableError, match="cut short in frame 4"):
        read_series(path)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,0\n1.5,0\n3,0\n",
        "Time (s),x,time_acc\r\n0:00,1.5,0\r\n0:01,1.5,\r\n0:02,3,0\r\n",
        "frame;x;y\n1;1,5;0\n2;1,5;NA\n3;3;0\n",
        "\tx\ty\n0\t1.5\t0\n1\t1.5\t0\n2\t3\t0\n\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_tables(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_series(tmp_path / "a.csv").tolist() == [[1.5, 0], [1.5, 0], [3, 0]]


@pytest.mark.parametrize(("last", "words"), [("3,left", "line 3: 'left'"), ("3,4,5", "line 3 has 3 cells")])
def test_bad_row_is_named(tmp_path, last, words):
    (tmp_path / "a.csv").write_text(f"x,y\n1,2\n{last}\n")
    with pytest.raises(UnreadableError, match=words):
        read_series(tmp_path / "a.csv")


@pytest.mark.skipif("VIDSEQ_TEST_DATA" not in os.environ, reason="VIDSEQ_TEST_DATA names no real data")
def test_utd_mhad():
    folder = Path(os.environ["VIDSEQ_TEST_DATA"], "utd-mhad")
    assert read_series(folder / "skeleton/a10_s1_t1.npy").shape[1:] == (20, 3)
    assert read_series(folder / "inertial/a10_s1_t1.mat").shape[1:] == (6,)


def test_titles_units_and_empty_rows_are_not_steps(tmp_path):
    (tmp_path / "a.csv").write_text("Trial 3,,\n,,\ntime,x,y\ns,m,m\n0,1,2\n,,\n1,3,4\n,,\n")
    assert read_series(tmp_path / "a.csv").tolist() == [[1, 2], [3, 4]]
