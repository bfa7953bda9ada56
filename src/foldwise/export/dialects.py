"""What differs between SQLite, PostgreSQL and DuckDB. A user's text enters a query only through here."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import number_text, quoted

REAL = "DOUBLE PRECISION"
LARGEST = sys.float_info.max / 2  # stands for infinity
_PLAIN_NUMBER = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$"
_ZONE = "(:[0-9.]+) ?(Z|[-+][0-9:]+)$"


def _enclosed(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold {text!r}, which has a NUL character.")
    return mark + text.replace(mark, 2 * mark) + mark


def _texts(values: np.ndarray, missing: str = "null") -> list[str]:
    finite = np.clip(values, -LARGEST, LARGEST, dtype=np.float64).tolist()
    return [number_text(value) if value == value else missing for value in finite]


class Dialect:
    """The forms that DuckDB takes, which the others replace where they must."""

    greatest, least, character = "greatest", "least", "chr"
    brackets: ClassVar[tuple[str, str]] = "[", "]"

    def name(self, text: str) -> str:
        """Quote the name of a table or a column."""
        return _enclosed(text, '"')

    def text(self, text: str) -> str:
        """Quote a string."""
        return _enclosed(text, "'")

    def number(self, value: float) -> str:
        """Write a float, so that it is read back exactly."""
        text = number_text(min(max(value, -LARGEST), LARGEST))
        text += "e0" * ("e" not in text)
        return f"({text})" if value < 0 else text

    def as_text(self, cell: str) -> str:
        """Return a cell of any type as text, without the white space around it."""
        space = " || ".join(f"{self.character}({code})" for code in (32, 9, 10, 13, 160))
        return f"trim(CAST({cell} AS TEXT), {space})"

    def as_number(self, cell: str, text: str) -> str:
        """Return a cell as a float, or NULL if it is no plain number. `text` is its `as_text`."""
        return f"TRY_CAST({text} AS {REAL})"

    def as_seconds(self, text: str) -> str:
        """Return an ISO date as the seconds since 1970 on its own clock."""
        return f"extract(epoch FROM CAST(regexp_replace({text}, '{_ZONE}', {self.text('\\1')}) AS TIMESTAMP))"

    def has_digit(self, text: str) -> str:
        """Return the condition that a text holds a digit."""
        return f"{text} ~ '.*[0-9].*'"

    def failure(self, message: str) -> str:
        """Return an expression that stops the query. The `message` must depend on a cell."""
        return f"CAST({message} AS {REAL})"

    def rows(self, columns: Mapping[str, np.ndarray]) -> str:
        """Select rows of floats. A long VALUES list would take an engine far longer to parse."""
        first, last = self.brackets
        return "SELECT " + ", ".join(
            f"unnest(CAST('{first}{','.join(_texts(values))}{last}' AS {REAL}[])) AS {name}"
            for name, values in columns.items()
        )

    def keyed_rows(self, keys: np.ndarray, columns: Mapping[str, np.ndarray]) -> str:
        """Select rows that `join` can find by `keys`, which are distinct whole numbers from 0."""
        return self.rows({"id": keys, **columns})

    def join(self, table: str, alias: str, key: str, columns: Iterable[str]) -> str:
        """Join the one of some `keyed_rows` that has a key, or NULLs if none has."""
        return f"LEFT JOIN {table} AS {alias} ON {alias}.id = {key}"


class PostgreSQL(Dialect):
    """Its planner knows nothing of a table of constants, and may cross it with all the rows.

    So keyed rows are arrays. They have NaN for NULL, since one with a NULL is searched from its start.
    """

    brackets = "{", "}"

    def text(self, text: str) -> str:
        """A backslash is escaped, so that no setting of the server changes where the string ends."""
        return "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)

    def number(self, value: float) -> str:
        return f"{super().number(value)}::float8"

    def as_number(self, cell: str, text: str) -> str:
        return f"CASE WHEN {text} ~ '{_PLAIN_NUMBER}' THEN CAST({text} AS {REAL}) END"

    def keyed_rows(self, keys: np.ndarray, columns: Mapping[str, np.ndarray]) -> str:
        arrays = np.full((len(columns), keys.max(initial=-1) + 1), np.nan)
        arrays[:, keys] = list(columns.values())
        return "SELECT " + ", ".join(
            f"CAST('{{{','.join(_texts(values, 'NaN'))}}}' AS {REAL}[]) AS {name}"
            for name, values in zip(columns, arrays, strict=True)
        )

    def join(self, table: str, alias: str, key: str, columns: Iterable[str]) -> str:
        cells = (
            f"NULLIF((SELECT {name} FROM {table})[CAST({key} AS INTEGER) + 1], 'NaN') AS {name}"
            for name in columns
        )
        return f"CROSS JOIN LATERAL (SELECT {', '.join(cells)} OFFSET 0) AS {alias}"


class SQLite(Dialect):
    greatest, least, character = "max", "min", "char"

    def as_number(self, cell: str, text: str) -> str:
        """A cast makes any text a number, but only that of a number compares equal to it."""
        return f"CASE WHEN CAST({cell} AS REAL) = {cell} THEN CAST({cell} AS REAL) END"

    def as_seconds(self, text: str) -> str:
        fraction = f"CASE WHEN substr({text}, 20, 1) = '.' THEN CAST(substr({text}, 20) AS REAL) ELSE 0 END"
        return f"strftime('%s', substr({text}, 1, 19)) + {fraction}"

    def has_digit(self, text: str) -> str:
        return f"{text} GLOB '*[0-9]*'"

    def failure(self, message: str) -> str:
        return f"json_extract('{{}}', {message})"

    def rows(self, columns: Mapping[str, np.ndarray]) -> str:
        rows = ",".join(f"[{','.join(row)}]" for row in zip(*map(_texts, columns.values()), strict=True))
        cells = (f"CAST(json_extract(value, '$[{j}]') AS REAL) AS {name}" for j, name in enumerate(columns))
        return f"SELECT {', '.join(cells)} FROM json_each('[{rows}]')"


DIALECTS = {"sqlite": SQLite(), "postgres": PostgreSQL(), "duckdb": Dialect()}


def dialect_named(name: object) -> Dialect:
    """Find a dialect."""
    if (found := DIALECTS.get(str(name).lower().replace("postgresql", "postgres"))) is None:
        raise InputError(f"dialect must be one of {quoted(DIALECTS)}; got {name!r}.")
    return found


def table_name(dialect: Dialect, parts: Sequence[str]) -> str:
    """Quote a table's name, after that of its schema if it has one."""
    if not (parts and all(isinstance(part, str) and part for part in parts)):
        raise InputError(f"table must be a name; got {parts!r}.")
    return ".".join(map(dialect.name, parts))
