"""Linear and quadratic discriminant analysis. One eigendecomposition serves every shrinkage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import check_number
from foldwise.core.task import Outcome
from foldwise.models.linear.coefficients import Summary, alias_note, encoding
from foldwise.models.linear.newton import principal_axes
from foldwise.models.linear.regression import Affine
from foldwise.models.predictor import Inputs, Predictor
from foldwise.stored import require, require_array

_MIN_SHRINKAGE = 1e-8  # so that a column that is constant within a class still has a variance


def _shrinkage(value: Any) -> float:
    return max(check_number("The shrinkage", value, 0, 1), _MIN_SHRINKAGE)


def _class_means(x: np.ndarray, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
    counts = np.bincount(outcome.y, outcome.weights)
    return outcome.weigh(outcome.targets()).T @ x / counts[:, None], counts


def lda_path(x: np.ndarray, outcome: Outcome, shrinkages: Sequence[float]) -> list[Affine]:
    """Shrink the pooled covariance towards its mean variance, as scikit-learn's `shrinkage` does."""
    means, counts = _class_means(x, outcome)
    values, axes = principal_axes(outcome.weigh(x - means[outcome.y], 0.5) / np.sqrt(counts.sum()))
    typical = values.sum() / x.shape[1] if len(values) else 1.0
    along = axes.T @ means.T
    across = means.T - axes @ along  # where the classes differ and do not vary
    across *= np.abs(across) > 1e-10
    models = []
    for alpha in map(_shrinkage, shrinkages):
        weights = axes @ (along / ((1 - alpha) * values + alpha * typical)[:, None]) + across / (
            alpha * typical
        )
        models.append(
            Affine(weights, np.log(counts / counts.sum()) - np.einsum("kj,jk->k", means, weights) / 2)
        )
    return models


@dataclass(frozen=True, eq=False)
class Quadratic(Predictor, tag="quadratic"):
    """A Gaussian for each class.

    Class k has `variances[k]` along the columns of `axes[k]`, and none in any other direction. Each
    variance is then moved a fraction `shrinkage` of the way to 1.
    """

    means: np.ndarray
    axes: tuple[np.ndarray, ...]
    variances: tuple[np.ndarray, ...]
    log_priors: np.ndarray
    shrinkage: float
    gram: np.ndarray | None = None

    @classmethod
    def fit(cls, x: np.ndarray, outcome: Outcome, shrinkage: float) -> Quadratic:
        """Estimate each class's mean and covariance."""
        means, counts = _class_means(x, outcome)
        centred = outcome.weigh(x - means[outcome.y], 0.5)
        spreads = [principal_axes(centred[outcome.y == k] / np.sqrt(count)) for k, count in enumerate(counts)]
        variances, axes = zip(*spreads, strict=True)
        return cls(means, axes, variances, np.log(counts / counts.sum()), _shrinkage(shrinkage))

    def path(self, x: np.ndarray, shrinkages: Sequence[float]) -> np.ndarray:
        """Return scores (n_shrinkages, n_rows, n_classes)."""
        alphas = np.array([_shrinkage(alpha) for alpha in shrinkages])
        scores = np.empty((len(alphas), len(x), len(self.means)))
        for k, (mean, axes, variances) in enumerate(zip(self.means, self.axes, self.variances, strict=True)):
            offset = x - mean
            along = (offset @ axes) ** 2
            shrunk = np.outer(variances, 1 - alphas) + alphas
            cost = along @ (1 / shrunk) + np.log(shrunk).sum(axis=0)
            if flat := len(mean) - len(variances):
                across = np.maximum(np.einsum("ij,ij->i", offset, offset) - along.sum(axis=1), 0)
                cost += across[:, None] / alphas + flat * np.log(alphas)
            scores[:, :, k] = self.log_priors[k] - cost.T / 2
        return scores

    def scores(self, x: np.ndarray) -> np.ndarray:
        return self.path(x, [self.shrinkage])[0]

    def readable(self, inputs: Inputs) -> Summary:
        encoded = encoding(inputs)
        means = dict(zip(inputs.classes, self.means * encoded.scale + encoded.centre, strict=True))
        table = pd.DataFrame({f"mean in {label}": values for label, values in means.items()})
        table.insert(0, "term", [column.name for column in inputs.columns])
        note = "These means only describe the classes. The model also uses each class's covariance."
        return Summary(table, (note, *alias_note(self.gram, inputs)))

    def check(self) -> None:
        require_array(self.log_priors, np.float64, (len(self.axes),))
        require_array(self.means, np.float64, (len(self.axes), None))
        require(0 < self.shrinkage <= 1, "the shrinkage is out of range")
        for axes, variances in zip(self.axes, self.variances, strict=True):
            require_array(variances, np.float64, (None,))
            require_array(axes, np.float64, (self.means.shape[1], len(variances)))
