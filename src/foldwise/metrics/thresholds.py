"""What happens at each threshold on a score. A row is called positive if its score is at least that."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.task import Task
from foldwise.metrics import counts
from foldwise.metrics.counts import Counts
from foldwise.metrics.inputs import read_hits, read_numbers, read_probabilities


def called_at(hit: np.ndarray, score: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of true positives and of false positives at each cut."""
    positives, negatives = np.sort(score[hit]), np.sort(score[~hit])
    return len(positives) - positives.searchsorted(cuts), len(negatives) - negatives.searchsorted(cuts)


def youden_threshold(hit: np.ndarray, score: np.ndarray) -> float | None:
    """Return the cut with the most sensitivity plus specificity, midway between two scores.

    It is None if no cut does better than calling every row the same.
    """
    cuts = np.unique(score)
    true, false = called_at(hit, score, cuts)
    merit = true * false[0] - false * true[0]  # Youden's J in whole numbers, so that ties are exact
    if merit.max() <= 0:
        return None
    tied = np.flatnonzero(merit == merit.max())
    best = tied[len(tied) // 2]
    return float(max((cuts[best - 1] + cuts[best]) / 2, np.nextafter(cuts[best - 1], np.inf)))


def read_threshold(threshold: Any, probability: bool = True) -> float | None:
    """Check the `threshold` option. Return its number, or None if it is `youden`."""
    if str(threshold).strip().lower() == "youden":
        return None
    try:
        value = float(threshold)
    except TypeError, ValueError:
        value = np.nan
    if not (0 < value < 1 if probability else np.isfinite(value)):
        kind = "a probability between 0 and 1" if probability else "a number"
        raise InputError(f"threshold must be {kind}, or 'youden'; got {threshold!r}.")
    return value


def threshold_table(*, truth: Any, score: Any, positive: Any = None, thresholds: Any = None) -> pd.DataFrame:
    """Return the counts and the metrics at each threshold, with NaN where one is undefined.

    The default thresholds are 0.05 to 0.95 for probabilities, and the same quantiles of other scores.
    """
    hit, _ = read_hits(truth, positive)
    values = read_numbers(score, "score", len(hit))
    cuts = np.arange(1, 20) / 20
    if thresholds is not None:
        cuts = read_numbers(np.atleast_1d(thresholds), "thresholds")
    elif values.min() < 0 or values.max() > 1:
        cuts = np.unique(np.quantile(values, cuts))
    tp, fp = called_at(hit, values, cuts)
    fn, tn = hit.sum() - tp, (~hit).sum() - fp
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
    *, truth: Any, probability: Any, positive: Any = None, thresholds: Any = None
) -> pd.DataFrame:
    """Return the `net_benefit` of acting on the probabilities, beside `treat_all` and `treat_none`.

    Net benefit is true positives a row, less false positives a row at the odds of the threshold. The
    default thresholds are 0.01 to 0.99.
    """
    hit, _ = read_hits(truth, positive)
    values = read_probabilities(probability, "probability", len(hit))
    cuts = (
        np.arange(1, 100) / 100
        if thresholds is None
        else read_numbers(np.atleast_1d(thresholds), "thresholds")
    )
    if cuts.min() < 0 or cuts.max() >= 1:
        raise InputError(f"thresholds must be at least 0 and below 1; got {cuts.min():g} to {cuts.max():g}.")
    tp, fp = called_at(hit, values, cuts)
    odds, prevalence = cuts / (1 - cuts), hit.mean()
    return pd.DataFrame(
        {
            "threshold": cuts,
            "net_benefit": (tp - odds * fp) / len(hit),
            "treat_all": prevalence - odds * (1 - prevalence),
            "treat_none": 0.0,
        }
    )
