"""A column's cells as text and as numbers. Each distinct cell is read once."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from foldwise.core.formatting import counted, quoted
from foldwise.schema.ambiguous import AmbiguousParse
from foldwise.schema.dates import read_dates
from foldwise.schema.missing import NOT_NUMBERS, Missing
from foldwise.schema.notation import Notation, find_notation
from foldwise.schema.numerals import Numerals
from foldwise.schema.text import ASCII_PADDING, as_mask, cell_text, finite_floats, one_array, text_buffer

# The key, in a frame's `attrs`, of the convention that the numbers of its file show.
FILE_CONVENTION = "foldwise_decimal_mark"
BARE = Notation()
PROBE = 2000  # the first cells, which show whether a long column repeats itself
_FIRST_CELLS = 30
WHOLE = re.compile(r"-?\d+\Z", re.ASCII)
POINTED = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))\Z", re.ASCII)  # this point cannot separate thousands
_FRACTIONS = ("floating", "decimal")  # as objects. Whole ones may be ids that a float would round.


def _text_array(values: Iterable[object]) -> pa.Array:
    return pa.array([cell_text(value) for value in values], pa.large_string())


def _strings(cells: pd.Series) -> pa.Array:
    return one_array(pa.chunked_array(pa.array(cells.array, pa.large_string())))


_NOT_NUMBERS, _NOT_NUMBER_SET = _text_array(NOT_NUMBERS), frozenset(NOT_NUMBERS)


@dataclass(frozen=True, eq=False)
class Cells:
    """Row i holds `texts[codes[i]]`, spelled as `cell_text` would. A text may occur more than once."""

    texts: pa.Array
    codes: np.ndarray
    notation: Notation = BARE

    @classmethod
    def of(cls, cells: pd.Series) -> Cells:
        """Take a column of any type. A null is an empty text."""
        if isinstance(cells.dtype, pd.StringDtype):
            return cls._of_strings(_strings(cells))
        try:
            codes, distinct = pd.factorize(cells)
        except TypeError, pa.ArrowException:  # lists and dicts cannot be hashed
            codes, distinct = pd.factorize(cells.map(str, na_action="ignore"))
        if cells.dtype == np.float32:  # an index would widen 0.1 to 0.10000000149
            distinct = distinct.to_numpy()
        return cls(_text_array([*distinct, ""]), np.where(codes < 0, len(distinct), codes))

    @classmethod
    def _of_strings(cls, texts: pa.Array) -> Cells:
        texts = texts.fill_null("")
        if len(texts) > PROBE and len(texts[:PROBE].unique()) > 0.9 * PROBE:
            codes = np.arange(len(texts))  # too few repeats to pay for finding them
        else:
            encoded = texts.dictionary_encode()
            texts, codes = encoded.dictionary, encoded.indices.to_numpy()
        if pc.string_is_ascii(texts).false_count:
            return cls(_text_array(texts.to_pylist()), codes)
        return cls(pc.ascii_trim(texts, ASCII_PADDING), codes)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows that hold each text."""
        return np.bincount(self.codes, minlength=len(self.texts))

    @cached_property
    def filled(self) -> np.ndarray:
        """Mark the texts that would not be missing in a column of numbers or dates."""
        return ~as_mask(pc.is_in(self.texts, _NOT_NUMBERS))

    @cached_property
    def numerals(self) -> Numerals:
        """The texts as numbers."""
        return self.notation.read(self.texts, self.filled)

    def written(self, notation: Notation) -> Cells:
        """Return the same cells, to be read in another notation."""
        return self if notation == self.notation else Cells(self.texts, self.codes, notation)

    def in_own_notation(self, name: str, filled: np.ndarray, strict: bool) -> Cells:
        """Return the cells with the unit, or the form of time, that the `filled` ones show."""
        return self.written(find_notation(name, self.texts, self.counts, filled, self.numerals, strict))

    def respelled(self, spellings: Mapping[str, str]) -> Cells:
        """Return the cells with some texts replaced by others."""
        if not spellings:
            return self
        new = pa.array(spellings.values(), self.texts.type)
        places = pc.index_in(self.texts, pa.array(spellings.keys(), self.texts.type))
        return Cells(pc.coalesce(new.take(places), self.texts), self.codes)

    @cached_property
    def dates(self) -> AmbiguousParse:
        """The texts as seconds since 1970."""
        return read_dates(self.texts, self.filled)

    @cached_property
    def _ranks(self) -> np.ndarray:
        """The place of each text among all the distinct ones."""
        return pc.rank(self.texts, tiebreaker="dense").to_numpy().astype(np.intp) - 1

    @cached_property
    def distinct(self) -> list[str]:
        """The distinct texts that rows hold, sorted."""
        held, by_rank = np.flatnonzero(self.counts), np.full(len(self.texts), -1)
        by_rank[self._ranks[held]] = held
        return self.texts.take(by_rank[by_rank >= 0]).to_pylist()

    def places_without(self, missing: Iterable[str]) -> np.ndarray:
        """Return each text's place among those that `without` gives, or NaN. It needs no second search."""
        kept, ranked = (self.counts > 0) & ~self.among(missing), np.zeros(len(self.texts), dtype=bool)
        ranked[self._ranks[kept]] = True
        return np.where(kept, np.cumsum(ranked)[self._ranks] - 1.0, np.nan)

    def among(self, texts: Iterable[str]) -> np.ndarray:
        """Mark the texts that are among the given ones."""
        return as_mask(pc.is_in(self.texts, pa.array(list(texts), pa.large_string())))

    def places(self, labels: Iterable[str]) -> np.ndarray:
        """Return each text's place among `labels`, or NaN."""
        places = pc.index_in(self.texts, pa.array(list(labels), pa.large_string()))
        return places.to_numpy(zero_copy_only=False).astype(np.float64)

    def without(self, missing: Iterable[str]) -> list[str]:
        """Return the sorted distinct texts but for the given ones."""
        missing = set(missing)
        return [text for text in self.distinct if text not in missing]

    def tally(self, chosen: np.ndarray) -> dict[str, int]:
        """Count the rows that hold each of the `chosen` texts, leaving out the empty one."""
        tally: dict[str, int] = {}
        places = np.flatnonzero(chosen & (self.counts > 0))
        for text, rows in zip(self.texts.take(places).to_pylist(), self.counts[places].tolist(), strict=True):
            tally[text] = tally.get(text, 0) + rows
        tally.pop("", None)
        return tally


