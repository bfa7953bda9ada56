"""Losses of each row, of shape (..., n_rows), and the metrics that average them."""

import numpy as np

from foldwise.core.prediction import Prediction
from foldwise.core.task import Outcome

MIN_PROBABILITY = 1e-15  # so that one certain mistake does not make the log-loss infinite


def _of_true_class(truth: Outcome, prediction: Prediction) -> np.ndarray:
    return prediction.values[..., np.arange(len(truth)), truth.y]


def log_losses(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return minus the log of the true class's probability."""
    return -np.log(np.maximum(_of_true_class(truth, prediction), MIN_PROBABILITY))


def brier_losses(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return the squared error of one probability for two classes, and the sum over all for many."""
    right = _of_true_class(truth, prediction)
    if truth.n_classes == 2:
        return (1 - right) ** 2
    return np.maximum((prediction.values**2).sum(axis=-1) - 2 * right + 1, 0)


def squared_errors(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's squared error."""
    return (prediction.values[..., 0] - truth.y) ** 2


def absolute_errors(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's absolute error."""
    return np.abs(prediction.values[..., 0] - truth.y)


def mean_influence(truth: Outcome, losses: np.ndarray) -> np.ndarray:
    """Return each row's part in the error of a mean."""
    deviations = truth.relative_weights * (losses - truth.mean(losses))
    return deviations / np.sqrt(len(losses) * max(len(losses) - 1, 1))


def rmse(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return the root of the mean squared error."""
    return np.sqrt(truth.mean(squared_errors(truth, prediction)))


def rmse_influence(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's part in the error of the RMSE."""
    return mean_influence(truth, squared_errors(truth, prediction)) / (2 * rmse(truth, prediction) or 1)


def r2(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return 1 - SSE/SST, which may be negative."""
    variance = truth.mean((truth.y - truth.mean(truth.y)) ** 2) if np.ptp(truth.y) else np.nan
    return 1 - truth.mean(squared_errors(truth, prediction)) / variance


def r2_influence(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's part in the error of R²."""
    squares = (truth.y - truth.mean(truth.y)) ** 2
    gains = (1 - r2(truth, prediction)) * squares - squared_errors(truth, prediction)
    return mean_influence(truth, gains) / truth.mean(squares)
