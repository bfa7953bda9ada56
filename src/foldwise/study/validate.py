"""`validate`: a saved model on new rows."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from foldwise.checks.closing import as_features
from foldwise.checks.sets import codes_of, merged, sets_of
from foldwise.checks.stated import StatedRoles
from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import Columns, Options, checked_keywords, listed
from foldwise.core.survival import Survival
from foldwise.core.task import Outcome
from foldwise.io.frames import with_column
from foldwise.io.read import read_frame
from foldwise.learners.load import load
from foldwise.learners.model import Model
from foldwise.schema.cells import distinct_cells
from foldwise.schema.names import find_columns, match_names
from foldwise.study.followup import require_followed, with_times
from foldwise.study.held_out import dropped_note, file_name
from foldwise.study.validation import Validation
from foldwise.study.weights import with_weights
from foldwise.validation.covariates import read_covariates
from foldwise.validation.results import validate_rows


def _own_column(frame: pd.DataFrame, names: Iterable[str], role: str, notes: list[str]) -> list[str]:
    """Return those of the study's columns of one role that the new rows have too."""
    names = list(names)
    found = match_names(names, list(frame.columns))
    if absent := [name for name in names if name not in found]:
        notes.append(f"The study had {quoted(absent)} as {role}, and these rows go without.")
    if found:
        notes.append(f"Took {quoted(found.values())} as {role}, as the study did.")
    return list(found.values())


def _groups(frame: pd.DataFrame, model: Model, options: Options, notes: list[str]) -> list[str]:
    if options.group is None:
        return _own_column(frame, model.development.group if model.development else (), "the group", notes)
    return list(StatedRoles.of(Options(group=options.group), list(frame.columns), model.target.name).group)


def _weights(frame: pd.DataFrame, model: Model, options: Options, notes: list[str]) -> pd.Series | None:
    names = [options.weights]
    if options.weights is None:
        kept = model.development and model.development.weights
        names = _own_column(frame, [kept] if kept else [], "the weights", notes)
    return frame[names[0]] if names else None


def _outcome(
    frame: pd.DataFrame, model: Model, truth: str | None, followup: str | None
) -> tuple[Outcome | None, np.ndarray]:
    """Return the outcome of the rows that have one. If none has, every row is used."""
    name = model.target.name
    if followup is not None:
        model.target.task.require(Survival, "followup")
    found = (
        find_columns([truth], frame.columns, "truth") if truth else match_names([name], list(frame)).values()
    )
    for column in found:
        outcome, rows = with_times(frame, model.target, *model.target.encode(frame[column]), followup)
        if len(rows):
            require_followed(outcome, 0, 0)
            return outcome, rows
    return None, np.arange(len(frame))


@checked_keywords
def validate(
    model: Model | str | Path,
    data: Any,
    *,
    by: Columns = (),
    against: Columns = (),
    truth: str | None = None,
    followup: str | None = None,
    group: Columns | Literal[False] | None = None,
    weights: Any = None,
    drop: Columns = (),
    categorical: Columns = (),
    ordinal: Any = (),
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    names: Columns = (),
    header_rows: int | None = None,
) -> Validation:
    """Judge a saved model on new rows, and name the columns whose distribution has shifted.

    Parameters
    ----------
    model : Model or path
        A study's model, or its file.
    data : path, or pandas or polars frame
        Rows that the model was not trained on. Without the outcome, only the shift is given.
    by, against
        As for `foldwise.compare`.
    truth, followup : str, optional
        The columns of the outcome and of any follow-up time, if they have other names than in training.
    group, weights
        As for `foldwise.compare`. By default they are the study's columns, where the data has them.
    drop : str or list of str
        Columns to predict without, as if they were missing.
    categorical, ordinal
        How to read columns in `by` and `against`, as for `foldwise.compare`.
    sep, encoding, sheet, names, header_rows
        As for `foldwise.compare`.

    Returns
    -------
    Validation
        The `verdict`, the `metrics`, the `subgroups` and the columns that have `shifted`.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(400)
    >>> model = foldwise.compare(frame[:200], "y", learners="qda", repeats=1).model
    >>> bool(foldwise.validate(model, frame[200:]).metrics.score["auc"] > 0.7)
    True
    """
    options, inputs, notes = Options.of(locals()), [model, data], list[str]()
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, Model):
        raise InputError(
            f"validate takes a model or its file, such as study.model; got a {type(model).__name__}."
        )
    frame = read_frame(data, model.schema.inputs, options, notes)
    if not len(frame):
        raise InputError("The data has no rows to validate the model on.")
    if weights is not None:
        index = data.index if isinstance(data, pd.DataFrame) else None
        frame, column = with_column(frame, weights, "weights", "weights", index)
        options = replace(options, weights=column)
    outcome, rows = _outcome(frame, model, truth, followup)
    if outcome is None and (listed(by) or listed(against)):
        raise InputError(f"by and against need the outcome, and the rows have no '{model.target.name}'.")
    dropped = {"with no outcome": len(frame) - len(rows)}
    if dropped["with no outcome"]:
        notes.append(dropped_note(len(frame) - len(rows), model.target))
    weighed = outcome or Outcome(np.zeros(len(rows)))
    if (cells := _weights(frame, model, options, notes)) is not None:
        weighed, rows = with_weights(cells, weighed, rows, notes)
        dropped["with a weight of 0"] = len(frame) - len(rows) - dropped["with no outcome"]
    grouping = _groups(frame, model, options, notes)
    sets = (sets_of(distinct_cells(frame[name])[0][rows]) for name in grouping)
    groups = codes_of(reduce(merged, sets)) if grouping else None
    issues = model.issues(options)
    table = as_features(model.schema.encode(frame if len(rows) == len(frame) else frame.iloc[rows], issues))
    if outcome:
        issues.require_columns("validate without it with --drop '{}'")
    issues.warn()
    covariates = read_covariates(frame, options, model.target.task, grouping).take(rows)
    results = validate_rows(
        model, table, outcome and weighed, weighed.weights, groups, covariates, tuple(issues.dropped)
    )
    results = replace(results, source=file_name(data), notes=(*notes, *issues.notes()), dropped=dropped)
    return Validation(results, inputs)
