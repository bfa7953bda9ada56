"""What happens at each threshold: ROC, precision-recall and decision curves, and tables.

A higher score always means more likely positive, and a row is called positive from the threshold on.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from foldwise.core.errors import InputError
from foldwise.core.task import Task
from foldwise.metrics import counts
from foldwise.metrics.counts import Counts, ratio
from foldwise.metrics.exact import Z
from foldwise.metrics.inference import Difference
from foldwise.metrics.inputs import read_hits, read_numbers, read_probabilities, read_weights
from foldwise.metrics.ranks import average_precision, delong_influence
from foldwise.metrics.scoring import HEAVY_NEGATIVES, ONE_CLASS
from foldwise.metrics.thresholds import called_at, youden_threshold

_NO_INTERVAL = (np.nan, np.nan)


def threshold_table(
    *,
    truth: Any,
    score: Any,
    positive: Any = None,
    thresholds: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return the counts and the metrics at each threshold, with NaN where one is undefined.

    The default thresholds are 0.05 to 0.95 for probabilities, and the same quantiles of other scores.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    score : array-like of shape (n_rows,)
        Numbers that are higher for the positive class.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    thresholds : array-like, optional
        The thresholds to try.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    DataFrame
        One row a threshold.

    Examples
    --------
    >>> foldwise.metrics.threshold_table(truth=[0, 0, 1, 1], score=[1, 3, 2, 4], thresholds=2).tp.item()
    2
    """
    hit, _ = read_hits(truth, positive)
    mass, hit, values = read_weights(weights, hit, read_numbers(score, "score", len(hit)))
    cuts = np.arange(1, 20) / 20
    if thresholds is not None:
        cuts = read_numbers(np.atleast_1d(thresholds), "thresholds")
    elif values.min() < 0 or values.max() > 1:
        cuts = np.unique(np.quantile(values, cuts))
    tp, fp = called_at(hit, values, cuts, mass)
    positives, negatives = called_at(hit, values, np.array([-np.inf]), mass)
    fn, tn = positives - tp, negatives - fp
    margins = np.array([[tn, tp], [tn + fp, tp + fn], [tn + fn, tp + fp]], dtype=np.float64)
    tally = Counts(margins[0].T, margins[1].T, margins[2].T, Task.of(2))
    rates = {name: counts.rate(name, tally) for name in ("sensitivity", "specificity", "ppv", "npv", "f1")}
    overall = {
        "accuracy": counts.accuracy(tally),
        "balanced_accuracy": counts.balanced_accuracy(tally),
        "mcc": counts.mcc(tally),
        "youden": rates["sensitivity"] + rates["specificity"] - 1,
    }
    return pd.DataFrame({"threshold": cuts, "tp": tp, "fp": fp, "fn": fn, "tn": tn} | rates | overall)


