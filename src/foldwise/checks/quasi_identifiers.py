"""Subjects with no id: several columns, such as age, sex and height, that recur together beyond chance."""

import numpy as np

from foldwise.checks.case import Case, Link
from foldwise.checks.duplicates import equal_rows
from foldwise.checks.findings import SUBJECTS, Finding
from foldwise.checks.names import names_clock
from foldwise.checks.profile import earlier_ties
from foldwise.checks.serial import roughness
from foldwise.checks.sets import codes_of, first_rows, is_balanced, repeats
from foldwise.checks.strength import independent
from foldwise.core.formatting import quoted

_MAX_ROWS = 4_000
_MAX_COLUMNS = 24
_STARTS = 3
_MIN_SUBJECTS = 15
_MIN_VALUES = 50  # of a column that tells the subjects apart by itself
_MIN_LIFT = 4  # columns depend on each other, so chance gives more equal pairs than is estimated
_MAX_TYPICAL_ROWS = 10  # larger sets of unequal size are places, such as towns


def _equal_pairs(keys: np.ndarray) -> np.ndarray:
    return earlier_ties(np.sort(keys, axis=-1)).sum(axis=-1, dtype=np.float64)


def _grow(codes: np.ndarray, ties: np.ndarray, chosen: list[int]) -> list[int]:
    """Add columns in which the rows that agree so far mostly agree too, and far more often than others do."""
    keys = codes_of(codes[chosen[0]] * codes.shape[1] + codes[chosen[1]])
    while (pairs := _equal_pairs(keys)) > 0:
        surplus = (_equal_pairs(keys * codes.shape[1] + codes) / pairs - ties) / (1 - ties)
        surplus[chosen] = 0
        all_pairs = codes.shape[1] * (codes.shape[1] - 1) / 2
        beyond_chance = max(1 - all_pairs * ties[chosen].prod() / pairs, 0.05)
        if surplus.max() < 0.8 * beyond_chance:
            break
        chosen = [*chosen, int(surplus.argmax())]
        keys = codes_of(keys * codes.shape[1] + codes[chosen[-1]])
    return chosen


def _lift(codes: np.ndarray) -> float:
    """Return how many times as often rows agree in all these columns as distinct rows suggest.

    Among distinct rows, take the pairs that agree outside one column. By chance they would agree inside it
    about as often as any two rows do.
    """
    salts = np.random.default_rng(0).integers(2**62, size=(len(codes), 1))
    parts = codes * salts
    whole = parts.sum(axis=0)
    distinct = first_rows(codes_of(whole))
    all_pairs = codes.shape[1] * (codes.shape[1] - 1) / 2
    ties = _equal_pairs(codes) / all_pairs
    near = _equal_pairs((whole - parts)[:, distinct]) * ties / (1 - ties)
    return float(_equal_pairs(whole) / (max(near.max(), all_pairs * ties.prod()) + 2))


def _with_its_constants(values: np.ndarray, codes: np.ndarray) -> list[int] | None:
    """Return a column of many values, such as an exact age, and two or more that never change within it."""
    for first in np.flatnonzero(codes.max(axis=1) >= _MIN_VALUES).tolist():
        same = _equal_pairs(codes[first] * codes.shape[1] + codes) >= 0.95 * _equal_pairs(codes[first])
        fixed = [k for k in np.flatnonzero(same).tolist() if k != first]
        unrelated = [k for k in fixed if roughness(values[:, first], values[:, [k]]) > 0.5]  # no band of it
        if len(unrelated) > 1 and _equal_pairs(codes[first]) > codes.shape[1] / 4:
            return [first, *fixed]
    return None


def _recurring_together(codes: np.ndarray) -> list[int] | None:
    """Grow the pairs of columns that agree together most often, and return the clearest result."""
    rows = codes.shape[1]
    all_pairs, starts = rows * (rows - 1) / 2, []
    ties = np.minimum(_equal_pairs(codes) / all_pairs, 0.999)
    for first in np.flatnonzero(ties < 0.1).tolist():
        expected = all_pairs * ties[first] * ties[first + 1 :]
        excess = _equal_pairs(codes[first] * rows + codes[first + 1 :]) - expected
        starts += [(z, [first, first + 1 + k]) for k, z in enumerate(excess / np.sqrt(expected + 1)) if z > 5]
    grown = [_grow(codes, ties, pair) for _, pair in sorted(starts, reverse=True)[:_STARTS]]
    lifts = [_lift(codes[chosen]) for chosen in grown]
    return grown[int(np.argmax(lifts))] if lifts and max(lifts) >= _MIN_LIFT else None


