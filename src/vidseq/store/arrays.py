"""Reading features that were made elsewhere. No file is allowed to run code."""

import pickle
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vidseq.errors import VidseqError

SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".mat", ".pkl")


class _Sparse:
    """Stands in for SciPy's sparse matrix, and only receives its arrays."""

    def rows(self) -> Any:
        from scipy.sparse import csr_array

        fields = vars(self)
        matrix = csr_array(
            (fields["data"], fields["indices"], fields["indptr"]), fields.get("_shape") or fields["shape"]
        )
        matrix.check_format()
        return matrix


def _reconstruct(kind: type, base: type, state: None) -> _Sparse:
    if kind is not _Sparse:
        raise pickle.UnpicklingError("it holds an object that is not an array")
    return _Sparse()


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        package = module.split(".")[0]
        if package == "numpy" and name in ("ndarray", "dtype"):
            return getattr(np, name)
        if package == "numpy" and name in ("_reconstruct", "scalar", "_frombuffer"):
            return super().find_class(f"numpy._core.{'numeric' if name == '_frombuffer' else 'multiarray'}", name)
        if package == "scipy" and name in ("csr_matrix", "csr_array"):
            return _Sparse
        plain = {"_reconstructor": _reconstruct, "object": object, "OrderedDict": dict, "encode": str.encode}
        if package in ("copy_reg", "copyreg", "__builtin__", "builtins", "collections", "_codecs") and name in plain:
            return plain[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only arrays and plain values are admitted")


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except VidseqError:
        raise
    except Exception as error:  # each reader has its own errors for a damaged file
        raise VidseqError(
            f"{path} cannot be read: {error}. Save the features as plain arrays, such as .npy."
        ) from error


def read_pickles(path: Path) -> list[Any]:
    """Every value in the file. Python 2's byte strings are read as Latin-1, as NumPy's arrays need."""
    values = []
    with _parsing(path), path.open("rb") as file:
        while file.peek(1):
            values.append(_PlainUnpickler(file, encoding="latin1").load())
    return values


def read_aligned(path: Path) -> tuple[list[tuple[str, int]], Any]:
    """An arctic-captions file: its captions, each with its row, and the matrix of features."""
    values = read_pickles(path)
    with _parsing(path):
        captions, matrix = values if len(values) == 2 else values[0]
        return [(str(text), int(row)) for text, row in captions], matrix.rows() if isinstance(
            matrix, _Sparse
        ) else matrix


def read_arrays(path: Path) -> Mapping[str, Any]:
    """The file's arrays by name, read lazily where the format allows. A lone array has its items first."""
    with _parsing(path):
        if path.is_dir():
            return _Folder(path)
        if path.suffix.lower() == ".npy":
            return {path.stem: np.load(path, mmap_mode="r")}
        if zipfile.is_zipfile(path):
            return np.load(path)
        import h5py

        if h5py.is_hdf5(path):  # MATLAB's newer files too, which HDF5 shows transposed already
            arrays: dict[str, Any] = {}
            h5py.File(path, "r").visititems(
                lambda name, node: arrays.update({name: node} if hasattr(node, "shape") else {})
            )
            return arrays
        if path.suffix.lower() == ".mat":
            from scipy.io import loadmat

            # neuraltalk keeps an image in each column.
            return {
                name: value.T if name == "feats" else value for name, value in loadmat(path).items() if name[0] != "_"
            }
    raise VidseqError(f"{path} is not a file of features. Use one of {', '.join(SUFFIXES)}, or a folder of .npy files.")


class _Folder(Mapping[str, np.ndarray]):
    def __init__(self, root: Path) -> None:
        self._paths = {path.relative_to(root).as_posix()[:-4]: path for path in sorted(root.rglob("[!.]*.npy"))}

    def __getitem__(self, name: str) -> np.ndarray:
        path = self._paths[name]
        with _parsing(path):
            return np.load(path)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
