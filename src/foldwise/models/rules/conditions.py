"""The conditions of rules: testing them on rows, and writing them in the user's names and levels."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.formatting import name_text, number_text
from foldwise.core.table import Column, Table
from foldwise.stored import Stored, require, require_array

AT_MOST, ABOVE, AMONG, MISSING = range(4)
BLOCK_ROWS = 2048  # rows that go through all the rules together, while they are in the cache


class Condition(NamedTuple):
    """A test of one column. A missing value fails it, unless it is `MISSING` or has `or_missing`.

    `AT_MOST` and `ABOVE` compare a number, or an ordinal level's place, with `threshold`. `AMONG` looks
    an unordered category up in `levels`.
    """

    feature: int
    test: int
    threshold: float = np.nan
    levels: tuple[int, ...] = ()
    or_missing: bool = False


def merged(conditions: Iterable[Condition]) -> list[Condition]:
    """Fold together the conditions that make the same kind of test of the same column."""
    kept: dict[tuple[int, int], Condition] = {}
    for new in conditions:
        if (old := kept.get(new[:2])) is not None:
            new = new._replace(
                threshold=(min if new.test == AT_MOST else max)(old.threshold, new.threshold),
                levels=tuple(sorted(set(old.levels).intersection(new.levels))),
                or_missing=old.or_missing and new.or_missing,
            )
        kept[new[:2]] = new
    return list(kept.values())


@kernel
def _tally(
    columns: np.ndarray,
    start: np.ndarray,
    feature: np.ndarray,
    test: np.ndarray,
    threshold: np.ndarray,
    table: np.ndarray,
    or_missing: np.ndarray,
    members: np.ndarray,
    slot: np.ndarray,
    vote: np.ndarray,
    rows: np.ndarray,
    low: int,
    high: int,
    totals: np.ndarray,
    first: np.ndarray,
) -> None:
    n_rules = len(start) - 1
    for rule in range(n_rules):
        count = 0
        for row in range(low, high):
            rows[count] = row
            count += (totals.shape[1] > 0) | (first[row] == n_rules)
        for c in range(start[rule], start[rule + 1]):
            column, kind, cut, kept = columns[feature[c]], test[c], threshold[c], 0
            for i in range(count):
                value = column[rows[i]]
                if np.isnan(value):
                    holds = or_missing[c] or kind == MISSING
                elif kind == AMONG:
                    holds = members[table[c] + int(value)]
                else:
                    holds = (kind != MISSING) & ((value <= cut) == (kind == AT_MOST))
                rows[kept] = rows[i]
                kept += holds
            count = kept
        for i in range(count):
            first[rows[i]] = min(first[rows[i]], rule)
            if totals.shape[1]:
                totals[rows[i], slot[rule]] += vote[rule]


@dataclass(frozen=True, eq=False)
class Conjunctions(Stored, tag="conjunctions"):
    """The conditions of some rules. Rule i has conditions `start[i]` to `start[i + 1]`."""

    widths: np.ndarray  # int32 (n_columns): `Table.level_counts`
    start: np.ndarray  # int32 (n_rules + 1)
    feature: np.ndarray  # int32 (n_conditions)
    test: np.ndarray  # int32
    threshold: np.ndarray  # float64
    table: np.ndarray  # int32: `AMONG` holds where `members[table + level]`
    or_missing: np.ndarray  # bool
    members: np.ndarray  # bool

    @classmethod
    def of(cls, rules: Sequence[Sequence[Condition]], widths: np.ndarray) -> Conjunctions:
        """Pack a list of conditions for each rule."""
        flat = [condition for conditions in rules for condition in conditions]
        feature = np.array([c.feature for c in flat], np.int32)
        test = np.array([c.test for c in flat], np.int32)
        sizes = np.where(test == AMONG, widths[feature], 0)
        table = (np.cumsum(sizes) - sizes).astype(np.int32)
        members = np.zeros(sizes.sum(), bool)
        members[[at + level for at, c in zip(table.tolist(), flat, strict=True) for level in c.levels]] = True
        start = np.cumsum([0, *map(len, rules)], dtype=np.int32)
        threshold = np.array([c.threshold for c in flat], np.float64)
        or_missing = np.array([c.or_missing for c in flat], bool)
        return cls(widths, start, feature, test, threshold, table, or_missing, members)

    def __len__(self) -> int:
        return len(self.start) - 1

    def __getitem__(self, rule: int) -> list[Condition]:
        return [self._condition(c) for c in range(self.start[rule], self.start[rule + 1])]

    def _condition(self, c: int) -> Condition:
        feature, test, at = int(self.feature[c]), int(self.test[c]), self.table[c]
        levels = np.flatnonzero(self.members[at : at + self.widths[feature] * (test == AMONG)]).tolist()
        return Condition(feature, test, float(self.threshold[c]), tuple(levels), bool(self.or_missing[c]))

    def first(self, x: Table) -> np.ndarray:
        """Return the first rule that each row meets, or the number of rules if it meets none."""
        return self.tally(x, np.zeros(0, np.int32), np.zeros(0), 0)[1]

    def met(self, x: Table) -> np.ndarray:
        """Return whether each row meets each rule, as bools (n_rows, n_rules)."""
        return self.tally(x, np.arange(len(self), dtype=np.int32), np.ones(len(self)), len(self))[0] > 0

    def tally(
        self, x: Table, slot: np.ndarray, vote: np.ndarray, n_slots: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add `vote[rule]` to column `slot[rule]` of the rows that meet it. Return the sums, and `first`."""
        require(np.array_equal(x.level_counts, self.widths), "the rules were made for other columns")
        columns = np.require(x.values.T, np.float64, ["C", "W"])
        tests = self.start, self.feature, self.test, self.threshold, self.table, self.or_missing, self.members
        totals, first = np.zeros((len(x), n_slots)), np.full(len(x), len(self))
        rows = np.empty(BLOCK_ROWS, np.uint32)
        for low in range(0, len(x), BLOCK_ROWS):
            _tally(columns, *tests, slot, vote, rows, low, min(low + BLOCK_ROWS, len(x)), totals, first)
        return totals, first

    def check(self) -> None:
        n = len(self.feature)
        require_array(self.widths, np.int32, (None,), (0, 2**31))
        require_array(self.start, np.int32, (None,), (0, n + 1))
        require_array(self.feature, np.int32, (n,), (0, len(self.widths)))
        require_array(self.test, np.int32, (n,), (0, MISSING + 1))
        require_array(self.threshold, np.float64, (n,))
        require_array(self.table, np.int32, (n,), (0, 2**31))
        require_array(self.or_missing, np.bool_, (n,))
        require_array(self.members, np.bool_, (None,))
        require(len(self.start) and (np.diff(self.start) >= 0).all(), "the rules are out of order")
        width = self.widths[self.feature].astype(np.int64)
        suits = (self.test == MISSING) | ((self.test == AMONG) == (width > 0))
        require(suits.all(), "a test does not suit its column")
        inside = self.table + width <= len(self.members)
        require(inside[self.test == AMONG].all(), "a table is out of range")


