"""Run the checks in order: those that read no label, then the holdout, then the rest."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from foldwise.checks.case import Case, Labelled, QuickFit
from foldwise.checks.clocks import find_clock
from foldwise.checks.codes import may_be_id, named_subjects
from foldwise.checks.combinations import check_combinations
from foldwise.checks.conflicts import with_bound, with_conflicts
from foldwise.checks.date_parts import find_date_parts
from foldwise.checks.dates import check_dates
from foldwise.checks.drift import check_drift
from foldwise.checks.duplicates import check_duplicates, equal_rows
from foldwise.checks.findings import Audit, Finding, suspects
from foldwise.checks.follow_up import check_follow_up
from foldwise.checks.identifiers import check_identifiers
from foldwise.checks.identities import check_identities
from foldwise.checks.label_in_text import check_label_in_text
from foldwise.checks.labels import check_label_spelling, check_rare_classes
from foldwise.checks.ledger import Ledger
from foldwise.checks.missing_codes import check_missing_codes, check_target_codes
from foldwise.checks.near_duplicates import check_near_duplicates
from foldwise.checks.outliers import check_outliers, check_target_outliers
from foldwise.checks.panels import MIN_UNITS, find_panel
from foldwise.checks.partial_copies import check_partial_copies
from foldwise.checks.personal import check_personal
from foldwise.checks.profile import Profile
from foldwise.checks.repeated_texts import check_repeated_texts
from foldwise.checks.restated import check_restated
from foldwise.checks.row_order import check_row_order
from foldwise.checks.scope import scope
from foldwise.checks.sets import codes_of, sets_of
from foldwise.checks.shape import check_constants, check_width
from foldwise.checks.stated import Wishes, stated_times
from foldwise.checks.subjects import (
    check_doubtful_subjects,
    check_other_ids,
    check_subject_outcomes,
    check_subjects,
)
from foldwise.checks.suspicious import check_suspicious
from foldwise.checks.zeros import check_zeros
from foldwise.errors import InputError, counted
from foldwise.options import Options
from foldwise.splits.design import Split, draw_design, draw_holdout
from foldwise.tables.date_parts import DateParts
from foldwise.tables.table import Column, Outcome, Table
from foldwise.tables.target import Target
from foldwise.threads import serial_blas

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
_LABELLED_CHECKS = (
    (None, check_subject_outcomes),
    ("Columns that restate the target", check_restated),
    ("Columns that are zero for one class", check_zeros),
    ("Sums and ratios that give the target", check_identities),
    ("Follow-up time", check_follow_up),
    ("Labels in text", check_label_in_text),
    # Leaks go first, because they would hide from a quick fit what the folds are worth.
    ("Repeated subjects", check_doubtful_subjects),
    ("Drift in time", check_drift),
    ("Suspiciously good columns", check_suspicious),
    ("Suspiciously good combinations", check_combinations),
    ("Rare classes", check_rare_classes),
    ("Labels spelled in two ways", check_label_spelling),
    ("Codes for a missing target", check_target_codes),
    ("Outliers in the target", check_target_outliers),
)


@dataclass(frozen=True, eq=False)
class Audited:
    """An audit, the rows that it is about, and those held out, with their groups.

    `subjects` are the columns whose values name groups, and `ungrouped` says that the user wants none.
    `people` gives every row's subject, even where the folds ignore it, and `kept` are the columns in `keep`.
    `dated` holds the features that the date gives, for every row.
    """

    audit: Audit
    rows: Split
    held_groups: np.ndarray | None
    subjects: tuple[str, ...]
    ungrouped: bool
    notes: tuple[str, ...]
    people: np.ndarray | None
    kept: tuple[str, ...]
    dated: tuple[DateParts, Table] | None


@dataclass(frozen=True, eq=False)
class Given:
    """What is audited. `rows` are the rows' places in the user's table, and `index` was a frame's index.

    `local` holds the dates that have a time zone, as their own clocks showed them.
    """

    table: Table
    target: Target
    outcome: Outcome
    rows: np.ndarray
    index: tuple[str, ...] = ()
    local: dict[str, np.ndarray] = field(default_factory=dict)


def _open(given: Given, wishes: Wishes, seed: int) -> Ledger:
    """Start from what the user stated."""
    table = given.table
    dropped = np.isin(table.names, wishes.drop)
    stated = np.isin(table.names, [*wishes.group, *filter(None, [wishes.time])])
    case = Case(
        table,
        Profile.of(table),
        ~dropped,
        dropped & ~stated,
        seed=seed,
        subjects=wishes.group,
        rows=given.rows,
    )
    ledger = Ledger(case, wishes, dict.fromkeys(wishes.drop, "excluded"))
    for name in wishes.group:
        values = table.values[:, table.names.index(name)]
        ledger.bind(sets_of(values))
        ledger.retire(name, "group")
        if blank := int(np.isnan(values).sum()):
            message = f"'{name}' is blank in {counted(blank, 'row')}. Each counts as a group of its own."
            ledger.findings.append(Finding("blank-group", (name,), "noted", message, {"rows": blank}))
    if wishes.time is not None:
        ledger.times, ledger.ordered_by = stated_times(table, wishes.time), wishes.time
        ledger.retire(wishes.time, "time")
    return ledger


def _with_structure(case: Case, wishes: Wishes) -> Case:
    """Find the clock and the panel. A panel groups the folds, unless a calendar has too few units for that.

    Where the user has stated the time, or grouped by a clock, that is the question: no panel is sought.
    """
    if wishes.time is not None:
        return case
    case = replace(case, clock=find_clock(case))
    stated = [j for j in map(case.table.names.index, wishes.group) if may_be_id(case, j)]
    known = stated or named_subjects(case)
    panel = find_panel(case, known) if stated or not wishes.group else None
    if panel is None:
        return case
    clock = case.clock if case.clock and case.clock.sure else None
    if panel.calendar and not known and case.profile.distinct[panel.unit] < MIN_UNITS:
        return replace(case, clock=panel.clock if panel.sure else clock, panel=replace(panel, groups=False))
    return replace(case, clock=clock, panel=panel)


def _labelled(ledger: Ledger, given: Given, options: Options, quick_fit: QuickFit) -> tuple[Split, Labelled]:
    """Draw the holdout: whole groups, and the latest rows where there are times. Undated rows train."""
    whole, outcome, times = ledger.case, given.outcome, _holdout_clock(ledger)[1]
    split = Split(np.arange(len(outcome)), np.arange(0))
    if options.holdout is not None:
        times = None if times is None else np.nan_to_num(times, nan=np.nanmin(times))
        split = draw_holdout(outcome, options.holdout, whole.groups, times, options.seed)
    rows = split.train
    table = whole.table if len(rows) == len(whole) else whole.table.take(rows)
    case = replace(whole, table=table, groups=None if whole.groups is None else whole.groups[rows])
    return split, Labelled(case, given.target, outcome.take(rows), whole, rows, quick_fit)


def _holdout_clock(ledger: Ledger) -> tuple[str | None, np.ndarray | None]:
    clock = ledger.case.clock
    if ledger.ordered_by or ledger.wishes.unordered or clock is None or not clock.sure:
        return ledger.ordered_by, ledger.times
    return clock.name, clock.times


def _read_labels(
    ledger: Ledger, given: Given, options: Options, quick_fit: QuickFit
) -> tuple[Split, Labelled]:
    """Set the holdout aside, and run the checks that read labels on the other rows.

    If they reveal subjects or a clock, the holdout is drawn again to respect those.
    """
    split, data = _labelled(ledger, given, options, quick_fit)
    counters = np.isin(given.table.names, [f.columns[0] for f in ledger.findings if f.code == "row-order"])
    for title, check in _LABELLED_CHECKS:
        if check is check_doubtful_subjects and ledger.knows_subjects:
            continue
        whole, ordered_by = ledger.case, _holdout_clock(ledger)[0]
        named = np.isin(given.table.names, suspects(ledger.findings))  # these need no second mention
        dropped = whole.dropped | counters  # they may count subjects
        case = replace(data.case, live=whole.live & ~named, dropped=dropped, clock=whole.clock)
        ledger.run(title, check, replace(data, case=case, whole=whole))
        if ledger.case.groups is not whole.groups or _holdout_clock(ledger)[0] != ordered_by:
            split, data = _labelled(ledger, given, options, quick_fit)
    return split, data


def _note_conflicts(
    ledger: Ledger, split: Split, outcome: Outcome, options: Options, parts: Table | None
) -> None:
    """Count the conflicts in each finding of copies, and give the first of them the bound on the score."""
    case, rows, outcome = ledger.case, split.train, outcome.take(split.train)
    for place, sets in ledger.copies.items():
        ledger.findings[place] = with_conflicts(ledger.findings[place], sets[rows], outcome)
    conflicting = [place for place in ledger.copies if ledger.findings[place].evidence["conflicting_sets"]]
    if not (conflicting and case.live.any()):
        return
    groups, times = (None if values is None else values[rows] for values in (case.groups, ledger.times))
    with suppress(InputError):  # the study will say why there can be no folds
        design = draw_design(outcome, groups, times, options.folds, options.repeats, options.seed)
        features = case.table.select(np.flatnonzero(case.live).tolist()).beside(parts)
        equal = equal_rows(features.values, np.arange(len(features.columns)))[rows]
        folds = [nest.outer.test for nest in design.nests]
        ledger.findings[conflicting[0]] = with_bound(ledger.findings[conflicting[0]], equal, outcome, folds)


def _without_undated(ledger: Ledger, split: Split) -> Split:
    """Leave out the rows that have no time: wherever they were put, they might show a model its future."""
    if ledger.times is None or not (undated := np.isnan(ledger.times)).any():
        return split
    count = int(undated.sum())
    message = f"Left out {counted(count, 'row')} with no time, which no fold forward in time can place."
    ledger.findings.append(Finding("blank-time", (), "excluded", message, {"rows": count}, "--time none"))
    return Split(split.train[~undated[split.train]], split.test[~undated[split.test]])


def _holdout_note(ledger: Ledger, split: Split) -> tuple[str, ...]:
    if not len(split.test):
        return ()
    dated_by = _holdout_clock(ledger)[0]
    how = f"the latest by '{dated_by}'" if dated_by else "at random"
    whole = "" if ledger.case.groups is None else ", with no group on both sides"
    note = f"Set aside {counted(len(split.test), 'row')} for the final check: {how}{whole}."
    if unused := len(ledger.case) - len(split.train) - len(split.test):
        note += f" That leaves {counted(unused, 'row')} unused."
    return (note,)


def _close(
    ledger: Ledger, split: Split, index: tuple[str, ...], dated: tuple[DateParts, Table] | None
) -> Audited:
    table, groups, times = ledger.case.table, ledger.case.groups, ledger.times
    stated = {*ledger.wishes.drop, *ledger.wishes.group, ledger.wishes.time, *index}
    removed = [j for j, name in enumerate(table.names) if name in ledger.roles and name not in stated]
    audit = Audit(
        tuple(ledger.findings),
        {column.name: ledger.roles.get(column.name, as_feature(column).kind) for column in table.columns},
        None if groups is None else codes_of(groups[split.train]),
        None if times is None else times[split.train],
        tuple(ledger.passed),
        ledger.inapplicable,
        as_features(table.select(removed)).take(split.train) if removed else None,
        scope=scope(ledger),
        not_found=ledger.not_found,
        bounds=ledger.bounds,
    )
    held_groups = None if groups is None else codes_of(groups[split.test])
    return Audited(
        audit,
        split,
        held_groups,
        ledger.case.subjects,
        ledger.wishes.ungrouped,
        _holdout_note(ledger, split),
        groups if ledger.people is None else ledger.people,
        ledger.wishes.keep,
        dated,
    )


def as_feature(column: Column) -> Column:
    """Return a column as a learner sees it: a date is a number."""
    return replace(column, kind="numeric") if column.kind == "date" else column


def as_features(table: Table) -> Table:
    """Return a table whose dates are numbers."""
    return replace(table, columns=tuple(map(as_feature, table.columns)))


def run_checks(given: Given, options: Options, quick_fit: QuickFit) -> Audited:
    """Audit the columns other than the target, and settle roles, groups, times and the holdout.

    Outliers among the features are blanked in the table itself.
    """
    ledger = _open(given, Wishes.of(options, given.table.names, given.target.name), options.seed)
    with serial_blas, np.errstate(over="ignore", invalid="ignore"):  # a range may exceed the largest float
        ledger.case = _with_structure(ledger.case, ledger.wishes)
        for title, check in _UNLABELLED_CHECKS:
            ledger.run(title, check, ledger.case)
        split, data = _read_labels(ledger, given, options, quick_fit)
        split = _without_undated(ledger, split)
        ledger.run(None, partial(check_other_ids, subjects=ledger.ids), ledger.case)
        dated = find_date_parts(ledger, data, given.local)
    for name in given.index:
        if name not in ledger.roles:
            ledger.retire(name, "excluded")
    _note_conflicts(ledger, split, given.outcome, options, dated[1] if dated else None)
    return _close(ledger, split, given.index, dated)
