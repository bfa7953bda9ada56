"""Identifiers and record numbers."""

import numpy as np

from foldwise.checks.case import Case, Results
from foldwise.checks.clocks import is_trend
from foldwise.checks.findings import Finding
from foldwise.checks.names import names_key, names_measure

_NEARLY_ALL = 0.9
_MIN_ROWS = 10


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
