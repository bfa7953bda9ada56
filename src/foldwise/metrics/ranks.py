"""Metrics of how scores order the rows. With many classes, each one present is set against the rest."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.prediction import Prediction
from foldwise.core.task import Outcome

Weights = np.ndarray | None

_BLOCK_CELLS = 2**15
_MAX_EXCESS = 0.05  # of the positives' weight; at this, average precision is about 0.02 too high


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
    if truth.weights is not None:
        return each_candidate(_weighted_auc, truth, prediction)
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


def at_least(values: np.ndarray, cuts: np.ndarray, weights: Weights) -> np.ndarray:
    """Count, or weigh, the values that reach each cut."""
    if weights is None:
        return len(values) - np.sort(values).searchsorted(cuts)
    order = np.argsort(values)
    tails = np.append(np.cumsum(weights[order][::-1])[::-1], 0)
    return tails[values[order].searchsorted(cuts)]


def among(weights: Weights, rows: np.ndarray) -> Weights:
    """Return the weights of some rows, if there are any."""
    return None if weights is None else weights[rows]


def _weighted_auc(hit: np.ndarray, score: np.ndarray, weights: Any) -> float:
    outranked = _beyond(score, weights * hit)[~hit] / weights[hit].sum()
    return float(np.average(outranked, weights=weights[~hit]))


def _dense_places(scores: np.ndarray) -> np.ndarray:
    """Give each score its place among the distinct ones of its own row of the matrix."""
    order, places = scores.argsort(axis=1), np.empty(scores.shape, np.intp)
    ordered = np.take_along_axis(scores, order, axis=1)
    rises = np.hstack([np.zeros((len(scores), 1), bool), ordered[:, 1:] != ordered[:, :-1]])
    np.put_along_axis(places, order, rises.cumsum(axis=1), axis=1)
    return places


def delong_influence(hit: np.ndarray, score: np.ndarray, weights: Weights = None) -> np.ndarray:
    """Return each row's part in the error of an AUC. The squares add up to DeLong's variance.

    Given (n_classes, n_rows), it does so for each class against the rest.
    """
    hits, influence = np.atleast_2d(hit), np.zeros(np.shape(score))
    weights = np.ones(hits.shape[1]) if weights is None else weights
    place = _dense_places(np.atleast_2d(score)) + hits.shape[1] * np.arange(len(hits))[:, None]
    for side, direction in ((hits, -1), (~hits, 1)):
        level = np.bincount(place.ravel(), (weights * ~side).ravel(), hits.size).reshape(hits.shape)
        above = 1 - ((level.cumsum(axis=1) - level / 2) / level.sum(axis=1, keepdims=True)).take(place)
        own, count = weights * side, side.sum(axis=1, keepdims=True)
        own /= own.sum(axis=1, keepdims=True)
        above -= (above * own).sum(axis=1, keepdims=True)
        influence += (direction * own * above * np.sqrt(count / np.maximum(count - 1, 1))).reshape(
            influence.shape
        )
    return influence


def auc_influence(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Average DeLong's influences over the classes, of which many are taken at once."""
    classes, total = judged_classes(truth), np.zeros(len(truth))
    for some in np.array_split(classes, min(len(classes), 1 + len(classes) * len(truth) // _BLOCK_CELLS)):
        total += delong_influence(truth.y == some[:, None], prediction.values.T[some], truth.weights).sum(
            axis=0
        )
    return total / len(classes)


def _precisions(hit: np.ndarray, score: np.ndarray, weights: Weights) -> tuple[np.ndarray, ...]:
    """Cut at each positive's score, rising: return the cuts, their weights, the calls, the precision."""
    rows = np.flatnonzero(hit)[np.argsort(score[hit])]
    cuts, own = score[rows], among(weights, rows)
    called = at_least(score, cuts, weights)
    return cuts, np.ones(len(rows)) if own is None else own, called, at_least(cuts, cuts, own) / called


def average_precision(hit: np.ndarray, score: np.ndarray, weights: Weights = None) -> float:
    """Return the precision at each positive's score, averaged, or NaN if the negatives are too heavy.

    Above the highest sampled negative, precision is 1, though the population has many negatives there. In a
    case-control sample that can multiply the average several times, and the rows cannot show by how much.
    """
    if weights is not None:
        positive, negative = (np.average(weights[side], weights=weights[side]) for side in (hit, ~hit))
        if negative - positive > _MAX_EXCESS * weights[hit].sum():
            return np.nan
    _, own, _, precision = _precisions(hit, score, weights)
    return float(precision @ own / own.sum())


def precision_influence(hit: np.ndarray, score: np.ndarray, weights: Weights) -> np.ndarray:
    """Return each row's part in the error of one average precision."""
    cuts, own, called, precision = _precisions(hit, score, weights)
    reach = cuts.searchsorted(score, "right")  # a row is called at every cut up to its own score
    gained = np.append(0, np.cumsum(own / called))[reach]
    diluted = np.append(0, np.cumsum(own * precision / called))[reach]
    lead = np.append(0, precision)[reach] - precision @ own / own.sum()
    return (1 if weights is None else weights) * (hit * (lead + gained) - diluted) / own.sum()


def each_candidate(
    score: Callable[[np.ndarray, np.ndarray, Weights], float], truth: Outcome, prediction: Prediction
) -> np.ndarray:
    """Apply a score of one class against the rest to every candidate, and average over the classes."""
    classes = judged_classes(truth)
    scores = np.full(prediction.values.shape[:-2], np.nan)
    for candidate in np.ndindex(scores.shape):
        values = prediction.values[candidate]
        if len(classes) and not np.isnan(values[0, 0]):
            scores[candidate] = np.mean([score(truth.y == k, values[:, k], truth.weights) for k in classes])
    return scores


def each_class(
    influence: Callable[[np.ndarray, np.ndarray, Weights], np.ndarray], truth: Outcome, prediction: Prediction
) -> np.ndarray:
    """Average the influences of one class against the rest."""
    classes = judged_classes(truth)
    return np.mean([influence(truth.y == k, prediction.values[:, k], truth.weights) for k in classes], axis=0)


def _beyond(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, add up the weights of the rows above it, and half of those level with it."""
    place = np.unique(values, return_inverse=True)[1]
    level = np.bincount(place, weights)
    return (level.sum() - np.cumsum(level) + level / 2)[place]


def _rank_spread(weights: np.ndarray) -> float:
    """Return the root of the weighted sum of squares of centred ranks that have no ties."""
    return float(np.sqrt((weights.sum() ** 3 - (weights**3).sum()) / 12))


def _centred_ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return mid-ranks, scaled to have a mean of 0 and, if there are no ties, a sum of squares of 1."""
    level = np.zeros(len(values)) if not np.ptp(values) else weights.sum() / 2 - _beyond(values, weights)
    return level / _rank_spread(weights)


def _expected(prediction: Prediction) -> np.ndarray:
    """Return the predicted values, or the mean class number under the predicted probabilities."""
    values = prediction.values
    return values[..., 0] if values.shape[-1] == 1 else (values * np.arange(values.shape[-1])).sum(axis=-1)


def rank_correlation(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return Spearman's correlation, averaged over the ways of breaking ties. A constant gets 0."""
    predicted, weights = _expected(prediction), truth.relative_weights
    if not np.ptp(truth.y):
        return np.full(predicted.shape[:-1], np.nan)
    return np.apply_along_axis(_centred_ranks, -1, predicted, weights) @ (
        weights * _centred_ranks(truth.y, weights)
    )


def correlation_influence(truth: Outcome, prediction: Prediction) -> np.ndarray:
    """Return each row's part in the error of the rank correlation: its own, and its push on other ranks."""
    predicted, weights = _expected(prediction), truth.relative_weights
    u, v = _centred_ranks(predicted, weights), _centred_ranks(truth.y, weights)
    influence = u * v + (_beyond(predicted, weights * v) + _beyond(truth.y, weights * u)) / _rank_spread(
        weights
    )
    return weights * (influence - truth.mean(influence))
