"""How a column's cells were written in the training table, and reading new cells in the light of that."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.table import Column, Texts
from foldwise.schema.ambiguous import OTHER, USUAL, AmbiguousParse
from foldwise.schema.cells import BARE, Cells, numbers, plain_numbers, typed_numbers
from foldwise.schema.codebook import as_codes
from foldwise.schema.labels import spelling_matcher
from foldwise.schema.missing import MISSING_MARKS, Missing
from foldwise.schema.notation import Notation
from foldwise.stored import Stored, require

DECIMAL_MARKS = ("a decimal point", "a decimal comma")
DATE_ORDERS = ("the month first", "the day first")
_WITNESS_ROWS = 1000
_MAX_MISFITS = 0.1  # of a column's numbers
_MAX_STRAYS = 3  # distinct texts, in a column of new data that has no number at all


@dataclass(frozen=True)
class CellFormat(Stored, tag="reading"):
    """What a column's training cells say about cells that cannot be read from their own text.

    Attributes
    ----------
    missing : tuple of str
        The codes that the user stated.
    convention : int or None
        `USUAL` or `OTHER`: the decimal mark, or the order of day and month. None if no cell showed it.
    grouped : bool
        Whether a point or a comma separated thousands.
    percent : bool
        Whether the cells had percent signs.
    shares : bool
        Whether the numbers lay between -1 and 1, so that 12% can only be 0.12.
    empty : bool
        Whether every cell was missing, so that new cells of any kind may be right.
    bounds : tuple of float
        If the audit found outliers: the least and the greatest value that does not count as missing.
    notation : Notation
        The unit, or the form of time.
    spellings, codes : tuple of (str, str)
        Texts that stand for a level: its other spellings, and its code in a file with value labels.
    """

    missing: tuple[str, ...] = ()
    convention: int | None = None
    grouped: bool = False
    percent: bool = False
    shares: bool = False
    empty: bool = False
    bounds: tuple[float, ...] = ()
    notation: Notation = BARE
    spellings: tuple[tuple[str, str], ...] = ()
    codes: tuple[tuple[str, str], ...] = ()

    @cached_property
    def is_plain(self) -> bool:
        """Whether a number stands for itself, with no code, percent sign or unit to allow for."""
        return not (self.missing or self.percent) and self.notation == BARE

    def limited_to(self, levels: Collection[str]) -> CellFormat:
        """Return the reading without the texts that stand for any other level."""
        spellings, codes = (
            tuple(p for p in pairs if p[1] in levels) for pairs in (self.spellings, self.codes)
        )
        return replace(self, spellings=spellings, codes=codes)

    def check(self) -> None:
        require(self.convention in (None, USUAL, OTHER), "a column has an unknown convention")
        require(len(self.bounds) in (0, 2), "a column has bad bounds")


@dataclass(frozen=True, eq=False)
class Typed:
    """What was found of a column. `marks` counts the rows of each token that was read as missing.

    `merged` says that reading it as numbers has made some of its different cells alike.
    """

    column: Column
    reading: CellFormat
    marks: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    texts: Texts | None = None
    merged: bool = False


class FormatClues:
    """The conventions that a table's columns show, for a column whose own cells show none."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame

    @cached_property
    def _columns(self) -> list[Cells]:
        head = self._frame.head(_WITNESS_ROWS)
        return [Cells.of(cells) for _, cells in head.items() if cells.dtype.kind == "O"]

    def _agreed(self, read: Callable[[Cells], AmbiguousParse]) -> int | None:
        shown = {read(c).shown for c in self._columns if read(c).readable.sum() > 0.9 * c.filled.sum()} - {
            None
        }
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def shared_decimal_mark(self) -> int | None:
        """The convention of all the columns of numbers that show one, if they agree."""
        return self._agreed(lambda cells: cells.numerals)

    @cached_property
    def _date_order(self) -> int | None:
        return self._agreed(lambda cells: cells.dates)

    def decimal_mark(self, numerals: AmbiguousParse) -> int | None:
        """Return the convention that these numbers show or, if that leaves doubt, that the table does."""
        return (
            self.shared_decimal_mark if numerals.shown is None and numerals.doubtful.any() else numerals.shown
        )

    def date_order(self, dates: AmbiguousParse) -> int | None:
        """Return the convention that these dates show or, if that leaves doubt, that the table does."""
        return self._date_order if dates.shown is None and dates.doubtful.any() else dates.shown


