"""Which parts of the date of the record are features: those that recur, and cannot leak the date itself."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from foldwise.checks.case import Case, Inapplicable, Labelled
from foldwise.checks.clocks import is_serial, is_year
from foldwise.checks.cycles import are_periods_shared, follows_cycle, recurring_parts, tells_outcome
from foldwise.checks.dates import SERIAL, date_code, find_dates
from foldwise.checks.findings import Finding
from foldwise.checks.ledger import Ledger
from foldwise.checks.names import named_periods, names_key, names_measure, names_other_date
from foldwise.checks.profile import Profile
from foldwise.checks.sets import is_nested
from foldwise.checks.suspicious import by_cells, check_suspicious
from foldwise.core.table import Table
from foldwise.schema.date_parts import DAY, DAY_COUNT, TREND, DateCode, DateParts

_MIN_DAYS = 56  # fewer may be the days of a month, or of a stay
_MAX_LEAD = 180 * DAY


def _day_code(case: Case, j: int, clock: bool) -> DateCode | None:
    """Say how a column gives the day, if it does. Only a `clock` is taken for a serial without its name."""
    if (code := date_code(case, j)) or case.profile.kinds[j] != "numeric":
        return code
    name, profile = case.table.names[j], case.profile
    named = named_periods(name) == "days" and not names_measure(name)
    if (named or clock) and is_serial(case, j):
        return SERIAL
    return DAY_COUNT if named and profile.whole[j] and profile.high[j] - profile.low[j] >= _MIN_DAYS else None


def _record_column(ledger: Ledger) -> int | None:
    """Return the column that says when each row was recorded, or else a feature that numbers the days."""
    case = ledger.case
    clocks = [clock.name for clock in (case.clock, case.panel and case.panel.clock) if clock and clock.sure]
    if name := ledger.ordered_by or next(iter(clocks), None):
        return case.table.names.index(name)
    counts = np.flatnonzero(case.fine & case.profile.whole).tolist()
    return next(
        (j for j in counts if named_periods(case.table.names[j]) == "days" and _day_code(case, j, False)),
        None,
    )


def _earliest(case: Case, j: int) -> int:
    """Return an order's date for a delivery's, or the like: the later one may follow from the outcome."""
    possible = (case.profile.filled >= 0.9 * len(case)) & ~case.of_kind("categorical")
    dates = find_dates(replace(case, live=possible, dropped=possible))
    leads = {j: 0.0}
    for k in dates.keys() - {j} if j in dates else ():
        lead = dates[j] - dates[k]
        if (
            (lead >= 0).mean() > 0.8
            and np.nanmedian(lead) <= _MAX_LEAD
            and not names_other_date(case.table.names[k])
            and (dates[k] == dates[j] // DAY * DAY).mean() < 0.9  # the same date, without its time
        ):
            leads[k] = float(np.nanmean(lead))
    return max(leads, key=leads.__getitem__)


def _is_leak(ledger: Ledger, name: str) -> bool:
    """Whether a column was excluded for more than being a date or a counter."""
    reasons = {f.code for f in ledger.findings if f.action == "excluded" and name in f.columns}
    return not reasons <= {"date", "identifier", "row-order"}


def _steps_are_days(case: Case, j: int, seconds: np.ndarray, data: Labelled) -> bool:
    """Whether a clock that does not say what it counts, such as `t`, shows a weekly cycle."""
    name, profile = case.table.names[j], case.profile
    bare = (
        profile.whole[j]
        and profile.distinct[j] >= _MIN_DAYS
        and not (named_periods(name) or is_year(case, j))
    )
    return bool(bare and not names_key(name)) and follows_cycle(["mod 7"], seconds, data.outcome)


def _has_trend(ledger: Ledger, name: str, code: DateCode | None) -> bool:
    """Whether the folds go forward along a column that is surely a time, and is no feature already."""
    clock = ledger.case.clock
    sure = code or ledger.stated_roles.time or (clock and clock.sure)
    return bool(
        name == ledger.ordered_by
        and sure
        and (code or not names_key(name))
        and name not in ledger.stated_roles.keep
    )


def _origin(seconds: np.ndarray, code: DateCode) -> float:
    """Return the start of the first year, which is nobody's own date."""
    if code == DAY_COUNT:
        return 0.0
    year = np.datetime64(int(np.nanmin(seconds)), "s").astype("datetime64[Y]")
    return float(year.astype("datetime64[s]").astype(np.int64))


def _is_new(case: Case, values: np.ndarray) -> bool:
    """Whether no feature says the same already, as a `weekday` beside the date does."""
    distinct = len(np.unique(values[~np.isnan(values)]))
    alike = np.flatnonzero(case.live & (case.profile.distinct == distinct)).tolist()
    return not any(is_nested(case.column(k), values) for k in alike)


def _note_suspicious(ledger: Ledger, data: Labelled, table: Table) -> None:
    live = np.array([column.kind != "numeric" for column in table.columns])
    case = Case(table.take(data.rows), Profile.of(table), live, ~live, data.case.groups, data.case.seed)
    with suppress(Inapplicable):
        found = check_suspicious(by_cells, replace(data, case=case))
        ledger.findings += [f for f in found if isinstance(f, Finding)]


def find_date_parts(
    ledger: Ledger, data: Labelled, local: dict[str, np.ndarray]
) -> tuple[DateParts, Table] | None:
    """Choose the parts, and return them for every row. `local` has the dates that differ from UTC."""
    case, record = ledger.case, _record_column(ledger)
    if record is None or case.profile.kinds[record] not in ("date", "numeric"):
        return None
    j = _earliest(case, record)
    name, ordering = case.table.names[j], case.table.names[j] == ledger.ordered_by
    if name in (*ledger.stated_roles.drop, *case.subjects) or _is_leak(ledger, name):
        return None
    code = _day_code(case, j, ordering or bool(case.clock and case.clock.name == name))
    seconds = local[name] if name in local else (code or DAY_COUNT).seconds(case.column(j))
    studied = seconds[data.rows]
    if not ordering and tells_outcome(np.isnan(studied).astype(np.intp), data.outcome):
        return None
    parts = recurring_parts(studied, code) if code else []
    if not code and ordering and _steps_are_days(case, j, studied, data):
        parts = ["mod 7"]
    if ledger.ordered_by is None and are_periods_shared(parts, studied, data.outcome):
        return None
    found = DateParts(case.table.columns[j], code or DAY_COUNT, ())
    parts = [
        part for part in parts if _is_new(case, replace(found, parts=(part,)).table(seconds).values[:, 0])
    ]
    if _has_trend(ledger, name, code):
        found, parts = replace(found, origin=_origin(seconds, found.code)), [*parts, TREND]
    found = replace(found, parts=tuple(parts))
    if not parts or not {*case.table.names, data.target.name}.isdisjoint(found.names):
        return None
    _note_suspicious(ledger, data, table := found.table(seconds))
    return found, table
