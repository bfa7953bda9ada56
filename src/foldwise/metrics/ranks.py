"""Metrics of how scores order the rows. With many classes, each one present is set against the rest."""

from collections.abc import Callable

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.prediction import Prediction
from foldwise.core.task import Outcome


@kernel
def _sum_ranks(scores: np.ndarray, ordered: np.ndarray, column: np.ndarray, sums: np.ndarray) -> None:
    """Add each row's mid-rank in its own class's column to that column's sum. Column -1 is none."""
    n_rows = len(column)
    for candidate in range(len(scores)):
        for row in range(n_rows):
            k = column[row]
            if k < 0:
                continue
            value = scores[candidate, k, row]
            below, through, span = 0, 0, n_rows
            while span > 1:
                half = span // 2
                below += half * (ordered[candidate, k, below + half] < value)
                through += half * (ordered[candidate, k, through + half] <= value)
                span -= half
            below += ordered[candidate, k, below] < value
            sums[candidate, k] += (below + through + 2) / 2


def judged_classes(truth: Outcome) -> np.ndarray:
    """Return the classes to set against the rest: none if the rows are all of one class."""
    present = np.flatnonzero(truth.class_counts())
    return truth.task.shown(present) if len(present) > 1 else present[:0]


def auc(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return the area under the ROC curve of each candidate. A tie counts as a half."""
    *leading, n_rows, n_classes = prediction.values.shape
    classes = judged_classes(truth)
    if not len(classes):
        return np.full(leading, np.nan)
    by_class = prediction.values.reshape(-1, n_rows, n_classes).transpose(0, 2, 1)
    scores = np.ascontiguousarray(by_class[:, classes], dtype=np.float64)
    ordered = np.sort(scores, axis=-1)
    column = np.full(n_classes, -1, dtype=np.int64)
    column[classes] = np.arange(len(classes))
    sums = np.zeros(scores.shape[:2])
    _sum_ranks(scores, ordered, column[truth.y], sums)
    sums[np.isnan(ordered[..., -1])] = np.nan
    hits = truth.class_counts()[classes]
    return ((sums / hits - (hits + 1) / 2) / (n_rows - hits)).mean(axis=1).reshape(leading)


def delong_influence(hit: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Return each row's part in the error of one AUC. The squares add up to DeLong's variance."""
    order = np.argsort(score)
    ordered, hit = score[order], hit[order]
    influence = np.empty(len(score))
    for side, direction in ((hit, 1), (~hit, -1)):
        own, others = ordered[side], ordered[~side]
        placement = (others.searchsorted(own) + others.searchsorted(own, "right")) / (2 * len(others))
        spread = np.sqrt(len(own) * max(len(own) - 1, 1))
        influence[order[side]] = direction * (placement - placement.mean()) / spread
    return influence


def _precisions(hit: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut at each positive's score, rising: return the cuts, the rows called, and the precision."""
    cuts = np.sort(score[hit])
    called = len(score) - np.sort(score).searchsorted(cuts)
    return cuts, called, (len(cuts) - cuts.searchsorted(cuts)) / called


def average_precision(hit: np.ndarray, score: np.ndarray) -> float:
    """Return the precision at each positive's score, averaged."""
    return float(_precisions(hit, score)[2].mean())


def precision_influence(hit: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Return each row's part in the error of one average precision."""
    cuts, called, precision = _precisions(hit, score)
    reach = cuts.searchsorted(score, "right")  # a row is called at every cut up to its own score
    gained = np.append(0, np.cumsum(1 / called))[reach]
    diluted = np.append(0, np.cumsum(precision / called))[reach]
    own = np.append(0, precision)[reach] - precision.mean()
    return (hit * (own + gained) - diluted) / len(cuts)


def each_candidate(
    score: Callable[[np.ndarray, np.ndarray], float], truth: Outcome, prediction: Prediction
) -> np.ndarray:
    """Apply a score of one class against the rest to every candidate, and average over the classes."""
    classes = judged_classes(truth)
    scores = np.full(prediction.values.shape[:-2], np.nan)
    for candidate in np.ndindex(scores.shape):
        values = prediction.values[candidate]
        if len(classes) and not np.isnan(values[0, 0]):
            scores[candidate] = np.mean([score(truth.y == k, values[:, k]) for k in classes])
    return scores


def each_class(
    influence: Callable[[np.ndarray, np.ndarray], np.ndarray], truth: Outcome, prediction: Prediction
) -> np.ndarray:
    """Average the influences of one class against the rest."""
    classes = judged_classes(truth)
    return np.mean([influence(truth.y == k, prediction.values[:, k]) for k in classes], axis=0)


def _beyond(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, add up the weights of the rows above it, and half of those level with it."""
    place = np.unique(values, return_inverse=True)[1]
    level = np.bincount(place, weights)
    return (level.sum() - np.cumsum(level) + level / 2)[place]


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Return mid-ranks, scaled to have a mean of 0 and, if there are no ties, a sum of squares of 1."""
    n = len(values)
    return (n / 2 - _beyond(values, np.ones(n))) / np.sqrt(n * (n * n - 1) / 12)


def rank_correlation(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return Spearman's correlation, averaged over the ways of breaking ties. A constant gets 0."""
    predicted = prediction.values[..., 0]
    if not np.ptp(truth.y):
        return np.full(predicted.shape[:-1], np.nan)
    return np.apply_along_axis(_centred_ranks, -1, predicted) @ _centred_ranks(truth.y)


def correlation_influence(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's part in the error of the rank correlation: its own, and its push on other ranks."""
    predicted, n = prediction.values[:, 0], len(truth)
    u, v = _centred_ranks(predicted), _centred_ranks(truth.y)
    influence = u * v + (_beyond(predicted, v) + _beyond(truth.y, u)) / np.sqrt(n * (n * n - 1) / 12)
    return influence - influence.mean()
