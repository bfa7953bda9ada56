"""What is odd about new data: cells that cannot be read, values far out, and columns with no values."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.errors import InputError, warn
from foldwise.core.formatting import counted, quoted
from foldwise.core.table import MIN_SUBJECTS, Column, Table
from foldwise.stored import Stored, require_array

UNSEEN, STRAY, OUTLIER, FAR, POOLED = "unseen", "stray text", "the outlier", "the value", "rare or unseen"
_CONSEQUENCES = {
    FAR: "That is far outside the training range, so check its unit. Those predictions may be poor.",
    POOLED: "Those cells count as its rare levels.",
}
_MAX_NAMED = 8
_MIN_ROWS = 20  # fewer may well all lack a value
_NEARLY_ALL = 0.9


def _rounded(values: np.ndarray, direction: np.ufunc) -> np.ndarray:
    """Round to two digits, so that no person's own value is stored."""
    with np.errstate(all="ignore"):
        step = 10 ** (np.floor(np.log10(np.abs(values))) - 1)
        rounded = direction(values / step) * step
    return np.where(np.isfinite(rounded), rounded, values)


@dataclass(frozen=True, eq=False)
class Ranges(Stored, tag="ranges"):
    """For each training column: whether most rows had a value, and about the least and greatest number."""

    filled: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, table: Table) -> Ranges:
        """Sum up a table. Only numbers have a range."""
        numeric = np.array([column.kind == "numeric" for column in table.columns], dtype=bool)
        low, high = (
            np.where(numeric, end.reduce(table.values, axis=0), np.nan) for end in (np.fmin, np.fmax)
        )
        return cls(2 * _usable(table) > len(table), _rounded(low, np.floor), _rounded(high, np.ceil))

    def far_outside(self, values: np.ndarray) -> np.ndarray:
        """Mark the cells that lie a whole range beyond it, or under a tenth of a positive least value."""
        with np.errstate(over="ignore", invalid="ignore"):
            reach = np.where(self.high > self.low, self.high - self.low, np.nan)
            least = np.where(
                self.low > self.high / 100, np.maximum(self.low - reach, self.low / 10), self.low - reach
            )
            return (values < least) | (values > self.high + reach)

    def check(self) -> None:
        require_array(self.filled, np.bool_, (None,))
        require_array(self.low, np.float64, self.filled.shape)
        require_array(self.high, np.float64, self.filled.shape)


def _usable(table: Table) -> np.ndarray:
    """Count each column's cells that are neither missing nor among its pooled rare levels."""
    pooled = [0 if column.pooled else np.nan for column in table.columns]
    return len(table) - (np.isnan(table.values) | (table.values == pooled)).sum(axis=0)


class DataIssues:
    """Odd cells of new data, gathered to give one warning a column for a file.

    `ranges` are those of the training rows. The columns in `dropped` count as missing.
    """

    def __init__(self, ranges: Ranges | None = None, dropped: Sequence[str] = ()) -> None:
        self._ranges, self.dropped = ranges, dropped
        self._rows = Counter[tuple[str, str]]()
        self._texts: dict[tuple[str, str], Counter[str]] = {}
        self._columns: tuple[Column, ...] = ()
        self._sources: Mapping[str, str] = {}
        self._total, self._usable = 0, np.zeros(1, dtype=np.intp)

    def add(self, name: str, what: str, tally: dict[str, int]) -> None:
        """Record how many rows hold each text that a column cannot take, and `what` to call such a text."""
        self._rows[name, what] += sum(tally.values())
        texts = self._texts.setdefault((name, what), Counter())
        for text, rows in tally.items():
            if text[:60] in texts or len(texts) <= _MAX_NAMED:
                texts[text[:60]] += rows

    def inspect(self, table: Table, sources: Mapping[str, str]) -> None:
        """Count a batch's usable cells, and record its values that lie far out.

        `sources` names the user's column behind each of the table's.
        """
        if self._ranges is None:
            return
        self._columns, self._total = table.columns, self._total + len(table)
        self._sources, self._usable = sources, self._usable + _usable(table)
        far = self._ranges.far_outside(table.values)
        for j in np.flatnonzero(far.any(axis=0)).tolist():
            values, rows = np.unique(table.values[far[:, j], j], return_counts=True)
            self.add(
                table.names[j], FAR, dict(zip(map("{:.10g}".format, values), rows.tolist(), strict=True))
            )

    def require_columns(self, way_out: str) -> None:
        """Raise InputError if a column that had values in training has hardly any here."""
        if self._ranges is None or self._total < _MIN_ROWS:
            return
        for j in np.flatnonzero(self._ranges.filled & (self._usable <= (1 - _NEARLY_ALL) * self._total)):
            if (name := self._sources[(column := self._columns[j]).name]) in self.dropped:
                continue
            odd = [
                text
                for what in (UNSEEN, POOLED, STRAY, OUTLIER)
                for text in self._texts.get((name, what), ())
            ]
            known = (
                f"the levels {quoted(column.levels, 4)}"
                if column.levels and column.name == name
                else "values"
            )
            raise InputError(
                f"Column '{name}' is {'unseen or blank' if odd else 'blank'} in "
                f"{self._total - self._usable[j]:,} of {counted(self._total, 'row')}, but the model needs "
                f"it. In training it had {known}{f', and here it holds {quoted(odd, 4)}' * bool(odd)}. "
                f"Write it as in training, or {way_out.format(name)}."
            )

    def messages(self, min_rows: int = 1) -> Iterator[str]:
        """Yield a message for each column and sort of cell, naming the texts that `min_rows` rows hold."""
        for (name, what), texts in self._texts.items():
            named = [text for text, rows in texts.items() if rows >= min_rows or what in (FAR, OUTLIER)]
            more = len(texts) > min(len(named), _MAX_NAMED)
            shown = quoted(named[:_MAX_NAMED]) + " and more" * more if named else "cells"
            consequence = _CONSEQUENCES.get(what, "Those cells count as missing.")
            rows = counted(self._rows[name, what], "row")
            yield f"Column '{name}' has {what} {shown} in {rows}. {consequence}"

    def notes(self) -> list[str]:
        """Return the messages for a report, which names no text that only a few rows hold."""
        return list(self.messages(MIN_SUBJECTS))

    def warn(self) -> None:
        """Issue the warnings."""
        for message in self.messages():
            warn(message)
