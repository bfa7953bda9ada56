"""Read a time to an event: which status is the event, the follow-up, and the horizon."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.checks.names import name_words
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted, significant
from foldwise.core.options import Options
from foldwise.core.survival import Survival
from foldwise.core.task import Outcome
from foldwise.schema.cells import Cells
from foldwise.schema.infer_target import infer_target
from foldwise.schema.labels import affirmative, label_key
from foldwise.schema.missing import Missing
from foldwise.schema.names import find_columns, match_names
from foldwise.schema.target import Target, target_strays

_MIN_EVENTS, _MIN_FOLLOWED = 10, 5
_LIVING = {"alive", "living", "survived"}
_CENSORED = _LIVING | {"censored", "cens", "free", "no", "none", "not", "active"}
_EVENT = {"dead", "death", "died", "deceased", "event", "relapse", "relapsed", "recurrence", "recurred"}
_EVENT |= {"progressed", "progression", "failed", "failure", "churned"}
_PAIRS = ("0", "1"), ("False", "True"), ("no", "yes")


def _in_days(cells: pd.Series) -> pd.Series:
    return cells / pd.Timedelta(days=1) if cells.dtype.kind == "m" else cells


def _by_words(labels: tuple[str, ...]) -> int | None:
    """Say which of two labels is the event, if one speaks of censoring or, failing that, of an event."""
    censored, event = (
        [not known.isdisjoint(name_words(label)) for label in labels] for known in (_CENSORED, _EVENT)
    )
    if sum(censored) == 1:
        return censored.index(False)
    return event.index(True) if sum(event) == 1 else None


def _event(target: Target) -> int | None:
    """Say which of two labels is the event, if their words or their coding leave no doubt.

    A column such as `cens` or `relapse_free` marks the events in some tables, and the others in some.
    """
    named, coded = set(name_words(target.name)), affirmative(target.classes)
    if coded is None and (worded := _by_words(target.classes)) is not None:
        return worded
    if named & _LIVING or "free" in named or any(word.startswith("cens") for word in named):
        return 1 - coded if coded is not None and named - {"is"} <= _LIVING else None
    low, high = map(label_key, target.classes)
    numbered = (low == "0" and high.isdecimal()) or (low, high) == ("1", "2")  # the latter as in R's Surv
    return 1 if coded is None and numbered else coded


def _with_opposite(cells: pd.Series) -> pd.Series:
    """Add a cell of the other status to a column that has only one, as where no row is censored."""
    seen = {label_key(text).lower() for text in Cells.of(cells).without([""])}
    for pair in _PAIRS:
        if len(seen) == 1 and len(other := [label for label in pair if label.lower() not in seen]) == 1:
            cell = pair.index(other[0]) if cells.dtype.kind in "biuf" else other[0]
            return pd.concat([cells, pd.Series([cell]).astype(cells.dtype if cell != other[0] else "str")])
    return cells


def read_status(name: str, cells: pd.Series, options: Options, typed: bool) -> tuple[Target, list[str]]:
    """Read a status as two classes: censored, and then the event."""
    cells = _with_opposite(cells)
    plain = replace(options, task="classification", positive=None)
    target, notes = infer_target(name, cells, plain, typed)
    if len(target.classes) > 2:
        raise InputError(
            f"With followup, '{name}' must have two values, censored and the event, and it has "
            f"{quoted(target.classes)}. Competing risks are not modelled. Use relabel to count the other "
            "kinds of event as censored, or as the event, as in --relabel "
            f"'{target.classes[-1]}={target.classes[1]}'."
        )
    event = _event(target)
    if options.positive is not None:
        event = infer_target(name, cells, replace(plain, positive=options.positive), typed)[0].positive
    if event is None:
        raise InputError(
            f"Cannot tell which of {quoted(target.classes)} in '{name}' is the event, and which is censored. "
            f"Name the event, as in --positive '{target.classes[1]}'."
        )
    classes = target.classes[1 - event], target.classes[event]
    notes.append(f"Took '{classes[1]}' in '{name}' as the event, and '{classes[0]}' as censored.")
    if options.positive is None:
        notes[-1] += f" If it is the other way round, use --positive '{classes[0]}'."
    return replace(target, classes=classes, positive=1), notes


def _read_clock(name: str, cells: pd.Series, options: Options) -> tuple[Target, list[str]]:
    if cells.dtype.kind == "M":
        raise InputError(f"followup: '{name}' is a date. Give a duration, such as the days since entry.")
    if len(texts := Cells.of(cells).without([""])) < 2 or not any(map(re.compile(r"\d").search, texts)):
        raise InputError(
            f"followup: '{name}' must hold durations that vary, such as the days since entry, and it holds "
            f"{quoted(texts, 3) or 'nothing'}."
        )
    clock, notes = infer_target(name, _in_days(cells), Options(task="regression", missing=options.missing))
    return clock, notes + [f"'{name}' is counted in days."] * (cells.dtype.kind == "m")


def _times(clock: Target, cells: pd.Series) -> np.ndarray:
    """Return every row's follow-up, or NaN. Stray text is refused, since to drop its row could bias."""
    cells = _in_days(cells)
    if strays := target_strays(cells, Missing(clock.missing), clock.notation):
        raise InputError(
            f"followup: '{clock.name}' holds {quoted(strays, 3)}. Give each row a number, and mark censoring "
            "in the target."
        )
    (found, rows), times = clock.encode(cells), np.full(len(cells), np.nan)
    times[rows] = found.y
    if len(negative := np.flatnonzero(times < 0)):
        raise InputError(
            f"followup: '{clock.name}' is negative in {counted(len(negative), 'row')}, such as row "
            f"{negative[0] + 1:,}. Correct those, or if it is a code for missing, name it in --missing."
        )
    return times


