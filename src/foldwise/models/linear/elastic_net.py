"""The elastic-net path (Friedman, Hastie and Tibshirani, 2010), for dense and sparse columns.

Each penalty starts from the one before. Only the columns that pass the strong rule (Tibshirani and others,
2012) are worked on, and the rest are then checked. A Newton step is solved by coordinate descent.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.core.newton import newton
from foldwise.core.task import Outcome
from foldwise.models.linear.coordinates import descend
from foldwise.models.linear.likelihood import Likelihood
from foldwise.models.linear.newton import Objective

RUNGS = 5  # a path passes through this many penalties in each power of ten
_MAX_STEPS = 100
_MAX_JOINT, _MAX_JOINT_CELLS = 400, 30_000_000  # weights, and those times the rows
# Proportions of the null loss. A pass, or a Newton step, that gains less than this is the last. Steps for one
# class at a time close in slowly.
_SETTLED_PASS, _SETTLED_STEP, _SETTLED_ROUGHLY = 1e-12, 1e-7, 1e-8


def _root(gram: np.ndarray) -> np.ndarray:
    """Return a square matrix whose rows have these inner products, though some be collinear."""
    gram.flat[:: len(gram) + 1] *= 1 + 1e-11
    gram.flat[:: len(gram) + 1] += 1e-200
    return np.linalg.cholesky(gram)


def _weighted(rows: Any, curvature: np.ndarray) -> Any:
    """Return rows whose inner products are the Hessian. Long ones are restated as short ones."""
    roots = np.sqrt(curvature + 1e-9 * curvature.mean())
    if sparse.issparse(rows):
        return sparse.csr_array((rows.data * roots[rows.indices], rows.indices, rows.indptr), rows.shape)
    rows = rows * roots
    return _root(rows @ rows.T) if rows.shape[1] > 2 * len(rows) else rows


def _compressed(x: np.ndarray, likelihood: Likelihood) -> tuple[np.ndarray, Likelihood]:
    """Restate least squares on as many rows as there are columns, about the mean outcome."""
    outcome = likelihood.outcome
    x, ends = outcome.weigh(x, 0.5), outcome.weigh(np.column_stack([np.ones(len(x)), outcome.y]), 0.5)
    ends[:, 1] -= likelihood.mean * ends[:, 0]
    products = ends.T @ x
    gram = np.block([[ends.T @ ends, products], [products.T, x.T @ x]])
    root = _root(gram)
    return np.delete(root, 1, axis=0), Likelihood(Outcome(root[1].copy()))


def _best_shift(weights: np.ndarray, ridge: float) -> np.ndarray:
    """Return what to take from every class's weight to lower the penalty most. The loss stays the same."""
    count = len(weights)
    if ridge:  # the median formula of Li and Osher (2009)
        turns = weights.mean(axis=0) + np.linspace(-1, 1, count + 1)[:, None] / ridge
        return np.median(np.vstack([weights, turns]), axis=0)
    ranked = np.sort(weights, axis=0)
    return np.clip(0, ranked[(count - 1) // 2], ranked[count // 2])


class _Solver:
    """Holds the weights of the last penalty, the intercept first, and the loss's gradient there."""

    def __init__(self, x: Any, likelihood: Likelihood, l1_ratio: float) -> None:
        self.weights = np.zeros((x.shape[1] + 1, len(likelihood.intercept)))
        self.tolerance, self.offset = _SETTLED_PASS * likelihood.null_loss, np.zeros_like(self.weights)
        self.ridge = (1 - l1_ratio) / l1_ratio
        if likelihood.quadratic:  # as glmnet does, so that the unit of the outcome does not matter
            self.ridge /= np.sqrt(2 * likelihood.null_loss / likelihood.outcome.row_weights.sum()) or 1
        if likelihood.quadratic and not sparse.issparse(x) and len(x) > 2 * x.shape[1]:
            self.offset[0] = likelihood.intercept
            self.rows, self.likelihood = _compressed(x, likelihood)
        else:
            stack = sparse.vstack if sparse.issparse(x) else np.vstack
            rows: Any = stack([np.ones((1, x.shape[0])), x.T])
            self.rows = rows.tocsr() if sparse.issparse(x) else np.ascontiguousarray(rows)
            self.weights[0], self.likelihood = likelihood.intercept, likelihood
        self._measure(self.rows[:1].T @ self.weights[:1])
        self.l1 = self.top = self.pulls[1:].max()

    def _measure(self, scores: np.ndarray) -> None:
        gradient = self.likelihood.gradient(self.likelihood.loss(scores)[1])
        self.pulls = abs(self.rows @ gradient).max(axis=1)
        self.pulls[0] = np.inf

    def _is_joint(self, rows: Any) -> bool:
        """Say whether a step can afford the Hessian of all the classes together, and not of each alone."""
        size = rows.shape[0] * self.weights.shape[1]
        return self.likelihood.multinomial and size <= min(_MAX_JOINT, _MAX_JOINT_CELLS / rows.shape[1])

    def _step(self, rows: Any, weights: np.ndarray, means: np.ndarray, l1: float) -> tuple[np.ndarray, Any]:
        """Return Newton's step, which is to be subtracted, after the Hessian's diagonal times it."""
        likelihood, (new, diagonal) = self.likelihood, np.empty((2, *weights.shape))
        slopes, strengths = rows @ likelihood.gradient(means), (l1, l1 * self.ridge)
        if self._is_joint(rows):
            order = np.arange(weights.size).reshape(weights.T.shape).T.ravel()  # the intercepts first
            hessian = Objective((rows.toarray() if sparse.issparse(rows) else rows).T, likelihood).hessian(
                means
            )[np.ix_(order, order)]
            hessian.flat[:: len(hessian) + 1] += 1e-11 * likelihood.null_loss
            new.flat, diagonal.flat = descend(
                _root(hessian),
                slopes.ravel(),
                weights.ravel(),
                (*strengths, weights.shape[1]),
                self.tolerance,
            )
        else:
            plain = likelihood.quadratic and likelihood.outcome.weights is None
            for k, curvature in enumerate(likelihood.curvature(means).T):
                own = rows if plain else _weighted(rows, curvature)
                new[:, k], diagonal[:, k] = descend(
                    own, slopes[:, k], weights[:, k], (*strengths, 1), self.tolerance
                )
        if likelihood.multinomial:
            new -= _best_shift(new.T, self.ridge)[:, None]
        return diagonal * (weights - new), weights - new

    def _minimise(self, rows: Any, weights: np.ndarray, l1: float) -> np.ndarray:
        if self.likelihood.quadratic:
            return weights - self._step(rows, weights, rows.T @ weights, l1)[1]

        def evaluate(at: np.ndarray) -> tuple[float, Any]:
            loss, means = self.likelihood.loss(rows.T @ at)
            penalty = l1 * (abs(at[1:]).sum() + self.ridge * (at[1:] ** 2).sum() / 2)
            return loss + penalty, lambda: self._step(rows, at, means, l1)

        slow = self.likelihood.multinomial and not self._is_joint(rows)
        tolerance = self.likelihood.null_loss * (_SETTLED_ROUGHLY if slow else _SETTLED_STEP)
        return np.subtract(*newton(evaluate, weights, tolerance, _MAX_STEPS))

    def solve(self, ratio: float) -> np.ndarray:
        """Move to a weaker penalty, and return its weights."""
        l1, before = ratio * self.top, self.l1
        working, entering = self.weights.any(axis=1), self.pulls > max(2 * l1 - before, l1 * 0.8)
        while ratio < 1 and self.top and entering.any():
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
    x: Any, likelihood: Likelihood, ratios: Sequence[float], l1_ratio: float = 1.0
) -> list[np.ndarray]:
    """Return weights, the intercept first, for `ratios` of the least penalty that keeps no column."""
    solver = _Solver(x, likelihood, l1_ratio)
    fits = {ratio: solver.solve(ratio) for ratio in _descent(ratios)}
    return [fits[ratio] for ratio in ratios]
