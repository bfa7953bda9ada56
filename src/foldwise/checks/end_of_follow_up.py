"""Beside a stated follow-up: the columns that are not known when it starts.

The date of entry fixes how long a censored row is followed, and is honest. So a correlation must hold among
the rows that have the event too.
"""

from collections.abc import Iterator

import numpy as np

from foldwise.checks.case import Labelled, Results
from foldwise.checks.dates import find_dates
from foldwise.checks.findings import FOLLOW_UP, Finding
from foldwise.checks.names import name_words, names_event, names_follow_up
from foldwise.checks.strength import rank_correlation

_SAMPLE = 1_500
_MAX_PAIRED = 200
_MIN_VALUES, _MIN_EVENTS, _MIN_BLANKS = 5, 8, 3
_REPEATS, _NAMED, _DIFFERENCE, _LATER_DATE = 0.95, 0.5, 0.9, 0.2  # the least correlation for each sign
_SAME_EVENT = 0.8  # the least correlation of a status with the rows in which its own time ends sooner
_MIN_SHARED = 0.2  # of the rows, beyond twice what chance gives
_MIN_EXCESSES, _MAX_EXCEPTIONS = 10, 0.02  # that chance would give, and the proportion of those that is found
_MIN_Z, _MIN_SURPRISE = 4, 15  # the latter is about minus the log of the chance that blanks come first


def _follows(values: np.ndarray, data: Labelled) -> float:
    """Return the lesser of the rank correlations with the follow-up: in all rows, and among the events."""
    times, events = data.outcome.followup, data.outcome.y == 1
    if (events & ~np.isnan(values)).sum() < _MIN_EVENTS:
        return 0.0
    return min(rank_correlation(times, values), rank_correlation(times[events], values[events]))


def _alone(name: str, values: np.ndarray, dated: bool, data: Labelled) -> str | None:
    """Say how one column of numbers or dates gives the follow-up away, if it does."""
    times, correlation = data.outcome.followup, _follows(values, data)
    if correlation >= (_NAMED if names_follow_up(name) else _REPEATS):
        return f"it repeats that time (rank correlation {correlation:.2f})"
    if (shared := (values == times).mean()) >= _MIN_SHARED + 2 * (values == np.roll(times, 1)).mean():
        return f"it equals that time in {shared:.0%} of rows"
    by_chance = np.sort(times).searchsorted(values[~np.isnan(values)]).sum() / len(times)
    if by_chance >= _MIN_EXCESSES and (values > times).sum() <= _MAX_EXCEPTIONS * by_chance:
        return "it stays within that time, as the time of an earlier event does"
    if dated and correlation >= max(_LATER_DATE, _MIN_Z / np.sqrt(max(data.outcome.y.sum(), 1))):
        return f"it is later where that time is longer (rank correlation {correlation:.2f})"
    return None


def _is_a_later_visit(values: np.ndarray, data: Labelled) -> bool:
    """Whether a column is blank just where follow-up ended early, with the event or without."""
    blank, times, events = np.isnan(values), data.outcome.followup, data.outcome.y == 1
    if min((blank & events).sum(), (~blank & events).sum()) < _MIN_BLANKS:
        return False
    out_of_order = np.sort(times[~blank]).searchsorted(times[blank]).mean() / (~blank).sum()
    return bool(out_of_order <= _MAX_EXCEPTIONS and blank.sum() * np.log(len(blank)) >= _MIN_SURPRISE)


def _pairs(columns: dict[int, np.ndarray], data: Labelled) -> Iterator[tuple[int, int]]:
    """Yield each end and start whose difference is the follow-up, as with two ages."""
    places, values = list(columns)[:_MAX_PAIRED], np.array(list(columns.values())[:_MAX_PAIRED])
    for end, own in zip(places, values, strict=True):
        gaps = own - values
        rising = ((gaps < 0).mean(axis=1) < 0.02) & ((gaps > 0).mean(axis=1) > 0.3)
        from_zero = np.fmin.reduce(abs(gaps), axis=1) <= 0.25 * np.fmax.reduce(gaps, axis=1)
        for k in np.flatnonzero(rising & from_zero):
            together = _follows(gaps[k], data)
            if together >= _DIFFERENCE and together >= max(
                _follows(own, data), 0.05 - _follows(values[k], data)
            ):
                yield end, places[k]
                break


def check_end_of_follow_up(data: Labelled) -> Results:
    """Find the follow-up in other units, another event, a later visit, and a last date or age."""
    data = data.sample(_SAMPLE)
    case, source = data.case, data.outcome.task.followed["followup"]
    dates, names, profile = find_dates(data.whole), case.table.names, case.profile
    usable = (case.live & case.of_kind("numeric")) | case.of_kind("date")
    columns = {j: seconds[data.rows] for j, seconds in dates.items()}
    columns |= {
        j: case.column(j) for j in np.flatnonzero(usable & (profile.distinct >= _MIN_VALUES)).tolist()
    }
    found = {
        j: "it is blank where that time is short"
        for j in np.flatnonzero(case.live & (profile.filled < profile.rows)).tolist()
        if _is_a_later_visit(case.column(j), data)
    }
    found |= {j: how for j, own in columns.items() if (how := _alone(names[j], own, j in dates, data))}
    found |= {end: f"less '{names[start]}', it gives that time" for end, start in _pairs(columns, data)}
    for j in [j for j in found if j in columns and j not in dates]:
        sooner = (columns[j] < data.outcome.followup).astype(np.float64)
        for k in np.flatnonzero(case.live & (profile.distinct == 2)).tolist():
            if abs(rank_correlation(sooner, case.column(k))) >= _SAME_EVENT:
                found[k] = f"it marks the rows in which '{names[j]}' is shorter"
            elif all(map(names_event, name_words(names[k]) or [""])):
                found.setdefault(k, f"its name is that of another event, and '{names[j]}' may be its time")
    for j, how in found.items():
        message = f"'{names[j]}' is not known when the follow-up '{source}' starts: {how}."
        yield Finding(FOLLOW_UP, (names[j],), "excluded", message, {"repeats": source})
