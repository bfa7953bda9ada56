"""The elastic-net path (Friedman, Hastie and Tibshirani, 2010), for dense and sparse columns.

Each penalty starts from the one before. Only the columns that pass the strong rule (Tibshirani and others,
2012) are worked on, and the rest are then checked. A Newton step is solved by coordinate descent.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from foldwise._numba.jit import csr_arrays, kernel
from foldwise.core.newton import newton
from foldwise.core.task import Outcome
from foldwise.models.linear.likelihood import Likelihood

RUNGS = 5  # a path passes through this many penalties in each power of ten
_MAX_PASSES = 20_000
_MAX_STEPS = 100
_MEMORY = 5  # passes between two extrapolations
_NO_PLACES = np.empty(0, np.int32)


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


@kernel(allocates=False)
def _descend(
    columns: Any,
    squares: np.ndarray,
    slope: np.ndarray,
    penalty: Any,
    tolerance: float,
    weights: np.ndarray,
    change: np.ndarray,
) -> None:
    """Minimise `slope @ step + |A @ step|² / 2` plus the penalty, by adding the step to `weights`.

    `columns` are A's, compressed as in SciPy, or with no places if they are dense. `change` gathers
    `A @ step`. The first weight is the intercept, which has no penalty.
    """
    whole = True
    for _ in range(_MAX_PASSES):
        moved = 0.0
        for j in range(len(weights)):
            if squares[j] and (whole or weights[j]):
                l1, l2 = penalty if j else (0.0, 0.0)
                pull = squares[j] * weights[j] - slope[j] - _product(columns, j, change)
                new = np.sign(pull) * max(abs(pull) - l1, 0.0) / (squares[j] + l2)
                if new != weights[j]:
                    _add(columns, j, new - weights[j], change)
                    moved += squares[j] * (new - weights[j]) ** 2
                    weights[j] = new
        if whole and moved <= tolerance:
            return
        whole = moved <= tolerance


def _root(gram: np.ndarray) -> np.ndarray:
    """Return a square matrix whose rows have these inner products, though some be collinear."""
    gram.flat[:: len(gram) + 1] *= 1 + 1e-11
    gram.flat[:: len(gram) + 1] += 1e-200
    return np.linalg.cholesky(gram)


def _columns(rows: Any, curvature: np.ndarray | None) -> tuple[Any, np.ndarray, int]:
    """Return a matrix whose columns have the Hessian's inner products, their squares, and their length."""
    if sparse.issparse(rows):
        starts, places, values = csr_arrays(rows, np.int32)
        values = values if curvature is None else values * np.sqrt(curvature)[places]
        squares = np.diff(np.append(0, np.cumsum(values**2))[starts])
        return (starts, places, values), squares, rows.shape[1]
    if curvature is not None:
        rows = rows * np.sqrt(curvature)
        if rows.shape[1] > 2 * len(rows):
            rows = _root(rows @ rows.T)
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return (starts, _NO_PLACES, rows.ravel()), np.einsum("ij,ij->i", rows, rows), rows.shape[1]


def _compressed(x: np.ndarray, likelihood: Likelihood) -> tuple[np.ndarray, Likelihood]:
    """Restate least squares on as many rows as there are columns, about the mean outcome."""
    outcome = likelihood.outcome
    x, ends = outcome.weigh(x, 0.5), outcome.weigh(np.column_stack([np.ones(len(x)), outcome.y]), 0.5)
    ends[:, 1] -= likelihood.mean * ends[:, 0]
    products = ends.T @ x
    gram = np.block([[ends.T @ ends, products], [products.T, x.T @ x]])
    root = _root(gram)
    return np.delete(root, 1, axis=0), Likelihood(Outcome(root[1].copy()))


