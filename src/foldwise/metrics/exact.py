"""Intervals and tests that need only a score and counts, and so hold at the edge of a metric's range."""

import numpy as np
from scipy.special import betainc, betaincinv

Z = 1.959963984540054  # leaves 2.5% of a normal distribution above it


def clopper_pearson(successes: float, trials: float) -> tuple[float, float]:
    """Return the exact 95% interval of a proportion. The counts may be fractions."""
    failures = trials - successes
    low = betaincinv(successes, failures + 1, 0.025) if successes > 0 else 0.0
    high = betaincinv(successes + 1, failures, 0.975) if failures > 0 else 1.0
    return float(low), float(high)


def binomial_p_value(successes: float, trials: float, chance: float) -> float:
    """Return the exact probability of at least so many successes."""
    return float(betainc(successes, trials - successes + 1, chance)) if successes > 0 else 1.0


def newcombe(
    area: float, positives: np.ndarray, negatives: np.ndarray, folds: int = 1
) -> tuple[float, float]:
    """Return Newcombe's 95% score interval for an AUC, or for the mean of several with these counts.

    Rows that are spread over `folds` are only ranked within their own.
    """
    parts = np.clip(np.minimum(positives, negatives), 1, folds)
    pairs = positives * negatives * len(positives) ** 2
    alone = float((parts / pairs).sum())
    shared = float((np.maximum((positives + negatives) / 2 - parts, 0) / pairs).sum())

    def limit(outside: float) -> float:
        inside = area
        for _ in range(30):
            t = (inside + outside) / 2
            variance = t * (1 - t) * (alone + shared * ((1 - t) / (2 - t) + t / (1 + t)))
            inside, outside = (t, outside) if (area - t) ** 2 <= Z**2 * variance else (inside, t)
        return outside

    return limit(0.0), limit(1.0)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values by Holm's method. NaN is no test, and stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def weighted_interval(
    hit: np.ndarray, weights: np.ndarray | None, typical: float = 0.0
) -> tuple[float, float]:
    """Return the exact 95% interval of a proportion or, with weights, that at its effective sample size.

    That size is Korn and Graubard's: p (1 - p) over the variance. Rows that are all alike show no variance,
    so they are counted in units of the `typical` weight of a row that might have been among them.
    """
    if weights is None:
        return clopper_pearson(float(hit.sum()), len(hit))
    proportion = float(np.average(hit, weights=weights))
    if hit.all() or not hit.any():
        trials = weights.sum() / max(typical, weights @ weights / weights.sum())
    else:
        trials = proportion * (1 - proportion) / ((weights * (hit - proportion) / weights.sum()) ** 2).sum()
    return clopper_pearson(proportion * trials, trials)
