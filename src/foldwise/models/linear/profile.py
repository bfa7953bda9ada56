"""Cox's and the proportional-odds likelihoods, in the form that the linear and additive solvers take.

Each has one score a row, and a baseline hazard or cutpoints that are fitted anew for any scores. So the
intercept changes nothing, and a small penalty holds the mean score at 0.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.risk_sets import RiskSets
from foldwise.core.survival import Survival, horizon_of
from foldwise.core.task import Ordinal, Outcome
from foldwise.models.linear.cumulative import Cutpoints
from foldwise.models.linear.likelihood import Likelihood
from foldwise.models.link import CumulativeLink, HazardLink, Link


class ProfileLikelihood(Likelihood):
    """Its `means` are a `PartialLikelihood` or a `CumulativeLogit`, and the mean score."""

    multinomial, coupled = False, True

    @cached_property
    def _model(self) -> RiskSets | Cutpoints:
        raise NotImplementedError

    @cached_property
    def _null(self) -> Any:
        return self._model.at(np.zeros(len(self.outcome)))

    @cached_property
    def _pin(self) -> float:
        return float(self._null.curvature.sum()) / 4

    @property
    def intercept(self) -> np.ndarray:
        return np.zeros(1)

    @cached_property
    def null_loss(self) -> float:
        return self._null.loss

    def loss(self, scores: np.ndarray) -> tuple[float, Any]:
        level = float(scores.mean())
        found = self._model.at(scores[:, 0] - level) if scores.any() else self._null
        return found.loss + self._pin * level**2 / 2, (found, level)

    def gradient(self, means: Any) -> np.ndarray:
        found, level = means
        return found.gradient[:, None] + self._pin * level / len(self.outcome)

    def curvature(self, means: Any) -> np.ndarray:
        """Return a diagonal that lies above the Hessian by the scores."""
        return means[0].curvature[:, None]

    def _pinned(self, x: np.ndarray) -> np.ndarray:
        centre = np.full(len(x), 1 / len(x)) @ x
        return self._pin * np.outer(centre, centre)

    def hessian(self, x: np.ndarray, means: Any) -> np.ndarray:
        return means[0].information(x) + self._pinned(x)

    def curving(self, means: Any, precision: type) -> Callable[[np.ndarray], np.ndarray]:
        return lambda change: means[0].curve(change) + self._pin / len(change) * change.mean()

    def meat(self, x: np.ndarray, means: Any) -> np.ndarray:
        parts = means[0].row_gradients(x)
        return parts.T @ parts + self._pinned(x)

    def unfinished(self, scores: np.ndarray) -> np.ndarray:
        return scores - scores.mean()


class Cox(ProfileLikelihood):
    """Proportional hazards. A finished score is the log of the cumulative hazard by the horizon."""

    n_intercepts = 0

    @cached_property
    def _model(self) -> RiskSets:
        return RiskSets(self.outcome)

    def finished(self, weights: np.ndarray, x: Any) -> tuple[np.ndarray, Link]:
        level = self._model.at(x @ weights[1:, 0]).log_hazard(horizon_of(self.outcome))
        return np.vstack([level, weights[1:]]), HazardLink()


class ProportionalOdds(ProfileLikelihood):
    """The cumulative logit model of ordered classes."""

    @cached_property
    def _model(self) -> Cutpoints:
        return Cutpoints(self.outcome)

    def finished(self, weights: np.ndarray, x: Any) -> tuple[np.ndarray, Link]:
        scores = x @ weights[1:, 0]
        cutpoints = self._model.at(scores - scores.mean()).cutpoints
        return np.vstack([-scores.mean(), weights[1:]]), CumulativeLink(tuple(cutpoints.tolist()))


def likelihood_of(outcome: Outcome, link: Link = Link()) -> Likelihood:
    """Return the likelihood that suits an outcome's task."""
    kinds: dict[type, type[Likelihood]] = {Survival: Cox, Ordinal: ProportionalOdds}
    return kinds.get(type(outcome.task), Likelihood)(outcome, link)
