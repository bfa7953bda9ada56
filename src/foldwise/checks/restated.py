"""One column that restates the target: by value, by a cut, or by being blank.

To restate it, a column must give all of the target, and on too many rows for that to be luck. A column that
marks one class among many, or that errs as often as a good test does, is a predictor.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import bdtr

from foldwise.checks.case import Labelled, Results
from foldwise.checks.findings import RESTATED, Finding
from foldwise.checks.names import echoes
from foldwise.checks.sets import codes_of, first_rows
from foldwise.checks.strength import (
    FEW_VALUES,
    cell_skill,
    centred_targets,
    information,
    promising,
    ranks,
    squared_correlation,
)
from foldwise.core.formatting import significant
from foldwise.core.task import Outcome

_SAMPLE = 4_000
_SLIPS = 0.02  # errors allowed, as a proportion of those made by always naming the commonest class
_COPY_SLIPS = 0.05  # the same, for a column with one value for each class
_NAMESAKE_SLIPS = 0.12  # the same, for one that also bears the target's name or its labels
_EXACT, _NAMESAKE_EXACT = 0.997, 0.97  # R² with a numeric target
_SURE, _SURE_OF_COPY = 16.0, 9.0  # minus the log of the chance that is tolerated
_RUN = 5
_MIN_STEPS = 20

_Verdict = tuple[str, str, dict[str, Any]] | None  # how the target is restated, a clause, and evidence


def _gives_all(right: np.ndarray, y: np.ndarray, slips: float) -> bool:
    """Whether the rows that are `right` leave few errors, and no class mostly wrong."""
    counts = np.bincount(y)
    recalled = np.bincount(y, right) >= np.where(counts < _RUN, 0, counts / 2)
    return bool((~right).sum() <= slips * (len(y) - counts.max()) and recalled.all())


def _intervals(values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort by `values`. Mark the rows in long runs of one class, and return the values around each cut."""
    order = np.argsort(values, kind="stable")
    run = np.cumsum(np.diff(y[order], prepend=-1) != 0)
    long = np.bincount(run)[run] >= np.minimum(_RUN, np.bincount(y))[y[order]]
    kept = order[long]
    changes = np.flatnonzero(np.diff(y[kept]))
    right = np.zeros(len(y), dtype=bool)
    right[kept] = True
    return right, values[kept[np.stack([changes, changes + 1])]]


