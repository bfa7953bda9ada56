"""Build one SELECT from named values, so that no expression is deep and none is worked out twice.

The values fall into layers, each a common table expression that reads the one before. A model's larger
arrays are tables of constants, so the size of a forest adds nothing to any expression.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from foldwise import limits
from foldwise.export.dialects import REAL, Dialect

SIGNATURE = "written by foldwise"
ROWS = "\0rows\0"  # stands for the layer that an aggregate reads
_VALUE = re.compile("\0(\\d+)\0")  # no user's text can hold this
_MAX_TERMS = 100  # in one sum or one call
_MAX_JOINS = 16  # in one layer
_MIN_EXPONENT = -300  # PostgreSQL stops at a result that underflows


@dataclass(frozen=True)
class _Aggregate:
    name: str
    text: str
    layer: int


def _used(text: str) -> set[int]:
    return set(map(int, _VALUE.findall(text)))


def _check_width(columns: int) -> None:
    way_out = "Use fewer columns, as with --screen, or fewer classes."
    limits.check_limit("A part of the query", columns, limits.MAX_SQL_COLUMNS, "columns", way_out)


def grouped_sum(terms: Sequence[str]) -> str:
    """Write a sum as one expression, in groups that keep it shallow."""
    if len(terms) > _MAX_TERMS:
        return grouped_sum([grouped_sum(some) for some in batched(terms, _MAX_TERMS, strict=False)])
    return f"({' + '.join(terms)})"


class Query:
    """A query in the making. Its methods take and give expressions, in which a row's number is `x.r`."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.number = dialect, dialect.number
        self._values: list[tuple[int, str]] = []  # each one's layer and expression
        self._known: dict[str, str] = {}
        self._constants: list[str] = []
        self._aggregates: dict[int, list[_Aggregate]] = defaultdict(list)  # by the layer that joins them
        self._tables = self._numbers = 0

    def _layer(self, text: str) -> int:
        return max((self._values[number][0] for number in _used(text)), default=0)

    def _define(self, layer: int, expression: str) -> str:
        if expression not in self._known:
            self._known[expression] = f"\0{len(self._values)}\0"
            self._values.append((layer, expression))
        return self._known[expression]

    def new_name(self) -> str:
        """Return a name for a part of the query."""
        self._tables += 1
        return f"foldwise_{self._tables}"

    def read(self, expression: str) -> str:
        """Name an expression of the user's table, which is `x`."""
        return self._define(0, expression)

    def let(self, expression: str) -> str:
        """Name a float."""
        if _VALUE.fullmatch(expression):
            return expression
        return self._define(self._layer(expression) + 1, f"CAST({expression} AS {REAL})")

    def _count(self, columns: Mapping[str, np.ndarray]) -> None:
        self._numbers += sum(map(len, columns.values()))
        _check_width(len(columns))
        way_out = "Choose a smaller learner with --select."
        limits.check_limit("The query", self._numbers, limits.MAX_SQL_NUMBERS, "numbers", way_out)

    def _table(self, select: str) -> str:
        self._constants.append(f"{(name := self.new_name())} AS MATERIALIZED ({select})")
        return name

    def constants(self, **columns: np.ndarray) -> str:
        """Make a table of floats, in which NaN is NULL, and return its name."""
        self._count(columns)
        return self._table(self.dialect.rows(columns))

    def join(self, alias: str, key: str, keys: np.ndarray, **columns: np.ndarray) -> str:
        """Make such a table, and return the clause that joins its row for `key` as `alias`."""
        self._count(columns)
        return self.dialect.join(self._table(self.dialect.keyed_rows(keys, columns)), alias, key, columns)

    def aggregates(self, expressions: Sequence[str], source: str, before: str = "") -> list[str]:
        """Name aggregates for each row, from a `source` that may use ROWS and the table defined `before`."""
        name, columns = self.new_name(), ", ".join(f"{e} AS a{k}" for k, e in enumerate(expressions))
        text = f"{before}{name} AS MATERIALIZED (SELECT x.r, {columns} FROM {source} GROUP BY x.r)"
        joined = (layer := self._layer(text)) + 1
        while len(self._aggregates[joined]) == _MAX_JOINS:
            joined += 1
        self._aggregates[joined].append(_Aggregate(name, text, layer))
        return [self._define(joined, f"{name}.a{k}") for k in range(len(expressions))]

    def total(self, terms: Iterable[str]) -> str:
        """Name a sum, which is taken from left to right."""
        total: list[str] = []
        for some in batched(terms, _MAX_TERMS, strict=False):
            total = [self.let(" + ".join([*total, *some]))]
        return total[0] if total else self.let("0")

    def greatest(self, *values: str) -> str:
        """Return the greatest of values that are not NULL."""
        if len(values) > _MAX_TERMS:
            return self.greatest(
                *(self.greatest(*some) for some in batched(values, _MAX_TERMS, strict=False))
            )
        return f"{self.dialect.greatest}({', '.join(values)})" if len(values) > 1 else values[0]

    def clip(self, value: str, low: float, high: float) -> str:
        """Hold a value that is not NULL within bounds."""
        return f"{self.dialect.least}({self.greatest(value, self.number(low))}, {self.number(high)})"

    def exp(self, value: str) -> str:
        """Return an exponential that does not underflow."""
        return f"exp({self.greatest(value, self.number(_MIN_EXPONENT))})"

    def look_up(
        self, code: str, values: Mapping[int, float], other: float = 0.0, missing: float = 0.0
    ) -> str:
        """Return the value of a category's level."""
        cases = [f"WHEN {level} THEN {self.number(own)}" for level, own in values.items() if own != other]
        cases.append(f"WHEN -1 THEN {self.number(missing)}")
        return f"CASE COALESCE({code}, -1) {' '.join(cases)} ELSE {self.number(other)} END"

    def first_of(self, values: Sequence[str], choices: Sequence[str]) -> str:
        """Return the choice that goes with the first greatest of some named values."""
        cases = (f"WHEN {value} THEN {choice}" for value, choice in zip(values, choices, strict=True))
        return f"CASE {self.let(self.greatest(*values))} {' '.join(cases)} END"

    def select(self, outputs: Mapping[str, str], table: str) -> str:
        """Write the query, which gives its rows in the order that it read them."""
        final = ", ".join(f"{value} AS {self.dialect.name(name)}" for name, value in outputs.items())
        needed, parts = _used(final), []
        last, reading = self._layer(final), defaultdict[int, set[int]](set)
        for layer in reversed(range(last + 1)):
            needed |= reading[layer]
            _check_width(len(needed))
            own = {number: self._values[number][1] for number in needed if self._values[number][0] == layer}
            columns = [f"{own[n]} AS v{n}" if n in own else f"x.v{n}" for n in sorted(needed)]
            source = f"foldwise_layer_{layer - 1} AS x" if layer else f"{table} AS x"
            source += "".join(f" JOIN {one.name} ON {one.name}.r = x.r" for one in self._aggregates[layer])
            listed = ",\n    ".join(["x.r" if layer else "row_number() OVER () AS r", *columns])
            parts.append(f"foldwise_layer_{layer} AS MATERIALIZED (\n  SELECT {listed}\n  FROM {source})")
            for one in self._aggregates[layer]:
                parts.append(one.text.replace(ROWS, f"foldwise_layer_{one.layer}"))
                reading[one.layer] |= _used(one.text)
            needed = (needed - own.keys()).union(*map(_used, own.values()))
        tables = ",\n".join([*self._constants, *reversed(parts)])
        inner = f"WITH RECURSIVE\n{tables}\nSELECT * FROM foldwise_layer_{last}"
        text = f"SELECT {final}\nFROM ( /* {SIGNATURE} */\n{inner}) AS x\nORDER BY x.r"
        return _VALUE.sub(r"x.v\1", text)
