"""Columns whose sum, difference, mean, product or ratio is the target, to within their rounding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.checks.case import Labelled, Results
from foldwise.checks.findings import RESTATED, Finding
from foldwise.checks.profile import standardised
from foldwise.core.formatting import quoted

_SAMPLE = 1_000
_MIN_ROWS = 15
_MAX_TERMS = 60
_MAX_FACTORS = 4
_MAX_IDENTITIES = 3
_AGREEMENT = 0.9
_SINGLE_PRECISION = 2e-7
_MAX_DECIMALS = 7


class _Identity(NamedTuple):
    """Columns with whole-number coefficients: of their values, or of their logarithms if it is a `ratio`."""

    columns: np.ndarray
    coefficients: np.ndarray
    ratio: bool
    agreement: float


def _decimals(values: np.ndarray) -> int:
    """Return how many decimals a column was rounded to, or `_MAX_DECIMALS` if it was not."""
    values = values[~np.isnan(values)]
    rounded = (np.allclose(values, values.round(k), _SINGLE_PRECISION, 0) for k in range(_MAX_DECIMALS))
    return next((k for k, is_rounded in enumerate(rounded) if is_rounded), _MAX_DECIMALS)


def _rounding(values: np.ndarray) -> np.ndarray:
    """Return how far each cell of some columns may lie from its true value."""
    steps = np.array([10.0 ** -_decimals(column) for column in values.T])
    return steps / 2 + _SINGLE_PRECISION * np.abs(values)


def _forward_selection(x: np.ndarray, y: np.ndarray, most: int) -> Iterator[list[int]]:
    """Add columns one at a time by least squares, and yield those so far whenever they fit well."""
    x, rest = standardised(x) / np.sqrt(len(x)), standardised(y) / np.sqrt(len(y))
    chosen: list[int] = []
    while len(chosen) < most:
        gains = (rest @ x) ** 2 / np.maximum(lengths := np.einsum("ij,ij->j", x, x), 1e-9)
        best = int(gains.argmax())
        if gains[best] < max(1e-12, (rest @ rest) * 2 * np.log(x.shape[1] + 1) / len(x)):
            return
        chosen.append(best)
        direction = x[:, best] / np.sqrt(lengths[best])
        rest, x = rest - direction * (direction @ rest), x - np.outer(direction, direction @ x)
        if len(chosen) > 1 and rest @ rest < 0.2:
            yield list(chosen)


def _slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fit by least squares, and twice again without the rows that fit worst, which may be slips."""
    kept = np.ones(len(y), dtype=bool)
    for _ in range(3):
        slopes = np.linalg.lstsq(x[kept] - x[kept].mean(axis=0), y[kept] - y[kept].mean())[0]
        errors = np.abs(y - x @ slopes - np.median(y - x @ slopes))
        kept = errors <= np.quantile(errors, _AGREEMENT)
    return slopes


def _verified(values: np.ndarray, forms: np.ndarray, ratio: bool) -> tuple[np.ndarray, float] | None:
    """Return whole coefficients and the proportion of rows that they fit. The last column is the target."""
    complete = ~np.isnan(forms).any(axis=1)
    values, x, y = values[complete], forms[complete, :-1], forms[complete, -1]
    if len(y) < max(_MIN_ROWS, 3 * x.shape[1], 0.3 * len(complete)):
        return None
    slopes = _slopes(x, y)
    scale = 1.0 if ratio else 1 / max(1, round(1 / max(np.abs(slopes).max(), 1e-3)))
    whole = np.rint(slopes / scale)
    terms = np.count_nonzero(whole)
    if terms < 2 or np.abs(whole).max() > 1 + ratio or np.abs(slopes / scale - whole).max() > 0.1:
        return None
    if scale not in (1, 1 / terms):
        return None
    slack = _rounding(values) / (np.abs(values) if ratio else 1)
    if not ratio and scale == 1 and not (values % 1).any():
        slack = np.zeros_like(slack)  # counts add up exactly
    errors = y - scale * x @ whole
    errors = np.abs(errors - np.median(errors))
    fitting = errors <= 1.01 * slack @ np.append(scale * np.abs(whole), 1)
    close = (errors[fitting] ** 2).sum() <= 0.005 * ((y[fitting] - y.mean()) ** 2).sum()
    unusual = y != np.median(y)  # a target that is mostly zero is mostly any sum of zeros
    agreed = min(fitting.mean(), fitting[unusual].mean() if unusual.any() else 0) >= _AGREEMENT
    return (whole, float(fitting.mean())) if agreed and close else None


def _find(values: np.ndarray, ratio: bool) -> _Identity | None:
    """Seek an identity between the last column and some others."""
    forms = np.log(np.where(values == 0, np.nan, np.abs(values))) if ratio else values
    rows = np.flatnonzero(~np.isnan(forms[:, -1]))
    if len(rows) < _MIN_ROWS:
        return None
    most = min(2 * _MAX_FACTORS if ratio else _MAX_TERMS, len(rows) // 3)
    steps = list(_forward_selection(forms[rows, :-1], forms[rows, -1], most))
    for chosen in (*steps[:-1][:_MAX_FACTORS], *steps[-1:]):
        cells = np.ix_(rows, np.array([*chosen, -1]))
        if found := _verified(values[cells], forms[cells], ratio):
            return _Identity(np.array(chosen)[found[0] != 0], found[0][found[0] != 0], ratio, found[1])
    return None


def _leaks(values: np.ndarray, identity: _Identity) -> np.ndarray:
    """Return the columns to exclude: all, unless one alone has the endless decimals of a quotient."""
    decimals = np.array([_decimals(values[:, j]) for j in (*identity.columns, -1)])
    unrounded = decimals >= min(np.sort(decimals)[-2] + 3, _MAX_DECIMALS + 1)
    return identity.columns[unrounded[:-1]] if identity.ratio and unrounded[:-1].any() else identity.columns


def check_identities(data: Labelled) -> Results:
    """Find the features that give a numeric target by arithmetic."""
    data = data.sample(_SAMPLE)
    case = data.case
    usable = case.varied & case.of_kind("numeric") & (case.profile.filled >= 0.5 * case.profile.rows)
    for _ in range(_MAX_IDENTITIES):
        columns = np.flatnonzero(usable)
        values = np.column_stack([case.table.values[:, columns], data.outcome.y])
        if len(columns) < 2 or not (identity := _find(values, False) or _find(values, True)):
            return
        signs, names = (
            set(np.sign(identity.coefficients)),
            [case.table.names[j] for j in np.sort(columns[identity.columns])],
        )
        how = (("difference", "sum"), ("ratio", "product"))[identity.ratio][signs == {1}]
        for j in np.sort(columns[_leaks(values, identity)]).tolist():
            usable[j], name = False, case.table.names[j]
            clause = f"a {how} of {quoted(names)} gives it in {identity.agreement:.1%} of rows"
            message = f"'{name}' restates the target: {clause}."
            evidence = {"how": how, "terms": names, "agreement": identity.agreement}
            yield Finding(RESTATED, (name,), "excluded", message, evidence)
