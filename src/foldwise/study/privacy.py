"""Keep out of a study's model and report the words and levels that only a few subjects have."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from foldwise.core.formatting import quoted
from foldwise.core.table import MIN_SUBJECTS, Column, Table
from foldwise.schema.schema import Schema

_MANY_LEVELS = 10
_POOLED = "(other)"


def _pooled(column: Column, values: np.ndarray, common: np.ndarray) -> tuple[Column, np.ndarray]:
    """Put all but the `common` levels in one, which comes first, and so is the reference level."""
    levels = [level for level, kept in zip(column.levels, common, strict=True) if kept]
    name = _POOLED
    while name in levels:
        name = f"({name})"
    places = np.append(np.where(common, np.cumsum(common), 0), np.nan)
    return replace(column, levels=(name, *levels), pooled=True), places[
        np.nan_to_num(values, nan=-1).astype(np.intp)
    ]


def without_rare(
    schema: Schema, table: Table, subjects: np.ndarray | None, studied: np.ndarray, kept: Collection[str]
) -> tuple[Schema, Table, list[str]]:
    """Pool the rare levels of many-level columns, and set how many subjects must use a word.

    Only the `studied` rows count. A few large groups, such as four sites, cannot muster five, so then a
    level or a word needs half of them.
    """
    owners = np.arange(len(table)) if subjects is None else subjects
    least = (
        MIN_SUBJECTS
        if subjects is None
        else int(np.clip(len(np.unique(owners[studied])) // 2, 2, MIN_SUBJECTS))
    )
    columns, values = list(table.columns), table.values
    changed: list[str] = []
    for j, column in enumerate(table.columns):
        if column.kind != "categorical" or len(column.levels) <= _MANY_LEVELS or column.name in kept:
            continue
        rows = studied[~np.isnan(values[studied, j])]
        pairs = np.unique(owners[rows] * len(column.levels) + values[rows, j].astype(np.int64))
        common = np.bincount(pairs % len(column.levels), minlength=len(column.levels)) >= least
        if not common.all():
            values = values if changed else values.copy(order="F")
            columns[j], values[:, j] = _pooled(column, values[:, j], common)
            changed.append(column.name)
    note = (
        f"In {quoted(changed)}, the levels that fewer than {least} subjects have are pooled as '{_POOLED}', "
        "so that no output names them. To use a column as it is, name it in --keep."
    )
    own = {column.name: column for column in columns if column.pooled}
    readings = {n: r.limited_to(set(own[n].levels)) if n in own else r for n, r in schema.readings.items()}
    schema = replace(schema, columns=tuple(own.get(c.name, c) for c in schema.columns), readings=readings)
    return (
        schema,
        Table(tuple(columns), values, table.texts, subjects=subjects).private(kept, least),
        [note] * bool(changed),
    )
