"""The elastic-net path (Friedman, Hastie and Tibshirani, 2010), for dense and sparse columns.

Each penalty starts from the one before. Only the columns that pass the strong rule (Tibshirani and others,
2012) are worked on, and the rest are then checked. A Newton step is solved by coordinate descent.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.core.newton import newton
from foldwise.models.linear.coordinates import QuadraticLoss
from foldwise.models.linear.likelihood import Likelihood

RUNGS = 5  # a path passes through this many penalties in each power of ten
_MAX_STEPS = 100
_BLOCK_ROWS = 1_024
_LONG_PASS = 10**7  # multiplications
_COLLINEAR, _PROBED_ROWS = 0.9, 100  # a correlation, and the rows that it is judged by
_MAX_JOINT, _MAX_JOINT_CELLS = 400, 30_000_000  # weights, and those times the rows
# Proportions of the null loss. A pass, or a Newton step, that gains less than this is the last. Steps for one
# class at a time close in slowly.
_SETTLED_PASS, _SETTLED_STEP, _SETTLED_SLOWLY = 1e-12, 1e-7, 1e-8


def _quadratic(
    rows: Any, curvature: np.ndarray | None, slope: np.ndarray, weights: np.ndarray
) -> QuadraticLoss:
    """Describe one output's loss by the columns or, where they are long, by their inner products."""
    if curvature is not None:
        roots = np.sqrt(curvature + 1e-9 * curvature.mean())
        if sparse.issparse(rows):
            rows = sparse.csr_array((rows.data * roots[rows.indices], rows.indices, rows.indptr), rows.shape)
        else:
            rows = rows * roots
    gram = not sparse.issparse(rows) and rows.shape[1] > 2 * len(rows)
    return QuadraticLoss(rows @ rows.T if gram else rows, gram, slope, weights)


def _ridge(likelihood: Likelihood, l1_ratio: float) -> float:
    """Return the L2 penalty over the L1. As in glmnet, the unit of the outcome does not matter."""
    if l1_ratio == 1 or not likelihood.quadratic:
        return (1 - l1_ratio) / l1_ratio
    deviation = np.sqrt(2 * likelihood.null_loss / likelihood.outcome.row_weights.sum())
    return (1 - l1_ratio) / l1_ratio / (deviation or 1)


def _nearly_collinear(x: np.ndarray) -> bool:
    """Say whether two columns are close. Those that are the same, like a yes and its no, do no harm."""
    with np.errstate(invalid="ignore", divide="ignore"):
        sizes = abs(np.corrcoef(x, rowvar=False))
    return bool(((sizes > _COLLINEAR) & (sizes < 1 - 1e-9)).any())


