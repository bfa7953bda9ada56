"""Copies whose labels disagree, and the ceiling that equal rows put on a score."""

from collections.abc import Callable, Sequence

import numpy as np

from foldwise.checks.findings import Finding
from foldwise.checks.sets import codes_of, first_rows
from foldwise.core.formatting import counted
from foldwise.core.task import Outcome, Regression


def count_conflicts(sets: np.ndarray, y: np.ndarray) -> int:
    """Count the sets that hold more than one label."""
    sets = codes_of(sets)
    return len(np.unique(sets[y != y[first_rows(sets)][sets]]))


def with_conflicts(finding: Finding, sets: np.ndarray, outcome: Outcome) -> Finding:
    """Add to a finding of copies how many of its sets hold more than one label."""
    conflicting = count_conflicts(sets, outcome.y)
    sentence = f"Labels conflict in {counted(conflicting, 'set')}." if conflicting else "Their labels agree."
    return finding.extended(sentence, conflicting_sets=conflicting)


def _least_rmse(sets: np.ndarray, outcome: Outcome) -> float:
    """Return the RMSE of the best prediction that is the same throughout each set."""
    sets, y = codes_of(sets), outcome.y
    return float((y - (np.bincount(sets, y) / np.bincount(sets))[sets]).std())


def _least_error_rate(sets: np.ndarray, outcome: Outcome) -> float:
    """Return the error rate of the best label that is the same throughout each set."""
    cells, sizes = np.unique(codes_of(sets) * outcome.n_classes + outcome.y, return_counts=True)
    starts = np.flatnonzero(np.diff(cells // outcome.n_classes, prepend=-1))
    return float(1 - np.maximum.reduceat(sizes, starts).sum() / len(outcome))


def with_bound(finding: Finding, equal: np.ndarray, outcome: Outcome, folds: Sequence[np.ndarray]) -> Finding:
    """Add the best score that rows which are `equal` in every feature allow, if they set a limit.

    A score is a mean over the test rows of `folds`, which can be better than that of all rows together.
    """

    def least(measure: Callable[[np.ndarray, Outcome], float]) -> float:
        by_fold = [measure(equal[rows], outcome.take(rows)) for rows in folds]
        return min(measure(equal, outcome), float(np.mean(by_fold)))

    if isinstance(outcome.task, Regression):
        error = least(_least_rmse)
        step = 10 ** (np.floor(np.log10(error or 1)) - 2)
        limit, evidence = f"an RMSE under {error // step * step:,.3g}", {"rmse_floor": error}
    else:
        error = least(_least_error_rate)
        limit = f"more than {np.ceil(1000 * (1 - error) - 1e-9) / 1000:.1%} of the rows right"
        evidence = {"accuracy_ceiling": 1 - error}
    sentence = f"Because of rows that are equal in every feature, no model can get {limit}."
    return finding if error < 1e-12 else finding.extended(sentence, **evidence)
