"""Columns that repeat one which follows from the outcome: its logarithm, say, or its share of an income."""

import numpy as np

from foldwise.checks.case import Case, Results
from foldwise.checks.findings import Finding
from foldwise.checks.profile import blocks, standardised
from foldwise.checks.strength import ranks, squared_correlation

_MIN_CORRELATION = 0.9
_MIN_ROWS = 20


def _rank_correlation(leak: np.ndarray, other: np.ndarray) -> float:
    """Return Spearman's correlation without its sign, over all rows or those where the leak is not zero."""
    both = ~np.isnan(leak + other)
    choices = [rows for rows in (both, both & (leak != 0)) if rows.sum() >= _MIN_ROWS]
    return max((squared_correlation(ranks(leak[r]), ranks(other[r])) ** 0.5 for r in choices), default=0.0)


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
                correlation = _rank_correlation(leak, case.column(k))
                if correlation >= _MIN_CORRELATION:
                    others[k], name, source = False, case.table.names[k], case.table.names[j]
                    message = f"'{name}' repeats '{source}' (rank correlation {correlation:.2f})."
                    evidence = {"repeats": source, "correlation": correlation}
                    yield Finding(code, (name,), "excluded", message, evidence)
