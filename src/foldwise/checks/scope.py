"""Say which question a study's score answers, and name the option for the other."""

import shlex

from foldwise.checks.clocks import periods_of
from foldwise.checks.findings import SUBJECTS
from foldwise.checks.ledger import Ledger
from foldwise.checks.names import named_periods, names_measure, plural_of_subject
from foldwise.core.formatting import quoted

_MIN_PERIODS = 3  # for folds forward in time


def _periods(ledger: Ledger, name: str) -> str:
    case = ledger.case
    for clock in (case.clock, case.panel and case.panel.clock):
        if clock and clock.name == name:
            return clock.periods
    j = case.table.names.index(name)
    return periods_of(case.column(j)) if case.profile.kinds[j] == "date" else named_periods(name) or "periods"


def _other_question(ledger: Ledger, subjects: str, time: str | None) -> str:
    case, panel, stated_roles = ledger.case, ledger.case.panel, ledger.stated_roles
    if panel is None:
        return ""
    unit, clock = case.table.names[panel.unit], panel.clock
    if unit not in case.subjects:
        enough = time and case.profile.distinct[panel.unit] >= _MIN_PERIODS
        return (
            f"For new {plural_of_subject(unit)}, use --group {shlex.quote(unit)} --time none."
            if enough
            else ""
        )
    periods = case.profile.distinct[case.table.names.index(clock.name)]
    if periods < _MIN_PERIODS or (clock.periods == "periods" and names_measure(clock.name)):
        return ""
    if unit in stated_roles.group:
        options = f"--time {shlex.quote(clock.name)} --keep {shlex.quote(unit)} in place of --group"
    else:
        ungroup = "--group none" if unit in stated_roles.drop else f"--keep {shlex.quote(unit)}"
        options = f"--time {shlex.quote(clock.name)} {ungroup}"
    return f"For later {clock.periods} of the same {subjects}, use {options}."


def scope(ledger: Ledger) -> str:
    """Return a paragraph for the verdict, unless the folds are plain or only keep copies together."""
    columns = ledger.case.subjects
    unnamed = [f.columns for f in ledger.findings if f.code == SUBJECTS and f.action == "grouped"]
    subjects = plural_of_subject(columns[0]) if len(columns) == 1 else "subjects"
    time, claims, reasons = ledger.ordered_by, [], []
    if columns or unnamed:
        claims.append(f"new {subjects}")
        reasons.append(f"rows that share {quoted(columns or unnamed[0])} stay in one fold")
    if time:
        claims.append(f"later {_periods(ledger, time)}")
        reasons.append(f"each fold trains on the past of '{time}' and is tested on its future")
    if not claims:
        return ""
    text = f"The score is for {' in '.join(claims)}: {', and '.join(reasons)}."
    other = _other_question(ledger, subjects, time)
    if not other and time and not ledger.stated_roles.time:
        other = "For more rows from the same period, use --time none."
    return f"{text} {other}".strip()
