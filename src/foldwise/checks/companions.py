"""Columns that repeat one which follows from the outcome: its logarithm, say, or its share of an income."""

import numpy as np

from foldwise.checks.case import Case, Results
from foldwise.checks.findings import Finding
from foldwise.checks.profile import blocks, standardised
from foldwise.checks.strength import ranks, squared_correlation

_MIN_CORRELATION = 0.9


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
                both = ~np.isnan(leak + case.column(k))
                correlation = squared_correlation(ranks(leak[both]), ranks(case.column(k)[both])) ** 0.5
                if correlation >= _MIN_CORRELATION:
                    others[k], name, source = False, case.table.names[k], case.table.names[j]
                    message = f"'{name}' repeats '{source}' (rank correlation {correlation:.2f})."
                    evidence = {"repeats": source, "correlation": correlation}
                    yield Finding(code, (name,), "excluded", message, evidence)
