"""A sparse matrix times a dense one of many columns, in single precision."""

from typing import Any

import numpy as np

from foldwise._numba.jit import csr_arrays, kernel
from foldwise._numba.simd import load, spread, store

_LANES = 16


@kernel(allocates=False)
def _multiply(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    width = dense.shape[1]
    for row in range(len(out)):
        places, entries = columns[starts[row] : starts[row + 1]], values[starts[row] :]
        for first in range(0, width, _LANES):
            total = spread(np.float32(0), _LANES)
            for i in range(len(places)):
                total += load(dense, places[i] * width + first, _LANES) * entries[i]
            store(out, row * width + first, total)


class RoughSparse:
    """A sparse matrix whose products are good to about six digits, and several times as quick as SciPy's."""

    def __init__(self, matrix: Any) -> None:
        self._arrays, self._shape = csr_arrays(matrix, np.int32, np.float32), matrix.shape

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        width = dense.shape[1]
        padded = np.zeros((self._shape[1], width + -width % _LANES), np.float32)
        padded[:, :width] = dense
        out = np.empty((self._shape[0], padded.shape[1]), np.float32)
        _multiply(*self._arrays, padded, out)
        return out[:, :width]
