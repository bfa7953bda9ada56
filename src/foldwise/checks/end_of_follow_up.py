"""Beside a stated follow-up: the columns that are only known once it has ended.

The date of entry fixes how long a censored row is followed, and is honest. So each sign must hold among the
rows that have the event too.
"""

from collections.abc import Iterator

import numpy as np

from foldwise.checks.case import Labelled, Results
from foldwise.checks.dates import find_dates
from foldwise.checks.findings import FOLLOW_UP, Finding
from foldwise.checks.names import names_follow_up
from foldwise.checks.strength import rank_correlation

_SAMPLE = 1_500
_MAX_PAIRED = 200
_MIN_VALUES, _MIN_EVENTS = 5, 8
_REPEATS, _NAMED, _DIFFERENCE, _LATER_DATE = 0.95, 0.5, 0.9, 0.2  # the least correlation for each sign
_MIN_SHARED = 0.2  # of the rows, beyond twice what chance gives
_MIN_Z = 4


def _follows(values: np.ndarray, data: Labelled) -> float:
    """Return the lesser of the rank correlations with the follow-up: in all rows, and among the events."""
    times, events = data.outcome.followup, data.outcome.y == 1
    if (events & ~np.isnan(values)).sum() < _MIN_EVENTS:
        return 0.0
    return min(rank_correlation(times, values), rank_correlation(times[events], values[events]))


def _alone(name: str, values: np.ndarray, dated: bool, data: Labelled) -> str | None:
    """Say how one column gives the follow-up away, if it does."""
    times, correlation = data.outcome.followup, _follows(values, data)
    if correlation >= (_NAMED if names_follow_up(name) else _REPEATS):
        return f"repeats it (rank correlation {correlation:.2f})"
    if (shared := (values == times).mean()) >= _MIN_SHARED + 2 * (values == np.roll(times, 1)).mean():
        return f"equals it in {shared:.0%} of rows"
    if dated and correlation >= max(_LATER_DATE, _MIN_Z / np.sqrt(data.outcome.y.sum())):
        return f"is later where it is longer (rank correlation {correlation:.2f})"
    return None


def _pairs(columns: dict[int, np.ndarray], data: Labelled) -> Iterator[tuple[int, int]]:
    """Yield each end and start whose difference is the follow-up, as with two ages."""
    places, values = list(columns)[:_MAX_PAIRED], np.array(list(columns.values())[:_MAX_PAIRED])
    for end, own in zip(places, values, strict=True):
        gaps = own - values
        rising = ((gaps < 0).mean(axis=1) < 0.02) & ((gaps > 0).mean(axis=1) > 0.3)
        for k in np.flatnonzero(
            rising & (np.fmin.reduce(abs(gaps), axis=1) <= 0.25 * np.fmax.reduce(gaps, axis=1))
        ):
            if _follows(gaps[k], data) >= max(
                _DIFFERENCE, _follows(own, data), -_follows(values[k], data) + 0.05
            ):
                yield end, places[k]
                break


def check_end_of_follow_up(data: Labelled) -> Results:
    """Find the follow-up in other units, another event's time, and the date or the age at its end."""
    data = data.sample(_SAMPLE)
    case, source = data.case, data.target.followup and data.target.followup.name
    dates, names = find_dates(data.whole), case.table.names
    varied = (case.profile.distinct >= _MIN_VALUES) & (case.profile.filled >= 0.5 * case.profile.rows)
    numbers = np.flatnonzero(case.live & varied & case.of_kind("numeric")).tolist()
    columns = {j: case.column(j) for j in [*numbers, *np.flatnonzero(varied & case.of_kind("date")).tolist()]}
    columns = {j: seconds[data.rows] for j, seconds in dates.items()} | columns
    found = {j: how for j, own in columns.items() if (how := _alone(names[j], own, j in dates, data))}
    found |= {end: f"less '{names[start]}' gives it" for end, start in _pairs(columns, data)}
    for j, how in found.items():
        message = f"'{names[j]}' is not known until the follow-up '{source}' has ended: it {how}."
        yield Finding(
            FOLLOW_UP,
            (names[j],),
            "excluded",
            message.replace(": it less", ": that less"),
            {"repeats": source},
        )
