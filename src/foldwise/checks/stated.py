"""What the user stated of the columns: `drop`, `keep`, `group` and `time`."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.checks.dates import period_seconds
from foldwise.checks.sets import looked_up
from foldwise.checks.words import strings_of
from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import Options, listed
from foldwise.core.table import Table
from foldwise.schema.names import find_columns, folded


def _is_none(value: Any, names: list[str]) -> bool:
    """Whether an option says `none`, and no column has that name."""
    return value is False or (isinstance(value, str) and folded(value) == "none" and value not in names)


@dataclass(frozen=True)
class StatedRoles:
    """The columns that the user named. `ungrouped` and `unordered` forbid the audit to shape the folds."""

    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    group: tuple[str, ...] = ()
    time: str | None = None
    ungrouped: bool = False
    unordered: bool = False
    id: tuple[str, ...] = ()  # which are dropped too, as the weights and the follow-up are
    weights: tuple[str, ...] = ()
    followup: tuple[str, ...] = ()

    @classmethod
    def of(cls, options: Options, names: list[str], target: str) -> StatedRoles:
        """Read and check the options, given the names of the columns other than the target."""

        def columns(option: str) -> tuple[str, ...]:
            value = getattr(options, option)
            if option in ("group", "time") and _is_none(value, names):
                return ()
            found = (
                tuple(dict.fromkeys(find_columns(value, [*names, target], option))) if listed(value) else ()
            )
            if target in found:
                raise InputError(f"{option}: '{target}' is the target. Name one of the other columns.")
            return found

        drop, ids, weights, against, keep, group, time = map(
            columns, ("drop", "id", "weights", "against", "keep", "group", "time")
        )
        if (followup := columns("followup")) and followup[0] in (*keep, *group, *time, *weights, *against):
            raise InputError(
                f"'{followup[0]}' is the follow-up, which is part of the outcome. It can have no other role."
            )
        drop = tuple(dict.fromkeys(drop + ids + weights + against + followup))
        if both := [name for name in drop if name in keep]:
            raise InputError(
                f"{quoted(both)} is in keep, and also in drop, id, weights or against. Take it out of one."
            )
        if len(time) > 1:
            raise InputError(f"time takes one column; got {quoted(time)}.")
        if time and time[0] in group:
            raise InputError(f"'{time[0]}' is both group and time. Rows of one time share a fold anyway.")
        refusals = _is_none(options.group, names), _is_none(options.time, names)
        return cls(drop, keep, group, time[0] if time else None, *refusals, ids, weights, followup)


def label_order(table: Table, j: int) -> np.ndarray | None:
    """Return each row's place among labels such as `wave 2` or `2024-Q1`, if their digits order them."""
    strings = list(strings_of(table, j))
    numbers = [[int(digits) for digits in re.findall(r"\d+", text)] for text in strings]
    one_pattern = len({re.sub(r"\d+", "0", text) for text in strings}) == 1
    if not (one_pattern and all(len(parts) == 1 or (parts and parts[0] > 999) for parts in numbers)):
        return None
    return looked_up(np.argsort(sorted(range(len(strings)), key=numbers.__getitem__)), table.values[:, j])


def stated_times(table: Table, name: str) -> np.ndarray:
    """Return a column as numbers that rise with time, with NaN for a blank."""
    j = table.names.index(name)
    values, column = table.values[:, j], table.columns[j]
    if np.isnan(values).all():
        raise InputError(f"time: the column '{name}' is blank.")
    if column.kind not in ("categorical", "text"):
        return values
    times = label_order(table, j)
    if times is None and (times := period_seconds(column.levels, values)) is None:
        raise InputError(
            f"time: cannot tell the order of '{name}', which holds {quoted(strings_of(table, j), 4)}. Give "
            f"dates or numbers, or state the order with --ordinal '{name}=A<B<C'."
        )
    return times
