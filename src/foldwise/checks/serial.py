"""Whether values that lie side by side are alike: in a series, and along a column's own order."""

import numpy as np

from foldwise.checks.profile import standardised
from foldwise.checks.strength import ranks

_MAX_STEPS = 5_000
_MAX_FEATURES = 20
_Z = 2.88  # one-sided, at 0.002


def ranks_in_time(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the standardised ranks of some columns (n_rows, n_columns) over the latest rows, in order."""
    latest = np.argsort(np.nan_to_num(times, nan=-np.inf), kind="stable")[-_MAX_STEPS:]
    return standardised(np.apply_along_axis(ranks, 0, values[latest, :_MAX_FEATURES]))


def autocorrelation(series: np.ndarray) -> np.ndarray:
    """Return each standardised column's lag-one autocorrelation, or 0 where chance explains it."""
    correlation = (series[1:] * series[:-1]).mean(axis=0)
    return np.where(correlation * np.sqrt(len(series)) > _Z, correlation, 0.0)


def wander(series: np.ndarray) -> np.ndarray:
    """Mark the columns that move further the longer one waits. Rows sorted into blocks do not."""
    first, *later = (((series[lag:] - series[:-lag]) ** 2).mean(axis=0) for lag in range(1, 7))
    return (first < 1) & (first < 0.7 * np.mean(later, axis=0))


def roughness(by: np.ndarray, values: np.ndarray) -> float:
    """Return von Neumann's ratio of the means of some columns (n_rows, n_columns) along the values of `by`.

    It is near 0 if neighbouring values have like means, as a measurement's or a clock's do, and near 1 if
    their order carries nothing, as with codes. It is NaN if no mean differs by more than chance.
    """
    filled = ~np.isnan(by)
    _, level, sizes = np.unique(by[filled], return_inverse=True, return_counts=True)
    scaled = standardised(values[filled, :_MAX_FEATURES])
    means = np.array([np.bincount(level, column) / sizes for column in scaled.T]).reshape(-1, len(sizes))
    means = means[means**2 @ sizes > len(sizes) + 2 * np.sqrt(2 * len(sizes))]
    if not len(means) or len(sizes) < 4:
        return np.nan
    return float(np.median((np.diff(means) ** 2).mean(axis=1) / (2 * means.var(axis=1, ddof=1))))
