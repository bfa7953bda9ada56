"""Scores that are linear in the features: logistic, multinomial and least-squares paths of penalties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.core.errors import InputError
from foldwise.core.prediction import Platt
from foldwise.core.task import Outcome
from foldwise.models.linear.coefficients import (
    Precision,
    Summary,
    alias_note,
    coefficient_table,
    independent_columns,
    scatter,
)
from foldwise.models.linear.newton import Objective, ridge_path
from foldwise.models.predictor import Inputs, Predictor
from foldwise.stored import require_array

MAX_GRAM_COLUMNS = 500
MAX_UNPENALISED = 2_000  # parameters, dense
_SEPARATED = 1e-7  # information left in some direction, as a proportion of what even odds would give


@dataclass(frozen=True, eq=False)
class Affine(Predictor, tag="affine"):
    """`x @ weights + intercept`, with one column for each class, or one for regression.

    `gram` is the training columns' scatter, where they are few enough to keep it. If a fit has no
    `precision`, its `caveat` says why it has no p-values.
    """

    weights: np.ndarray
    intercept: np.ndarray
    caveat: str = ""
    gram: np.ndarray | None = None
    precision: Precision | None = None

    def scores(self, x: Any) -> np.ndarray:
        return x @ self.weights + self.intercept

    def readable(self, inputs: Inputs) -> Summary:
        weights, precision = np.vstack([self.intercept, self.weights]), self.precision
        caveat, last_steps = self.caveat, inputs.last_steps
        if inputs.output and isinstance(calibration := inputs.output.calibration, Platt):
            weights *= calibration.slope
            weights[0] += calibration.intercepts[inputs.output.present]
            caveat = f"The coefficients include the calibration. {caveat}".strip()
            precision, last_steps = None, inputs.decision_notes
        table, notes = coefficient_table(weights, self.gram, precision, inputs)
        return Summary(table, (*notes, *last_steps, *filter(None, [caveat]), *alias_note(self.gram, inputs)))

    def check(self) -> None:
        require_array(self.intercept, np.float64, (None,))
        require_array(self.weights, np.float64, (None, len(self.intercept)))
        if self.gram is not None:
            require_array(self.gram, np.float64, (len(self.weights),) * 2)


def _penalty(strength: Any) -> float:
    if strength is not None and not (isinstance(strength, Real) and float(strength) > 0):
        raise InputError(f"C must be a positive number, or None for no penalty; got {strength!r}.")
    return 0.0 if strength is None else 1 / float(strength)


def _unpenalised(x: Any, outcome: Outcome) -> np.ndarray:
    """Fit on the columns that are not aliased, from a cold start, since there may be no optimum to reach."""
    if sparse.issparse(x) or x.shape[1] * outcome.n_outputs > MAX_UNPENALISED:
        return ridge_path(x, outcome, [1e-6])[0]
    kept = independent_columns(scatter(x), range(x.shape[1]))
    [some] = ridge_path(x[:, kept], outcome, [0.0])
    weights = np.zeros((x.shape[1] + 1, some.shape[1]))
    weights[np.append(0, kept + 1)] = some
    return weights


def linear_path(x: Any, outcome: Outcome, strengths: Sequence[float | None]) -> list[Affine]:
    """Fit one model for each value of scikit-learn's `C`. None is no penalty."""
    penalties = [_penalty(strength) for strength in strengths]
    ridges = iter(ridge_path(x, outcome, [p for p in penalties if p]) if any(penalties) else ())
    fits = [next(ridges) if penalty else _unpenalised(x, outcome) for penalty in penalties]
    if outcome.n_classes == 2:
        fits = [np.hstack([np.zeros_like(weights), weights]) for weights in fits]
    return [Affine(np.ascontiguousarray(weights[1:]), weights[0]) for weights in fits]


def _robust(information: np.ndarray, objective: Objective, means: np.ndarray) -> np.ndarray:
    """Return the inverse of the sandwich variance, which holds for sampling weights, as R's `svyglm` does."""
    residuals, x = objective.outcome.weigh(objective.targets - means), objective.x
    parts = (residuals[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    meat = parts.T @ parts * len(x) / (len(x) - 1)
    return information @ np.linalg.pinv(meat, 1e-11, hermitian=True) @ information


def _precision(model: Affine, x: np.ndarray, outcome: Outcome, gram: np.ndarray) -> Precision | str:
    """Return the precision of an unpenalised fit, or the reason that it has none."""
    objective, scores = Objective.of(x, outcome), model.scores(x)
    loss, means = objective.loss(scores[:, 1:] if outcome.n_classes == 2 else scores)
    information = objective.hessian(means)
    robust = None if outcome.weights is None else _robust(information, objective, means)
    kept = np.append(0, independent_columns(gram, range(len(gram))) + 1)
    if not outcome.n_classes:
        freedom = len(x) - len(kept)
        if freedom < 1 or loss <= 1e-20 * len(x) * outcome.y.var():
            return "the model fits the rows exactly, so nothing is left to measure the error by"
        return Precision(information * freedom / (2 * loss) if robust is None else robust, freedom)
    whiten = np.linalg.inv(np.linalg.cholesky(objective.x[:, kept].T @ objective.x[:, kept] / 4))
    free = np.arange(1, outcome.n_classes) if objective.multinomial else np.zeros(1, dtype=int)
    places, blocks = (free[:, None] * (len(gram) + 1) + kept).ravel(), np.kron(np.eye(len(free)), whiten)
    if np.linalg.eigvalsh(blocks @ information[np.ix_(places, places)] @ blocks.T)[0] < _SEPARATED * max(
        1, len(x) / 100
    ):
        return "some columns separate a class perfectly, so the estimates have no finite value"
    return Precision(information if robust is None else robust)


def fit_linear(x: Any, outcome: Outcome, strength: float | None, obstacle: str | None = None) -> Affine:
    """Fit one model, with what its coefficient table needs. `obstacle` is a reason to give no p-values."""
    [model] = linear_path(x, outcome, [strength])
    gram = None if sparse.issparse(x) or x.shape[1] > MAX_GRAM_COLUMNS else scatter(x)
    found: Precision | str
    if _penalty(strength):
        found = (
            f"the fit has a ridge penalty (C = {strength:g}), which shrinks the coefficients on purpose. "
            'For an unpenalised fit, use grids={"linear": {"C": [None]}} (null in JSON)'
        )
    elif gram is None or x.shape[1] * outcome.n_outputs > MAX_UNPENALISED:
        found = "there are too many coefficients to estimate freely"
    else:
        found = obstacle or _precision(model, x, outcome, gram)
    if isinstance(found, str):
        return replace(model, gram=gram, caveat=f"There are no p-values, because {found}.")
    caveat = "" if outcome.weights is None else "The standard errors are robust, and allow for the weights."
    return replace(model, gram=gram, precision=found, caveat=caveat)
