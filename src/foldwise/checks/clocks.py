"""When each row was recorded: a date, a year with a part of it, or a number that counts steps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise.checks.case import Case, Clock
from foldwise.checks.dates import SERIAL, SERIAL_DAYS, YEAR, find_dates
from foldwise.checks.names import (
    named_periods,
    names_clock,
    names_key,
    names_measure,
    names_other_date,
    names_record_time,
    without_period,
)
from foldwise.checks.serial import autocorrelation, ranks_in_time, roughness, wander
from foldwise.checks.sets import count_runs, looked_up
from foldwise.schema.date_parts import DAY
from foldwise.schema.months import month_numbers

_MIN_FILLED = 0.75
_GENERATION = 25
_MIN_STEPS = 12
_YEARS = (1600, 2100)
_PARTS_A_YEAR = (4, 12, 52, 53)
_MAX_TRIED = 20
_MIN_LOG = 500  # rows. A shorter file that is sorted by a `time` is seldom a log
_PERIODS = {"years": 360, "quarters": 88, "months": 27, "weeks": 6.5, "days": 0.9}  # the fewest days in each


def is_year(case: Case, j: int) -> bool:
    """Whether a column's numbers could all be years of the calendar, and its name does not deny it."""
    profile, name = case.profile, case.table.names[j]
    within = profile.kinds[j] == "numeric" and _YEARS[0] <= profile.low[j] < profile.high[j] <= _YEARS[1]
    return bool(within and (names_clock(name) or not (names_measure(name) or names_key(name))))


def steps_evenly(times: np.ndarray) -> bool:
    """Whether most gaps between distinct times are about the same, as those of months or workdays are."""
    gaps = np.diff(np.unique(times[~np.isnan(times)]))
    return bool(len(gaps) and np.isclose(gaps, np.median(gaps), rtol=0.11, atol=0).mean() >= 0.75)


def is_trend(case: Case, j: int) -> bool:
    """Whether a column of a series is measured: it may rise throughout, but by unequal steps."""
    return case.clock is not None and case.clock.series and not steps_evenly(case.column(j))


def periods_of(seconds: np.ndarray) -> str:
    """Name the usual step of some dates."""
    gaps = np.diff(np.unique(seconds[~np.isnan(seconds)])) / DAY
    step = np.median(gaps) if len(gaps) else 0.0
    return next((periods for periods, days in _PERIODS.items() if days <= step), "times")


def _is_sorted(values: np.ndarray, least: float = 0.95) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    steps = steps[steps != 0]
    return bool(len(steps) and max((steps > 0).mean(), (steps < 0).mean()) >= least)


def _is_series(times: np.ndarray) -> bool:
    distinct = len(np.unique(times[~np.isnan(times)]))
    return distinct >= max(_MIN_STEPS, 0.95 * len(times)) and steps_evenly(times)


def _usable(case: Case, kinds: np.ndarray) -> list[int]:
    """List the columns that are filled enough to order the rows, and are not named as a birth or the like."""
    enough = (case.profile.filled >= _MIN_FILLED * len(case)) & (case.profile.distinct > 1)
    columns = np.flatnonzero(kinds & enough & (case.live | case.dropped)).tolist()
    return [j for j in columns if not names_other_date(case.table.names[j])]


def _record_dates(case: Case) -> Iterator[Clock]:
    """Yield the date on which the rows were recorded, if any date is that."""
    dates, candidates = find_dates(case), []
    for j in _usable(case, np.isin(np.arange(len(case.live)), list(dates))):
        name, filled = case.table.names[j], dates[j][~np.isnan(dates[j])]
        in_order, (early, late) = _is_sorted(filled), np.quantile(filled, [0.05, 0.95])
        # Dates that are as widely spread as birth dates need some other sign.
        if late - early <= _GENERATION * YEAR or in_order or names_record_time(name) or steps_evenly(filled):
            candidates.append(((names_record_time(name), in_order, len(filled) == len(case), late), j))
    if candidates:
        j = max(candidates, key=lambda candidate: candidate[0])[1]
        yield Clock((case.table.names[j],), dates[j], periods_of(dates[j]))


def _parts_of_a_year(case: Case) -> Iterator[tuple[int, np.ndarray, int]]:
    """Yield each column that could be a quarter, a month or a week, its numbers from 1, and their count."""
    profile = case.profile
    numbered = case.of_kind("numeric") & profile.whole & (profile.low >= 1) & (profile.high <= 53)
    named = case.of_kind("categorical", "ordinal") & (profile.distinct <= 12)
    for j in _usable(case, numbered | named):
        if numbered[j]:
            periods = named_periods(case.table.names[j])
            stated = {"quarters": 4, "months": 12, "weeks": 53}.get(periods or "", 0)
            if profile.high[j] <= stated or profile.distinct[j] == profile.high[j] in _PARTS_A_YEAR:
                yield j, case.column(j), max(stated, int(profile.high[j]))
        elif (numbers := month_numbers(case.table.columns[j].levels)) is not None:
            yield j, looked_up(numbers[0], case.column(j)), numbers[1]


def _numbers_units(case: Case, year: int, part: int) -> bool:
    """Whether what could be a month, with one row in each year, is the number of a unit instead."""
    if count_runs(case.column(part)) < count_runs(case.column(year)) / 2:
        return True
    others = case.fine & ~np.isin(np.arange(len(case.live)), [year, part])
    return roughness(case.column(part), case.table.values[:, others]) > 0.6