def notation_notes(name: str, cells: Cells, missing: Missing) -> list[str]:
    """Say how a column's units, times and limits were read as numbers."""
    notes = cells.notation.notes(name)
    if limits := cells.tally(cells.numerals.censored & cells.numerals.readable & ~cells.among(missing.codes)):
        notes.append(
            f"In '{name}', read {quoted(limits, 4)} ({counted(sum(limits.values()), 'cell')}) as lying at "
            f"that limit. If such a cell is missing, use --missing '{name}={next(iter(limits))}'."
        )
    return notes


def typed_numbers(cells: pd.Series) -> np.ndarray | None:
    """Return a column whose type is a number, a date or a duration as float64, and None for any other.

    Dates and durations are in seconds. Infinite values are NaN.
    """
    kind = cells.dtype.kind
    if kind == "M":
        moments = pd.to_datetime(cells, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    if kind == "m":
        return cells.dt.total_seconds().to_numpy(np.float64, na_value=np.nan, copy=True)
    if kind not in "iuf" and not (cells.dtype == object and infer_dtype(cells) in _FRACTIONS):
        return None
    values = cells.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values)


def plain_numbers(cells: pd.Series) -> np.ndarray | None:
    """Read a column of text that has only missing cells, and numbers that can be read in one way.

    That is most columns of numbers, and is far less work than `Cells.numerals`. Any other gives None.
    """
    if not isinstance(cells.dtype, pd.StringDtype) or not len(cells):
        return None
    texts = _strings(cells)
    head = [text or "" for text in texts[:_FIRST_CELLS].to_pylist()]
    if not any(map(POINTED.match, head)):
        whole = all(text in _NOT_NUMBER_SET or WHOLE.match(text) for text in head)
        if not whole or b"." in text_buffer(texts).to_pybytes():
            return None
    if _NOT_NUMBER_SET.isdisjoint(head) and (values := finite_floats(texts)) is not None:
        return values
    filled, values = ~as_mask(pc.is_in(texts.fill_null(""), _NOT_NUMBERS)), np.full(len(texts), np.nan)
    if (known := finite_floats(texts.filter(filled))) is None:
        return None
    values[filled] = known
    return values


def distinct_cells(cells: pd.Series, missing: Iterable[str] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's place among the sorted distinct texts (NaN if it is missing), and those texts.

    Nulls and empty texts are missing, and so are the texts in `missing`. By default those are the usual
    marks, unless the other labels give one a meaning, as EU does to NA.
    """
    read = Cells.of(cells)
    labels = read.without(Missing().among_labels(read.distinct) if missing is None else ["", *missing])
    return read.places(labels)[read.codes], np.array(labels, dtype=object)


def numbers(cells: pd.Series, notation: Notation = BARE) -> np.ndarray:
    """Read cells as float64, with NaN for anything that is not a finite number.

    A cell such as 1,234 is read by the convention that the others show, or else that their file does, or
    else with a decimal point.
    """
    if cells.dtype.kind == "b":
        return cells.to_numpy(np.float64, na_value=np.nan)
    if (values := typed_numbers(cells)) is not None:
        return values / (notation.seconds or 1) if cells.dtype.kind == "m" else values
    read = Cells.of(cells).written(notation)
    shown = read.numerals.shown
    return read.numerals.settled(cells.attrs.get(FILE_CONVENTION) if shown is None else shown)[read.codes]