def _search(case: Case) -> np.ndarray | None:
    """Return the columns that recur together, among the first rows that are not copies."""
    profile = case.profile
    rows = (np.arange(len(case)) if case.groups is None else first_rows(codes_of(case.groups)))[:_MAX_ROWS]
    recurring = (
        (profile.distinct <= profile.filled / 1.5) & (profile.ties < 0.9) & (profile.filled > 0.9 * len(case))
    )
    columns = np.flatnonzero(case.varied & recurring & ~case.of_kind("text"))
    columns = columns[np.argsort(profile.ties[columns], kind="stable")][:_MAX_COLUMNS]
    if len(rows) < max(3 * _MIN_SUBJECTS, 2 * len(columns)) or len(columns) < 2:
        return None
    columns = columns[independent(case.table.values[np.ix_(rows, columns)])]
    values = case.table.values[np.ix_(rows, columns)]
    codes = np.array([codes_of(column) for column in values.T], dtype=np.int32).reshape(
        len(columns), len(rows)
    )
    chosen = _with_its_constants(values, codes) or _recurring_together(codes)
    return None if chosen is None else np.sort(columns[chosen])


def _subjects(case: Case, columns: np.ndarray, sets: np.ndarray, how: str, reason: str, sure: bool) -> Link:
    names, count = tuple(case.table.names[j] for j in columns), int(sets.max() + 1)
    message = f"{quoted(names)} identify {count:,} subjects in {len(case):,} rows: {reason}."
    return Link(
        Finding(SUBJECTS, names, "grouped", message, {"subjects": count, "rows": len(case), "how": how}),
        sets,
        sure,
    )


def find_quasi_identifier(case: Case) -> Link | None:
    """Return the sets of rows that agree in such columns, if they are as subjects' rows would be.

    That is sure if the sets are of more equal size than chance could make them.
    """
    if (columns := _search(case)) is None:
        return None
    sets = equal_rows(case.table.values, columns)
    count, sizes, profile = repeats(sets), np.bincount(sets), case.profile
    small = is_balanced(sizes) or sizes @ sizes / len(case) <= _MAX_TYPICAL_ROWS
    if count["sets"] < _MIN_SUBJECTS or count["rows"] < len(case) / 2 or not small:
        return None
    alone = [j for j in columns.tolist() if profile.whole[j] and profile.distinct[j] >= 0.9 * len(sizes)]
    if alone and (len(sizes) < _MIN_VALUES or any(names_clock(case.table.names[j]) for j in alone)):
        return None  # a category or a day, beside what follows from it
    return _subjects(
        case, columns, sets, "values", "they recur together far beyond chance", is_balanced(sizes)
    )


def find_runs_of_visits(case: Case) -> Link | None:
    """Return the runs of rows through which one column counts up while several others stand still."""
    columns = np.flatnonzero(case.varied & ~case.of_kind("text"))[: 4 * _MAX_COLUMNS]
    if case.clock is not None or len(case) < 3 * _MIN_SUBJECTS:
        return None
    steps = np.diff(case.table.values[:_MAX_ROWS, columns], axis=0)
    rising = (
        (steps > 0) & (steps == np.median(np.nan_to_num(steps), axis=0)) & case.of_kind("numeric")[columns]
    )
    for k in np.flatnonzero((rising.mean(axis=0) > 0.55) & ((~rising).sum(axis=0) >= _MIN_SUBJECTS)).tolist():
        still, moving = (
            (steps[rising[:, k]] == 0).mean(axis=0),
            (np.abs(steps[~rising[:, k]]) > 0).mean(axis=0),
        )
        fixed = columns[(still >= 0.99) & (moving > 0.1)]
        if len(fixed) < 2:
            continue
        patterns, step = equal_rows(case.table.values, fixed), steps[rising[:, k], k][0]
        starts = (np.diff(case.column(columns[k])) != step) | (np.diff(patterns) != 0)
        crossed = patterns.max() + 1 >= 0.7 * case.profile.distinct[fixed].prod(dtype=float)
        if not (crossed and is_balanced(np.bincount(patterns))):  # as in a factorial design
            reason = f"'{case.table.names[columns[k]]}' counts up while they stay the same"
            return _subjects(case, fixed, np.cumsum(np.append(False, starts)), "runs", reason, False)
    return None