def decision_curve(
    *,
    truth: Any,
    probability: Any,
    positive: Any = None,
    thresholds: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return the `net_benefit` of acting on the probabilities, beside `treat_all` and `treat_none`.

    Net benefit is true positives a row, less false positives a row at the odds of the threshold. The
    default thresholds are 0.01 to 0.99.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    probability : array-like of shape (n_rows,)
        The positive class's probability.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    thresholds : array-like, optional
        The thresholds to try.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    DataFrame
        One row a threshold.

    Examples
    --------
    >>> truth, risk = [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.8]
    >>> foldwise.metrics.decision_curve(truth=truth, probability=risk, thresholds=0.2).net_benefit.item()
    0.4375
    """
    hit, _ = read_hits(truth, positive)
    mass, hit, values = read_weights(weights, hit, read_probabilities(probability, "probability", len(hit)))
    cuts = (
        np.arange(1, 100) / 100
        if thresholds is None
        else read_numbers(np.atleast_1d(thresholds), "thresholds")
    )
    if cuts.min() < 0 or cuts.max() >= 1:
        raise InputError(f"thresholds must be at least 0 and below 1; got {cuts.min():g} to {cuts.max():g}.")
    tp, fp = called_at(hit, values, cuts, mass)
    odds, prevalence = cuts / (1 - cuts), np.average(hit, weights=mass)
    return pd.DataFrame(
        {
            "threshold": cuts,
            "net_benefit": (tp - odds * fp) / (len(hit) if mass is None else mass.sum()),
            "treat_all": prevalence - odds * (1 - prevalence),
            "treat_none": 0.0,
        }
    )


@dataclass(frozen=True, eq=False)
class Roc:
    """A ROC curve. An undefined figure is NaN, with its reason in `undefined`.

    Attributes
    ----------
    auc_interval, standard_error
        DeLong's, at 95%. The interval has no width when the AUC is 0 or 1.
    youden_threshold
        The best cut on these very rows, so the figures there are optimistic.
    curve : DataFrame
        `threshold`, `sensitivity` and `specificity`, from calling no row positive to calling all.
    """

    auc: float
    auc_interval: tuple[float, float]
    standard_error: float
    youden_threshold: float
    positive: Any
    curve: pd.DataFrame = field(repr=False)
    undefined: dict[str, str]


@dataclass(frozen=True, eq=False)
class PrecisionRecall:
    """A `curve` of `threshold`, `recall` and `precision`. Chance would average about the `prevalence`."""

    average_precision: float
    prevalence: float
    positive: Any
    curve: pd.DataFrame = field(repr=False)
    undefined: dict[str, str]


def _too_few(hit: np.ndarray) -> bool:
    return not 1 < hit.sum() < len(hit) - 1


def roc(*, truth: Any, score: Any, positive: Any = None, weights: ArrayLike | None = None) -> Roc:
    """Return the ROC curve and its area. The direction is never picked from the data.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    score : array-like of shape (n_rows,)
        Numbers that are higher for the positive class.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    Roc
        The `auc`, DeLong's `auc_interval`, the `curve` and the `youden_threshold`.

    Examples
    --------
    >>> foldwise.metrics.roc(truth=[0, 0, 1, 1], score=[0.1, 0.6, 0.4, 0.8]).auc
    0.75
    """
    hit, positive = read_hits(truth, positive)
    mass, hit, values = read_weights(weights, hit, read_numbers(score, "score", len(hit)))
    cuts = np.append(np.inf, np.unique(values)[::-1])
    tp, fp = called_at(hit, values, cuts, mass)
    sensitivity, alarms = ratio(tp, tp[-1]), ratio(fp, fp[-1])
    curve = pd.DataFrame({"threshold": cuts, "sensitivity": sensitivity, "specificity": 1 - alarms})
    area = float(ratio(np.trapezoid(tp, fp), tp[-1] * fp[-1]))
    best = youden_threshold(hit, values, mass)
    undefined = {"youden_threshold": "no cut does better than chance"} if best is None else {}
    error, interval = np.nan, _NO_INTERVAL
    if np.isnan(area):
        undefined |= dict.fromkeys(("auc", "auc_interval"), ONE_CLASS)
    elif _too_few(hit):
        undefined["auc_interval"] = "a class has only one row"
    else:
        error = float(np.linalg.norm(delong_influence(hit, values, mass)))
        interval = max(area - Z * error, 0.0), min(area + Z * error, 1.0)
    return Roc(area, interval, error, np.nan if best is None else best, positive, curve, undefined)


def roc_test(
    *, truth: Any, score: Any, other: Any, positive: Any = None, weights: ArrayLike | None = None
) -> Difference:
    """Test the AUC of `score` less that of `other` on the same rows, by DeLong's paired test.

    The interval and the p-value are NaN unless each class has two rows.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    score : array-like of shape (n_rows,)
        Numbers that are higher for the positive class.
    other : array-like of shape (n_rows,)
        A second such score.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    Difference
        The `difference`, its interval from `low` to `high`, and the `p_value`.

    Examples
    --------
    >>> foldwise.metrics.roc_test(truth=[0, 0, 1, 1], score=[1, 2, 3, 4], other=[1, 3, 2, 4]).difference
    0.25
    """
    hit, _ = read_hits(truth, positive)
    first, second = read_numbers(score, "score", len(hit)), read_numbers(other, "other", len(hit))
    mass, hit, first, second = read_weights(weights, hit, first, second)
    area = partial(roc, truth=hit, positive=True, weights=mass)
    gap = area(score=first).auc - area(score=second).auc
    if _too_few(hit):
        return Difference("score", "other", gap, *[np.nan] * 4)
    error = float(np.linalg.norm(delong_influence(hit, first, mass) - delong_influence(hit, second, mass)))
    p_value = float(2 * ndtr(-abs(gap) / error)) if error else float(gap == 0)
    return Difference("score", "other", gap, gap - Z * error, gap + Z * error, p_value, p_value)


def precision_recall(
    *, truth: Any, score: Any, positive: Any = None, weights: ArrayLike | None = None
) -> PrecisionRecall:
    """Return the precision-recall curve, and its area as average precision, with no interpolation.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    score : array-like of shape (n_rows,)
        Numbers that are higher for the positive class.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    PrecisionRecall
        The `average_precision`, the `prevalence` and the `curve`.

    Examples
    --------
    >>> found = foldwise.metrics.precision_recall(truth=[0, 0, 1, 1], score=[0.1, 0.6, 0.4, 0.8])
    >>> round(found.average_precision, 3)
    0.833
    """
    hit, positive = read_hits(truth, positive)
    mass, hit, values = read_weights(weights, hit, read_numbers(score, "score", len(hit)))
    cuts = np.unique(values)[::-1]
    tp, fp = called_at(hit, values, cuts, mass)
    curve = pd.DataFrame({"threshold": cuts, "recall": ratio(tp, tp[-1]), "precision": tp / (tp + fp)})
    prevalence = float(np.average(hit, weights=mass))
    if hit.all() or not hit.any():
        return PrecisionRecall(np.nan, prevalence, positive, curve, {"average_precision": ONE_CLASS})
    area = average_precision(hit, values, mass)
    undefined = {"average_precision": HEAVY_NEGATIVES} if np.isnan(area) else {}
    return PrecisionRecall(area, prevalence, positive, curve, undefined)
