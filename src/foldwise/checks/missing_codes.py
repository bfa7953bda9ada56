"""Numbers that look like codes for a missing value."""

import shlex

import numpy as np

from foldwise.checks.case import Case, Inapplicable, Labelled, Results
from foldwise.checks.findings import Finding
from foldwise.core.formatting import counted
from foldwise.schema.missing import in_both_precisions

_NINES = [10**digits - 1 for digits in range(2, 10)]
_HIGH = [*_NINES, 99.9, 999.9, 9999.9, 998, 9998, 888, 8888]
_CODES = [*_HIGH, -1, -7, -8, -9, -77, -88, *(-code for code in _HIGH)]
_WRITTEN = dict(zip(in_both_precisions(_CODES).tolist(), _CODES * 2, strict=True))


def _stands_apart(code: float, values: np.ndarray) -> bool:
    """Whether a code is the one negative among counts or sizes, or lies far beyond the other values."""
    rest = np.unique(values[(values != code) & ~np.isnan(values)])
    if len(rest) < 2:
        return False
    gap = rest[0] - code if code < 0 else code - rest[-1]
    if code == -1:  # -1, 0 and 1 make a scale
        return bool(rest[0] >= 0 and (len(rest) > 10 or (gap > 1 and len(rest) > 2)))
    return bool((code < 0 <= rest[0]) or gap > 0.75 * np.ptp(rest))


def _codes_in(name: str, values: np.ndarray) -> Results:
    for code in (np.nanmin(values), np.nanmax(values)):
        rows = int((values == code).sum())
        if code in _WRITTEN and (rows > 1 or abs(code) > 99) and _stands_apart(code, values):
            shown = str(_WRITTEN[code])
            message = (
                f"'{name}' is {shown} in {counted(rows, 'row')}, apart from its other values. If that means "
                f"missing, use --missing {shlex.quote(f'{name}={shown}')}."
            )
            yield Finding("missing-code", (name,), "noted", message, {"code": float(shown), "rows": rows})


def check_missing_codes(case: Case) -> Results:
    """Note a column's least or greatest value if it is a code such as -9 or 99999, and stands apart."""
    numeric = case.live & case.of_kind("numeric")
    if not numeric.any():
        raise Inapplicable("no feature is a number")
    ends = np.minimum(case.profile.low, 0), np.maximum(case.profile.high, 0)
    coded = np.isin(ends, list(_WRITTEN)).any(axis=0)
    for j in np.flatnonzero(numeric & coded).tolist():
        yield from _codes_in(case.table.names[j], case.column(j))


def check_target_codes(data: Labelled) -> Results:
    """Note such a code among the values of a numeric target."""
    yield from _codes_in(data.target.name, data.outcome.y)
