"""Run the checks in order: those that read no label, then the holdout, then the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from foldwise.checks.case import Case, Clock, Labelled, QuickFit, Results
from foldwise.checks.clocks import find_clock
from foldwise.checks.closing import Audited, close, holdout_clock, note_conflicts, without_undated
from foldwise.checks.codes import may_be_id, named_subjects
from foldwise.checks.combinations import check_class_combinations, check_number_combinations
from foldwise.checks.date_parts import find_date_parts
from foldwise.checks.dates import check_dates
from foldwise.checks.drift import check_drift
from foldwise.checks.duplicates import check_duplicates, check_partial_copies
from foldwise.checks.end_of_follow_up import check_end_of_follow_up
from foldwise.checks.findings import FOLLOW_UP, Finding, suspects
from foldwise.checks.follow_up import check_follow_up
from foldwise.checks.identifiers import check_identifiers, check_row_order
from foldwise.checks.identities import check_identities
from foldwise.checks.label_in_text import check_label_in_text, either_class, own_class, own_number
from foldwise.checks.labels import check_label_spelling, check_rare_classes
from foldwise.checks.ledger import Ledger
from foldwise.checks.missing_codes import check_missing_codes, check_target_codes
from foldwise.checks.near_duplicates import check_near_duplicates
from foldwise.checks.outliers import check_outliers, check_target_outliers
from foldwise.checks.panels import MIN_UNITS, find_panel
from foldwise.checks.personal import check_personal
from foldwise.checks.profile import Profile
from foldwise.checks.repeated_texts import check_repeated_texts
from foldwise.checks.restated import check_restated_classes, check_restated_numbers
from foldwise.checks.sets import sets_of
from foldwise.checks.shape import check_constants, check_width
from foldwise.checks.stated import StatedRoles, stated_times
from foldwise.checks.subjects import (
    check_doubtful_subjects,
    check_other_ids,
    check_subject_outcomes,
    check_subjects,
)
from foldwise.checks.suspicious import by_auc, by_cells, by_correlation, check_suspicious
from foldwise.checks.zeros import check_zeros
from foldwise.core.formatting import counted
from foldwise.core.options import Options
from foldwise.core.survival import Survival
from foldwise.core.table import Table
from foldwise.core.task import Binary, Classification, Multiclass, Outcome, Regression, Task
from foldwise.core.threads import serial_blas
from foldwise.schema.target import Target
from foldwise.splits.design import Split, draw_holdout

_SUBJECTS = "Repeated subjects"
COPY_CHECKS = {
    "Duplicate rows": check_duplicates,
    "Near-duplicate rows": check_near_duplicates,
    "Copies with a few cells changed": check_partial_copies,
    "Repeated texts": check_repeated_texts,
}
_UNLABELLED_CHECKS = (
    ("Dates", check_dates),
    (None, check_subjects),
    ("Identifiers", check_identifiers),
    ("Names and contact details", check_personal),
    ("Columns that track row order", check_row_order),
    ("Outliers", check_outliers),
    *COPY_CHECKS.items(),
    ("Codes for missing values", check_missing_codes),
    ("Constant columns", check_constants),
    ("More columns than rows", check_width),
)


def _variants(
    check: Callable[..., Results], *measures: object
) -> dict[type[Task], Callable[[Labelled], Results]]:
    """Give a check its measure for two classes, for more, and for regression."""
    return {
        kind: partial(check, m) for kind, m in zip((Binary, Multiclass, Regression), measures, strict=True)
    }


# Each title has a check for the kinds of task that it suits, and the first that fits is run.
_LABELLED_CHECKS: dict[str | None, dict[type[Task], Callable[[Labelled], Results]]] = {
    None: {Task: check_subject_outcomes},
    "Columns that restate the target": {
        Classification: check_restated_classes,
        Regression: check_restated_numbers,
    },
    "Columns that are zero for one class": {Classification: check_zeros},
    "Sums and ratios that give the target": {Regression: check_identities},
    "Follow-up time": {Survival: check_end_of_follow_up, Classification: check_follow_up},
    "Labels in text": _variants(check_label_in_text, either_class, own_class, own_number),
    # Leaks go first, because they would hide from a quick fit what the folds are worth.
    _SUBJECTS: {Task: check_doubtful_subjects},
    "Drift in time": {Task: check_drift},
    "Suspiciously good columns": _variants(check_suspicious, by_auc, by_cells, by_correlation),
    "Suspiciously good combinations": {
        Classification: check_class_combinations,
        Regression: check_number_combinations,
    },
    "Rare classes": {Classification: check_rare_classes},
    "Labels spelled in two ways": {Classification: check_label_spelling},
    "Codes for a missing target": {Regression: check_target_codes},
    "Outliers in the target": {Regression: check_target_outliers},
}


@dataclass(frozen=True, eq=False)
class AuditInput:
    """What is audited. `rows` are the rows' places in the user's table, and `index` was a frame's index.

    `local` holds the dates that have a time zone, as their own clocks showed them.
    """

    table: Table
    target: Target
    outcome: Outcome
    rows: np.ndarray
    index: tuple[str, ...] = ()
    local: dict[str, np.ndarray] = field(default_factory=dict)


def _open(given: AuditInput, stated_roles: StatedRoles, seed: int) -> Ledger:
    """Start from what the user stated."""
    table = given.table
    dropped = np.isin(table.names, stated_roles.drop)
    stated = np.isin(
        table.names,
        [
            *stated_roles.group,
            *stated_roles.weights,
            *stated_roles.followup,
            *filter(None, [stated_roles.time]),
        ],
    )
    case = Case(
        table,
        Profile.of(table),
        ~dropped,
        dropped & ~stated,
        seed=seed,
        subjects=stated_roles.group,
        rows=given.rows,
    )
    ledger = Ledger(case, stated_roles, dict.fromkeys(stated_roles.drop, "excluded"))
    ledger.roles |= dict.fromkeys(stated_roles.weights, "weights")
    ledger.roles |= dict.fromkeys(stated_roles.followup, "followup")
    for name in stated_roles.group:
        values = table.values[:, table.names.index(name)]
        ledger.bind(sets_of(values))
        ledger.retire(name, "group")
        if blank := int(np.isnan(values).sum()):
            message = f"'{name}' is blank in {counted(blank, 'row')}. Each counts as a group of its own."
            ledger.findings.append(Finding("blank-group", (name,), "noted", message, {"rows": blank}))
    if stated_roles.time is not None:
        ledger.times, ledger.ordered_by = stated_times(table, stated_roles.time), stated_roles.time
        ledger.retire(stated_roles.time, "time")
    return ledger


def _with_structure(case: Case, stated_roles: StatedRoles) -> Case:
    """Find the clock and the panel. A panel groups the folds, unless a calendar has too few units for that.

    Where the user has stated the time, or grouped by a clock, that is the question: no panel is sought.
    """
    if stated_roles.time is not None:
        return case
    case = replace(case, clock=find_clock(case))
    stated = [j for j in map(case.table.names.index, stated_roles.group) if may_be_id(case, j)]
    known = stated or named_subjects(case)
    panel = find_panel(case, known) if stated or not stated_roles.group else None
    if panel is None:
        return case
    clock = case.clock if case.clock and case.clock.sure else None
    if panel.calendar and not known and case.profile.distinct[panel.unit] < MIN_UNITS:
        return replace(case, clock=panel.clock if panel.sure else clock, panel=replace(panel, groups=False))
    return replace(case, clock=clock, panel=panel)


def _labelled(
    ledger: Ledger, given: AuditInput, options: Options, quick_fit: QuickFit
) -> tuple[Split, Labelled]:
    """Draw the holdout: whole groups, and the latest rows where there are times. Undated rows train."""
    whole, outcome, times = ledger.case, given.outcome, holdout_clock(ledger)[1]
    split = Split(np.arange(len(outcome)), np.arange(0))
    if options.holdout is not None:
        times = None if times is None else np.nan_to_num(times, nan=np.nanmin(times))
        split = draw_holdout(outcome, options.holdout, whole.groups, times, options.seed)
    rows = split.train
    table = whole.table if len(rows) == len(whole) else whole.table.take(rows)
    case = replace(whole, table=table, groups=None if whole.groups is None else whole.groups[rows])
    # A leak is a matter of rows, however much they weigh.
    return split, Labelled(
        case, given.target, replace(outcome.take(rows), weights=None), whole, rows, quick_fit
    )


def _clock_of_entry(opening: Case, ledger: Ledger) -> Clock | None:
    """Seek the clock again, since the one that was found only says when follow-up ended."""
    ends = np.isin(opening.table.names, [f.columns[0] for f in ledger.findings if f.code == FOLLOW_UP])
    return find_clock(replace(opening, live=opening.live & ~ends, dropped=opening.dropped & ~ends))


def _read_labels(
    ledger: Ledger, opening: Case, given: AuditInput, options: Options, quick_fit: QuickFit
) -> tuple[Split, Labelled]:
    """Set the holdout aside, and run the checks that read labels on the other rows.

    If they reveal subjects or a clock, the holdout is drawn again to respect those. `opening` is the case
    before any check ran.
    """
    split, data = _labelled(ledger, given, options, quick_fit)
    counters = np.isin(given.table.names, [f.columns[0] for f in ledger.findings if f.code == "row-order"])
    for title, checks in _LABELLED_CHECKS.items():
        if title == _SUBJECTS and ledger.knows_subjects:
            continue
        if not (suited := [check for kind, check in checks.items() if isinstance(given.outcome.task, kind)]):
            ledger.inapplicable[str(title)] = (
                f"it needs {next(kind for kind in checks if kind is not Survival).requirement}"
            )
            continue
        whole, ordered_by = ledger.case, holdout_clock(ledger)[0]
        named = np.isin(given.table.names, suspects(ledger.findings))  # these need no second mention
        dropped = whole.dropped | counters  # they may count subjects
        case = replace(data.case, live=whole.live & ~named, dropped=dropped, clock=whole.clock)
        ledger.run(title, suited[0], replace(data, case=case, whole=whole))
        if suited[0] is check_end_of_follow_up and whole.clock and not ledger.case.clock:
            ledger.case = replace(ledger.case, clock=_clock_of_entry(opening, ledger))
        if ledger.case.groups is not whole.groups or holdout_clock(ledger)[0] != ordered_by:
            split, data = _labelled(ledger, given, options, quick_fit)
    return split, data


def run_checks(given: AuditInput, options: Options, quick_fit: QuickFit) -> Audited:
    """Audit the columns other than the target, and settle roles, groups, times and the holdout.

    Outliers among the features are blanked in the table itself.
    """
    ledger = _open(given, StatedRoles.of(options, given.table.names, given.target.name), options.seed)
    with serial_blas, np.errstate(over="ignore", invalid="ignore"):  # a range may exceed the largest float
        ledger.case = opening = _with_structure(ledger.case, ledger.stated_roles)
        for title, check in _UNLABELLED_CHECKS:
            ledger.run(title, check, ledger.case)
        split, data = _read_labels(ledger, opening, given, options, quick_fit)
        split = without_undated(ledger, split)
        ledger.run(None, partial(check_other_ids, subjects=ledger.ids), ledger.case)
        dated = find_date_parts(ledger, data, given.local)
    for name in given.index:
        if name not in ledger.roles:
            ledger.retire(name, "excluded")
    note_conflicts(ledger, split, given.outcome, options, dated[1] if dated else None)
    return close(ledger, split, given.index, dated)
