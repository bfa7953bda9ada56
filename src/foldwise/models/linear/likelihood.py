"""The losses of generalised linear models: least squares, Poisson, logistic and multinomial."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, xlogy

from foldwise.core.newton import weighted_gram
from foldwise.core.task import Outcome
from foldwise.models.link import Link, LogLink

_MAX_LOG = 300.0  # of a trial step's mean, over the outcome's


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Half the deviance of scores (n_rows, n_outputs). Two classes have one output, as a number has.

    Under a log link it is Poisson's, in units of the mean outcome, so that a penalty suits any unit.
    """

    outcome: Outcome
    link: Link = Link()

    @cached_property
    def targets(self) -> np.ndarray:
        return self.outcome.task.contrasts(self.outcome.y)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.outcome.mean(self.targets.T)

    @property
    def poisson(self) -> bool:
        return isinstance(self.link, LogLink)

    @property
    def quadratic(self) -> bool:
        """Whether it is least squares, which one Newton step solves."""
        return not (self.outcome.n_classes or self.poisson)

    @property
    def multinomial(self) -> bool:
        return self.outcome.n_classes > 2

    @property
    def coupled(self) -> bool:
        """Whether the Hessian by the scores has more to it than `curvature`."""
        return self.multinomial

    @property
    def n_intercepts(self) -> int:
        return max(self.outcome.n_classes - 1, 1)

    @property
    def intercept(self) -> np.ndarray:
        """The best constant scores."""
        if self.quadratic:
            return self.mean
        return np.log(self.mean if self.multinomial or self.poisson else self.mean / (1 - self.mean))

    @cached_property
    def null_loss(self) -> float:
        """The loss of the best constant scores."""
        return self.loss(np.broadcast_to(self.intercept, self.targets.shape))[0]

    def _weigh(self, values: np.ndarray) -> np.ndarray:
        return self.outcome.weigh(values / self.mean if self.poisson else values)

    @cached_property
    def _saturated(self) -> float:
        return float(self._weigh(xlogy(self.targets, self.targets) - self.targets).sum())

    def loss(self, scores: np.ndarray) -> tuple[float, Any]:
        """Return the summed loss of some scores, and the fitted means."""
        if self.quadratic:
            return float(self._weigh((scores - self.targets) ** 2).sum() / 2), scores
        if self.poisson:
            means = np.exp(np.minimum(scores, self.intercept + _MAX_LOG))
            total = self._weigh(means).sum() + self._saturated
        elif self.multinomial:
            scores = scores - scores.max(axis=1, keepdims=True)
            means = np.exp(scores)
            means /= (sums := means.sum(axis=1, keepdims=True))
            total = self._weigh(np.log(sums)).sum()
        else:
            total = self._weigh(np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))).sum()
            means = expit(scores)
        return float(total - np.vdot(self._weigh(scores), self.targets)), means

    def gradient(self, means: np.ndarray) -> np.ndarray:
        """Return the loss's derivative by each score."""
        return self._weigh(means - self.targets)

    def curvature(self, means: np.ndarray) -> np.ndarray:
        """Return its second derivative by each score."""
        if self.quadratic:
            return self._weigh(np.ones_like(means))
        return self._weigh(means if self.poisson else means * (1 - means))

    def hessian(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Return its second derivatives by the weights of `x`, in order of class and then column."""
        if not self.multinomial:
            return weighted_gram(x, self.curvature(means)[:, 0])
        x, width = self.outcome.weigh(x, 0.5), x.shape[1]
        spread = (means[:, :, None] * x[:, None, :]).reshape(len(means), -1)
        hessian, blocks = -(spread.T @ spread), x.T @ spread
        for start in range(0, len(hessian), width):
            hessian[start : start + width, start : start + width] += blocks[:, start : start + width]
        return hessian

    def curving(self, means: np.ndarray, precision: type) -> Callable[[np.ndarray], np.ndarray]:
        """Return the function that multiplies a change in the scores by the Hessian."""
        if not self.multinomial:
            variance = self.curvature(means)
            return lambda change: variance * change
        means = means.astype(precision)
        weighted: np.ndarray = self.outcome.weigh(means).astype(precision, copy=False)
        return lambda change: weighted * (change - np.einsum("ij,ij->i", means, change)[:, None])

    def meat(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Return the variance of the gradient by the weights of `x`, as R's `svyglm` estimates it."""
        parts = (self.gradient(means)[:, :, None] * x[:, None, :]).reshape(len(x), -1)
        return parts.T @ parts * len(x) / (len(x) - 1)

    def finished(self, weights: np.ndarray, x: Any) -> tuple[np.ndarray, Link]:
        """Return a solver's weights for `x`, the intercept first, as a predictor holds them, and its link.

        The first of two classes gets its column, of zeros.
        """
        widened = np.hstack([np.zeros_like(weights), weights]) if self.outcome.n_classes == 2 else weights
        return widened, self.link

    def unfinished(self, scores: np.ndarray) -> np.ndarray:
        """Return the solver's scores, given those of `finished` weights."""
        return scores[:, -len(self.intercept) :]
