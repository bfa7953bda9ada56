"""Coordinate descent on a quadratic with an elastic-net penalty.

Every few passes, their results are extrapolated by Anderson's method (Bertrand and Massias, 2021).
"""

from typing import Any

import numpy as np
from scipy import sparse

from foldwise._numba.jit import csr_arrays, kernel

_MAX_PASSES = 20_000
_MEMORY = 5  # passes between two extrapolations


@kernel(allocates=False, forceinline=True, fastmath={"reassoc", "contract"})
def _product(columns: Any, j: int, vector: np.ndarray) -> float:
    starts, places, values = columns
    own, total = values[starts[j] : starts[j + 1]], 0.0
    if len(places):
        rows = places[starts[j] :]
        for i in range(len(own)):
            total += own[i] * vector[np.uint32(rows[i])]
    else:
        for i in range(len(own)):
            total += own[i] * vector[i]
    return total


@kernel(allocates=False, forceinline=True)
def _add(columns: Any, j: int, factor: float, vector: np.ndarray) -> None:
    starts, places, values = columns
    own = values[starts[j] : starts[j + 1]]
    if len(places):
        rows = places[starts[j] :]
        for i in range(len(own)):
            vector[np.uint32(rows[i])] += factor * own[i]
    else:
        for i in range(len(own)):
            vector[i] += factor * own[i]


@kernel(allocates=False, forceinline=True, fastmath={"reassoc", "contract"})
def _objective(state: np.ndarray, slope: np.ndarray, penalty: Any) -> float:
    total, (l1, l2, free) = 0.0, penalty
    for j in range(len(slope)):
        total += slope[j] * state[j] + (j >= free) * (l1 * abs(state[j]) + l2 * state[j] ** 2 / 2)
    for i in range(len(slope), len(state)):
        total += state[i] * state[i] / 2
    return total


@kernel(allocates=False, forceinline=True, fastmath={"reassoc", "contract"})
def _extrapolate(past: np.ndarray, count: int, system: np.ndarray) -> None:
    """Put in `past[0]` the mix of the later states under which their first `count` cells moved least."""
    for a in range(_MEMORY):
        system[a, _MEMORY] = 1.0
        for b in range(a + 1):
            total = 0.0
            for j in range(count):
                total += (past[a + 1, j] - past[a, j]) * (past[b + 1, j] - past[b, j])
            system[a, b] = system[b, a] = total
        system[a, a] *= 1 + 1e-10
    for pivot in range(_MEMORY):  # Gauss and Jordan's elimination
        for a in range(_MEMORY):
            factor = 0.0 if a == pivot else system[a, pivot] / system[pivot, pivot]
            for b in range(_MEMORY + 1):
                system[a, b] -= factor * system[pivot, b]
    total = 0.0
    for a in range(_MEMORY):
        total += system[a, _MEMORY] / system[a, a]
    for j in range(past.shape[1]):
        past[0, j] = 0.0
    for a in range(_MEMORY):
        part = system[a, _MEMORY] / system[a, a] / total
        for j in range(past.shape[1]):
            past[0, j] += part * past[a + 1, j]


@kernel(allocates=False)
def _descend(
    columns: Any, squares: np.ndarray, slope: np.ndarray, penalty: Any, tolerance: float, buffers: Any
) -> None:
    """The `state` is the weights, and then the columns times the step so far."""
    state, past, system = buffers
    weights, change, whole = state[: len(slope)], state[len(slope) :], True
    for number in range(_MAX_PASSES):
        moved = 0.0
        for j in range(len(weights)):
            if squares[j] and (whole or weights[j]):
                l1, l2 = penalty[:2] if j >= penalty[2] else (0.0, 0.0)
                pull = squares[j] * weights[j] - slope[j] - _product(columns, j, change)
                new = np.sign(pull) * max(abs(pull) - l1, 0.0) / (squares[j] + l2)
                if new != weights[j]:
                    _add(columns, j, new - weights[j], change)
                    moved += squares[j] * (new - weights[j]) ** 2
                    weights[j] = new
        if whole and moved <= tolerance:
            return
        place = number % (_MEMORY + 1)
        for j in range(len(state)):
            past[place, j] = state[j]
        if place == _MEMORY:
            _extrapolate(past, len(weights), system)
            if _objective(past[0], slope, penalty) < _objective(state, slope, penalty):
                for j in range(len(state)):
                    state[j] = past[0, j]
        whole = moved <= tolerance or place == _MEMORY


def descend(
    rows: Any, slope: np.ndarray, weights: np.ndarray, penalty: tuple[float, float, int], tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise `slope @ step + |step @ rows|² / 2` plus a penalty on `weights + step`.

    The `penalty` is its L1 and L2 strengths, and how many of the first weights are free of it. Return the new
    weights, and each row's sum of squares.
    """
    if sparse.issparse(rows):
        columns, squares = csr_arrays(rows, np.int32), rows.power(2).sum(axis=1)
    else:
        columns = np.arange(len(rows) + 1) * rows.shape[1], np.empty(0, np.int32), rows.ravel()
        squares = np.vecdot(rows, rows)
    state = np.append(weights, np.zeros(rows.shape[1]))
    buffers = state, np.empty((_MEMORY + 1, len(state))), np.empty((_MEMORY, _MEMORY + 1))
    _descend(columns, squares, np.ascontiguousarray(slope), penalty, tolerance, buffers)
    return state[: len(weights)], squares
