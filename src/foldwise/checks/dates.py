"""Dates and timestamps, also where a number or a label spells them."""

import re
from itertools import takewhile

import numpy as np

from foldwise.checks.case import Case, Inapplicable, Results
from foldwise.checks.findings import Finding
from foldwise.checks.names import names_date, names_key, names_measure, names_time
from foldwise.checks.sets import looked_up
from foldwise.schema.date_parts import DAY, DAY_COUNT, DateCode

YEAR = 365.25 * DAY
SERIAL_DAYS = (29_221, 54_789)  # 1980 to 2049, as a spreadsheet counts them
SERIAL = DateCode(DAY, offset=-25_569 * DAY)
_MIN_DAY_NUMBER = 3_000  # smaller ones are years, or days since the start of a study
_EPOCH_SECONDS = (6e8, 2.5e9)  # 1989 to 2049
_RECENT_SECONDS = (1.1e9, 1.95e9)  # 2004 to 2031: enough for a column whose name does not say time
_PERIOD = re.compile(r"(?P<year>[12]\d{3})[-_/:. ]{0,3}(?P<kind>[HQMW])(?P<part>\d\d?)", re.IGNORECASE)
_PERIOD_FIRST = re.compile(r"(?P<kind>[HQMW])(?P<part>\d\d?)[-_/ ]+(?P<year>(?:19|20)\d\d)", re.IGNORECASE)
_PERIODS_A_YEAR = {"H": 2, "Q": 4, "M": 12, "W": 53}


def period_seconds(levels: tuple[str, ...], codes: np.ndarray) -> np.ndarray | None:
    """Read labels such as 2024-Q1 or 2024W05 as about when they begin, if they all are periods."""
    periods = list(
        takewhile(bool, (_PERIOD.fullmatch(text) or _PERIOD_FIRST.fullmatch(text) for text in levels))
    )
    if not 0 < len(periods) == len(levels):
        return None
    years = [
        int(p["year"]) - 1970 + (int(p["part"]) - 1) / _PERIODS_A_YEAR[p["kind"].upper()]
        for p in periods
        if p
    ]
    return YEAR * looked_up(np.array(years), codes)


def _number_code(case: Case, j: int) -> DateCode | None:
    name, low, high = case.table.names[j], case.profile.low[j], case.profile.high[j]
    for scale in (1, 1e6):  # with no time of day, and with one
        if case.profile.whole[j] and 18e6 * scale <= low <= high < 22e6 * scale:
            enough = case.profile.distinct[j] >= 8 or names_time(name)
            return DateCode(divisor=scale, digits=True) if enough and not names_measure(name) else None
    if not (names_time(name) or names_date(name)):
        unique = case.profile.whole[j] and case.profile.distinct[j] >= max(30, 0.9 * case.profile.filled[j])
        recent = _RECENT_SECONDS[0] <= low <= high <= _RECENT_SECONDS[1]
        return DateCode() if unique and recent and not (names_measure(name) or names_key(name)) else None
    if case.profile.whole[j] and 190_001 <= low <= high <= 219_912:
        return DateCode(100, offset=1, digits=True)
    if names_date(name) and case.profile.whole[j] and 500_101 <= low <= high <= 991_231:
        return DateCode(offset=19e6, digits=True)
    if names_date(name) and _MIN_DAY_NUMBER <= low <= high <= SERIAL_DAYS[1]:
        return (
            SERIAL if low >= SERIAL_DAYS[0] else DAY_COUNT
        )  # R, SAS and Stata each count from their own day
    for scale in (1, 1e3, 1e6, 1e9):
        if _EPOCH_SECONDS[0] * scale <= low <= high <= _EPOCH_SECONDS[1] * scale:
            return DateCode(divisor=scale)
    return None


def date_code(case: Case, j: int) -> DateCode | None:
    """Say how a column gives seconds since 1970, if it is a date or a number that spells one."""
    if case.profile.kinds[j] != "numeric":
        return DateCode() if case.profile.kinds[j] == "date" else None
    code, values = _number_code(case, j), case.column(j)
    return (
        None if code and code.digits and (np.isnan(code.seconds(values)) > np.isnan(values)).any() else code
    )


def _seconds(case: Case, j: int) -> np.ndarray | None:
    if case.profile.kinds[j] == "categorical":
        return period_seconds(case.table.columns[j].levels, case.column(j))
    code = date_code(case, j)
    return None if code is None else code.seconds(case.column(j))


def find_dates(case: Case) -> dict[int, np.ndarray]:
    """Return each date, dropped or not, by column number and as seconds since 1970."""
    possible = case.of_kind("date", "categorical") | (
        case.of_kind("numeric") & (case.profile.low >= _MIN_DAY_NUMBER)
    )
    read = {j: _seconds(case, j) for j in np.flatnonzero(possible & (case.live | case.dropped)).tolist()}
    return {j: seconds for j, seconds in read.items() if seconds is not None}


def check_dates(case: Case) -> Results:
    """Find the dates and a series' clock. A learner gets only their parts, as it could misuse them."""
    sorts = dict.fromkeys(find_dates(case), "a date")
    if (clock := case.clock) and clock.sure and clock.series and len(clock.columns) == 1:
        sorts.setdefault(case.table.names.index(clock.name), "the clock of a series")
    if not any(case.live[j] for j in sorts):
        raise Inapplicable("no feature is a date")
    for j in filter(case.live.__getitem__, sorts):
        name, distinct = case.table.names[j], int(case.profile.distinct[j])
        yield Finding("date", (name,), "excluded", f"'{name}' is {sorts[j]}.", {"distinct": distinct})
