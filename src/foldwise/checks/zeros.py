"""A column that is zero for just one class, as the hours of those who do not work are."""

import numpy as np
from scipy.special import bdtr

from foldwise.checks.case import Labelled, Results
from foldwise.checks.findings import RESTATED, Finding
from foldwise.checks.strength import companions

_SAMPLE = 4_000
_SLIPS = 0.005
_MIN_ROWS = 15
_LEVEL = 1e-9


def check_zeros(data: Labelled) -> Results:
    """Find the quantities that are zero throughout one class and seldom elsewhere. A flag is none."""
    data = data.sample(_SAMPLE)
    case, y, profile = data.case, data.outcome.y, data.case.profile
    columns = np.flatnonzero(
        case.live & case.of_kind("numeric") & (profile.low <= 0) & (profile.distinct > 3)
    )
    values = case.table.values[:, columns]
    nonzero, filled = np.abs(values) > 0, ~np.isnan(values)
    least, found = data.cutoffs.nonzero, {}
    for label in np.flatnonzero(np.bincount(y) >= _MIN_ROWS).tolist():
        rows, strays = filled[y == label].sum(axis=0), nonzero[y == label].sum(axis=0)
        elsewhere = (nonzero.sum(axis=0) - strays) / np.maximum(filled.sum(axis=0) - rows, 1)
        unlucky = bdtr(strays, rows, nonzero.sum(axis=0) / np.maximum(filled.sum(axis=0), 1)) < _LEVEL
        for k in np.flatnonzero((strays <= _SLIPS * rows) & (elsewhere >= least) & unlucky).tolist():
            found[int(columns[k])] = label, 1 - strays[k] / rows[k], 1 - elsewhere[k]
    for j, (label, inside, outside) in found.items():
        name = case.table.names[j]
        message = (
            f"'{name}' restates the target: it is zero for {inside:.1%} of the rows of class "
            f"'{data.target.classes[label]}', and for {outside:.1%} of the others."
        )
        evidence = {"how": "zero", "share_of_class": float(inside), "share_of_others": float(outside)}
        yield Finding(RESTATED, (name,), "excluded", message, evidence)
    yield from companions(case, list(found), RESTATED)
