"""Scores that are linear in the features: generalised linear models along paths of penalties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from foldwise.core.errors import InputError
from foldwise.core.task import Outcome
from foldwise.models.linear.coefficients import (
    Precision,
    Summary,
    alias_note,
    coefficient_table,
    independent_columns,
    scatter,
)
from foldwise.models.linear.likelihood import Likelihood
from foldwise.models.linear.newton import Objective, ridge_path
from foldwise.models.linear.profile import likelihood_of
from foldwise.models.linear.statistics import fit_statistics, statistics_note
from foldwise.models.link import Link
from foldwise.models.predictor import Inputs, Predictor
from foldwise.stored import require_array

MAX_GRAM_COLUMNS = 500
MAX_UNPENALISED = 2_000  # parameters, dense
_SEPARATED = 1e-7  # information left in some direction, as a proportion of what even odds would give
_VANISHED = 1e-6  # a fitted mean, over the outcome's


@dataclass(frozen=True, eq=False)
class Affine(Predictor, tag="affine"):
    """`x @ weights + intercept`, with one column for each class, or one in all, under a `link`.

    `gram` is the training columns' scatter, where they are few enough to keep it. If a fit has no
    `precision`, its `caveat` says why it has no p-values. An unpenalised fit has `statistics`.
    """

    weights: np.ndarray
    intercept: np.ndarray
    caveat: str = ""
    gram: np.ndarray | None = None
    precision: Precision | None = None
    link: Link = Link()
    statistics: dict[str, float] | None = None

    selects: ClassVar[bool] = False  # True if the terms with no weight are left out of its table

    @classmethod
    def of(cls, weights: np.ndarray, likelihood: Likelihood, x: Any) -> Self:
        """Wrap a solver's weights for `x`, which have the intercept first."""
        weights, link = likelihood.finished(weights, x)
        return cls(np.ascontiguousarray(weights[1:]), weights[0], link=link)

    def scores(self, x: Any) -> np.ndarray:
        return self.link.inverse(x @ self.weights + self.intercept)

    def readable(self, inputs: Inputs) -> Summary:
        weights, precision = np.vstack([self.intercept, self.weights]), self.precision
        caveat, last_steps = self.caveat, inputs.last_steps
        if scaling := inputs.scaling(self.link):
            weights *= scaling[0]
            weights[0] += scaling[1]
            caveat = f"The coefficients include the calibration. {caveat}".strip()
            precision, last_steps = None, inputs.decision_notes
        table, notes = coefficient_table(weights, self.gram, precision, inputs, self.selects, self.link)
        statistics = self.statistics or {}
        remarks = *filter(None, [statistics_note(statistics), caveat]), *alias_note(self.gram, inputs)
        return Summary(table, (*notes, *inputs.link_notes(self.link), *last_steps, *remarks), statistics)

    def check(self) -> None:
        require_array(self.intercept, np.float64, (None,))
        require_array(self.weights, np.float64, (None, len(self.intercept)))
        if self.gram is not None:
            require_array(self.gram, np.float64, (len(self.weights),) * 2)


class Lasso(Affine, tag="lasso"):
    """A fit that gives most terms no weight."""

    selects = True


def _penalty(strength: Any) -> float:
    if strength is not None and not (isinstance(strength, Real) and float(strength) > 0):
        raise InputError(f"C must be a positive number, or None for no penalty; got {strength!r}.")
    return 0.0 if strength is None else 1 / float(strength)


def _unpenalised(x: Any, likelihood: Likelihood, gram: np.ndarray | None) -> np.ndarray:
    """Fit on the columns that are not aliased, from a cold start, since there may be no optimum to reach."""
    if sparse.issparse(x) or x.shape[1] * likelihood.outcome.n_outputs > MAX_UNPENALISED:
        return ridge_path(x, likelihood, [1e-6])[0]
    kept = independent_columns(scatter(x) if gram is None else gram, range(x.shape[1]))
    [some] = ridge_path(x if len(kept) == x.shape[1] else x.take(kept, axis=1), likelihood, [0.0])
    weights = np.zeros((x.shape[1] + 1, some.shape[1]))
    weights[np.append(0, kept + 1)] = some
    return weights


