"""The likelihood of proportional odds (McCullagh, 1980), with the best cutpoints for any scores.

The log-odds of a class up to k are cutpoint k less the score. A class lies between two cutpoints, so minus
its log probability is softplus(score - upper) + softplus(lower - score) - log(1 - exp(lower - upper)).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.special import expit, logit

from foldwise.core.newton import newton, weighted_gram
from foldwise.core.task import Outcome

_MAX_STEPS = 50
_SETTLED = 1e-15  # of the total weight


class Cutpoints:
    """Finds the cutpoints for one set of scores after another, each time from the last."""

    def __init__(self, outcome: Outcome) -> None:
        self.y, self.weights = outcome.y, outcome.row_weights
        self.sizes = np.bincount(self.y, self.weights)
        self._last = logit(np.cumsum(self.sizes[:-1]) / self.sizes.sum())

    def at(self, scores: np.ndarray) -> CumulativeLogit:
        """Evaluate the likelihood at some scores."""

        def evaluate(cutpoints: np.ndarray) -> tuple[float, Any]:
            found = CumulativeLogit(self, scores, cutpoints)
            return (found.loss if (np.diff(cutpoints) > 0).all() else np.inf), found.cutpoint_step

        self._last = np.subtract(
            *newton(evaluate, self._last, _SETTLED * self.sizes.sum() + 1e-8, _MAX_STEPS)
        )
        return CumulativeLogit(self, scores, self._last)


@dataclass(frozen=True, eq=False)
class CumulativeLogit:
    """Minus the log-likelihood at some scores, with the derivatives that `PartialLikelihood` has."""

    rows: Cutpoints
    scores: np.ndarray
    cutpoints: np.ndarray

    @cached_property
    def _margins(self) -> np.ndarray:
        """How far each score lies above its class's upper cutpoint, and below its lower one."""
        edges = np.concatenate([[-np.inf], self.cutpoints, [np.inf]])
        return np.array([self.scores - edges[1:][self.rows.y], edges[self.rows.y] - self.scores])

    @cached_property
    def _tails(self) -> np.ndarray:
        return expit(self._margins)

    @cached_property
    def _densities(self) -> np.ndarray:
        return self.rows.weights * self._tails * (1 - self._tails)

    @cached_property
    def _squeeze(self) -> np.ndarray:
        """For each class, how fast a row's loss falls as its two cutpoints move apart."""
        return np.concatenate([[0], 1 / np.expm1(np.minimum(np.diff(self.cutpoints), 500)), [0]])

    @property
    def loss(self) -> float:
        margins, gaps = self._margins, np.diff(self.cutpoints)
        beyond = (np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))) @ self.rows.weights
        return float(beyond.sum() - self.rows.sizes[1:-1] @ np.log(-np.expm1(-gaps)))

    @property
    def gradient(self) -> np.ndarray:
        return self.rows.weights * (self._tails[0] - self._tails[1])

    @cached_property
    def curvature(self) -> np.ndarray:
        return self._densities.sum(axis=0)

    @cached_property
    def _pulls(self) -> np.ndarray:
        """How fast each row's loss falls as its upper cutpoint rises, and as its lower one drops."""
        return self.rows.weights * (self._tails + self._squeeze[self.rows.y])

    @cached_property
    def _inverse(self) -> np.ndarray:
        """The inverse of the Hessian by the cutpoints."""
        upper, lower = (np.bincount(self.rows.y, own) for own in self._densities)
        springs = self.rows.sizes * self._squeeze * (1 + self._squeeze)
        diagonal = upper[:-1] + lower[1:] + springs[:-1] + springs[1:] + 1e-13 * self.rows.sizes.sum()
        return np.linalg.inv(np.diag(diagonal) - np.diag(springs[1:-1], 1) - np.diag(springs[1:-1], -1))

    def cutpoint_step(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient by the cutpoints, and Newton's step."""
        upper, lower = (np.bincount(self.rows.y, own) for own in self._pulls)
        gradient = lower[1:] - upper[:-1]
        return gradient, self._inverse @ gradient

    def _by_cutpoint(self, upper: np.ndarray, lower: np.ndarray) -> Any:
        """Return the matrix (n_cutpoints, n_rows) that has each row's two values at its two cutpoints."""
        y, count = self.rows.y, len(self.cutpoints)
        places = np.clip(np.column_stack([y, y - 1]), 0, count - 1).ravel()
        values = np.column_stack([upper * (y < count), lower * (y > 0)]).ravel()
        return csc_array((values, places, 2 * np.arange(len(y) + 1)), (count, len(y)))

    @cached_property
    def _cross(self) -> Any:
        """Minus the second derivatives by a cutpoint and a score."""
        return self._by_cutpoint(*self._densities)

    def information(self, x: np.ndarray) -> np.ndarray:
        """Return the Hessian by the coefficients of `x`, as the cutpoints follow them."""
        sums = self._cross @ x
        return weighted_gram(x, self.curvature) - sums.T @ self._inverse @ sums

    def curve(self, x: np.ndarray) -> np.ndarray:
        """Multiply the columns of `x` by the Hessian."""
        return self.curvature[:, None] * x - self._cross.T @ (self._inverse @ (self._cross @ x))

    def row_gradients(self, x: np.ndarray) -> np.ndarray:
        """Return each row's part in the gradient by the coefficients of `x`, as the cutpoints follow them."""
        upper, lower = self._pulls
        return self.gradient[:, None] * x + self._by_cutpoint(-upper, lower).T @ (
            self._inverse @ (self._cross @ x)
        )
