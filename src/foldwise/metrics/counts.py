"""Metrics of labels. All are functions of the confusion matrix's diagonal and margins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.core.prediction import Prediction
from foldwise.core.task import Multiclass, Outcome, Task


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, with NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True, eq=False)
class Counts:
    """For each class (the last axis): its rows labelled rightly, its rows, and the rows given its label."""

    hits: np.ndarray
    actual: np.ndarray
    called: np.ndarray
    task: Task

    @classmethod
    def of(cls, truth: Outcome, prediction: Prediction) -> Counts:
        """Count each candidate's labels. Weights are scaled to add up to the number of rows."""
        *leading, n_rows, n_classes = prediction.values.shape
        labels = prediction.point.reshape(-1, n_rows)
        cells = 2 * (labels + n_classes * np.arange(len(labels))[:, None]) + (labels == truth.y)
        weights = truth.relative_weights
        tally = np.bincount(cells.ravel(), np.tile(weights, len(labels)), 2 * n_classes * len(labels))
        wrong, right = tally[::2].reshape(*leading, -1), tally[1::2].reshape(*leading, -1)
        return cls(right, np.bincount(truth.y, weights, n_classes), right + wrong, truth.task)

    @property
    def total(self) -> np.ndarray:
        """The number of rows, with an axis that broadcasts over classes."""
        return self.actual.sum(axis=-1, keepdims=True)

    @property
    def rejections(self) -> np.ndarray:
        """For each class, the rows that neither are it nor were called it."""
        return self.total - self.actual - self.called + self.hits

    def with_errors(self, k: int, rate: float) -> Counts:
        """Return the counts if class `k` were mislabelled at a higher rate, as the rarest other class."""
        others = np.where(np.arange(len(self.actual)) == k, np.inf, self.actual)
        moved = np.zeros((2, len(self.actual)))
        moved[0, k] = moved[1, others.argmin()] = self.hits[k] - (1 - rate) * self.actual[k]
        return Counts(self.hits - moved[0], self.actual, self.called - moved[0] + moved[1], self.task)

    def overall(self, by_class: np.ndarray) -> np.ndarray:
        """Take the positive class's value, or with many classes the mean."""
        return self.task.average(by_class, self.actual > 0)


# Each rate of a class, as successes and trials.
RATES: dict[str, Callable[[Counts], tuple[np.ndarray, np.ndarray]]] = {
    "sensitivity": lambda c: (c.hits, c.actual),
    "specificity": lambda c: (c.rejections, c.total - c.actual),
    "ppv": lambda c: (c.hits, c.called),
    "npv": lambda c: (c.rejections, c.called.sum(axis=-1, keepdims=True) - c.called),
    "f1": lambda c: (2 * c.hits, c.actual + c.called),
    "detection_rate": lambda c: (c.hits, c.called.sum(axis=-1, keepdims=True) + 0 * c.hits),
}


def rate(name: str, counts: Counts) -> np.ndarray:
    """Return one of `RATES` for the positive class, or its mean over many."""
    return counts.overall(ratio(*RATES[name](counts)))


def rate_trials(name: str, counts: Counts) -> float:
    """Return the number of trials of the single proportion that is as precise as `rate`."""
    trials = RATES[name](counts)[1]
    n_averaged = len(counts.task.shown(np.flatnonzero(counts.actual)))
    return float(n_averaged / counts.overall(ratio(np.ones(1), trials)))


def balanced_trials(counts: Counts) -> float:
    """Return the number of rows, in equal classes, that would be as precise as these."""
    sizes = counts.actual[counts.actual > 0]
    return float(len(sizes) ** 2 / (1 / sizes).sum())


def accuracy(counts: Counts) -> np.ndarray:
    """Return the proportion of rows labelled rightly."""
    return ratio(counts.hits.sum(axis=-1), counts.total[..., 0])


def balanced_accuracy(counts: Counts) -> np.ndarray:
    """Return the mean sensitivity of the classes present, of which there must be two."""
    mean = Multiclass().average(ratio(counts.hits, counts.actual), counts.actual > 0)
    return np.where((counts.actual > 0).sum(axis=-1) > 1, mean, np.nan)


def _beyond_chance(counts: Counts) -> tuple[np.ndarray, np.ndarray]:
    """Return agreement beyond chance, and the most that there could be, both times the rows squared."""
    total, chance = counts.total[..., 0], (counts.actual * counts.called).sum(axis=-1)
    return total * counts.hits.sum(axis=-1) - chance, total**2 - chance


def kappa(counts: Counts) -> np.ndarray:
    """Return Cohen's kappa."""
    return ratio(*_beyond_chance(counts))


def mcc(counts: Counts) -> np.ndarray:
    """Return Matthews' correlation, in Gorodkin's form for many classes."""
    actual, called = (m.sum(axis=-1) ** 2 - (m**2).sum(axis=-1) for m in (counts.actual, counts.called))
    return ratio(_beyond_chance(counts)[0], np.sqrt(np.maximum(actual * called, 0)))


def jackknife_influence(
    formula: Callable[[Counts], np.ndarray], truth: Outcome, prediction: Prediction
) -> np.ndarray:
    """Return what each row adds to a metric. Rows in one cell of the matrix add in proportion to weight."""
    counts = Counts.of(truth, prediction)
    n_classes = len(counts.actual)
    cells, cell = np.unique(truth.y * n_classes + prediction.point, return_inverse=True)
    actual, called = (label[:, None] == np.arange(n_classes) for label in np.divmod(cells, n_classes))
    weights = truth.relative_weights
    each = (np.bincount(cell, weights) / np.bincount(cell))[:, None]  # what is left out of each cell
    parts = zip((counts.hits, counts.actual, counts.called), (actual & called, actual, called), strict=True)
    hits, rows, calls = (
        np.where(whole - each * part > 1e-9 * whole, whole - each * part, 0) for whole, part in parts
    )
    without = Counts(hits, rows, calls, counts.task)
    influence = (np.nan_to_num(formula(counts) - formula(without)) / each[:, 0])[cell]
    return weights * (influence - truth.mean(influence))
