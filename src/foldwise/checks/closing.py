"""Close an audit: the rows that remain, the bound that copies set, and the roles of the columns."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from foldwise.checks.duplicates import equal_rows
from foldwise.checks.findings import Audit, Finding
from foldwise.checks.ledger import Ledger
from foldwise.checks.scope import scope
from foldwise.checks.sets import codes_of, first_rows
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, significant
from foldwise.core.options import Options
from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome, Regression
from foldwise.schema.date_parts import DateParts
from foldwise.splits.design import Split, draw_design


def count_conflicts(sets: np.ndarray, y: np.ndarray) -> int:
    """Count the sets that hold more than one label."""
    sets = codes_of(sets)
    return len(np.unique(sets[y != y[first_rows(sets)][sets]]))


def with_conflicts(finding: Finding, sets: np.ndarray, outcome: Outcome) -> Finding:
    """Add to a finding of copies how many of its sets hold more than one label."""
    conflicting = count_conflicts(sets, outcome.y)
    sentence = f"Labels conflict in {counted(conflicting, 'set')}." if conflicting else "Their labels agree."
    return finding.extended(sentence, conflicting_sets=conflicting)


def _least_rmse(sets: np.ndarray, outcome: Outcome) -> float:
    """Return the RMSE of the best prediction that is the same throughout each set."""
    sets, y, weights = codes_of(sets), outcome.y, outcome.row_weights
    return float(
        np.sqrt(outcome.mean((y - (np.bincount(sets, weights * y) / np.bincount(sets, weights))[sets]) ** 2))
    )


def _least_error_rate(sets: np.ndarray, outcome: Outcome) -> float:
    """Return the error rate of the best label that is the same throughout each set."""
    cells, cell = np.unique(codes_of(sets) * outcome.n_classes + outcome.y, return_inverse=True)
    sizes = np.bincount(cell, outcome.relative_weights)
    starts = np.flatnonzero(np.diff(cells // outcome.n_classes, prepend=-1))
    return float(1 - np.maximum.reduceat(sizes, starts).sum() / len(outcome))


def with_bound(finding: Finding, equal: np.ndarray, outcome: Outcome, folds: Sequence[np.ndarray]) -> Finding:
    """Add the best score that rows which are `equal` in every feature allow, if they set a limit.

    A score is a mean over the test rows of `folds`, which can be better than that of all rows together.
    """

    def least(measure: Callable[[np.ndarray, Outcome], float]) -> float:
        by_fold = [measure(equal[rows], outcome.take(rows)) for rows in folds]
        return min(measure(equal, outcome), float(np.mean(by_fold)))

    if isinstance(outcome.task, Regression):
        error = least(_least_rmse)
        step = 10 ** (np.floor(np.log10(error or 1)) - 2)
        limit, evidence = f"an RMSE under {significant(error // step * step, 3)}", {"rmse_floor": error}
    else:
        error = least(_least_error_rate)
        limit = f"more than {np.ceil(1000 * (1 - error) - 1e-9) / 1000:.1%} of the rows right"
        evidence = {"accuracy_ceiling": 1 - error}
    sentence = f"Because of rows that are equal in every feature, no model can get {limit}."
    return finding if error < 1e-12 else finding.extended(sentence, **evidence)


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


def holdout_clock(ledger: Ledger) -> tuple[str | None, np.ndarray | None]:
    """Return the column, if any, whose latest rows a holdout takes, and its times."""
    clock = ledger.case.clock
    if ledger.ordered_by or ledger.stated_roles.unordered or clock is None or not clock.sure:
        return ledger.ordered_by, ledger.times
    return clock.name, clock.times


def note_conflicts(
    ledger: Ledger, split: Split, outcome: Outcome, options: Options, parts: Table | None
) -> None:
    """Count the conflicts in each finding of copies, and give the first of them the bound on the score."""
    case, rows, outcome = ledger.case, split.train, outcome.take(split.train)
    for place, sets in ledger.copies.items():
        ledger.findings[place] = with_conflicts(ledger.findings[place], sets[rows], outcome)
    conflicting = [place for place in ledger.copies if ledger.findings[place].evidence["conflicting_sets"]]
    if not (conflicting and case.live.any()) or outcome.times is not None:
        return
    groups, times = (None if values is None else values[rows] for values in (case.groups, ledger.times))
    with suppress(InputError):  # the study will say why there can be no folds
        design = draw_design(outcome, groups, times, options.folds, options.repeats, options.seed)
        features = case.table.select(np.flatnonzero(case.live).tolist()).beside(parts)
        equal = equal_rows(features.values, np.arange(len(features.columns)))[rows]
        folds = [nest.outer.test for nest in design.nests]
        ledger.findings[conflicting[0]] = with_bound(ledger.findings[conflicting[0]], equal, outcome, folds)


def without_undated(ledger: Ledger, split: Split) -> Split:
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
    dated_by = holdout_clock(ledger)[0]
    how = f"the latest by '{dated_by}'" if dated_by else "at random"
    whole = "" if ledger.case.groups is None else ", with no group on both sides"
    note = f"Set aside {counted(len(split.test), 'row')} for the final check: {how}{whole}."
    if unused := len(ledger.case) - len(split.train) - len(split.test):
        note += f" That leaves {counted(unused, 'row')} unused."
    return (note,)


def close(
    ledger: Ledger, split: Split, index: tuple[str, ...], dated: tuple[DateParts, Table] | None
) -> Audited:
    """Sum up the ledger. `index` names the columns that were a frame's index."""
    table, groups, times = ledger.case.table, ledger.case.groups, ledger.times
    stated = {*ledger.stated_roles.drop, *ledger.stated_roles.group, ledger.stated_roles.time, *index}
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
        ledger.stated_roles.ungrouped,
        _holdout_note(ledger, split),
        groups if ledger.people is None else ledger.people,
        ledger.stated_roles.keep,
        dated,
    )


def as_feature(column: Column) -> Column:
    """Return a column as a learner sees it: a date is a number."""
    return replace(column, kind="numeric") if column.kind == "date" else column


def as_features(table: Table) -> Table:
    """Return a table whose dates are numbers."""
    return replace(table, columns=tuple(map(as_feature, table.columns)))
