"""Metrics of ordered classes, under which a near miss costs less than a far one."""

import numpy as np

from foldwise.core.losses import mean_influence
from foldwise.core.prediction import Prediction
from foldwise.core.task import Outcome
from foldwise.metrics.counts import ratio


def ranked_losses(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's mean squared error in the cumulative probabilities (Epstein, 1969)."""
    below = truth.y[:, None] <= np.arange(truth.n_classes - 1)
    return ((np.cumsum(prediction.values[..., :-1], axis=-1) - below) ** 2).mean(axis=-1)


def _by_chance(truth: Outcome, labels: np.ndarray) -> np.ndarray:
    """Return the mean squared gap between one row's class and another's label."""
    mean = truth.mean
    return mean(truth.y**2) + mean(labels**2) - 2 * mean(truth.y) * mean(labels)


def weighted_kappa(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return Cohen's kappa with quadratic weights."""
    labels = prediction.point
    return 1 - ratio(truth.mean((labels - truth.y) ** 2), _by_chance(truth, labels).round(12))


def kappa_influence(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's part in the error of the weighted kappa."""
    y, labels = truth.y, prediction.point
    chance = y**2 + labels**2 - 2 * (y * truth.mean(labels) + labels * truth.mean(y))
    gains = (1 - weighted_kappa(truth, prediction)) * chance - (labels - y) ** 2
    return mean_influence(truth, gains) / _by_chance(truth, labels)
