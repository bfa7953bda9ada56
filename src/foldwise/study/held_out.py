"""The rows of a study and of its final check, which takes none that a `test` table shares with the data."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.checks.closing import Audited, as_features
from foldwise.checks.names import names_person
from foldwise.checks.overlap import Overlap, find_overlap
from foldwise.core.errors import InputError, warn
from foldwise.core.formatting import counted, quoted
from foldwise.core.options import Options
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.io.read import read_frame
from foldwise.schema.cells import distinct_cells
from foldwise.schema.kinds import type_ids
from foldwise.schema.missing import Missing
from foldwise.schema.names import find_columns, match_names
from foldwise.schema.new_data import DataIssues
from foldwise.schema.schema import Schema
from foldwise.schema.target import Target
from foldwise.study.followup import require_followed, with_times
from foldwise.study.weights import with_weights
from foldwise.tuning.dataset import Dataset
from foldwise.validation.covariates import Covariates, read_covariates

_OVERLAP = "Rows shared with the test table"


def file_name(data: Any) -> str | None:
    """Return a file's name without its folders, or None for a frame."""
    return Path(data).name if isinstance(data, str | os.PathLike) else None


def dropped_note(rows: int, target: Target) -> str:
    """Say that some rows have no outcome."""
    timed = f" or of '{target.followup.name}'" if target.followup else ""
    return f"Dropped {counted(rows, 'row')} with no value of '{target.name}'{timed}."


def with_target(
    frame: pd.DataFrame, name: str, target: Target, weights: str | None, notes: list[str]
) -> tuple[pd.DataFrame, Outcome, np.ndarray]:
    """Return the other columns, the outcome and the places of the rows that have a target and some weight."""
    outcome, rows = with_times(frame, target, *target.encode(frame[name]))
    if dropped := len(frame) - len(rows):
        notes.append(dropped_note(dropped, target))
    if weights is not None and len(rows):
        outcome, rows = with_weights(frame[weights], outcome, rows, notes)
    others = frame.drop(columns=name)
    return others if len(rows) == len(frame) else others.iloc[rows], outcome, rows


def unlabelled(rows: int, options: Options) -> dict[str, int]:
    """Account for the rows that `with_target` left out."""
    return {"with no outcome" + " or a weight of 0" * (options.weights is not None): rows}


def named_columns(table: Table, names: list[str]) -> Table:
    """Return the named columns, in the table's order."""
    wanted = set(names)
    return table.select(j for j, name in enumerate(table.names) if name in wanted)


