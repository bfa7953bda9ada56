"""Support vector machines, solved by scikit-learn on a kernel matrix that serves every C."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.task import Outcome
from foldwise.core.threads import importing
from foldwise.models.predictor import Predictor
from foldwise.stored import require, require_array

_BLOCK_CELLS = 2**22
_SHARPNESS = 2.0  # log-odds per unit of margin, before calibration


def kernel_matrix(a: np.ndarray, b: np.ndarray, gamma: float | None) -> np.ndarray:
    """Return the RBF kernel between two sets of rows, or with no `gamma` their inner products."""
    products = a @ b.T
    if gamma is None:
        return products
    products -= np.einsum("ij,ij->i", a, a)[:, None] / 2
    products -= np.einsum("ij,ij->i", b, b) / 2
    products *= 2 * gamma
    return np.exp(np.minimum(products, 0, out=products), out=products)


@dataclass(frozen=True, eq=False)
class SVMPredictor(Predictor, tag="svm"):
    """Margins `kernel(x, vectors) @ weights + intercept`: one for each pair of classes, or the value."""

    holds_rows: ClassVar[bool] = True

    vectors: np.ndarray
    gamma: float | None
    weights: np.ndarray
    intercept: np.ndarray
    n_classes: int

    def scores(self, x: np.ndarray) -> np.ndarray:
        blocks = np.array_split(x, 1 + len(x) * max(self.weights.shape) // _BLOCK_CELLS)
        return np.concatenate(
            [self.from_kernel(kernel_matrix(rows, self.vectors, self.gamma)) for rows in blocks]
        )

    def from_kernel(self, kernel: np.ndarray) -> np.ndarray:
        """Score rows from their kernel with the support vectors.

        A class's score is the log of the chance that it wins every one of its pairs.
        """
        margins = kernel @ self.weights + self.intercept
        if not self.n_classes:
            return margins
        first, second = np.eye(self.n_classes)[np.array(np.triu_indices(self.n_classes, 1))]
        wins = -np.logaddexp(0, -_SHARPNESS * margins)
        return wins @ first + (wins - _SHARPNESS * margins) @ second

    def check(self) -> None:
        require(self.n_classes >= 0, "the number of classes is negative")
        require_array(self.intercept, np.float64, (max(self.n_classes * (self.n_classes - 1) // 2, 1),))
        require_array(self.vectors, np.float64, (None, None))
        require_array(self.weights, np.float64, (len(self.vectors), len(self.intercept)))


def resolve_gamma(x: np.ndarray, kernel: str, gamma: Any) -> float | None:
    """Return the RBF's width, where "scale" is one over the total variance, or None if it is linear."""
    if kernel not in ("linear", "rbf"):
        raise InputError(f"kernel must be 'linear' or 'rbf'; got {kernel!r}.")
    if kernel == "linear":
        return None
    return float(1 / (x.var(axis=0).sum() or 1) if gamma == "scale" else gamma)


def _pair_weights(solved: Any) -> np.ndarray:
    """Unfold libsvm's coefficients into one column a pair, positive for the pair's first class."""
    ends = np.cumsum(solved.n_support_)
    spans = [slice(end - size, end) for end, size in zip(ends, solved.n_support_, strict=True)]
    weights = np.zeros((ends[-1], len(solved.intercept_)))
    for pair, (i, j) in enumerate(combinations(range(len(spans)), 2)):
        weights[spans[i], pair] = solved.dual_coef_[j - 1, spans[i]]
        weights[spans[j], pair] = solved.dual_coef_[i, spans[j]]
    return weights


def svm_path(
    x: np.ndarray, outcome: Outcome, gamma: float | None, strengths: Sequence[float], epsilon: float
) -> list[tuple[SVMPredictor, np.ndarray]]:
    """Return a machine for each C, with the rows of `x` that are its support vectors.

    A numeric target is standardised first, so `epsilon` is in standard deviations.
    """
    with importing:
        from sklearn import config_context
        from sklearn.svm import SVC, SVR

    kernel = kernel_matrix(x, x, gamma)
    common = {"kernel": "precomputed", "shrinking": False, "max_iter": max(100_000, 200 * len(x))}
    centre, spread = outcome.y.mean(), outcome.y.std() or 1.0
    machines = []
    for strength in strengths:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            if outcome.n_classes:
                solved = SVC(C=strength, **common).fit(kernel, outcome.y, outcome.weights)
                sign = -1 if outcome.n_classes == 2 else 1  # scikit-learn turns the one pair round
                weights, intercept = sign * _pair_weights(solved), sign * solved.intercept_
            else:
                solved = SVR(C=strength, epsilon=epsilon, **common).fit(
                    kernel, (outcome.y - centre) / spread, outcome.weights
                )
                weights, intercept = spread * solved.dual_coef_.T, spread * solved.intercept_ + centre
        machines.append(
            (SVMPredictor(x[solved.support_], gamma, weights, intercept, outcome.n_classes), solved.support_)
        )
    return machines
