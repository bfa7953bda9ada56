"""One column that predicts suspiciously well. It stays: only the user knows whether it is honest."""

from collections.abc import Callable

import numpy as np

from foldwise.checks.case import Inapplicable, Labelled, Results
from foldwise.checks.findings import SUSPICIOUS, Finding
from foldwise.checks.sets import codes_of
from foldwise.checks.strength import (
    FEW_VALUES,
    cell_skill,
    centred_targets,
    information,
    promising,
    quantile_bins,
    ranks,
    squared_correlation,
)
from foldwise.core.formatting import quoted

_SAMPLE = 2_000
_MAX_APART = 5
_MIN_ROWS = 20
_AUC = 0.98
_Strength = tuple[str, float] | None  # the name and the value of a measure on which a column is too good


def _ordered(data: Labelled, j: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the ranks of a column's filled cells and their outcomes, if it has an order and few blanks."""
    filled = ~np.isnan(values := data.case.column(j))
    ordered = data.case.profile.kinds[j] not in ("categorical", "text") and filled.mean() > 0.5
    return (ranks(values[filled]), data.outcome.y[filled]) if ordered else None


def by_cells(data: Labelled, j: int, at_least: float = 0.0) -> _Strength:
    """Judge a column by the R² of the mean outcome at each of its levels or bins."""
    case, values = data.case, data.case.column(j)
    binned = case.profile.kinds[j] not in ("categorical", "text") and case.profile.distinct[j] > FEW_VALUES
    cells = quantile_bins(values, int(np.sqrt(len(values)))) if binned else codes_of(values)
    skill = max(at_least, cell_skill(cells, centred_targets(data.outcome)))
    return ("r_squared", skill) if skill >= data.cutoffs.alone else None


def by_auc(data: Labelled, j: int) -> _Strength:
    """Judge a column by its AUC for two classes, read upwards or downwards, and then `by_cells`."""
    if (found := _ordered(data, j)) and information(y := found[1]) > 10 + np.log(data.case.live.sum()):
        area = float(found[0][y == 1].mean() - (y.sum() - 1) / 2) / float(len(y) - y.sum())
        if max(area, 1 - area) >= _AUC:
            return "auc", max(area, 1 - area)
    return by_cells(data, j)


def by_correlation(data: Labelled, j: int) -> _Strength:
    """Judge a column by its rank correlation with a numeric target, or `by_cells` if that is more."""
    found = _ordered(data, j)
    return by_cells(data, j, squared_correlation(found[0], ranks(found[1])) if found else 0.0)


def check_suspicious(measure: Callable[[Labelled, int], _Strength], data: Labelled) -> Results:
    """Name each feature that nearly gives the target alone."""
    data = data.sample(_SAMPLE)
    if len(data.case) < _MIN_ROWS or not np.ptp(data.outcome.y):
        raise Inapplicable(f"it takes {_MIN_ROWS} independent rows, with more than one outcome")
    strengths = {data.case.table.names[j]: measure(data, j) for j in promising(data)}
    found = {name: strength for name, strength in strengths.items() if strength}
    if len(found) > _MAX_APART:
        message = f"Each of {quoted(found)} alone predicts suspiciously well. They are kept."
        yield Finding(SUSPICIOUS, tuple(found), "noted", message, {"columns": len(found)})
        return
    for name, (kind, value) in found.items():
        title = {"auc": "AUC", "r_squared": "R²"}[kind]
        message = f"'{name}' alone predicts suspiciously well ({title} {value:.3f}). It is kept."
        yield Finding(SUSPICIOUS, (name,), "noted", message, {kind: value})
