"""Coordinate descent on a quadratic with an elastic-net penalty.

Every few passes, their results are extrapolated by Anderson's method (Bertrand and Massias, 2021).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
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
def _objective(state: np.ndarray, slope: np.ndarray, gram: bool, penalty: Any) -> float:
    total, (l1, l2, free), image = 0.0, penalty, state[len(slope) :]
    for j in range(len(slope)):
        total += slope[j] * state[j] + (j >= free) * (l1 * abs(state[j]) + l2 * state[j] ** 2 / 2)
    other = state if gram else image
    for i in range(len(image)):
        total += image[i] * other[i] / 2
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


@kernel(allocates=False, forceinline=True)
def _copy(source: np.ndarray, into: np.ndarray) -> None:
    for j in range(len(source)):
        into[j] = source[j]


@kernel(allocates=False, forceinline=True)
def _pass(quadratic: Any, penalty: Any, whole: bool, state: np.ndarray) -> float:
    """Move each weight to its best, or each that is not 0. Return about twice the fall in the objective."""
    columns, squares, slope, gram = quadratic
    weights, image, moved = state[: len(slope)], state[len(slope) :], 0.0
    for j in range(len(weights)):
        if squares[j] > 0 and (whole or weights[j]):
            l1, l2 = penalty[:2] if j >= penalty[2] else (0.0, 0.0)
            pull = squares[j] * weights[j] - slope[j] - (image[j] if gram else _product(columns, j, image))
            new = np.sign(pull) * max(abs(pull) - l1, 0.0) / (squares[j] + l2)
            if new != weights[j]:
                _add(columns, j, new - weights[j], image)
                moved += squares[j] * (new - weights[j]) ** 2
                weights[j] = new
    return moved


@kernel(allocates=False)
def _descend(quadratic: Any, l1s: np.ndarray, settings: Any, buffers: Any, out: np.ndarray) -> None:
    """The `state` is the weights, and then their image under the matrix."""
    (_, _, slope, gram), (ridge, free, tolerance), (state, past, system) = quadratic, settings, buffers
    for place in range(len(l1s)):
        penalty, whole = (l1s[place], ridge * l1s[place], free), True
        if place > 1:  # the lasso's path is straight between the points where a weight enters or leaves
            reach = (l1s[place] - l1s[place - 1]) / (l1s[place - 1] - l1s[place - 2])
            for j in range(len(slope)):
                step = reach * (state[j] - out[place - 2, j])
                if state[j] * (state[j] + step) > 0:
                    _add(quadratic[0], j, step, state[len(slope) :])
                    state[j] += step
        for number in range(_MAX_PASSES):
            settled, turn = _pass(quadratic, penalty, whole, state) <= tolerance, number % (_MEMORY + 1)
            if whole and settled:
                break
            _copy(state, past[turn])
            if turn == _MEMORY:
                _extrapolate(past, len(slope), system)
                if _objective(past[0], slope, gram, penalty) < _objective(state, slope, gram, penalty):
                    _copy(past[0], state)
            whole = settled or turn == _MEMORY
        _copy(state[: len(slope)], out[place])


@dataclass(frozen=True, eq=False)
class QuadraticLoss:
    """A loss with a `slope` at `weights`. Its Hessian is `matrix` if that is a `gram`, or else `M @ M.T`."""

    matrix: Any
    gram: bool
    slope: np.ndarray
    weights: np.ndarray

    @cached_property
    def diagonal(self) -> np.ndarray:
        """The Hessian's."""
        if sparse.issparse(self.matrix):
            return self.matrix.power(2).sum(axis=1)
        return self.matrix.diagonal().copy() if self.gram else np.vecdot(self.matrix, self.matrix)

    def minimise(self, l1s: Sequence[float], ridge: float, free: int, tolerance: float) -> np.ndarray:
        """Return the weights for each falling L1 penalty. The L2 penalty is `ridge` times as strong.

        The first `free` weights have no penalty. A pass that gains less than `tolerance` is the last.
        """
        matrix, slope, image = self.matrix, self.slope.copy(), np.zeros(self.matrix.shape[1])
        if sparse.issparse(matrix):
            columns = csr_arrays(matrix, np.int32)
        else:
            columns = np.arange(len(matrix) + 1) * matrix.shape[1], np.empty(0, np.int32), matrix.ravel()
        if self.gram:
            slope -= (image := matrix @ self.weights)
        state, out = np.append(self.weights, image), np.empty((len(l1s), len(slope)))
        buffers = state, np.empty((_MEMORY + 1, len(state))), np.empty((_MEMORY, _MEMORY + 1))
        settings = float(ridge), free, float(tolerance)
        _descend((columns, self.diagonal, slope, self.gram), np.array(l1s, float), settings, buffers, out)
        return out
