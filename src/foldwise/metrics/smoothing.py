"""A smooth calibration curve, by local linear regression of the outcome on its prediction."""

import numpy as np
import pandas as pd

from foldwise.core.task import effective_size
from foldwise.metrics.exact import Z, clopper_pearson

_POINTS = 41
_MIN_ROWS = 5  # near a point, by their weight in its fit


def _hat(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each row's part in the value that a weighted line has at 0, held within the rows."""
    weights = weights / weights.sum()
    deviations = x - weights @ x
    spread = weights @ deviations**2
    lever = np.clip(-(weights @ x), deviations.min(), deviations.max()) / spread if spread > 1e-24 else 0
    return weights * (1 + lever * deviations)


def smooth_curve(
    predicted: np.ndarray, observed: np.ndarray, weights: np.ndarray, groups: np.ndarray | None
) -> pd.DataFrame:
    """Return the mean `observed` at some `predicted` values, with a pointwise 95% band from `low` to `high`.

    Boolean outcomes are smoothed on the arcsine scale, so the window narrows near 0 and 1. Where rows are
    too few, the curve is NaN.
    """
    risk = observed.dtype == bool
    along = np.arcsin(np.sqrt(np.clip(predicted, 0, 1))) if risk else predicted
    grid = np.linspace(np.quantile(along, 0.01), np.quantile(along, 0.99), _POINTS)
    reach = (grid[-1] - grid[0]) * np.clip(1.2 * effective_size(weights) ** -0.2, 0.12, 0.5)
    places = np.sin(grid) ** 2 if risk else grid
    curve = np.full((_POINTS, 3), np.nan)
    for i in range(_POINTS if reach > 0 else 0):
        near = np.flatnonzero(np.abs(along - grid[i]) < reach)
        closeness = weights[near] * (1 - (np.abs(along[near] - grid[i]) / reach) ** 3) ** 3
        if effective_size(closeness) < _MIN_ROWS:
            continue
        x, y = (predicted[near] - places[i]) / reach, observed[near]
        hat = _hat(x, closeness)
        fitted, rows = hat @ y, 1 / (hat @ hat)
        parts = hat * (y - fitted - (predicted[near] - places[i]))
        variance = ((parts if groups is None else np.bincount(groups[near], parts)) ** 2).sum()
        if risk:
            fitted = np.clip(fitted, 0, 1)
            rows = min(rows, fitted * (1 - fitted) / max(variance, 1e-300) or rows)
            curve[i] = fitted, *clopper_pearson(fitted * rows, rows)
        else:
            curve[i] = fitted + Z * np.sqrt(variance * rows / max(rows - 2, 1)) * np.array([0, -1, 1])
    return pd.DataFrame(
        {"predicted": places, "observed": curve[:, 0], "low": curve[:, 1], "high": curve[:, 2]}
    )