def _level_text(level: str) -> str:
    """Quote a level that could be taken for two levels, or for two conditions."""
    confusing = not level or any(mark in level for mark in (",", "{", "}", '"', " and ", " or "))
    return json.dumps(level, ensure_ascii=not level.isprintable()) if confusing else name_text(level)


def _among(column: Column, levels: Iterable[int]) -> str:
    texts = [_level_text(column.levels[level]) for level in levels]
    return f"= {texts[0]}" if len(texts) == 1 else f"in {{{', '.join(texts)}}}"


def _comparison(threshold: float, at_most: bool) -> str:
    """Write `< 2.5` in place of the equivalent `<= 2.4999999999999996`."""
    exact, above = number_text(threshold), number_text(math.nextafter(threshold, math.inf))
    if len(above) + 2 < len(exact):
        return f"{'<' if at_most else '>='} {above}"
    return f"{'<=' if at_most else '>'} {exact}"


def condition_text(condition: Condition, columns: Sequence[Column]) -> str:
    """Word a condition, as in `age <= 54.5`, `ward in {north, east}` or `dose is missing`.

    A threshold is exact, so the words and the model agree on every value. An ordinal column's levels
    are listed, so the reader need not know their order.
    """
    column = columns[condition.feature]
    name = name_text(column.name)
    if condition.test == MISSING:
        return f"{name} is missing"
    if condition.test == AMONG:
        test = _among(column, condition.levels)
    elif column.kind == "ordinal":
        places = range(len(column.levels))
        cut = math.floor(min(max(condition.threshold, -1), len(places))) + 1
        test = _among(column, places[:cut] if condition.test == AT_MOST else places[cut:])
    else:
        test = _comparison(condition.threshold, condition.test == AT_MOST)
    return f"{name} {test} (or missing)" if condition.or_missing else f"{name} {test}"