def _cuts(values: np.ndarray, y: np.ndarray, sure: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Return `_intervals`, if a few cuts give all of `y`: one between classes, or two round a band."""
    right, cuts = _intervals(values, y)
    few = 0 < cuts.shape[1] <= 2 * (len(np.unique(y)) - 1) and (cuts[0] < cuts[1]).all()
    unlucky = information(y) - cuts.shape[1] * np.log(len(y)) >= sure
    return (right, cuts) if few and unlucky and _gives_all(right, y, _SLIPS) else None


def _classes_by_value(data: Labelled, j: int, values: np.ndarray, y: np.ndarray, search: float) -> _Verdict:
    column, level = data.case.table.columns[j], codes_of(values)
    shared = np.bincount(level)[level] > 1
    if shared.mean() < 0.8:
        return None
    level, y = codes_of(level[shared]), y[shared]
    levels, classes = level.max() + 1, len(np.unique(y))
    counts = np.bincount(level * (y.max() + 1) + y, minlength=levels * (y.max() + 1)).reshape(levels, -1)
    right = counts.argmax(axis=1)[level] == y
    slips, sure = _SLIPS, _SURE
    if levels == classes:
        labels = {label.casefold() for label in data.target.classes} - {
            "yes",
            "no",
            "true",
            "false",
            "0",
            "1",
        }
        namesake = echoes(column.name, data.target.name) or labels & {v.casefold() for v in column.levels}
        slips, sure = _NAMESAKE_SLIPS if namesake else _COPY_SLIPS, _SURE_OF_COPY
    if information(y) * (1 - levels / len(y)) < sure + search or not _gives_all(right, y, slips):
        return None
    return "value", f"its value gives the class in {right.mean():.1%} of rows", {"agreement": right.mean()}


def _clear_of_rounding(values: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """Mark the rows off the one value that holds both sides of a cut, if rounding has made such a value."""
    level = codes_of(values)
    mixed = np.unique(level[y != y[first_rows(level)][level]])
    clear = ~np.isin(level, mixed)
    return clear if 0 < len(mixed) < len(np.unique(y)) and len(y) >= 200 and clear.mean() > 0.93 else None


def _classes_by_cut(values: np.ndarray, y: np.ndarray, search: float) -> _Verdict:
    found = _cuts(values, y, _SURE + search)
    if found is None and (clear := _clear_of_rounding(values, y)) is not None:
        found = _cuts(values[clear], y[clear], _SURE + search)
    if found is None:
        return None
    agreement, cuts = found[0].sum() / len(y), (found[1] / 2).sum(axis=0)
    at = ", ".join(significant(cut, grouped=False) for cut in cuts[:5]) + (
        " and so on" if len(cuts) > 5 else ""
    )
    clause = f"cutting it at {at} gives the class in {agreement:.1%} of rows"
    return "cut", clause, {"agreement": agreement, "cuts": cuts.tolist()}


def _classes_by_blank(data: Labelled, filled: np.ndarray, search: float) -> _Verdict:
    """Find a column that is filled for one class alone or, with two classes, blank for much of one alone."""
    y = data.outcome.y
    sides = ("filled", filled, 0.1), ("blank", ~filled, data.cutoffs.blank)
    for state, marked, min_fraction in sides:
        label = np.bincount(y[marked]).argmax()
        inside, others = int(marked.sum()), float((y != label).mean())
        strays = int((y[marked] != label).sum())
        fraction = float(marked[y == label].mean())
        unlucky = bdtr(strays, inside, others) < np.exp(-_SURE_OF_COPY - search)
        if unlucky and fraction >= min_fraction and strays <= _COPY_SLIPS * others * inside:
            clause = (
                f"it is {state} for {fraction:.1%} of the rows of class '{data.target.classes[label]}', "
                f"and for {marked[y != label].mean():.1%} of the others"
            )
            return "blank", clause, {"share_of_class": fraction, "other_rows": strays}
    return None


def _indicator(data: Labelled, j: int) -> _Verdict:
    """Find a column that marks one class exactly and is named for it, as a one-hot copy of the target is."""
    name, values = data.case.table.names[j], data.case.column(j)
    marked = values == data.case.profile.high[j]
    if data.case.profile.distinct[j] != 2 or marked.sum() < _RUN:
        return None
    label = data.outcome.y[marked][0]
    named = echoes(name, data.target.classes[label]) or echoes(name, data.target.name)
    if not (named and np.array_equal(marked, data.outcome.y == label)):
        return None
    return "value", f"it marks exactly the rows of class '{data.target.classes[label]}'", {"agreement": 1.0}


def _restates_classes(data: Labelled, j: int, search: float) -> _Verdict:
    values, y = data.case.column(j), data.outcome.y
    filled, kind = ~np.isnan(values), data.case.profile.kinds[j]
    if 0 < filled.sum() < len(y) and (verdict := _classes_by_blank(data, filled, search)):
        return verdict
    if kind == "text" or filled.mean() < 0.2:
        return None
    if verdict := _indicator(data, j):
        return verdict
    coded = data.case.profile.whole[j] or data.case.profile.distinct[j] <= FEW_VALUES
    if coded and (verdict := _classes_by_value(data, j, values[filled], y[filled], search)):
        return verdict
    return None if kind == "categorical" else _classes_by_cut(values[filled], y[filled], search)


def _is_cut_from(y: np.ndarray, level: np.ndarray, search: float) -> bool:
    """Whether levels are bands of the value. Bands touch, unlike groups that merely differ a great deal."""
    if (found := _cuts(y, level, _SURE + search)) is None:
        return False
    distinct = np.unique(y)
    steps = np.diff(distinct)
    touching = []
    for place in np.searchsorted(distinct, found[1][0]):
        around = np.concatenate([steps[max(0, place - 10) : place], steps[place + 1 : place + 11]])
        touching.append(not place or steps[place] <= 8 * around.mean())  # the least, often 0, may stand apart
    return bool(np.mean(touching) >= 0.8)


def _numbers_by_value(data: Labelled, j: int, values: np.ndarray, y: np.ndarray) -> _Verdict:
    if data.case.profile.kinds[j] == "categorical":
        fit = cell_skill(codes_of(values), centred_targets(Outcome(y)))
    else:
        usual = y != np.median(y)  # a column of zeros equals a target that is mostly zero
        if usual.sum() >= 10 and (equal := np.isclose(values, y, 1e-6, 0)[usual].mean()) >= 0.8:
            return "value", f"it equals the target in {equal:.1%} of rows", {"agreement": equal}
        in_rank = squared_correlation(ranks(values), ranks(y))
        fit = max(in_rank, squared_correlation(values, y) if in_rank > 0.9 else 0.0)
    needed = _NAMESAKE_EXACT if echoes(data.case.table.names[j], data.target.name) else _EXACT
    if fit < (needed if len(y) >= 60 else (needed + 3) / 4):
        return None
    return "value", f"it gives {fit:.2%} of the target's variance", {"r_squared": fit}


def _restates_numbers(data: Labelled, j: int, search: float) -> _Verdict:
    values, y = data.case.column(j), data.outcome.y
    filled = ~np.isnan(values)
    if not filled.all() and _is_cut_from(y, filled.astype(np.intp), search):
        return "blank", "whether it is blank follows a cut of the target", {"filled": filled.mean()}
    if data.case.profile.kinds[j] == "text" or filled.sum() < max(20, 0.2 * len(y)):
        return None
    level = codes_of(values[filled])
    if 0 < level.max() < max(FEW_VALUES, min(100, filled.sum() / 10)) and _is_cut_from(
        y[filled], level, search
    ):
        return "cut", f"its {level.max() + 1} values are bands of the target", {"bands": level.max() + 1}
    return _numbers_by_value(data, j, values[filled], y[filled])


def _only_shares_a_trend(data: Labelled, j: int) -> bool:
    """Whether a number fails to move with the target from step to step, as last month's value does."""
    case, panel = data.case, data.case.panel
    clock = panel.clock if panel else case.clock
    if clock is None or case.profile.kinds[j] != "numeric" or not case.fine[j]:
        return False
    unit = case.column(panel.unit) if panel else np.zeros(len(case))
    order = np.lexsort((clock.times[data.rows], unit))
    steps = np.diff(ranks(case.column(j))[order]), np.diff(ranks(data.outcome.y)[order])
    known = (np.diff(unit[order]) == 0) & ~np.isnan(steps[0])
    moves = np.count_nonzero(steps[1][known]) >= _MIN_STEPS
    return bool(moves) and squared_correlation(steps[0][known], steps[1][known]) < 0.5


def _findings(
    data: Labelled, restates: Callable[[Labelled, int, float], _Verdict]
) -> Iterator[tuple[int, Finding]]:
    data = data.sample(_SAMPLE)
    search = float(np.log(max(1, data.case.live.sum())))
    for j in promising(data):
        if verdict := restates(data, j, search):
            name, (how, clause, evidence) = data.case.table.names[j], verdict
            plain = {key: np.asarray(value).tolist() for key, value in evidence.items()}
            message = f"'{name}' restates the target: {clause}."
            yield j, Finding(RESTATED, (name,), "excluded", message, {"how": how, **plain})


def check_restated_classes(data: Labelled) -> Results:
    """Find the columns that are the classes under another name."""
    return (finding for _, finding in _findings(data, _restates_classes))


def check_restated_numbers(data: Labelled) -> Results:
    """Find the columns that are a numeric target under another name."""
    found = _findings(data, _restates_numbers)
    return (f for j, f in found if not (f.evidence["how"] == "value" and _only_shares_a_trend(data, j)))
