"""Panels and cohorts: units that are each observed once at each value of a clock."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.checks.case import Case, Clock, Panel
from foldwise.checks.clocks import is_year, periods_of, steps_evenly
from foldwise.checks.codes import MANY_SUBJECTS, may_be_id, numbering, repeating, spelled_as_codes
from foldwise.checks.dates import find_dates
from foldwise.checks.names import named_periods, names_category, names_clock, names_key, names_treatment
from foldwise.checks.profile import earlier_ties
from foldwise.checks.serial import roughness
from foldwise.checks.sets import codes_of, count_runs, is_balanced, is_nested, sizes_of
from foldwise.checks.stated import label_order
from foldwise.schema.months import month_numbers

MIN_UNITS = 5  # with fewer, a calendar orders the folds instead
_MAX_CANDIDATES = 30
_SAMPLE = 3_000
_BEYOND_CHANCE = 7.0  # pairs of a unit's rows that would share a time, if the two were independent
_MIN_PERIODS = 8  # where the units are few
_MAX_REPLICATES = 30


@dataclass(frozen=True, eq=False)
class _Axis:
    """A column that could be the clock. `hinted` says that its kind or its name says so too."""

    column: int
    clock: Clock
    calendar: bool
    hinted: bool
    distinct: int
    ties: float


@dataclass(frozen=True, eq=False)
class _Match:
    """A unit and a clock. `replicates` is a unit's rows at one time, and 0 if the units share no times."""

    unit: int
    axis: _Axis
    replicates: int


def _axes(case: Case) -> list[_Axis]:
    profile, names, dates = case.profile, case.table.names, find_dates(case)
    axes, clock = [], case.clock
    if clock is not None and clock.sure and len(clock.columns) > 1:
        sizes = np.unique(clock.times, return_counts=True)[1]
        ties = float(sizes @ (sizes - 1.0)) / len(case) ** 2
        axes.append(_Axis(names.index(clock.name), clock, True, True, len(sizes), ties))
    usable = (profile.filled >= 0.9 * len(case)) & (profile.distinct > 1) & ~case.of_kind("text")
    hinted = np.array(
        [j in dates or names_clock(name) or is_year(case, j) for j, name in enumerate(names)], bool
    )
    columns = np.flatnonzero(usable & (hinted | ~case.of_kind("categorical")))
    unevenness = profile.commonest * profile.distinct / len(case) + (profile.ties == 0)
    for j in columns[np.lexsort((unevenness[columns], ~hinted[columns]))][:_MAX_CANDIDATES].tolist():
        times: np.ndarray | None = dates.get(j, case.column(j))
        if profile.kinds[j] == "categorical" and j not in dates:
            times = label_order(case.table, j)
        if times is not None and (hinted[j] or not names_key(names[j])):
            year = is_year(case, j)
            periods = (
                periods_of(times) if j in dates else named_periods(names[j]) or ("periods", "years")[year]
            )
            one = Clock((names[j],), times, periods, persistent=True)
            axes.append(_Axis(j, one, j in dates or year, hinted[j], profile.distinct[j], profile.ties[j]))
    return axes


def _units(case: Case) -> list[int]:
    profile, dates = case.profile, find_dates(case)
    even = profile.commonest * profile.distinct / np.maximum(profile.filled, 1)
    usable = repeating(case, 2) & ~case.of_kind("ordinal") & (profile.filled >= 0.9 * len(case))
    columns = np.flatnonzero(usable & (profile.distinct <= profile.filled / 1.5) & (even <= 10))
    shortlist = columns[np.argsort((even + 10 * (profile.distinct < 3))[columns], kind="stable")]
    return [
        j
        for j in shortlist[:_MAX_CANDIDATES].tolist()
        if may_be_id(case, j) and j not in dates and month_numbers(case.table.columns[j].levels) is None
    ]


def _whole_units(case: Case, unit: int) -> np.ndarray:
    """Return, in their order, the rows of enough units to judge by."""
    values = case.column(unit)
    if len(case) <= _SAMPLE:
        return np.flatnonzero(~np.isnan(values))
    wanted = max(2, int(case.profile.distinct[unit] * _SAMPLE / len(case)))
    return np.flatnonzero(np.isin(values, values[case.rng().integers(len(case), size=wanted)]))


def _replicates(case: Case, unit: int, axis: _Axis, rows: np.ndarray, cells: np.ndarray) -> int:
    """Return how many rows nearly every unit has at each time, if another column tells those rows apart."""
    sizes = np.bincount(np.bincount(cells))
    usual = int(sizes.argmax())
    if not 1 < usual <= _MAX_REPLICATES or sizes[usual] < max(12, 0.7 * sizes.sum()):
        return 0
    if len(case) < 0.4 * usual * case.profile.distinct[unit] * axis.distinct:
        return 0
    if axis.calendar:
        return usual * (axis.distinct >= MIN_UNITS)
    distinct = case.profile.distinct
    factors = np.flatnonzero((distinct >= usual) & (distinct <= len(sizes)) & (distinct < distinct[unit]))
    crossed = (
        codes_of(cells * len(rows) + codes_of(case.column(j)[rows])) for j in factors[:_MAX_CANDIDATES]
    )
    return usual * any(cell.max() + 1 >= 0.98 * len(rows) for cell in crossed)