def _default_horizon(times: np.ndarray) -> float:
    """Round the median follow-up down to two digits."""
    middle = float(np.quantile(times[times > 0], 0.5, method="lower"))
    unit = 10.0 ** (math.floor(math.log10(middle)) - 1)
    return min(float(f"{math.floor(middle / unit + 1e-9) * unit:.2g}"), middle)


def _read_horizon(stated: Any) -> float:
    horizon = (
        stated / pd.Timedelta(days=1)
        if hasattr(stated, "total_seconds")
        else pd.to_numeric(str(stated), "coerce")
    )
    if not 0 < horizon < np.inf:
        raise InputError(f"horizon must be a number above 0, in the unit of the follow-up; got {stated!r}.")
    return float(horizon)


def with_followup(target: Target, frame: pd.DataFrame, options: Options) -> tuple[Target, list[str]]:
    """Add the follow-up and the horizon to a status."""
    name, *more = find_columns(options.followup, frame.columns, "followup")
    if more or name == target.name:
        raise InputError("followup takes one column, of times, and the target is the status at that time.")
    clock, notes = _read_clock(name, frame[name], options)
    if options.horizon is not None:
        return replace(target, followup=clock, horizon=_read_horizon(options.horizon)), notes
    horizon = _default_horizon(_times(clock, frame[name]))
    notes.append(
        f"No horizon was given, so risks are for {name} = {significant(horizon, 10)}, about the median "
        "follow-up. To choose another, use --horizon."
    )
    return replace(target, followup=clock, horizon=horizon), notes


def with_times(
    frame: pd.DataFrame, target: Target, outcome: Outcome, rows: np.ndarray, column: str | None = None
) -> tuple[Outcome, np.ndarray]:
    """Give an outcome, whose `rows` are places in a frame, any follow-up. Rows that lack it are left out."""
    if target.followup is None or not len(rows):
        return outcome, rows
    name = column or target.followup.name
    if not (found := match_names([name], list(frame.columns))):
        raise InputError(f"The rows have no column '{name}' of follow-up times, so they cannot be scored.")
    times = _times(target.followup, frame[found[name]])[rows]
    timed = np.flatnonzero(~np.isnan(times))
    return replace(outcome, times=times).take(timed), rows[timed]


def require_followed(outcome: Outcome, events: int = _MIN_EVENTS, followed: int = _MIN_FOLLOWED) -> None:
    """Raise InputError unless so many rows have an event by the horizon, and so many outlast it."""
    if not isinstance(task := outcome.task, Survival):
        return
    early, late = (int(rows.sum()) for rows in (outcome.strata() == 1, outcome.strata() > 1))
    horizon, longest = (significant(time, 10) for time in (task.horizon, outcome.followup.max()))
    if task.horizon > outcome.followup.max():
        raise InputError(
            f"The horizon, {horizon}, is beyond the follow-up: the longest '{task.followup}' is {longest}. A "
            "risk by then cannot be estimated. It needs an earlier horizon, in the same unit."
        )
    if late < followed:
        raise InputError(
            f"Only {counted(late, 'row is', 'rows are')} followed to the horizon, {horizon}, without an "
            f"event, and it takes {followed}. Choose an earlier horizon."
        )
    if early < events:
        total = int(outcome.y.sum())
        raise InputError(
            f"There are too few events: {early:,} {task.by_horizon}, and it takes {events}."
            + f" All the follow-up, to {longest}, has {total:,}, so choose a later horizon."
            * (total >= events)
        )
