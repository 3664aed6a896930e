"""Where one pyramid level keeps its values.

All planes of a row lie side by side in one flat array, so a band of rows is one block of cache. Each plane's
row is followed by zeros, and a row of zeros lies above and below the image. The kernels read these in place
of testing for an edge.
"""

from typing import Any

import numpy as np
from numba import njit

from vidseq.flow.simd import LANES, load, store

kernel = njit(nogil=True, cache=True, error_model="numpy")
inlined = njit(forceinline=True, error_model="numpy")

# The flow, its dual variables, then the linearised data term.
U, V, PUX, PUY, PVX, PVY, GX, GY, REST, INVERSE = range(10)
PLANES = 10


@inlined
def pitch(width: int) -> int:
    """The floats from one plane to the next."""
    return (width + LANES - 1) // LANES * LANES + LANES


@inlined
def row_start(y: int, width: int) -> int:
    return (y + 1) * PLANES * pitch(width)


@inlined
def load_planes(grid: np.ndarray, at: int, step: int) -> Any:
    """A vector from each of four planes in a row: the duals or the data term."""
    return load(grid, at), load(grid, at + step), load(grid, at + 2 * step), load(grid, at + 3 * step)


@inlined
def store_planes(grid: np.ndarray, at: int, step: int, vectors: Any) -> None:
    for k in range(4):
        store(grid, at + k * step, vectors[k])


@kernel
def aligned_zeros(count: int) -> np.ndarray:
    """Floats that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(count + LANES, np.float32)
    skip = (-np.intp(spare.ctypes.data) % 64) // 4
    return spare[skip : skip + count]


@kernel
def first_columns(count: int, width: int) -> np.ndarray:
    """A row that is one in its first `count` columns and zero after them."""
    mask = aligned_zeros(pitch(width))
    mask[:count] = 1
    return mask
