"""How much of the outcome one column gives, and which other columns repeat it."""

import numpy as np

from foldwise.checks.case import Case, Labelled, Results
from foldwise.checks.findings import Finding
from foldwise.checks.profile import blocks, standardised
from foldwise.core.task import Outcome

FEW_VALUES = 20
_MIN_CORRELATION = 0.9
_MIN_ROWS = 20


def ranks(values: np.ndarray) -> np.ndarray:
    """Rank values, with ties at their middle rank and blanks left blank."""
    ordered = np.sort(values)
    middle = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, side="right") - 1) / 2
    return np.where(np.isnan(values), np.nan, middle)


def independent(values: np.ndarray) -> np.ndarray:
    """Mark the columns that earlier ones do not give, as a year of birth gives an age. It takes more rows."""
    kept = np.ones(values.shape[1], dtype=bool)
    for form in (values, np.apply_along_axis(ranks, 0, values)):
        kept &= np.diag(np.linalg.qr(standardised(form), mode="r")) ** 2 > 0.01 * len(values)
    return kept


def quantile_bins(values: np.ndarray, count: int) -> np.ndarray:
    """Number about `count` bins of equal size from 0. Blanks get bin `count`."""
    places = ranks(values) * count / max(1, (~np.isnan(values)).sum())
    return np.nan_to_num(places, nan=count).astype(np.intp)


def squared_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return Pearson's r², which is 0 if either is constant."""
    return float(np.mean(standardised(first) * standardised(second)) ** 2)


def information(y: np.ndarray) -> float:
    """Return minus the log of the chance that a shuffle of the labels gives them back, roughly."""
    counts = np.bincount(y)
    counts = counts[counts > 0]
    return float(-counts @ np.log(counts / len(y)))


def centred_targets(outcome: Outcome) -> np.ndarray:
    """Return class indicators or values (n_rows, n_outputs), centred, with a total sum of squares of 1."""
    targets = outcome.task.contrasts(outcome.y)
    targets = targets / (np.abs(targets).max() or 1)  # so that the squares neither overflow nor vanish
    targets = targets - targets.mean(axis=0)
    return targets / max(np.linalg.norm(targets), 1e-300)


def cell_skill(cells: np.ndarray, targets: np.ndarray) -> float:
    """Return the R² of predicting `centred_targets` by the mean of the other rows in the same cell."""
    sums = np.stack([np.bincount(cells, target) for target in targets.T], axis=1)
    others = np.maximum(np.bincount(cells) - 1, 1)[cells, None]
    return float(1 - ((targets - (sums[cells] - targets) / others) ** 2).sum())


def promising(data: Labelled) -> np.ndarray:
    """List the features that are worth a closer look, in a shuffled sample.

    A complete column of numbers is not, unless sorting by it brings like outcomes together.
    """
    case, outcome = data.case, data.outcome
    y = outcome.strata(4)
    by_chance = 1 - ((np.bincount(y) / len(y)) ** 2).sum()
    worth = case.varied.copy()
    plain = worth & case.of_kind("numeric") & (case.profile.filled == case.profile.rows)
    plain &= case.profile.distinct > data.cutoffs.few_values
    for block in blocks(np.flatnonzero(plain), len(y)):
        ordered = y[case.table.values.T[block].argsort(axis=1)]
        worth[block] = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) < 0.7 * by_chance * len(y)
    return np.flatnonzero(worth)


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Return Spearman's correlation over the rows that have both values, or 0 if either is constant."""
    both = ~np.isnan(first + second)
    return float(standardised(ranks(first[both])) @ standardised(ranks(second[both])) / max(both.sum(), 1))


def _tie_with_leak(leak: np.ndarray, other: np.ndarray) -> float:
    """Return Spearman's correlation without its sign, over all rows or those where the leak is not zero."""
    both = ~np.isnan(leak + other)
    choices = [rows for rows in (both, both & (leak != 0)) if rows.sum() >= _MIN_ROWS]
    return max((abs(rank_correlation(leak[r], other[r])) for r in choices), default=0.0)


def companions(case: Case, leaks: list[int], code: str) -> Results:
    """Yield a finding for each other feature whose ranks follow those of a leak."""
    others = case.fine & (case.profile.filled >= 0.5 * case.profile.rows)
    others[leaks] = False
    for j in leaks:
        leak = case.column(j)
        for block in blocks(np.flatnonzero(others), len(case)):
            roughly = np.abs(standardised(ranks(leak)) @ standardised(case.table.values[:, block])) / len(
                case
            )
            for k in block[roughly > 0.3].tolist():
                correlation = _tie_with_leak(leak, case.column(k))
                if correlation >= _MIN_CORRELATION:
                    others[k], name, source = False, case.table.names[k], case.table.names[j]
                    message = f"'{name}' repeats '{source}' (rank correlation {correlation:.2f})."
                    evidence = {"repeats": source, "correlation": correlation}
                    yield Finding(code, (name,), "excluded", message, evidence)