def _with_day(case: Case, clock: Clock) -> Clock:
    """Add the day of the month, if a column is named as that."""
    days = (
        case.of_kind("numeric")
        & (case.profile.low >= 1)
        & (case.profile.high <= 31)
        & (case.profile.high >= 28)
    )
    for j in _usable(case, days):
        if clock.periods == "months" and named_periods(case.table.names[j]) == "days":
            times = clock.times + (case.column(j) - 1) * YEAR / 372
            return replace(clock, columns=(*clock.columns, case.table.names[j]), times=times, periods="days")
    return clock


def _years_with_parts(case: Case) -> Iterator[Clock]:
    """Yield the years that come with a quarter, a month or a week."""
    names, profile = case.table.names, case.profile
    short = (profile.low >= 0) & (profile.high <= _YEARS[1]) & (profile.distinct <= 500)
    years = [
        j
        for j in _usable(case, case.of_kind("numeric") & profile.whole & short)
        if is_year(case, j) or named_periods(names[j]) == "years"
    ]
    for part, numbers, count in list(_parts_of_a_year(case))[:_MAX_TRIED] if years else ():
        for year in years[:_MAX_TRIED]:
            seconds = (case.column(year) - 1970 + (numbers - 1) / count) * YEAR
            rest = without_period(names[part])
            named = profile.kinds[part] != "numeric" or (
                rest is not None and rest == without_period(names[year])
            )
            clock = Clock((names[year], names[part]), seconds, periods_of(seconds))
            if named:
                yield _with_day(case, clock)
            elif names_key(names[part]) or names_measure(names[part]):
                continue
            elif _is_series(seconds):
                yield from () if _numbers_units(case, year, part) else [clock]
            elif count > 4 and profile.commonest[part] < 2 * len(case) / count:
                yield replace(clock, sure=False)


def is_serial(case: Case, j: int) -> bool:
    """Whether numbers could be a spreadsheet's days: a narrow range, filled to its ends, and not rounded."""
    low, high, values = case.profile.low[j], case.profile.high[j], case.column(j)
    if not (SERIAL_DAYS[0] <= low and high <= SERIAL_DAYS[1] and high - low <= 10 * 366):
        return False
    early, late = np.nanquantile(values, [0.1, 0.9])
    return bool(late - early > 0.6 * (high - low) and np.nanmean(values % 10 == 0) < 0.5)


def _numbers(case: Case) -> Iterator[Clock]:
    """Yield the single numbers that could be clocks."""
    profile = case.profile
    for j in _usable(case, case.of_kind("numeric") & (profile.distinct >= _MIN_STEPS) & _may_tell_time(case)):
        name, values = case.table.names[j], case.column(j)
        named, periods = names_clock(name), named_periods(name)
        if not named and (names_measure(name) or names_key(name)):
            continue
        if is_year(case, j):
            seconds = (values - 1970) * YEAR
            if _is_series(values) or not profile.whole[j]:
                yield Clock((name,), seconds, periods_of(seconds), sure=named or steps_evenly(values))
        elif is_serial(case, j):
            yield Clock((name,), SERIAL.seconds(values), "days", sure=periods == "days" or _is_series(values))
        elif _is_series(values) and (named or profile.whole[j] or _is_sorted(values)):
            yield Clock((name,), values, periods or "periods", sure=named)
        elif named and periods != "years" and _is_sorted(values, 1.0) and (periods or len(case) >= _MIN_LOG):
            yield Clock((name,), values, periods or "times", sure=False)


def _may_tell_time(case: Case) -> np.ndarray:
    """Mark the columns that are worth a sort: by their range, their name, or their first and last rows."""
    profile, values = case.profile, case.table.values
    years = (profile.low >= _YEARS[0]) & (profile.high <= _YEARS[1])
    days = (profile.low >= SERIAL_DAYS[0]) & (profile.high <= SERIAL_DAYS[1])
    unique = profile.distinct >= 0.95 * len(case)
    spanned = np.abs(values[-1] - values[0]) == profile.high - profile.low
    counting = profile.whole & (profile.high - profile.low < 10 * len(case))
    return (
        years | days | (unique & (spanned | counting)) | np.array([*map(names_clock, case.table.names)], bool)
    )


def _as_series(case: Case, clock: Clock) -> Clock:
    """Say whether a clock has a row for each step and, if so, whether the features follow it.

    Months and longer steps are taken to, since such series are too short for a test to show otherwise.
    """
    if not _is_series(clock.times):
        return clock
    if clock.sure and clock.periods in ("years", "quarters", "months"):
        return replace(clock, series=True, persistent=True)
    measured = case.fine & ~np.isin(case.table.names, clock.columns)
    if not measured.any():
        return replace(clock, series=True)
    series = ranks_in_time(case.table.values[:, np.flatnonzero(measured)[:_MAX_TRIED]], clock.times)
    following = autocorrelation(series) > 0.3 if clock.sure else wander(series)
    return replace(clock, series=True, persistent=bool(following.mean() >= 0.5))


def find_clock(case: Case) -> Clock | None:
    """Return the column, or the columns, that say when each row was recorded.

    A bare counter is one only if the features move with it as those of a series do. A whole year that many
    rows share is none: it is a feature, or a panel's clock.
    """
    doubtful = None
    for source in (_record_dates, _years_with_parts, _numbers):
        for clock in source(case):
            if clock.sure:
                return _as_series(case, clock)
            if doubtful is None and ((clock := _as_series(case, clock)).persistent or not clock.series):
                doubtful = clock
    return doubtful
