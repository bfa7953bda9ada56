"""Read the columns that `by` and `against` name: subgroups, and existing scores."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from foldwise.checks.names import names_category, names_key
from foldwise.core.errors import InputError
from foldwise.core.formatting import significant
from foldwise.core.options import Options
from foldwise.core.survival import Survival
from foldwise.core.table import MIN_SUBJECTS, Column
from foldwise.core.task import Multiclass, Task
from foldwise.features.text.counts import largest
from foldwise.schema.cells import distinct_cells
from foldwise.schema.names import find_columns, match_names
from foldwise.schema.schema import type_frame
from foldwise.schema.stated import options_about

MISSING, OTHER = "(missing)", "(other)"
_MAX_SUBGROUPS = 60
_MAX_CODES = 12  # a number with more values is cut at its quartiles


def common_levels(codes: np.ndarray, most: int) -> np.ndarray:
    """Return the `most` commonest codes, in order, less those that too few rows have for them to be named."""
    counts = np.bincount(codes)
    kept = largest(counts, most)
    return kept[counts[kept] >= MIN_SUBJECTS]


@dataclass(frozen=True, eq=False)
class Levels:
    """A column's subgroups: their `labels`, and each row's place among them."""

    labels: tuple[str, ...]
    codes: np.ndarray

    def members(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each subgroup with a mask of its rows. Those too small to name, or too many, are pooled."""
        kept = common_levels(self.codes, _MAX_SUBGROUPS)
        yield from ((self.labels[k], self.codes == k) for k in kept)
        if (rest := ~np.isin(self.codes, kept)).any():
            yield OTHER, rest


@dataclass(frozen=True, eq=False)
class Covariates:
    """By column: the subgroups, and the existing scores with NaN where a row has none."""

    subgroups: dict[str, Levels] = field(default_factory=dict)
    scores: dict[str, np.ndarray] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> Covariates:
        """Return the given rows."""
        return Covariates(
            {name: replace(own, codes=own.codes[rows]) for name, own in self.subgroups.items()},
            {name: values[rows] for name, values in self.scores.items()},
        )


def _quartiles(column: Column, values: np.ndarray) -> tuple[np.ndarray, list[str]]:
    cuts = np.nanquantile(values, [0.25, 0.5, 0.75], method="lower")
    if column.kind == "date":
        cuts = np.unique(cuts // 86_400 + 1) * 86_400 - 1
        ends = cuts.astype("M8[s]").astype("M8[D]").astype(str).tolist()
    else:
        decimals = 2 - int(np.floor(np.log10(np.ptp(cuts) or np.nanmax(values) - np.nanmin(values))))
        cuts = np.unique(cuts.round(decimals))
        ends = [significant(cut, 12) for cut in cuts]
    labels = [f"up to {ends[0]}", *(f"over {a} to {b}" for a, b in pairwise(ends)), f"over {ends[-1]}"]
    return np.where(np.isnan(values), np.nan, cuts.searchsorted(values)), labels


def _levels(cells: pd.Series, column: Column, values: np.ndarray, is_code: bool) -> Levels:
    """Make subgroups of a typed column."""
    known = ~np.isnan(values)
    distinct = np.unique(values[known])
    if column.kind == "text" or (column.kind == "date" and len(distinct) <= _MAX_CODES):
        places, texts = distinct_cells(cells)
        labels = texts.tolist()
    elif column.levels:
        places, labels = values, list(column.levels)
    elif len(distinct) > _MAX_CODES and not is_code:
        places, labels = _quartiles(column, values)
    else:
        places = np.where(known, distinct.searchsorted(values), np.nan)
        labels = [significant(value, 15, grouped=False) for value in distinct]
    codes = np.nan_to_num(places, nan=len(labels)).astype(np.intp)
    if np.bincount(codes).max() < MIN_SUBJECTS:
        raise InputError(f"by: no value of '{column.name}' has {MIN_SUBJECTS} rows. Name a coarser column.")
    return Levels((*labels, MISSING), codes)


def read_covariates(
    frame: pd.DataFrame, options: Options, task: Task, groups: Collection[str] = ()
) -> Covariates:
    """Read them for every row of a frame. `groups` are columns whose numbers are labels."""
    by, against = (find_columns(getattr(options, key), frame.columns, key) for key in ("by", "against"))
    for key, names in (("by", by), ("against", against)):
        if match_names([task.target], names):
            raise InputError(f"{key}: '{task.target}' is the target. Name one of the other columns.")
        if isinstance(task, Survival) and match_names([task.followup], names):
            raise InputError(f"{key}: the follow-up is part of the outcome. Name one of the other columns.")
    if against and isinstance(task, Multiclass):
        raise InputError(
            f"against needs two classes or a numeric target, and '{task.target}' has {task.n_classes} "
            "classes."
        )
    if not (names := list(dict.fromkeys([*by, *against]))):
        return Covariates()
    table = type_frame(frame[names], options_about(options, names, list(frame.columns)))[1]
    typed = {column.name: (column, table.values[:, j]) for j, column in enumerate(table.columns)}
    for name in against:
        column, values = typed[name]
        if np.isnan(values).all():
            raise InputError(f"against: '{name}' is blank in every row.")
        if column.kind not in ("numeric", "ordinal"):
            raise InputError(
                f"against: '{name}' holds no numbers. If it holds grades, state their order with "
                f"--ordinal '{name}=A<B<C'."
            )
    codes = {name for name in by if name in groups or names_category(name) or names_key(name)}
    return Covariates(
        {name: _levels(frame[name], *typed[name], name in codes) for name in by},
        {name: typed[name][1] for name in against},
    )
