"""Ridge-penalised generalised linear models, by Newton's method.

The objective is scikit-learn's: the summed loss, plus the squared weights over 2C.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dposv

from foldwise._numba.jit import csr_arrays, kernel
from foldwise._numba.simd import load, spread, store
from foldwise.core.newton import newton
from foldwise.models.linear.likelihood import Likelihood

_LANES = 16
_MAX_STEPS = 30
_MAX_INNER_STEPS = 200
_DIRECT_PARAMETERS = 150  # beyond this, conjugate gradients cost less than a factorisation
_SETTLED = 1e-9  # of the null loss: a step that promises less than this is the last
_SETTLED_ROUGHLY = 1e-7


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


@dataclass(frozen=True, eq=False)
class Objective:
    """A likelihood of scores that are linear in `x`, which begins with a column of ones."""

    x: Any
    likelihood: Likelihood

    @classmethod
    def of(cls, x: Any, likelihood: Likelihood) -> Objective:
        """Set up a problem on a dense or sparse matrix."""
        ones = np.ones((x.shape[0], 1))
        x = sparse.hstack([ones, x], format="csr") if sparse.issparse(x) else np.hstack([ones, x])
        return cls(x, likelihood)

    @property
    def multinomial(self) -> bool:
        return self.likelihood.multinomial

    @cached_property
    def _squares(self) -> Any:
        return self.x.power(2) if sparse.issparse(self.x) else self.x**2

    @cached_property
    def _rough(self) -> tuple[RoughSparse, RoughSparse]:
        return RoughSparse(self.x), RoughSparse(self.x.T)

    def _operators(self, ridge: np.ndarray) -> tuple[Any, Any, Any]:
        """Return `x`, its transpose and a precision, for seeking a step. The loss and gradient stay exact.

        Single precision serves where its rounding cannot outweigh the penalty's curvature.
        """
        if sparse.issparse(self.x) and self.multinomial and ridge.max() > 1e-7 * self._squares.data.sum():
            return *self._rough, np.float32
        return self.x, self.x.T, np.float64

    def start(self) -> np.ndarray:
        """Return the weights of the model that has only an intercept."""
        weights = np.zeros((self.x.shape[1], len(self.likelihood.intercept)))
        weights[0] = self.likelihood.intercept
        return weights

    def direct_step(self, means: np.ndarray, gradient: np.ndarray, ridge: np.ndarray) -> np.ndarray:
        """Solve for Newton's step by Cholesky's method."""
        hessian, rows = self.likelihood.hessian(self.x, means), len(self.x)
        # The jitter changes no solution, and lets a step be taken where the loss is flat.
        hessian.flat[:: len(hessian) + 1] += np.tile(ridge[:, 0], gradient.shape[1]) + 1e-13 * rows
        _, step, failed = dposv(hessian, gradient.T.ravel())
        return gradient / rows if failed else step.reshape(gradient.shape[::-1]).T

    def iterative_step(self, means: np.ndarray, gradient: np.ndarray, ridge: np.ndarray) -> np.ndarray:
        """Solve roughly for Newton's step by conjugate gradients, scaled by the Hessian's diagonal."""
        x, transposed, precision = self._operators(ridge)
        diagonal = self._squares.T @ self.likelihood.curvature(means) + ridge + 1e-9
        diagonal, ridge = (array.astype(precision) for array in (diagonal, ridge + 1e-9))
        curve = self.likelihood.curving(means, precision)
        residual = gradient.astype(precision)
        step = np.zeros_like(residual)
        direction = residual / diagonal
        size = first = np.vdot(residual, direction)
        for _ in range(_MAX_INNER_STEPS):
            if size <= 0.01 * first:
                break
            curved = transposed @ curve(x @ direction) + ridge * direction
            length = size / np.vdot(direction, curved)
            step += length * direction
            residual -= length * curved
            scaled = residual / diagonal
            before, size = size, np.vdot(residual, scaled)
            direction = scaled + size / before * direction
        return step


def minimise(objective: Objective, penalty: float | np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Descend from `weights`, under one penalty or one a column. With no optimum, stop when flat."""
    x, likelihood = objective.x, objective.likelihood
    direct = not sparse.issparse(x) and (
        weights.size <= _DIRECT_PARAMETERS or not np.any(penalty) or likelihood.quadratic
    )
    solve = objective.direct_step if direct else objective.iterative_step
    ridge = np.full(len(weights), penalty)[:, None]
    ridge[0] = 0

    def evaluate(at: np.ndarray) -> tuple[float, Any]:
        loss, means = likelihood.loss(x @ at)

        def derive() -> tuple[np.ndarray, np.ndarray]:
            gradient = x.T @ likelihood.gradient(means) + ridge * at
            return gradient, solve(means, gradient, ridge)

        return loss + np.vdot(at, ridge * at) / 2, derive

    tolerance = likelihood.null_loss * (_SETTLED if direct else _SETTLED_ROUGHLY)
    return np.subtract(*newton(evaluate, weights, tolerance, _MAX_STEPS))


def principal_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of `x.T @ x` that are not zero, and their vectors as columns."""
    wide = x.shape[1] > len(x)
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    real = values > 1e-11 * values.max(initial=0)
    values, vectors = values[real], vectors[:, real]
    return values, x.T @ vectors / np.sqrt(values) if wide else vectors


def ridge_path(x: Any, likelihood: Likelihood, penalties: Sequence[float]) -> list[np.ndarray]:
    """Return weights, the intercept first, for each penalty. Each fit starts from the next stronger one."""
    axes = None
    if (
        not sparse.issparse(x)
        and x.shape[1] * likelihood.outcome.n_outputs > _DIRECT_PARAMETERS
        and all(penalties)
    ):
        # A ridge penalty is the same along any axes. These are no more than the rows, and uncorrelated.
        axes = principal_axes(x)[1]
        x = x @ axes
    objective = Objective.of(x, likelihood)
    weights = objective.start()
    fits = {}
    for penalty in sorted(penalties, reverse=True):
        weights = minimise(objective, penalty, weights)
        fits[penalty] = weights if axes is None else np.vstack([weights[:1], axes @ weights[1:]])
    return [fits[penalty] for penalty in penalties]
