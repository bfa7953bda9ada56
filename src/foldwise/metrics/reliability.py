"""How near predicted probabilities and numbers come to the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldwise.core.errors import InputError, check_whole
from foldwise.core.formatting import quoted
from foldwise.core.prediction import Prediction
from foldwise.core.task import Outcome, Task
from foldwise.metrics.exact import Z, weighted_interval
from foldwise.metrics.inputs import read_hits, read_labels, read_numbers, read_probabilities, read_weights
from foldwise.metrics.ranks import Weights, among
from foldwise.metrics.recalibration import calibration_intercept, calibration_slope
from foldwise.metrics.scoring import METRICS


@dataclass(frozen=True, eq=False)
class Reliability:
    """A check of probabilities. An undefined figure is NaN, with its reason in `undefined`.

    Attributes
    ----------
    slope
        Of the outcome on the log-odds. Below 1, the probabilities are too extreme.
    intercept
        With the slope held at 1. Above 0, they are too low.
    curve : DataFrame
        For each bin: its `rows`, the mean `predicted`, the proportion `observed`, and its exact
        95% interval from `low` to `high`.
    """

    slope: float
    slope_interval: tuple[float, float]
    intercept: float
    intercept_interval: tuple[float, float]
    brier: float
    log_loss: float
    positive: Any
    curve: pd.DataFrame = field(repr=False)
    undefined: dict[str, str]


@dataclass(frozen=True)
class RegressionScores:
    """The errors of predicted values. `r2` is 1 - SSE/SST, and may be negative."""

    rmse: float
    mae: float
    r2: float
    undefined: dict[str, str]


def binned(hit: np.ndarray, probability: np.ndarray, bins: int, weights: Weights) -> pd.DataFrame:
    """Return what `Reliability.curve` holds."""
    edges = np.quantile(probability, np.arange(1, bins) / bins)
    place = np.unique(edges.searchsorted(probability), return_inverse=True)[1]
    typical = 1.0 if weights is None else weights @ weights / weights.sum()
    members = (place == k for k in range(place.max() + 1))
    low, high = np.transpose(
        [weighted_interval(hit[rows], among(weights, rows), typical) for rows in members]
    )
    mass = np.ones(len(hit)) if weights is None else weights
    predicted, observed = (
        np.bincount(place, mass * part) / np.bincount(place, mass) for part in (probability, hit)
    )
    rows = np.bincount(place)
    return pd.DataFrame(
        {"rows": rows, "predicted": predicted, "observed": observed, "low": low, "high": high}
    )


def _with_interval(value: float, influence: np.ndarray) -> tuple[float, tuple[float, float]]:
    half = Z * float(np.linalg.norm(influence))
    return value, (value - half, value + half)


def _two_columns(weights: Weights, hit: np.ndarray, probability: np.ndarray) -> tuple[Outcome, Prediction]:
    return Outcome(hit.astype(np.int64), Task.of(2), weights), Prediction(
        np.column_stack([1 - probability, probability])
    )


def calibration(
    *, truth: Any, probability: Any, positive: Any = None, bins: int = 10, weights: ArrayLike | None = None
) -> Reliability:
    """Check the positive class's probabilities, in up to `bins` bins of about equal size.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    probability : array-like of shape (n_rows,)
        The positive class's probability.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    bins : int
        The most bins of the curve.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    Reliability
        The `slope`, the `intercept`, their intervals and the binned `curve`.

    Examples
    --------
    >>> found = foldwise.metrics.calibration(truth=[0, 0, 1, 1], probability=[0.1, 0.6, 0.4, 0.8])
    >>> round(found.intercept, 2)
    0.14
    """
    check_whole("bins", bins, 1)
    hit, positive = read_hits(truth, positive)
    mass, hit, values = read_weights(weights, hit, read_probabilities(probability, "probability", len(hit)))
    slope = _with_interval(*calibration_slope(hit, values, mass))
    intercept = _with_interval(*calibration_intercept(hit, values, mass))
    undefined = {
        name: METRICS[f"calibration_{name}"].undefined
        for name, (value, _) in (("slope", slope), ("intercept", intercept))
        if np.isnan(value)
    }
    brier, loss = (
        float(METRICS[name].score(*_two_columns(mass, hit, values))) for name in ("brier", "log_loss")
    )
    return Reliability(*slope, *intercept, brier, loss, positive, binned(hit, values, bins, mass), undefined)


def _read_proba(
    truth: Any, probability: Any, positive: Any, classes: Sequence[Any], weights: Any
) -> tuple[Outcome, Prediction]:
    if np.ndim(probability) < 2 or np.shape(probability)[1] == 1:
        hit, _ = read_hits(truth, positive)
        return _two_columns(
            *read_weights(weights, hit, read_probabilities(probability, "probability", len(hit)))
        )
    codes, every = read_labels(truth, "truth", list(classes))
    columns = np.asarray(probability).T
    if len(columns) != len(every):
        raise InputError(
            f"probability has {len(columns)} columns, and the classes are {quoted(every)}. "
            "Give the class of each column in `classes`."
        )
    values = np.column_stack([read_probabilities(column, "probability", len(codes)) for column in columns])
    if not np.allclose(values.sum(axis=1), 1, atol=0.02):
        raise InputError("Each row of probability must add up to 1.")
    weights, codes, values = read_weights(weights, codes, values)
    return Outcome(codes, Task.of(len(every)), weights), Prediction(values)


def log_loss(
    *,
    truth: Any,
    probability: Any,
    positive: Any = None,
    classes: Sequence[Any] = (),
    weights: ArrayLike | None = None,
) -> float:
    """Return the mean of minus the log of the true class's probability, which is held to at least 1e-15.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    probability : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's probability, or a column for each of `classes`.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    classes : sequence, optional
        The class of each column. By default they are sorted.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    float

    Examples
    --------
    >>> round(foldwise.metrics.log_loss(truth=[0, 0, 1, 1], probability=[0.1, 0.6, 0.4, 0.8]), 3)
    0.54
    """
    return float(METRICS["log_loss"].score(*_read_proba(truth, probability, positive, classes, weights)))


def brier(
    *,
    truth: Any,
    probability: Any,
    positive: Any = None,
    classes: Sequence[Any] = (),
    weights: ArrayLike | None = None,
) -> float:
    """Return the Brier score: of one probability for two classes, and summed over classes for more.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    probability : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's probability, or a column for each of `classes`.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    classes : sequence, optional
        The class of each column. By default they are sorted.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    float

    Examples
    --------
    >>> round(foldwise.metrics.brier(truth=[0, 0, 1, 1], probability=[0.1, 0.6, 0.4, 0.8]), 4)
    0.1925
    """
    return float(METRICS["brier"].score(*_read_proba(truth, probability, positive, classes, weights)))


def regression(*, truth: Any, predicted: Any, weights: ArrayLike | None = None) -> RegressionScores:
    """Return the RMSE, MAE and R² of predicted values.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true values.
    predicted : array-like of shape (n_rows,)
        The predicted values, matched by position.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    RegressionScores
        `rmse`, `mae` and `r2`.

    Examples
    --------
    >>> foldwise.metrics.regression(truth=[1, 2, 3], predicted=[1, 2, 6]).mae
    1.0
    """
    y = read_numbers(truth, "truth")
    mass, y, values = read_weights(weights, y, read_numbers(predicted, "predicted", len(y)))
    outcome, prediction = Outcome(y, weights=mass), Prediction(values[:, None])
    scores = {name: float(METRICS[name].score(outcome, prediction)) for name in ("rmse", "mae", "r2")}
    undefined = {name: METRICS[name].undefined for name, score in scores.items() if np.isnan(score)}
    return RegressionScores(**scores, undefined=undefined)