def _tall_path(x: np.ndarray, likelihood: Likelihood, ratios: Sequence[float], ridge: float) -> np.ndarray:
    """Solve least squares from the inner products of the columns, which one pass over the rows gives.

    Where that pass is long, each block of rows is multiplied in single precision, which halves its time.
    Nearly collinear columns would magnify that rounding, so they keep double precision.
    """
    outcome, size = likelihood.outcome, x.shape[1] + 2
    y = outcome.y - likelihood.mean
    unit, roots = abs(y).max() or 1.0, np.sqrt(outcome.relative_weights)
    gram = np.zeros((size, size))
    single = len(x) * size**2 > _LONG_PASS and not _nearly_collinear(x[:: len(x) // _PROBED_ROWS + 1])
    buffer = np.empty((_BLOCK_ROWS, size), np.float32 if single else np.float64)
    for start in range(0, len(x), _BLOCK_ROWS):
        block, rows = buffer[: len(x) - start], slice(start, start + _BLOCK_ROWS)
        block[:, 0], block[:, 1], block[:, 2:] = 1, y[rows] / unit, x[rows]
        if outcome.weights is not None:
            block *= roots[rows, None]
        gram += block.T @ block
    means = gram[0, 1:] / gram[0, 0]
    gram = gram[1:, 1:] - np.outer(gram[0, 1:], means)
    loss = QuadraticLoss(gram[1:, 1:].copy(), True, -gram[0, 1:], np.zeros(x.shape[1]))
    top = abs(loss.slope).max() or 1.0  # where no column pulls, any penalty keeps none
    slopes = unit * loss.minimise(top * np.array(ratios), ridge * unit, 0, _SETTLED_PASS * gram[0, 0] / 2)
    return np.column_stack([likelihood.mean - slopes @ means[1:], slopes])[..., None]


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

    def __init__(self, x: Any, likelihood: Likelihood, ridge: float) -> None:
        self.likelihood, self.ridge, self.tolerance = likelihood, ridge, _SETTLED_PASS * likelihood.null_loss
        self.weights = np.zeros((x.shape[1] + 1, len(likelihood.intercept)))
        self.weights[0] = likelihood.intercept
        parts = [np.ones((1, x.shape[0])), x.T]
        if sparse.issparse(x):
            self.rows = sparse.vstack(parts, format="csr")
        else:
            self.rows = np.concatenate(parts, out=np.empty((len(self.weights), len(x))))
        self._measure(self.rows[:1].T @ self.weights[:1])
        self.l1 = self.top = self.pulls[1:].max()
        self.trend = np.zeros_like(self.weights)  # how the weights last moved with the penalty

    def _measure(self, scores: np.ndarray) -> None:
        gradient = self.likelihood.gradient(self.likelihood.loss(scores)[1])
        self.pulls = abs(self.rows @ gradient).max(axis=1)
        self.pulls[0] = np.inf

    def _is_joint(self, rows: Any) -> bool:
        """Say whether a step can afford the whole Hessian, and not only that of each output's `curvature`."""
        size = rows.shape[0] * self.weights.shape[1]
        return self.likelihood.coupled and size <= min(_MAX_JOINT, _MAX_JOINT_CELLS / rows.shape[1])

    def _step(self, rows: Any, weights: np.ndarray, means: np.ndarray, l1: float) -> tuple[np.ndarray, Any]:
        """Return Newton's step, which is to be subtracted, after the Hessian's diagonal times it."""
        likelihood, (new, diagonal) = self.likelihood, np.empty((2, *weights.shape))
        slopes = rows @ likelihood.gradient(means)
        if self._is_joint(rows):
            order = np.arange(weights.size).reshape(weights.T.shape).T.ravel()  # the intercepts first
            x = (rows.toarray() if sparse.issparse(rows) else rows).T
            hessian = likelihood.hessian(x, means)[np.ix_(order, order)]
            hessian.flat[:: len(hessian) + 1] += 1e-11 * likelihood.null_loss
            loss = QuadraticLoss(hessian, True, slopes.ravel(), weights.ravel())
            new.flat = loss.minimise([l1], self.ridge, weights.shape[1], self.tolerance)
            diagonal.flat = loss.diagonal
        else:
            plain = likelihood.quadratic and likelihood.outcome.weights is None
            for k, curvature in enumerate(likelihood.curvature(means).T):
                loss = _quadratic(rows, None if plain else curvature, slopes[:, k], weights[:, k])
                new[:, k] = loss.minimise([l1], self.ridge, 1, self.tolerance)[0]
                diagonal[:, k] = loss.diagonal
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

        slow = self.likelihood.coupled and not self._is_joint(rows)
        tolerance = self.likelihood.null_loss * (_SETTLED_SLOWLY if slow else _SETTLED_STEP)
        return np.subtract(*newton(evaluate, weights, tolerance, _MAX_STEPS))

    def solve(self, ratio: float) -> np.ndarray:
        """Move to a weaker penalty, and return its weights."""
        l1, before = ratio * self.top, self.l1
        working, entering = self.weights.any(axis=1), self.pulls > max(2 * l1 - before, l1 * 0.8)
        last, guess = self.weights, self.weights + (l1 - before) * self.trend
        self.weights = np.where(guess * last > 0, guess, last)
        while ratio < 1 and self.top and entering.any():
            working |= entering
            rows = self.rows if working.all() else self.rows[np.flatnonzero(working)]
            self.weights[working] = self._minimise(rows, self.weights[working], l1)
            self._measure(rows.T @ self.weights[working])
            entering = (self.pulls > l1) & ~working
        self.l1, self.trend = l1, (self.weights - last) / ((l1 - before) or 1)
        return self.weights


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
    ladder, ridge = list(_descent(ratios)), _ridge(likelihood, l1_ratio)
    if likelihood.quadratic and not sparse.issparse(x) and len(x) > 2 * x.shape[1]:
        path = list(_tall_path(x, likelihood, ladder, ridge))
    else:
        path = list(map(_Solver(x, likelihood, ridge).solve, ladder))
    fits = dict(zip(ladder, path, strict=True))
    return [fits[ratio] for ratio in ratios]
