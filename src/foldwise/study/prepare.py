"""From the user's table to the rows and columns that a study resamples."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foldwise.checks.closing import as_features
from foldwise.checks.run import AuditInput, run_checks
from foldwise.checks.stated import StatedRoles
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.options import Options
from foldwise.io.frames import INDEX_COLUMNS, with_column
from foldwise.io.read import read_frame
from foldwise.schema.codebook import codebook_of
from foldwise.schema.date_parts import DateCode, DateParts, without_zone
from foldwise.schema.labels import default_positive, spellings_note
from foldwise.schema.names import find_columns
from foldwise.schema.parse import CellFormat, FormatClues
from foldwise.schema.schema import Schema, check_levels, type_frame
from foldwise.study.followup import require_followed
from foldwise.study.held_out import (
    file_name,
    for_final_check,
    named_columns,
    some_rows,
    unlabelled,
    with_target,
    with_test,
)
from foldwise.study.privacy import without_rare
from foldwise.study.quick_fit import error_ratio
from foldwise.study.target import read_target
from foldwise.study.weights import weights_note
from foldwise.tuning.dataset import Dataset
from foldwise.validation.covariates import read_covariates


def _local_dates(frame: pd.DataFrame, schema: Schema) -> dict[str, np.ndarray]:
    """Read again, by their own clocks, the dates that have a time zone."""
    dates = [c for c in schema.columns if c.kind == "date" and without_zone(frame[c.name]) is not None]
    readers = (DateParts(c, DateCode(), (), reading=schema.readings.get(c.name, CellFormat())) for c in dates)
    return {one.source.name: one.read(frame[one.source.name], FormatClues(frame))[0] for one in readers}


def _date_note(parts: DateParts) -> str:
    name = parts.source.name
    return (
        f"The features include {quoted(parts.names)}, so new data needs '{name}'. To do without, use "
        f"--drop '{name}'."
    )


def examine(data: Any, target_column: Any, options: Options) -> Dataset:
    """Read, type and audit a table, whether or not any feature is left."""
    if options.holdout is not None and options.test is not None:
        raise InputError("Give holdout or test, not both: each provides the rows for the one final check.")
    notes: list[str] = []
    row_labels = data.index if isinstance(data, pd.DataFrame) else None
    frame = read_frame(data, [target_column] * np.isscalar(target_column), options, notes)
    frame, name = with_column(frame, target_column, "target", "y", row_labels)
    if options.weights is not None:
        frame, column = with_column(frame, options.weights, "weights", "weights", row_labels)
        options = replace(options, weights=column)
    find_columns(options.verbatim, frame.columns, "verbatim")
    if frame.shape[1] == 1:
        raise InputError(
            f"The table has no column but the target '{name}', so there is nothing to learn from."
        )
    target, options, target_notes = read_target(frame, name, options, typed=file_name(data) is None)
    roles = StatedRoles.of(options, [other for other in frame.columns if other != name], name)
    others, outcome, rows = with_target(frame, name, target, options.weights, notes)
    if outcome.weights is not None and options.positive is None and not target.followup:
        sizes = outcome.class_proportions().tolist()  # the rarer in the population
        target = replace(target, positive=default_positive(target.classes, sizes))
        outcome = replace(outcome, task=target.task)
    if len(rows) < 2:
        weighed = " and a weight above 0" * (options.weights is not None)
        raise InputError(f"Only {counted(len(rows), 'row has', 'rows have')} a value of '{name}'{weighed}.")
    require_followed(outcome)
    covariates = read_covariates(frame, options, target.task, roles.group)
    dropped = unlabelled(len(frame) - len(rows), options)
    index = tuple(name for name in frame.attrs.get(INDEX_COLUMNS, ()) if name in others)
    schema, table, typing_notes = type_frame(others, options)
    labels = codebook_of(frame).labels
    if coded := codebook_of(frame).value_labels:
        notes.append(f"Read {quoted(coded)} by their value labels. To keep a column's codes, use --verbatim.")
    cells = others if table.merged else None
    local = _local_dates(others, schema)
    copied = frame[list(dict.fromkeys((*roles.id, *roles.group, *roles.weights, *roles.followup)))]
    copied = copied.reset_index(drop=True) if row_labels is None else copied.set_axis(row_labels)
    del frame, others  # on a long table the cells take more memory than all that follows
    given, quick_fit = (
        AuditInput(table, target, outcome, rows, index, local),
        partial(error_ratio, seed=options.seed),
    )
    audited = run_checks(given, options, quick_fit)
    if ids := [name for name in audited.subjects if name in table.merged]:
        schema, table, typing_notes = type_frame(cells, options, ids)
        audited = run_checks(replace(given, table=table), options, quick_fit)
    schema = schema.bounded(audited.audit.bounds)
    audit, notes = audited.audit, [*notes, *dict.fromkeys([*target_notes, *typing_notes]), *audited.notes]
    used, features, pooling = without_rare(
        schema.select(audit.features),
        as_features(named_columns(table, audit.features)),
        audited.people,
        audited.rows.train,
        audited.kept,
    )
    notes += [
        spellings_note(n, reading.spellings) for n, reading in used.readings.items() if reading.spellings
    ]
    if audited.dated:
        parts = replace(
            audited.dated[0], reading=schema.readings.get(audited.dated[0].source.name, CellFormat())
        )
        features = features.beside(audited.dated[1])
        used = replace(used, columns=used.columns + parts.columns, date_parts=parts)
        notes.append(_date_note(parts))
    whole = Dataset(
        target,
        used,
        features,
        outcome,
        rows,
        audit,
        file_name(data),
        (*notes, *pooling),
        labels=labels,
        copied=copied,
        covariates=covariates,
        dropped=dropped,
    )
    dataset = some_rows(whole, audited.rows.train)
    dataset = replace(dataset, notes=(*dataset.notes, *weights_note(options.weights, dataset.outcome)))
    if len(audited.rows.test):
        return replace(dataset, test=for_final_check(whole, audited.rows.test, audited.held_groups))
    return dataset if options.test is None else with_test(dataset, schema, table, audited, options)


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


def prepare(data: Any, target_column: Any, options: Options) -> Dataset:
    """Return the audited rows and columns that a study resamples, with those for its final check."""
    dataset = examine(data, target_column, options)
    _require_features(dataset)
    check_levels(dataset.schema.columns)
    return dataset