def _restarts(units: np.ndarray, times: np.ndarray) -> bool:
    """Whether times rise through each unit's run of rows, and start again with the next unit."""
    steps, inside = np.diff(times), units[1:] == units[:-1]
    enough = inside.sum() >= 30 and (~inside).sum() >= _MIN_PERIODS - 1
    return bool(enough and (steps[inside] > 0).mean() >= 0.95 and (steps[~inside] < 0).mean() >= 0.5)


def _matches(case: Case, unit: int, axes: list[_Axis], tried: int) -> Iterator[_Match]:
    """Yield the clocks with which a column forms a grid, or that restart in each of its runs."""
    profile, n_units = case.profile, case.profile.distinct[unit]
    in_runs = count_runs(case.column(unit)) <= 1.1 * n_units
    most = profile.commonest[unit]
    axes = [
        a
        for a in axes
        if case.table.names[unit] not in a.clock.columns and most <= _MAX_REPLICATES * a.distinct
    ]
    axes = [a for a in axes if in_runs or n_units * a.distinct <= 4 * len(case)]
    if not axes:
        return
    rows = _whole_units(case, unit)
    units = codes_of(case.column(unit)[rows])
    sizes = np.bincount(units)
    for axis in axes:
        times = axis.clock.times[rows]
        cells = codes_of(units * len(rows) + codes_of(times))
        by_chance = sizes @ (sizes - 1.0) / 2 * axis.ties
        full = n_units * axis.distinct <= 4 * len(case)
        if full and by_chance >= _BEYOND_CHANCE + np.log(tried):
            if earlier_ties(np.sort(cells)).sum() <= 0.03 * by_chance:
                yield _Match(unit, axis, 1)
                continue
            if replicates := _replicates(case, unit, axis, rows, cells):
                yield _Match(unit, axis, replicates)
                continue
        if in_runs and _restarts(units, times):
            yield _Match(unit, axis, 0)


def _certainty(case: Case, match: _Match) -> bool | None:
    """Say whether a match is surely a panel, or None if it is none: a design of doses and treatments, say."""
    j, axis, name = match.unit, match.axis, case.table.names[match.unit]
    n_units, keyed = case.profile.distinct[j], names_key(name)
    numbers = numbering(case.column(j)) if case.profile.kinds[j] == "numeric" and not keyed else None
    coded = keyed or spelled_as_codes(case, j)
    if numbers == "round" or (n_units < MIN_UNITS and axis.distinct < _MIN_PERIODS and not keyed):
        return None
    if not axis.calendar:
        designed = names_treatment(name) or (match.replicates > 1 and names_category(name))
        if designed or n_units < (3 if match.replicates == 1 else MIN_UNITS):
            return None
        if match.replicates != 1 and not (coded or (axis.hinted and not match.replicates)):
            return None
    if not match.replicates:
        return is_balanced(sizes_of(case.column(j))) or (axis.hinted and numbers != "even")
    if not axis.hinted and axis.distinct >= MANY_SUBJECTS and _roughness(case, match, axis.clock.times) > 0.6:
        return None  # its order carries little, so it is no clock
    return numbers is None or (numbers != "even" and _roughness(case, match, case.column(j)) > 0.15)


def _roughness(case: Case, match: _Match, by: np.ndarray) -> float:
    others = np.flatnonzero(case.fine & ~np.isin(np.arange(len(case.live)), [match.unit, match.axis.column]))
    rows = slice(None, None, len(case) // (10 * _SAMPLE) + 1)
    return float(
        np.nan_to_num(roughness(by[rows], case.table.values[rows, others[:_MAX_CANDIDATES]]), nan=0.6)
    )


def _merit(case: Case, match: _Match, sure: bool) -> tuple[float, ...]:
    """Rank the ways to read one table. Where both columns are numbers, the clock's order carries more."""
    j, axis = match.unit, match.axis
    rough = _roughness(case, match, case.column(j)) if case.profile.kinds[j] == "numeric" else 1.0
    lead = rough - _roughness(case, match, axis.clock.times)
    return (
        axis.calendar,
        axis.hinted,
        names_key(case.table.names[j]),
        sure,
        match.replicates <= 1,
        np.sign(lead) * (abs(lead) > 0.4) if not axis.hinted else 0,
        count_runs(case.column(j)) < count_runs(axis.clock.times) / 2,
        case.profile.distinct[j],
        match.replicates,
        len(axis.clock.columns),
        steps_evenly(axis.clock.times),
    )


def find_panel(case: Case, subjects: list[int]) -> Panel | None:
    """Return a table's unit and clock. If the `subjects` are known, only their clock is sought."""
    if case.clock is not None and case.clock.series:
        return None
    units = subjects or _units(case)
    axes = _axes(case) if units else []
    matches = [match for j in units for match in _matches(case, j, axes, len(units) * len(axes))]
    certain = {match: bool(subjects) or _certainty(case, match) for match in matches}
    merits = {match: _merit(case, match, sure) for match, sure in certain.items() if sure is not None}
    if not merits:
        return None
    best = max(merits, key=merits.__getitem__)
    for match in merits:  # two runs on each animal, or both eyes of each patient
        paired = match.replicates == 2 and match.axis is best.axis and certain[match]
        if paired and is_nested(case.column(best.unit), case.column(match.unit)):
            best = match
            break
    return Panel(best.unit, best.axis.clock, best.axis.calendar, bool(certain[best]))
