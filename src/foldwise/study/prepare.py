"""From the user's table to the rows and columns that a study resamples."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.checks.names import names_person
from foldwise.checks.overlap import Overlap, find_overlap
from foldwise.checks.run import Audited, Given, as_features, run_checks
from foldwise.errors import InputError, counted, quoted, warn
from foldwise.options import Options
from foldwise.resampling.results import Dataset
from foldwise.study.privacy import without_rare
from foldwise.study.quick_fit import error_ratio
from foldwise.tables.cells import distinct_cells
from foldwise.tables.codebook import codebook_of
from foldwise.tables.date_parts import DateCode, DateParts, without_zone
from foldwise.tables.kinds import type_ids
from foldwise.tables.missing import Missing
from foldwise.tables.names import find_columns, match_names
from foldwise.tables.new_data import Oddities
from foldwise.tables.read import read_frame
from foldwise.tables.reading import Reading, Witnesses
from foldwise.tables.row_labels import INDEX_COLUMNS
from foldwise.tables.schema import Schema, check_levels, type_frame
from foldwise.tables.spellings import spellings_note
from foldwise.tables.table import Outcome, Table
from foldwise.tables.target import Target, infer_target

_OVERLAP = "Rows shared with the test table"


def _source(data: Any) -> str | None:
    return Path(data).name if isinstance(data, str | os.PathLike) else None


def _with_target(frame: pd.DataFrame, name: str, target: Target) -> tuple[pd.DataFrame, Outcome, np.ndarray]:
    """Return the other columns, the outcome and the places of the rows that have a target."""
    outcome, rows = target.encode(frame[name])
    others = frame.drop(columns=name)
    return others if len(rows) == len(frame) else others.iloc[rows], outcome, rows


def _named(table: Table, names: list[str]) -> Table:
    wanted = set(names)
    return table.select(j for j, name in enumerate(table.names) if name in wanted)


def _part(dataset: Dataset, rows: np.ndarray) -> Dataset:
    if len(rows) == len(dataset.rows):
        return dataset
    table, outcome = dataset.table.take(rows), dataset.outcome.take(rows)
    return replace(dataset, table=table, outcome=outcome, rows=dataset.rows[rows])


def _for_final_check(dataset: Dataset, rows: np.ndarray, groups: np.ndarray | None) -> Dataset:
    audit = replace(dataset.audit, groups=groups, times=None, removed=None)
    return replace(_part(dataset, rows), audit=audit, notes=())


def _with_new_levels(frame: pd.DataFrame, schema: Schema) -> Table:
    """Encode a frame in silence, with a code of its own for each level that the schema lacks."""
    table, own_names = schema.encode(frame, Oddities()), match_names(schema.names, list(frame.columns))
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
    schema, table = _with_ids(schema.select(names), _named(table, names), subjects)
    traits = [name for f in audit.findings if f.evidence.get("how") == "values" for name in f.columns]
    return find_overlap(table, _with_new_levels(frame, schema), subjects, keys, traits, seed)


def _with_test(dataset: Dataset, schema: Schema, table: Table, audited: Audited, options: Options) -> Dataset:
    """Add the `test` table, less whatever it shares with the data. `schema` and `table` hold every column."""
    notes: list[str] = []
    frame = read_frame(options.test, [dataset.target.name], options, notes)
    [name] = find_columns([dataset.target.name], frame.columns, "test")
    others, outcome, rows = _with_target(frame, name, dataset.target)
    if not len(rows):
        raise InputError(f"test: no row has a value of '{name}', so none can be scored.")
    if unscored := len(frame) - len(rows):
        notes.append(f"Left out {counted(unscored, 'test row')} whose '{name}' is blank.")
    features = as_features(dataset.schema.encode(others, oddities := Oddities(dataset.ranges)))
    oddities.require_columns("leave it out of the study with --drop '{}'")
    oddities.warn()
    notes += [f"In the test table: {note}" for note in oddities.notes()]
    test = replace(dataset, table=features, outcome=outcome, rows=rows, source=_source(options.test))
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
    test = _for_final_check(test, overlap.fresh, overlap.groups)
    return replace(dataset, audit=audit, notes=(*dataset.notes, *notes), test=test)


def _local_dates(frame: pd.DataFrame, schema: Schema) -> dict[str, np.ndarray]:
    """Read again, by their own clocks, the dates that have a time zone."""
    dates = [c for c in schema.columns if c.kind == "date" and without_zone(frame[c.name]) is not None]
    readers = (DateParts(c, DateCode(), (), reading=schema.readings.get(c.name, Reading())) for c in dates)
    return {one.source.name: one.read(frame[one.source.name], Witnesses(frame))[0] for one in readers}


def _date_note(parts: DateParts) -> str:
    name = parts.source.name
    return (
        f"The features include {quoted(parts.names)}, so new data needs '{name}'. To do without, use "
        f"--drop '{name}'."
    )


def examine(data: Any, target_name: str, options: Options) -> Dataset:
    """Read, type and audit a table, whether or not any feature is left."""
    if options.holdout is not None and options.test is not None:
        raise InputError("Give holdout or test, not both: each provides the rows for the one final check.")
    notes: list[str] = []
    frame = read_frame(data, [target_name], options, notes)
    [name] = find_columns([target_name], frame.columns, "target")
    find_columns(options.verbatim, frame.columns, "verbatim")
    if frame.shape[1] == 1:
        raise InputError(
            f"The table has no column but the target '{name}', so there is nothing to learn from."
        )
    target, target_notes = infer_target(name, frame[name], options, typed=_source(data) is None)
    others, outcome, rows = _with_target(frame, name, target)
    if len(rows) < 2:
        raise InputError(f"Only {counted(len(rows), 'row has', 'rows have')} a value of '{name}'.")
    if dropped := len(frame) - len(rows):
        notes.append(f"Dropped {counted(dropped, 'row')} with no value of '{name}'.")
    index = tuple(name for name in frame.attrs.get(INDEX_COLUMNS, ()) if name in others)
    schema, table, typing_notes = type_frame(others, options)
    labels = codebook_of(frame).labels
    cells = others if table.merged else None
    local = _local_dates(others, schema)
    del frame, others  # on a long table the cells take more memory than all that follows
    given, quick_fit = (
        Given(table, target, outcome, rows, index, local),
        partial(error_ratio, seed=options.seed),
    )
    audited = run_checks(given, options, quick_fit)
    if ids := [name for name in audited.subjects if name in table.merged]:
        schema, table, typing_notes = type_frame(cells, options, ids)
        audited = run_checks(replace(given, table=table), options, quick_fit)
    schema = schema.bounded(audited.audit.bounds)
    audit, notes = audited.audit, [*notes, *target_notes, *typing_notes, *audited.notes]
    used, features, pooling = without_rare(
        schema.select(audit.features),
        as_features(_named(table, audit.features)),
        audited.people,
        audited.rows.train,
        audited.kept,
    )
    notes += [
        spellings_note(n, reading.spellings) for n, reading in used.readings.items() if reading.spellings
    ]
    if audited.dated:
        parts = replace(
            audited.dated[0], reading=schema.readings.get(audited.dated[0].source.name, Reading())
        )
        features = features.beside(audited.dated[1])
        used = replace(used, columns=used.columns + parts.columns, date_parts=parts)
        notes.append(_date_note(parts))
    whole = Dataset(
        target, used, features, outcome, rows, audit, _source(data), (*notes, *pooling), labels=labels
    )
    dataset = _part(whole, audited.rows.train)
    if len(audited.rows.test):
        return replace(dataset, test=_for_final_check(whole, audited.rows.test, audited.held_groups))
    return dataset if options.test is None else _with_test(dataset, schema, table, audited, options)


def _require_features(dataset: Dataset) -> None:
    """Say why, if no column is left that a learner could use."""
    audit = dataset.audit
    constant = [name for f in audit.findings if f.code == "constant-column" for name in f.columns]
    if len(constant) < len(dataset.table.columns):
        return
    removals = [f for f in audit.findings if f.undo and f.undo.startswith("--keep")]
    reasons = [f.message for f in removals[:5]] + [f"There is no variation in {quoted(constant)}."] * bool(
        constant
    )
    explained = {*constant, *(name for f in removals for name in f.columns)}
    if stated := [name for name in audit.roles if name not in explained]:
        reasons.append(f"The options leave out {quoted(stated)}.")
    way_out = f"If a column is a true predictor, say so, as in {removals[0].undo}." if removals else ""
    raise InputError(
        f"No column is left to predict '{dataset.target.name}' from. {' '.join(reasons)} {way_out}".strip()
    )


def prepare(data: Any, target_name: str, options: Options) -> Dataset:
    """Return the audited rows and columns that a study resamples, with those for its final check."""
    dataset = examine(data, target_name, options)
    _require_features(dataset)
    check_levels(dataset.schema.columns)
    return dataset