def some_rows(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """Return the given rows, with the audit as it is."""
    if len(rows) == len(dataset.rows):
        return dataset
    table, outcome = dataset.table.take(rows), dataset.outcome.take(rows)
    return replace(dataset, table=table, outcome=outcome, rows=dataset.rows[rows])


def for_final_check(dataset: Dataset, rows: np.ndarray, groups: np.ndarray | None) -> Dataset:
    """Return the rows for the final check, with their own groups."""
    audit = replace(dataset.audit, groups=groups, times=None, removed=None)
    return replace(some_rows(dataset, rows), audit=audit, notes=(), dropped={})


def _with_new_levels(frame: pd.DataFrame, schema: Schema) -> Table:
    """Encode a frame in silence, with a code of its own for each level that the schema lacks."""
    table, own_names = schema.encode(frame, DataIssues()), match_names(schema.names, list(frame.columns))
    for column, values in zip(table.columns, table.values.T, strict=True):
        if column.levels and (unknown := np.isnan(values)).any():
            values[unknown] = len(column.levels) + distinct_cells(frame[own_names[column.name]])[0][unknown]
    return table


def _with_ids(schema: Schema, table: Table, subjects: list[str]) -> tuple[Schema, Table]:
    """Make labels of the subjects' numbers, so that another table's `207a` is not read as a number either."""
    columns, values = list(table.columns), table.values.copy(order="F")
    for j in map(table.names.index, subjects):
        if columns[j].kind == "numeric":
            values[:, j], typed = type_ids(columns[j].name, pd.Series(values[:, j]), Missing())
            columns[j] = typed.column
    return replace(schema, columns=tuple(columns)), replace(table, columns=tuple(columns), values=values)


def _overlap(
    frame: pd.DataFrame, schema: Schema, table: Table, audited: Audited, seed: int, notes: list[str]
) -> Overlap:
    """Compare a test table with the data. A person who has one row in each is a shared subject too."""
    audit = audited.audit
    keys = [
        f.columns[0]
        for f in audit.findings
        if f.code in ("identifier", "personal-data") and f.action == "excluded"
    ]
    present = match_names([*audited.subjects, *keys], list(frame.columns))
    if absent := [name for name in audited.subjects if name not in present]:
        notes.append(f"The test table has no column {quoted(absent)}, so it may share subjects unseen.")
        warn(notes[-1])
    subjects = [name for name in present if name in audited.subjects or names_person(name)]
    keys, names = [name for name in present if name not in subjects], [*audit.features, *present]
    if not names:
        return Overlap(np.arange(len(frame)), None, None)
    schema, table = _with_ids(schema.select(names), named_columns(table, names), subjects)
    traits = [name for f in audit.findings if f.evidence.get("how") == "values" for name in f.columns]
    return find_overlap(table, _with_new_levels(frame, schema), subjects, keys, traits, seed)


def _covariates(frame: pd.DataFrame, dataset: Dataset, options: Options, notes: list[str]) -> Covariates:
    """Read those of the study's subgroups and existing scores that a test table has."""
    wanted = list(dataset.covariates.subgroups), list(dataset.covariates.scores)
    by, against = (match_names(names, list(frame.columns)) for names in wanted)
    if absent := [name for names in wanted for name in names if name not in by | against]:
        notes.append(f"The test table has no column {quoted(absent)}, so the final check goes without.")
    stated = replace(options, by=list(by), against=list(against))
    return read_covariates(frame, stated, dataset.target.task, dataset.audit.group_columns)


def with_test(dataset: Dataset, schema: Schema, table: Table, audited: Audited, options: Options) -> Dataset:
    """Add the `test` table, less whatever it shares with the data. `schema` and `table` hold every column."""
    notes: list[str] = []
    frame = read_frame(options.test, [dataset.target.name], options, notes)
    [name] = find_columns([dataset.target.name], frame.columns, "test")
    left_out: list[str] = []
    weights = options.weights and match_names([options.weights], list(frame.columns)).get(options.weights)
    if options.weights and not weights:
        raise InputError(
            f"test: the table has no column '{options.weights}' of weights. Add it, with 1 in every row if "
            "they are a plain sample of the population."
        )
    others, outcome, rows = with_target(frame, name, dataset.target, weights, left_out)
    if not len(rows):
        raise InputError(f"test: no row has a value of '{name}', so none can be scored.")
    require_followed(outcome, 0, 0)
    features = as_features(dataset.schema.encode(others, issues := DataIssues(dataset.ranges)))
    issues.require_columns("leave it out of the study with --drop '{}'")
    issues.warn()
    notes += [f"In the test table: {note}" for note in (*left_out, *issues.notes())]
    test = replace(
        dataset,
        table=features,
        outcome=outcome,
        rows=rows,
        source=file_name(options.test),
        covariates=_covariates(frame, dataset, options, notes),
    )
    audit, overlap = dataset.audit, Overlap(np.arange(len(rows)), None, None)
    if audited.ungrouped:
        audit = replace(audit, inapplicable=audit.inapplicable | {_OVERLAP: "group is none"})
    elif (overlap := _overlap(others, schema, table, audited, options.seed, notes)).finding:
        audit = replace(audit, findings=(*audit.findings, overlap.finding))
    else:
        audit = replace(audit, passed=(*audit.passed, _OVERLAP))
    if not len(overlap.fresh):
        summary = "There is no test score: every test row, or its subject, is also in the data."
        return replace(dataset, audit=replace(audit, summary=(summary,)), notes=(*dataset.notes, *notes))
    dropped = unlabelled(len(frame) - len(rows), options)
    dropped["that the training table shares"] = len(rows) - len(overlap.fresh)
    test = replace(for_final_check(test, overlap.fresh, overlap.groups), dropped=dropped)
    return replace(dataset, audit=audit, notes=(*dataset.notes, *notes), test=test)