class _Solver:
    """Holds the weights of the last penalty, the intercept first, and the loss's gradient there."""

    def __init__(self, x: Any, likelihood: Likelihood, l1_ratio: float, tolerance: float) -> None:
        self.weights = np.zeros((x.shape[1] + 1, len(likelihood.intercept)))
        self.tolerance, self.offset = tolerance * likelihood.null_loss, np.zeros_like(self.weights)
        self.ridge = (1 - l1_ratio) / l1_ratio
        if likelihood.quadratic:  # as glmnet does, so that the unit of the outcome does not matter
            self.ridge /= np.sqrt(2 * likelihood.null_loss / likelihood.outcome.row_weights.sum()) or 1
        if likelihood.quadratic and not sparse.issparse(x) and len(x) > 2 * x.shape[1]:
            self.offset[0] = likelihood.intercept
            self.rows, self.likelihood = _compressed(x, likelihood)
        else:
            stack = sparse.vstack if sparse.issparse(x) else np.vstack
            rows = stack([np.ones((1, x.shape[0])), x.T])
            self.rows = rows.tocsr() if sparse.issparse(x) else np.ascontiguousarray(rows)
            self.weights[0], self.likelihood = likelihood.intercept, likelihood
        self._measure(self.rows[:1].T @ self.weights[:1])
        self.l1 = self.top = self.pulls[1:].max()

    def _measure(self, scores: np.ndarray) -> None:
        gradient = self.likelihood.gradient(self.likelihood.loss(scores)[1])
        self.pulls = abs(self.rows @ gradient).max(axis=1)
        self.pulls[0] = np.inf

    def _step(self, rows: Any, weights: np.ndarray, means: np.ndarray, l1: float) -> tuple[np.ndarray, Any]:
        """Solve for each output alone. Return the step to subtract, after the Hessian's diagonal times it."""
        likelihood = self.likelihood
        plain = likelihood.quadratic and likelihood.outcome.weights is None
        slopes, curvatures = (rows @ likelihood.gradient(means)).T.copy(), likelihood.curvature(means).T
        new, diagonal = weights.T.copy(), np.empty(weights.T.shape)
        for k, curvature in enumerate(curvatures):
            columns, diagonal[k], length = _columns(
                rows, None if plain else curvature + 1e-9 * curvature.mean()
            )
            _descend(
                columns,
                diagonal[k],
                slopes[k],
                (l1, l1 * self.ridge),
                self.tolerance,
                new[k],
                np.zeros(length),
            )
        if (
            likelihood.multinomial and not self.ridge
        ):  # a shift common to all classes changes only the penalty
            ranked = np.sort(new, axis=0)
            new -= np.clip(0, ranked[(len(new) - 1) // 2], ranked[len(new) // 2])
        return diagonal.T * (weights - new.T), weights - new.T

    def _minimise(self, rows: Any, weights: np.ndarray, l1: float) -> np.ndarray:
        if self.likelihood.quadratic:
            return weights - self._step(rows, weights, rows.T @ weights, l1)[1]

        def evaluate(at: np.ndarray) -> tuple[float, Any]:
            loss, means = self.likelihood.loss(rows.T @ at)
            penalty = l1 * (abs(at[1:]).sum() + self.ridge * (at[1:] ** 2).sum() / 2)
            return loss + penalty, lambda: self._step(rows, at, means, l1)

        return np.subtract(*newton(evaluate, weights, 100 * self.tolerance, _MAX_STEPS))

    def solve(self, ratio: float) -> np.ndarray:
        """Move to a weaker penalty, and return its weights."""
        l1, before = ratio * self.top, self.l1
        working, entering = self.weights.any(axis=1), self.pulls > max(2 * l1 - before, l1 * 0.8)
        while ratio < 1 and self.top and (entering.any()):
            working |= entering
            rows = self.rows if working.all() else self.rows[np.flatnonzero(working)]
            self.weights[working] = self._minimise(rows, self.weights[working], l1)
            self._measure(rows.T @ self.weights[working])
            entering = (self.pulls > l1) & ~working
        self.l1 = l1
        return self.weights + self.offset


def _descent(ratios: Sequence[float]) -> Iterator[float]:
    """Yield the ratios from the largest, with rungs in any long gap."""
    last = 1.0
    for ratio in sorted(set(ratios), reverse=True):
        if ratio < 0.99 * last * 10 ** (-1 / RUNGS):
            yield from (rung for rung in rungs(ratio) if last > rung > ratio)
        yield (last := ratio)


def rungs(least: float) -> list[float]:
    """Return round ratios from below 1 down to `least`, evenly spaced in their logs."""
    steps = range(1, round(-RUNGS * np.log10(least)) + 1)
    return [float(f"{10 ** (-step / RUNGS):.3g}") for step in steps]


def elastic_net_path(
    x: Any, likelihood: Likelihood, ratios: Sequence[float], l1_ratio: float = 1.0, tolerance: float = 1e-9
) -> list[np.ndarray]:
    """Return weights, the intercept first, for penalties that are `ratios` of the least that keeps no column.

    A fit ends when a pass would lower the loss by less than `tolerance` of the null loss.
    """
    solver = _Solver(x, likelihood, l1_ratio, tolerance)
    fits = {ratio: solver.solve(ratio) for ratio in _descent(ratios)}
    return [fits[ratio] for ratio in ratios]
