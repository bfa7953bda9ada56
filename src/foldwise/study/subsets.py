"""Take the rows and the columns that a study or its final check uses."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.schema.target import Target
from foldwise.tuning.results import Dataset


def file_name(data: Any) -> str | None:
    """Return a file's name without its folders, or None for a frame."""
    return Path(data).name if isinstance(data, str | os.PathLike) else None


def with_target(frame: pd.DataFrame, name: str, target: Target) -> tuple[pd.DataFrame, Outcome, np.ndarray]:
    """Return the other columns, the outcome and the places of the rows that have a target."""
    outcome, rows = target.encode(frame[name])
    others = frame.drop(columns=name)
    return others if len(rows) == len(frame) else others.iloc[rows], outcome, rows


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
    return replace(some_rows(dataset, rows), audit=audit, notes=())
