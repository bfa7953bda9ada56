"""Metrics of labels. All are functions of the confusion matrix's diagonal and margins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.metrics.decision import Prediction


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, with NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True, eq=False)
class Counts:
    """For each class (the last axis): its rows labelled rightly, its rows, and the rows given its label."""

    hits: np.ndarray
    actual: np.ndarray
    called: np.ndarray
    positive: int | None = None

    @classmethod
    def of(cls, truth: np.ndarray, prediction: Prediction) -> Counts:
        """Count each candidate's labels."""
        assert prediction.labels is not None
        *leading, n_rows, n_classes = prediction.values.shape
        labels = prediction.labels.reshape(-1, n_rows)
        cells = 2 * (labels + n_classes * np.arange(len(labels))[:, None]) + (labels == truth)
        tally = np.bincount(cells.ravel(), minlength=2 * n_classes * len(labels)).astype(np.float64)
        wrong, right = tally[::2].reshape(*leading, -1), tally[1::2].reshape(*leading, -1)
        actual = np.bincount(truth, minlength=n_classes).astype(np.float64)
        return cls(right, actual, right + wrong, prediction.positive)

    @property
    def total(self) -> np.ndarray:
        """The number of rows, with an axis that broadcasts over classes."""
        return self.actual.sum(axis=-1, keepdims=True)

    @property
    def rejections(self) -> np.ndarray:
        """For each class, the rows that neither are it nor were called it."""
        return self.total - self.actual - self.called + self.hits

    def mean_of_present(self, by_class: np.ndarray) -> np.ndarray:
        """Average over the classes that have rows."""
        present = self.actual > 0
        return ratio(np.where(present, by_class, 0).sum(axis=-1), present.sum(axis=-1))

    def overall(self, by_class: np.ndarray) -> np.ndarray:
        """Take the positive class's value, or with many classes the mean."""
        return self.mean_of_present(by_class) if self.positive is None else by_class[..., self.positive]


# Each rate of a class, as successes and trials.
RATES: dict[str, Callable[[Counts], tuple[np.ndarray, np.ndarray]]] = {
    "sensitivity": lambda c: (c.hits, c.actual),
    "specificity": lambda c: (c.rejections, c.total - c.actual),
    "ppv": lambda c: (c.hits, c.called),
    "npv": lambda c: (c.rejections, c.total - c.called),
    "f1": lambda c: (2 * c.hits, c.actual + c.called),
    "detection_rate": lambda c: (c.hits, c.total + 0 * c.hits),
}


def rate(name: str, counts: Counts) -> np.ndarray:
    """Return one of `RATES` for the positive class, or its mean over many."""
    return counts.overall(ratio(*RATES[name](counts)))


def rate_trials(name: str, counts: Counts) -> float:
    """Return the number of trials of the single proportion that is as precise as `rate`."""
    trials = RATES[name](counts)[1]
    n_averaged = np.count_nonzero(counts.actual) if counts.positive is None else 1
    return float(n_averaged / counts.overall(ratio(np.ones(1), trials)))


def balanced_trials(counts: Counts) -> float:
    """Return the number of rows, in equal classes, that would be as precise as these."""
    sizes = counts.actual[counts.actual > 0]
    return float(len(sizes) ** 2 / (1 / sizes).sum())


def accuracy(counts: Counts) -> np.ndarray:
    """Return the share of rows labelled rightly."""
    return ratio(counts.hits.sum(axis=-1), counts.total[..., 0])


def balanced_accuracy(counts: Counts) -> np.ndarray:
    """Return the mean sensitivity of the classes present, of which there must be two."""
    mean = counts.mean_of_present(ratio(counts.hits, counts.actual))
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
    actual, called = (counts.total[..., 0] ** 2 - (m**2).sum(axis=-1) for m in (counts.actual, counts.called))
    return ratio(_beyond_chance(counts)[0], np.sqrt(actual * called))


def jackknife_influence(
    formula: Callable[[Counts], np.ndarray], truth: np.ndarray, prediction: Prediction
) -> np.ndarray:
    """Return what each row adds to a metric. Rows in one cell of the matrix add the same."""
    assert prediction.labels is not None
    counts = Counts.of(truth, prediction)
    n_classes = len(counts.actual)
    cells, cell = np.unique(truth * n_classes + prediction.labels, return_inverse=True)
    actual, called = (label[:, None] == np.arange(n_classes) for label in np.divmod(cells, n_classes))
    without = Counts(
        counts.hits - (actual & called), counts.actual - actual, counts.called - called, counts.positive
    )
    influence = np.nan_to_num(formula(counts) - formula(without))[cell]
    return influence - influence.mean()
