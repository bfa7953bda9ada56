"""Principal components of a dense or a sparse matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require, require_array

_EXACT_UP_TO = 400  # the shorter side of a dense matrix; past it, a sketch costs less
_SKETCH_ROWS = 20_000
_SPARE_DIRECTIONS = 10
_POWER_STEPS = 3
_ROUNDING = 1e4  # a variance below this many epsilons of the whole is no direction


@dataclass(frozen=True, eq=False)
class Projected(FittedTransformer, tag="projected"):
    """Turn a matrix into the table `x @ axes - offset`, whose columns are centred on the training rows."""

    axes: np.ndarray
    offset: np.ndarray

    def transform(self, x: Any) -> Table:
        return Table(self.columns(()), np.asfortranarray(x @ self.axes - self.offset))

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(Column(f"component {k + 1}") for k in range(len(self.offset)))

    def check(self) -> None:
        require_array(self.offset, np.float64, (None,))
        require_array(self.axes, np.float32, (None, len(self.offset)))
        require(np.isfinite(self.axes).all() and np.isfinite(self.offset).all(), "a component is not finite")


@dataclass(frozen=True)
class Project:
    """Learn the leading `most` components, or as many as there are. A dense matrix must be centred.

    Rows that do not vary at all give one component, of zeros, so that a learner always has a column.
    """

    most: int

    def fit(self, x: Any, outcome: Outcome) -> Projected:
        exact = not issparse(x) and min(x.shape) <= _EXACT_UP_TO
        axes = _leading_axes(x if exact else _sketch(x, self.most + _SPARE_DIRECTIONS), self.most)
        axes = np.ascontiguousarray(axes if axes.size else np.zeros((x.shape[1], 1)), dtype=np.float32)
        return Projected(axes, x.sum(axis=0, dtype=np.float64) / x.shape[0] @ axes)


def _leading_axes(x: np.ndarray, most: int) -> np.ndarray:
    """Return right singular vectors, from the smaller Gram matrix. The largest entry of each is positive."""
    if not x.size:
        return np.empty((x.shape[1], 0))
    wide = x.shape[0] < x.shape[1]
    variances, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = np.flatnonzero(variances > _ROUNDING * np.finfo(float).eps * max(variances[-1], 1))[::-1][:most]
    axes = x.T @ (vectors[:, kept] / np.sqrt(variances[kept])) if wide else vectors[:, kept]
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])


def _sketch(x: Any, size: int) -> np.ndarray:
    """Return `size` combinations of the centred rows that have nearly the same leading axes as all of them.

    This is the randomised range finder of Halko, Martinsson and Tropp. Centring the combinations' weights
    centres the rows, so a sparse matrix stays sparse. The seed is fixed: it is no part of the model.
    """
    rng = np.random.default_rng(0)
    if x.shape[0] > _SKETCH_ROWS:
        x = x[np.sort(rng.choice(x.shape[0], _SKETCH_ROWS, replace=False))]
    x = x.astype(np.float32, copy=False)
    weights = rng.standard_normal((x.shape[0], min(size, *x.shape)), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        weights = x @ (x.T @ (weights - weights.mean(axis=0)))
        weights = np.linalg.qr(weights - weights.mean(axis=0))[0]
    return (x.T @ (weights - weights.mean(axis=0))).T.astype(np.float64)