def linear_path(
    x: Any, likelihood: Likelihood, strengths: Sequence[float | None], gram: np.ndarray | None = None
) -> list[Affine]:
    """Fit one model for each value of scikit-learn's `C`. None is no penalty. `gram` is `scatter(x)`."""
    penalties = [_penalty(strength) for strength in strengths]
    ridges = iter(ridge_path(x, likelihood, [p for p in penalties if p]) if any(penalties) else ())
    return [
        Affine.of(next(ridges) if p else _unpenalised(x, likelihood, gram), likelihood, x) for p in penalties
    ]


def _precision(
    objective: Objective, loss: float, means: Any, kept: np.ndarray, sandwich: bool
) -> Precision | str:
    """Return the precision of an unpenalised fit on the `kept` columns, or the reason that it has none.

    The `sandwich` variance holds for sampling weights.
    """
    likelihood, x, outcome = objective.likelihood, objective.x, objective.likelihood.outcome
    information, robust = likelihood.hessian(x, means), None
    if sandwich:
        robust = information @ np.linalg.pinv(likelihood.meat(x, means), 1e-11, hermitian=True) @ information
    if not outcome.n_classes:
        freedom = len(x) - len(kept)
        if freedom < 1 or loss <= (1e-20 if likelihood.quadratic else 1e-10) * likelihood.null_loss:
            return "the model fits the rows exactly, so nothing is left to measure the error by"
        if likelihood.quadratic or means.min() > _VANISHED * likelihood.mean[0]:
            return Precision(information * freedom / (2 * loss) if robust is None else robust, freedom)
        return "some columns mark rows whose outcome is always 0, so the estimates have no finite value"
    whiten = np.linalg.inv(np.linalg.cholesky((x.T @ x)[np.ix_(kept, kept)] / 4))
    free = np.arange(1, outcome.n_classes) if objective.multinomial else np.zeros(1, dtype=int)
    places, blocks = (free[:, None] * x.shape[1] + kept).ravel(), np.kron(np.eye(len(free)), whiten)
    # The solver stops at a gain in proportion to the null loss, which for Cox's model exceeds the rows.
    least = _SEPARATED * max(1, len(x) / 100, 0 if outcome.times is None else likelihood.null_loss / 20)
    if np.linalg.eigvalsh(blocks @ information[np.ix_(places, places)] @ blocks.T)[0] < least:
        return "some columns separate a class perfectly, so the estimates have no finite value"
    return Precision(information if robust is None else robust)


def _without_inference(model: Affine, reason: str) -> Affine:
    return replace(model, caveat=f"There are no p-values, because {reason}.")


def fit_linear(
    x: Any,
    outcome: Outcome,
    strength: float | None,
    obstacle: str | None = None,
    link: Link = Link(),
    robust: bool | None = None,
) -> Affine:
    """Fit one model, with what its coefficient table needs.

    `obstacle` is a reason to give no p-values. Standard errors are `robust` under weights or a log link.
    """
    gram = None if sparse.issparse(x) or x.shape[1] > MAX_GRAM_COLUMNS else scatter(x)
    likelihood = likelihood_of(outcome, link)
    model = replace(linear_path(x, likelihood, [strength], gram)[0], gram=gram)
    if _penalty(strength):
        return _without_inference(
            model,
            f"the fit has a ridge penalty (C = {strength:g}), which shrinks the coefficients on purpose. "
            'For an unpenalised fit, use grids={"linear": {"C": [None]}} (null in JSON)',
        )
    if gram is None or x.shape[1] * outcome.n_outputs > MAX_UNPENALISED:
        return _without_inference(model, "there are too many coefficients to estimate freely")
    kept = np.append(0, independent_columns(gram, range(len(gram))) + 1)
    loss, means = likelihood.loss(likelihood.unfinished(x @ model.weights + model.intercept))
    robust = (likelihood.poisson or outcome.weights is not None) if robust is None else robust
    found = obstacle or _precision(Objective.of(x, likelihood), loss, means, kept, robust)
    model = replace(model, statistics=fit_statistics(likelihood, loss, len(kept), not isinstance(found, str)))
    if isinstance(found, str):
        return _without_inference(model, found)
    weighted = ", and allow for the weights" * (outcome.weights is not None)
    return replace(model, precision=found, caveat=f"The standard errors are robust{weighted}." * robust)
