"""The table of participants that a paper starts with. No cell rests on fewer than five rows."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from foldwise.core.formatting import significant
from foldwise.core.survival import Survival
from foldwise.core.table import MIN_SUBJECTS, Column, Table
from foldwise.core.task import Outcome
from foldwise.schema.schema import Schema
from foldwise.validation.covariates import common_levels

_MAX_LEVELS = 8
_MAX_CLASSES = 4  # that get a column each
_FEW = f"<{MIN_SUBJECTS}"


def _count(marked: np.ndarray) -> str:
    count = int(marked.sum())
    return _FEW if 0 < count < MIN_SUBJECTS else f"{count:,} ({count / max(len(marked), 1):.1%})"


def _quartiles(column: Column, values: np.ndarray) -> str:
    if len(values := values[~np.isnan(values)]) < 2 * MIN_SUBJECTS:
        return ""
    figures = np.quantile(values, [0.5, 0.25, 0.75])
    if column.kind == "date":
        return "{} ({} to {})".format(*figures.astype("M8[s]").astype("M8[D]"))
    # A year is written as one.
    years = bool(figures.min() >= 1900 and figures.max() <= 2100)
    return "{} ({} to {})".format(*(significant(figure, grouped=not years) for figure in figures))


def _lines(column: Column, values: np.ndarray, parts: Mapping[str, np.ndarray]) -> Iterator[list[str]]:
    """Yield a column's lines: its name, what is counted, and a cell for each part of the rows."""
    missing, marks = np.isnan(values), {}
    if column.levels:
        shown = common_levels(values[~missing].astype(np.intp), _MAX_LEVELS)
        marks = {column.levels[k]: values == k for k in shown} | {
            "(rest)": ~missing & ~np.isin(values, shown)
        }
    elif column.kind == "numeric" and np.isin(values[~missing], (0, 1)).all():
        marks = {"1": values == 1}
    elif column.kind != "text":
        yield [
            column.name,
            "median (quartiles)",
            *(_quartiles(column, values[rows]) for rows in parts.values()),
        ]
    for label, marked in (marks | {"(missing)": missing}).items():
        if marked.any():
            yield [column.name, label, *(_count(marked[rows]) for rows in parts.values())]


def participants(
    schema: Schema, table: Table, outcome: Outcome | None, most: int | None = None
) -> pd.DataFrame:
    """Describe the outcome and the first `most` columns: in all rows, and in each of a few classes."""
    parts = {"All": np.arange(len(table))}
    columns = list(zip(schema.columns[:most], table.values.T, strict=False))
    if outcome is not None:
        task = outcome.task
        if task.n_classes <= _MAX_CLASSES:
            parts |= {
                f"{task.target} = {c}": np.flatnonzero(outcome.y == k) for k, c in enumerate(task.classes)
            }
        if len(parts) == 1:
            kind = Column(task.target, "categorical" if task.classes else "numeric", task.classes)
            columns.insert(0, (kind, outcome.y.astype(np.float64)))
        if isinstance(task, Survival):
            columns.insert(0, (Column(task.followup), outcome.followup))
    lines = [["Rows", "", *(f"{len(rows):,}" for rows in parts.values())]]
    lines += [line for column, values in columns for line in _lines(column, values, parts)]
    return pd.DataFrame(lines, columns=["Column", "Value", *parts])
