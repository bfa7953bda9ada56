"""One column that predicts suspiciously well. It stays: only the user knows whether it is honest."""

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
from foldwise.core.task import Binary, Regression

_SAMPLE = 2_000
_MAX_APART = 5
_MIN_ROWS = 20
_AUC = 0.98


def _auc(values: np.ndarray, y: np.ndarray) -> float:
    """Return the area under the curve of a column, read upwards or downwards."""
    positives = int(y.sum())
    area = (ranks(values)[y == 1].mean() - (positives - 1) / 2) / (len(y) - positives)
    return float(max(area, 1 - area))


def _strength(data: Labelled, j: int, targets: np.ndarray) -> tuple[str, float] | None:
    """Return the name and the value of a measure on which a column is too good, if there is one."""
    case, values, y = data.case, data.case.column(j), data.outcome.y
    filled = ~np.isnan(values)
    ordered = case.profile.kinds[j] not in ("categorical", "text") and filled.mean() > 0.5
    ranked = (
        ordered
        and isinstance(data.outcome.task, Binary)
        and information(y[filled]) > 10 + np.log(case.live.sum())
    )
    if ranked and (auc := _auc(values[filled], y[filled])) >= _AUC:
        return "auc", auc
    binned = case.profile.kinds[j] not in ("categorical", "text") and case.profile.distinct[j] > FEW_VALUES
    skill = cell_skill(quantile_bins(values, int(np.sqrt(len(y)))) if binned else codes_of(values), targets)
    if ordered and isinstance(data.outcome.task, Regression):
        skill = max(skill, squared_correlation(ranks(values[filled]), ranks(y[filled])))
    return ("r_squared", skill) if skill >= data.cutoffs.alone else None


def check_suspicious(data: Labelled) -> Results:
    """Name each feature that nearly gives the target alone."""
    data = data.sample(_SAMPLE)
    if len(data.case) < _MIN_ROWS or not np.ptp(data.outcome.y):
        raise Inapplicable(f"it takes {_MIN_ROWS} independent rows, with more than one outcome")
    targets = centred_targets(data.outcome)
    strengths = {data.case.table.names[j]: _strength(data, j, targets) for j in promising(data)}
    found = {name: strength for name, strength in strengths.items() if strength}
    if len(found) > _MAX_APART:
        message = f"Each of {quoted(found)} alone predicts suspiciously well. They are kept."
        yield Finding(SUSPICIOUS, tuple(found), "noted", message, {"columns": len(found)})
        return
    for name, (measure, value) in found.items():
        title = {"auc": "AUC", "r_squared": "R²"}[measure]
        message = f"'{name}' alone predicts suspiciously well ({title} {value:.3f}). It is kept."
        yield Finding(SUSPICIOUS, (name,), "noted", message, {measure: value})
