"""Copies of rows in which a few cells were changed or left blank."""

import numpy as np

from foldwise.checks.case import Case, Inapplicable, Link, Results
from foldwise.checks.findings import Finding
from foldwise.checks.sets import linked, repeats, without_large
from foldwise.core.formatting import counted

_ANCHORS = 4
_COMPARED = 32
_MIN_TELLING = 4
_AGREEMENT = 0.75
_PROBES = 1_000
_CHUNK = 100_000


def _tied_pairs(values: np.ndarray) -> np.ndarray:
    """Pair each row with the next that has its value: (2, n_pairs)."""
    order = np.argsort(values)
    return np.stack([order[:-1], order[1:]])[:, np.diff(values[order]) == 0]


def check_partial_copies(case: Case) -> Results:
    """Find rows that agree in most cells, among them several measurements in which rows seldom tie."""
    rng, profile = case.rng(), case.profile
    columns = np.flatnonzero(case.varied)
    columns = columns[np.argsort(-profile.distinct[columns], kind="stable")[:_COMPARED]]

    def cells(pairs: np.ndarray) -> list[np.ndarray]:
        return [case.table.values[np.ix_(rows, columns)] for rows in pairs]

    tie_rate = np.equal(*cells(rng.integers(len(case), size=(2, _PROBES)))).mean(axis=0)
    surprise = -np.log(np.maximum(tie_rate, 1 / np.maximum(profile.distinct[columns], 1)))
    telling = case.fine[columns] & (surprise > np.log(20))
    if telling.sum() < _MIN_TELLING:
        raise Inapplicable(f"it takes {_MIN_TELLING} measurements with many values")

    def copies(pairs: np.ndarray) -> np.ndarray:
        left, right = cells(pairs)
        agree, comparable = left == right, ~(np.isnan(left) | np.isnan(right))
        most = agree.sum(axis=1) >= _AGREEMENT * comparable.sum(axis=1)
        agree &= (left != 0) & (left > profile.low[columns]) & (left < profile.high[columns])  # these pile up
        beyond_chance = agree @ surprise > 2 * np.log(len(case)) + 5
        return pairs[:, most & beyond_chance & ((agree & telling).sum(axis=1) >= _MIN_TELLING)]

    found = [np.empty((2, 0), dtype=np.intp)]
    for j in columns[telling & (profile.distinct < profile.filled)[columns]][:_ANCHORS]:
        pairs = _tied_pairs(case.column(j))
        if copies(pairs[:, :: pairs.shape[1] // _PROBES + 1]).size:
            found += map(copies, np.array_split(pairs, pairs.shape[1] // _CHUNK + 1, axis=1))
    sets = without_large(linked(len(case), *np.hstack(found)), len(case) / 5)
    if (count := repeats(sets))["rows"] >= max(10, len(case) / 50):
        message = f"{count['rows']:,} rows fall in {counted(count['sets'], 'set')} that differ in few cells."
        yield Link(Finding("near-duplicate-rows", (), "grouped", message, count), sets)
