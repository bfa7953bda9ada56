"""Columns that only label the rows: identifiers, record numbers, and those that track the rows' order."""

import numpy as np

from foldwise.checks.case import Case, Inapplicable, Results
from foldwise.checks.clocks import is_trend
from foldwise.checks.findings import Finding
from foldwise.checks.names import names_category, names_key, names_measure, names_time
from foldwise.checks.profile import standardised

_NEARLY_ALL = 0.9
_MIN_ROWS = 10
_MIN_ORDERED_ROWS = 50
_MIN_BATCHES = 20
_SAMPLE = 500
_IN_ORDER = 0.98


def _is_issued(values: np.ndarray) -> bool:
    """Whether whole numbers were handed out one to a row, and not measured.

    Measurements that often fall a few steps apart would also fall closer, or tie. And the gaps between
    measurements vary at least as much as their mean.
    """
    gaps = np.diff(np.sort(values[~np.isnan(values)]))
    if gaps.max() > 2**53:
        return False
    step = np.gcd.reduce(gaps.astype(np.int64))
    reaches = step * np.array([0, 1, 2, 4, 8, 16])
    closer, further = (
        np.searchsorted(np.sort(gaps), ends, "right") for ends in (reaches, 2 * reaches + step)
    )
    regular = gaps.std() < (1 - 4 / np.sqrt(len(gaps)) - 0.1) * gaps.mean()
    return bool(regular or (further - closer >= min(len(gaps), 24) + 12 * closer).any())


def check_identifiers(case: Case) -> Results:
    """Find the columns with a value for nearly every row, which are labels and not measurements."""
    profile = case.profile
    unique = (profile.distinct >= _NEARLY_ALL * profile.filled) & (profile.filled >= len(case) / 2)
    coded = case.of_kind("categorical", "numeric") & profile.whole
    for j in np.flatnonzero(case.live & unique & coded).tolist():
        name, distinct, filled = case.table.names[j], int(profile.distinct[j]), int(profile.filled[j])
        numeric = profile.kinds[j] == "numeric"
        if names_key(name) or (
            filled >= _MIN_ROWS
            and (
                not numeric
                or (not names_measure(name) and not is_trend(case, j) and _is_issued(case.column(j)))
            )
        ):
            sort = "is a record number" if numeric else "is an identifier"
            message = f"'{name}' {sort}: it has {distinct:,} distinct values in {filled:,} rows."
            yield Finding("identifier", (name,), "excluded", message, {"distinct": distinct, "rows": filled})


def _is_too_even(values: np.ndarray, clock: bool) -> bool:
    """Whether values are spread more evenly than any random sample is. A `clock` need only be uniform.

    Gaps in a sorted sample vary at least as much as their mean, and the Cramér-von Mises distance of a
    uniform sample from the best straight line is hardly ever under 0.006, or over 0.3.
    """
    ordered = standardised(np.sort(values))
    gaps = np.diff(ordered)
    distance = ((ordered - standardised(np.arange(float(len(values))))) ** 2).sum() / 12
    return bool(gaps.std() < 0.65 * gaps.mean() or distance < (0.3 if clock else 0.006))


def _counts_batches(values: np.ndarray) -> bool:
    """Whether values count up from 0 or 1, once for every so many rows."""
    distinct, sizes = np.unique(values, return_counts=True)
    counting = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return bool(counting and len(distinct) >= _MIN_BATCHES and np.ptp(sizes[1:-1]) == 0)


def _is_counter(case: Case, j: int) -> bool:
    name, values = case.table.names[j], case.column(j)
    values = values[~np.isnan(values)]
    if names_measure(name) or (is_trend(case, j) and not names_key(name)):
        return False
    if case.profile.distinct[j] < 0.9 * len(values):
        return not names_category(name) and _counts_batches(values)
    return names_key(name) or _is_too_even(values, names_time(name))


def check_row_order(case: Case) -> Results:
    """Find counters and clocks. A file that is sorted by a measurement keeps that column."""
    if len(case) < _MIN_ORDERED_ROWS:
        raise Inapplicable(f"it takes {_MIN_ORDERED_ROWS} rows")
    columns = np.flatnonzero(case.fine & (case.profile.filled >= 0.9 * len(case)))
    rows = np.linspace(0, len(case) - 1, min(len(case), _SAMPLE)).astype(np.intp)
    sample = case.table.values[np.ix_(rows, columns)]
    ranks = standardised(np.where(np.isnan(sample), np.nan, sample.argsort(axis=0).argsort(axis=0)))
    agreement = standardised(rows.astype(float)) @ ranks / np.maximum((ranks**2).sum(axis=0), 1)
    in_order = np.abs(agreement) >= _IN_ORDER
    for j, correlation in zip(columns[in_order], agreement[in_order], strict=True):
        if _is_counter(case, j):
            name = case.table.names[j]
            message = f"'{name}' only tracks the order of the rows (rank correlation {correlation:.3f})."
            yield Finding("row-order", (name,), "excluded", message, {"correlation": float(correlation)})