def first_text(cells: Cells, chosen: np.ndarray) -> str:
    """Return the first of the chosen texts."""
    return cells.texts[int(chosen.argmax())].as_py()


def new_numbers(
    column: Column, cells: pd.Series, reading: CellFormat, clues: FormatClues, censored: bool = True
) -> tuple[np.ndarray, dict[str, int]]:
    """Return a column of numbers or dates, and count the rows of each stray text in it.

    A cell that can be read in two ways is read as in training or, if training had no such cell, as the
    other cells show. Where the two disagree, or neither tells, that is an InputError. `<0.4` is a stray
    unless `censored`.
    """
    name, missing, dated = column.name, Missing(reading.missing), column.kind == "date"
    cells = as_codes(cells)
    values = numbers(cells, reading.notation) if cells.dtype.kind in "bm" else typed_numbers(cells)
    if values is None and not dated and reading.is_plain and reading.convention != OTHER:
        values = plain_numbers(cells)
    if values is not None and (cells.dtype.kind == "M" or not dated):
        values = np.where(missing.among_numbers(values), np.nan, values)
        _check_percent(name, values, np.zeros(len(values), dtype=bool), reading)
        return values, {}
    read = Cells.of(cells).written(reading.notation)
    values = (_new_dates if dated else _new_numbers)(name, read, reading, clues)
    if not (dated or censored):
        values[read.numerals.censored] = np.nan
    coded = read.among(missing.codes) | missing.among_numbers(values)
    strays = read.tally(read.filled & ~coded & np.isnan(values))
    reading.notation.refuse_other_units(name, list(strays))
    if len(strays) > _MAX_STRAYS and np.isnan(values).all() and not reading.empty:
        raise InputError(
            f"Column '{name}' held {'dates' if dated else 'numbers'} in training, but holds none here: "
            f"{quoted((text[:40] for text in strays), 4)}."
        )
    values[coded] = np.nan
    if not dated:
        if are_few(misfit := percent_misfits(values, read.numerals.percent, reading), values, read):
            values[misfit], strays = np.nan, strays | read.tally(misfit)
        _check_percent(name, values, read.numerals.percent, reading)
    return values[read.codes], strays


def blank_outliers(values: np.ndarray, reading: CellFormat) -> dict[str, int]:
    """Blank the values outside a column's bounds, and count the rows of each."""
    if not reading.bounds:
        return {}
    outside = (values < reading.bounds[0]) | (values > reading.bounds[1])
    tally = Counter(f"{value:.10g}" for value in values[outside].tolist())
    values[outside] = np.nan
    return tally


def _new_numbers(name: str, cells: Cells, reading: CellFormat, clues: FormatClues) -> np.ndarray:
    numerals, convention = cells.numerals, reading.convention or USUAL
    if (doubtful := numerals.doubtful).any():
        as_decimals = np.minimum(np.abs(numerals.usual), np.abs(numerals.other))
        familiar = reading.grouped or (np.abs(numerals.settled(convention)) == as_decimals)[doubtful].any()
        trained, shown = convention if familiar else None, clues.decimal_mark(numerals)
        if problem := _conflict(trained, shown, DECIMAL_MARKS):
            raise InputError(
                f"Column '{name}' holds '{first_text(cells, doubtful)}', which can be read in two ways. "
                f"{problem} Save the numbers with {DECIMAL_MARKS[convention]} and no thousands separators."
            )
        convention = convention if shown is None else shown
    return numerals.settled(convention)


