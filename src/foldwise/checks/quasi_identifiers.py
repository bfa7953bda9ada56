"""Subjects with no id: several columns, such as age, sex and height, that recur together beyond chance."""

import numpy as np

from foldwise.checks.case import Case, Link
from foldwise.checks.duplicates import equal_rows
from foldwise.checks.findings import SUBJECTS, Finding
from foldwise.checks.profile import earlier_ties, standardised
from foldwise.checks.sets import codes_of, first_rows, is_balanced, repeats
from foldwise.checks.strength import independent
from foldwise.errors import quoted

_MAX_ROWS = 4_000
_MAX_COLUMNS = 24
_STARTS = 3
_MIN_SUBJECTS = 15
_MIN_LIFT = 4  # columns depend on each other, so chance gives more equal pairs than is estimated
_MAX_TYPICAL_ROWS = 10  # larger sets of unequal size are places, such as towns


def _equal_pairs(keys: np.ndarray) -> np.ndarray:
    return earlier_ties(np.sort(keys, axis=-1)).sum(axis=-1, dtype=np.float64)


def _grow(codes: np.ndarray, ties: np.ndarray, chosen: list[int]) -> list[int]:
    """Add columns in which the rows that agree so far mostly agree too, and far more often than others do."""
    keys = codes_of(codes[chosen[0]] * codes.shape[1] + codes[chosen[1]])
    while (pairs := _equal_pairs(keys)) > 0:
        surplus = (_equal_pairs(keys * codes.shape[1] + codes) / pairs - ties) / (1 - ties)
        surplus[chosen] = 0
        all_pairs = codes.shape[1] * (codes.shape[1] - 1) / 2
        beyond_chance = max(1 - all_pairs * ties[chosen].prod() / pairs, 0.05)
        if surplus.max() < 0.8 * beyond_chance:
            break
        chosen = [*chosen, int(surplus.argmax())]
        keys = codes_of(keys * codes.shape[1] + codes[chosen[-1]])
    return chosen


def _lift(codes: np.ndarray) -> float:
    """Return how many times as often rows agree in all these columns as distinct rows suggest.

    Among distinct rows, take the pairs that agree outside one column. By chance they would agree inside it
    about as often as any two rows do.
    """
    salts = np.random.default_rng(0).integers(2**62, size=(len(codes), 1))
    parts = codes * salts
    whole = parts.sum(axis=0)
    distinct = first_rows(codes_of(whole))
    all_pairs = codes.shape[1] * (codes.shape[1] - 1) / 2
    ties = _equal_pairs(codes) / all_pairs
    near = _equal_pairs((whole - parts)[:, distinct]) * ties / (1 - ties)
    return float(_equal_pairs(whole) / (max(near.max(), all_pairs * ties.prod()) + 2))


def _search(case: Case) -> np.ndarray | None:
    """Return the columns that recur together most clearly, among the first rows that are not copies."""
    profile = case.profile
    rows = (np.arange(len(case)) if case.groups is None else first_rows(codes_of(case.groups)))[:_MAX_ROWS]
    recurring = (
        (profile.distinct <= profile.filled / 1.5) & (profile.ties < 0.9) & (profile.filled > 0.9 * len(case))
    )
    columns = np.flatnonzero(case.varied & recurring & ~case.of_kind("text"))
    columns = columns[np.argsort(profile.ties[columns], kind="stable")][:_MAX_COLUMNS]
    if len(rows) < max(3 * _MIN_SUBJECTS, 2 * len(columns)) or len(columns) < 2:
        return None
    columns = columns[independent(case.table.values[np.ix_(rows, columns)])]
    codes = np.array([codes_of(case.column(j)[rows]) for j in columns]).reshape(len(columns), len(rows))
    all_pairs = len(rows) * (len(rows) - 1) / 2
    ties = np.minimum(_equal_pairs(codes) / all_pairs, 0.999)
    starts = []
    for first in np.flatnonzero(ties < 0.1).tolist():
        expected = all_pairs * ties[first] * ties[first + 1 :]
        excess = _equal_pairs(codes[first] * len(rows) + codes[first + 1 :]) - expected
        starts += [(z, [first, first + 1 + k]) for k, z in enumerate(excess / np.sqrt(expected + 1)) if z > 5]
    grown = [_grow(codes, ties, pair) for _, pair in sorted(starts, reverse=True)[:_STARTS]]
    lifts = [_lift(codes[chosen]) for chosen in grown]
    return np.sort(columns[grown[int(np.argmax(lifts))]]) if lifts and max(lifts) >= _MIN_LIFT else None


def find_quasi_identifier(case: Case) -> Link | None:
    """Return the sets of rows that agree in such columns, if they are as subjects' rows would be.

    The finding is `balanced` if the sets are of more equal size than chance could make them.
    """
    if (columns := _search(case)) is None:
        return None
    sets = equal_rows(case.table.values, columns)
    count, sizes = repeats(sets), np.bincount(sets)
    balanced = is_balanced(sizes)
    small = balanced or sizes @ sizes / len(case) <= _MAX_TYPICAL_ROWS
    if count["sets"] < _MIN_SUBJECTS or count["rows"] < len(case) / 2 or not small:
        return None
    names = tuple(case.table.names[j] for j in columns)
    message = (
        f"{quoted(names)} recur together far beyond chance, so they identify {len(sizes):,} subjects in "
        f"{len(case):,} rows."
    )
    evidence = {"subjects": len(sizes), "rows": len(case), "balanced": balanced}
    return Link(Finding(SUBJECTS, names, "grouped", message, evidence), sets)
