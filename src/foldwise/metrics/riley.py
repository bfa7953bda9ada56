"""Riley's criteria for the rows that it takes to develop a prediction model (Riley et al., 2019 and 2020)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import entr, logit, ndtri

from foldwise.core.errors import InputError, check_number, check_whole

_SHRINKAGE = 0.9
_OPTIMISM = 0.05  # in R², as a proportion of its greatest value
_RISK_MARGIN = 0.05
_RESIDUAL_FREEDOM = 234  # gives the residual standard deviation to within 10%
_CAUTIOUS_R2 = 0.15  # of its greatest value, for when nothing is known of the signal


@dataclass(frozen=True)
class SampleSize:
    """The `rows` that meet all of Riley's `criteria`, and those that each one asks for."""

    rows: int
    criteria: dict[str, int]
    parameters: int
    r2: float


def _entropy(prevalence: float) -> float:
    return float(entr(prevalence) + entr(1 - prevalence))


def _cox_snell(auc: float, prevalence: float) -> float:
    """Return the R² that an AUC implies, if the log-odds are normal with one variance in both classes."""
    gap, (nodes, masses) = math.sqrt(2) * ndtri(auc), hermegauss(60)
    spread, prior = gap * nodes - gap**2 / 2, logit(prevalence)
    losses = prevalence * np.logaddexp(0, spread - prior) + (1 - prevalence) * np.logaddexp(0, spread + prior)
    return -math.expm1(-2 * (_entropy(prevalence) - losses @ masses / masses.sum()))


def _fewest(enough: Callable[[int], bool], start: int) -> int:
    """Return the fewest rows from `start` on that are enough, given that more never hurt."""
    low, high = start - 1, start
    while not enough(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _for_risk(parameters: int, prevalence: float, r2: float, greatest: float) -> dict[str, float]:
    def rows(shrinkage: float) -> float:
        return parameters / ((shrinkage - 1) * math.log1p(-r2 / shrinkage))

    return {
        "shrinkage": rows(_SHRINKAGE),
        "optimism": rows(r2 / (r2 + _OPTIMISM * greatest)),
        "mean": (1.96 / _RISK_MARGIN) ** 2 * prevalence * (1 - prevalence),
    }


def _for_number(parameters: int, r2: float) -> dict[str, float]:
    def shrinkage(rows: int) -> float:
        unexplained = (1 - r2) * (rows - parameters - 1) / (rows - 1)
        return 1 + (parameters - 2) / (rows * math.log(unexplained))

    return {
        "shrinkage": _fewest(lambda rows: shrinkage(rows) >= _SHRINKAGE, parameters + 2),
        "optimism": 1 + parameters * (1 - r2) / _OPTIMISM,
        "residual": _RESIDUAL_FREEDOM + parameters,
    }


def sample_size(
    *,
    parameters: int,
    prevalence: float | None = None,
    auc: float | None = None,
    r2: float | None = None,
) -> SampleSize:
    """Return the rows that a regression model needs by Riley's criteria, as R's `pmsampsize` does.

    Parameters
    ----------
    parameters : int
        The predictors' coefficients: one for a number, and one fewer than its levels for a category.
    prevalence : float, optional
        The positive class's proportion. Without it, the outcome is a number.
    auc, r2 : float, optional
        The AUC or the R² that is expected on new rows; for two classes it is Cox and Snell's R². With
        neither, R² is taken as 15% of its greatest value.

    Returns
    -------
    SampleSize
        The `rows`, and the `criteria`: `shrinkage` of at most 10%, `optimism` in R² of at most 0.05, and a
        precise `mean` risk or, for a number, a precise `residual` standard deviation.

    Examples
    --------
    >>> foldwise.metrics.sample_size(parameters=24, prevalence=0.174, r2=0.288).rows
    662
    """
    check_whole("parameters", parameters, 1)
    greatest = 1.0
    if prevalence is not None:
        greatest = -math.expm1(-2 * _entropy(check_number("prevalence", prevalence, 1e-9, 1 - 1e-9)))
    if auc is not None:
        if prevalence is None or r2 is not None:
            raise InputError("auc needs the prevalence, and takes the place of r2.")
        r2 = _cox_snell(check_number("auc", auc, 0.501, 0.9999), prevalence)
    r2 = _CAUTIOUS_R2 * greatest if r2 is None else check_number("r2", r2, 1e-15, greatest * (1 - 1e-9))
    if prevalence is None:
        wanted = _for_number(parameters, r2)
    else:
        wanted = _for_risk(parameters, prevalence, r2, greatest)
    criteria = {name: math.ceil(rows) for name, rows in wanted.items()}
    return SampleSize(max(criteria.values()), criteria, parameters, r2)