def _check_percent(name: str, values: np.ndarray, percent: np.ndarray, reading: CellFormat) -> None:
    if (misfit := percent_misfits(values, percent, reading)).any():
        found = f"{values[misfit][0]:g}" if reading.percent else f"{100 * values[misfit][0]:g}%"
        raise InputError(
            f"Column '{name}' holds '{found}', but the model was trained on numbers "
            f"{'with' if reading.percent else 'without'} a percent sign. Write them as in the training table."
        )


def percent_misfits(values: np.ndarray, percent: np.ndarray, reading: CellFormat) -> np.ndarray:
    """Mark the values that may be 100 times too large or too small, by a percent sign or the lack of one."""
    if reading.percent:
        return ~percent & (np.abs(values) > (1 if reading.shares else 0))
    return percent & (not reading.shares)


def are_few(misfits: np.ndarray, values: np.ndarray, cells: Cells) -> bool:
    """Say whether misfits are few enough among a column's numbers to count as missing."""
    return bool(cells.counts[misfits].sum() <= _MAX_MISFITS * cells.counts[~np.isnan(values)].sum())


def _new_dates(name: str, cells: Cells, reading: CellFormat, clues: FormatClues) -> np.ndarray:
    dates = cells.dates
    shown = clues.date_order(dates)
    if dates.doubtful.any() and (problem := _conflict(reading.convention, shown, DATE_ORDERS)):
        raise InputError(
            f"Column '{name}' holds '{first_text(cells, dates.doubtful)}', which can be read in two ways. "
            f"{problem} Write the dates as in 2024-01-31."
        )
    return dates.settled(reading.convention if shown is None else shown)


def _conflict(trained: int | None, shown: int | None, ways: Sequence[str]) -> str | None:
    """Say why the training table and the new one do not settle one convention, if they do not."""
    if trained is None or shown is None:
        return f"Nothing shows whether it has {ways[USUAL]} or {ways[OTHER]}." if trained == shown else None
    if trained == shown:
        return None
    return f"The model was trained on cells with {ways[trained]}, and other cells here have {ways[shown]}."


def _loosely(text: str, unpadded: bool) -> str:
    """Spell a level without what saving a file may change in a number: the decimal mark, and `.0`."""
    if number := re.fullmatch(r"(-?)(\d+)(?:[.,](\d*?)0*)?", text):
        sign, whole, fraction = number.groups("")
        return f"{sign}{whole.lstrip('0') if unpadded else whole}.{fraction}"
    return text


def new_levels(column: Column, cells: pd.Series, reading: CellFormat) -> tuple[np.ndarray, dict[str, int]]:
    """Return each cell's place among the levels, and count the rows of each unseen text.

    A text that is no level stands for the one that it did in training, or else for the only one that is
    spelled nearly so.
    """
    if isinstance(cells.dtype, pd.CategoricalDtype):  # if it holds only levels, its cells need no reading
        numbers = {level: place for place, level in enumerate(column.levels)}
        found = [numbers.get(category, -1) for category in np.asarray(cells.dtype.categories).tolist()]
        if -1 not in found:
            return np.array([*found, np.nan]).take(cells.array.codes), {}
    read = Cells.of(cells if reading.codes else as_codes(cells, unless=column.levels))
    places = read.places(column.levels)
    unseen = np.isnan(places) & ~read.among(MISSING_MARKS)
    if not unseen.any():
        return places[read.codes], {}
    unseen &= ~read.among(Missing(reading.missing).stated_among(read.distinct))
    unpadded = cells.dtype.kind in "iuf"  # codes that were read as numbers have lost their leading zeros
    match = spelling_matcher([_loosely(level, unpadded) for level in column.levels])
    known = {_loosely(text, unpadded): level for text, level in (*reading.codes, *reading.spellings)}
    texts = (_loosely(text, unpadded) for text in read.texts.filter(unseen).to_pylist())
    places[unseen] = np.array([match(_loosely(known.get(t, t), unpadded)) for t in texts], dtype=np.float64)
    unseen &= np.isnan(places)
    if column.pooled:
        places[unseen] = 0
    return places[read.codes], read.tally(unseen)
