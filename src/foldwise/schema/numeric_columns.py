"""Type a column of numbers or dates."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.table import Column
from foldwise.schema.ambiguous import OTHER, USUAL
from foldwise.schema.cells import PROBE, Cells, notation_notes, plain_numbers
from foldwise.schema.durations import HOURS
from foldwise.schema.missing import Missing
from foldwise.schema.notation import Notation
from foldwise.schema.parse import (
    DATE_ORDERS,
    DECIMAL_MARKS,
    CellFormat,
    FormatClues,
    Typed,
    are_few,
    first_text,
    percent_misfits,
)
from foldwise.schema.stated import Stated
from foldwise.schema.text import matching

EXACT_INTEGERS = 2**53
FEW_LEVELS = 50


def are_long_ids(cells: pd.Series) -> bool:
    """Say whether a column holds integers that a float could not tell apart."""
    if not (cells.dtype.kind in "iu" or infer_dtype(cells) == "decimal") or not cells.count():
        return False
    cells = cells.dropna()
    if cells.dtype.kind not in "iu" and not all(value.is_finite() for value in cells):
        return False
    return max(int(cells.max()), -int(cells.min())) > EXACT_INTEGERS


def mostly(cells: Cells, filled: np.ndarray, readable: np.ndarray) -> bool:
    """Say whether the `readable` texts make the column, with the others as strays among them.

    The more distinct values there are, the worse the column would serve as a category, so the more strays
    it may have: `3+` beside 0, 1 and 2 is a level, and `pending` beside 200 values is not.
    """
    good, stray = filled & readable, filled & ~readable
    if not good.any():  # a column of nothing but marks is numeric, but None beside Unknown is a category
        return not stray.any() and len(cells.without(Missing().among_labels(cells.distinct))) == 0
    if not stray.any():
        return True
    rows = cells.counts[stray].sum()
    fraction = rows / cells.counts[filled].sum()
    values, words = (len(cells.texts.filter(chosen).unique()) for chosen in (good, stray))
    if values > 10:
        return fraction <= 0.1 or (rows <= 3 and fraction <= 0.25) or (words <= 5 and values > 20)
    return values > 2 and (fraction <= 0.01 or (rows <= 2 and fraction <= 0.05))


def are_numbers(cells: Cells, filled: np.ndarray) -> bool:
    """Say whether texts are numbers. With no scale beside them, `<5` and the grades `3+` and `2-` are not."""
    numerals = cells.numerals
    short = len(cells.texts) <= FEW_LEVELS
    grades = matching(cells.texts, r"^\d+\+|^\d-$") if short else np.zeros(len(cells.texts), dtype=bool)
    exact = numerals.readable & ~numerals.censored & ~grades
    scale = exact.sum() > (10 if grades.any() else 2) or not (numerals.censored | grades).any()
    return mostly(cells, filled, numerals.readable if scale else exact) and not _are_codes(cells)


def _are_codes(cells: Cells) -> bool:
    """Say whether digits are labels: with leading zeros, too many for a float, or `1.1` and `1.10`."""
    values = cells.numerals.settled(None)
    known = ~np.isnan(values)
    if (values[known] != np.rint(values[known])).any():
        few = set(cells.texts.filter(known).to_pylist()) if known.sum() <= FEW_LEVELS else set()
        return any(f"{text}0" in few for text in few if re.fullmatch(r"\d+\.\d*[1-9]", text))
    digits = cells.texts.filter(known)
    if matching(digits, r"^0\d\d+$").any() or (np.abs(values[known]) >= EXACT_INTEGERS).any():
        return bool(matching(digits, r"^[-+]?\d+$").all())
    padded = matching(digits, r"^0\d$")  # 01 to 12 are numbers, unless 1 is there too and means another thing
    return bool(np.isin(values[known][padded], values[known][matching(digits, r"^\d$")]).any())


def are_fractions(values: np.ndarray) -> np.ndarray:
    """Say, for each column, whether no value lies beyond -1 or 1."""
    return (np.fmax.reduce(values, initial=0) <= 1) & (np.fmin.reduce(values, initial=0) >= -1)


def _drop_codes(values: np.ndarray, missing: Missing) -> dict[str, int]:
    """Blank the values that are stated codes, and count them."""
    coded = missing.among_numbers(values)
    codes, rows = np.unique(values[coded], return_counts=True)
    values[coded] = np.nan
    return dict(zip(map(missing.code_of, codes), rows.tolist(), strict=True))


def type_values(
    name: str, cells: pd.Series, values: np.ndarray, missing: Missing, study: bool
) -> tuple[np.ndarray, Typed]:
    """Type a column that is held as numbers, dates or durations."""
    infinite = int(np.isnan(values).sum() - cells.isna().sum())
    marks = ({"inf": infinite} if infinite else {}) | _drop_codes(values, missing)
    if cells.dtype.kind == "M" and study:
        return values, Typed(Column(name, "date"), CellFormat(missing.codes), marks)
    notation = Notation(clock=HOURS if cells.dtype.kind == "m" else "")
    reading = CellFormat(missing.codes, shares=bool(are_fractions(values)), notation=notation)
    return values, Typed(Column(name), reading, marks)


def type_decimals(name: str, cells: pd.Series) -> tuple[np.ndarray, Typed] | None:
    """Do as `type_numerals` for the commonest kind of column: plain decimals, which seldom repeat."""
    if len(cells) <= FEW_LEVELS or (values := plain_numbers(cells)) is None:
        return None
    missing = np.isnan(values)
    head = values[:PROBE][~missing[:PROBE]]
    least = max(FEW_LEVELS, 0.9 * PROBE if len(values) > PROBE else len(head) - 1)
    if len(np.unique(head)) <= least or (head == np.rint(head)).all():
        return None
    marks = Cells.of(cells[missing]) if missing.any() else None
    reading = CellFormat(convention=USUAL, shares=bool(are_fractions(values)))
    return values, Typed(Column(name), reading, marks.tally(marks.counts > 0) if marks else {})


def _stray_notes(name: str, cells: Cells, stray: np.ndarray, noun: str) -> list[str]:
    if not stray.any():
        return []
    tally = cells.tally(stray)
    return [
        f"Read '{name}' as {noun}s, and {counted(sum(tally.values()), 'stray cell')} in it as missing: "
        f"{quoted(text[:40] for text in tally)}. If it is a category, use --categorical '{name}'."
    ]


def type_numerals(
    name: str, cells: Cells, filled: np.ndarray, missing: Missing, clues: FormatClues, strict: bool
) -> tuple[np.ndarray, Typed]:
    """Type a column of text that spells numbers. If `strict`, refuse a mix of percentages and others."""
    numerals = cells.numerals
    convention = clues.decimal_mark(numerals)
    values = np.where(filled, numerals.settled(convention), np.nan)
    known = ~np.isnan(values)
    percent = bool(2 * cells.counts[numerals.percent].sum() > cells.counts[known].sum())
    coded = missing.among_numbers(values)
    fractions = bool(are_fractions(values[known & ~coded & (numerals.percent == percent)]))
    thousands = "." if convention == OTHER else ","
    grouped = (
        pc.match_substring(cells.texts.filter(np.rint(np.abs(values)) >= 1000), thousands).true_count > 0
    )
    reading = CellFormat(missing.codes, convention, grouped, percent, fractions, notation=cells.notation)
    values[coded] = np.nan
    misfits = percent_misfits(values, numerals.percent, reading)
    if strict and not are_few(misfits, values, cells):
        raise InputError(
            f"Column '{name}' mixes percentages with other numbers, such as '{first_text(cells, misfits)}'. "
            "Write them all one way, or name the column in categorical or drop."
        )
    values[misfits] = np.nan
    notes = notation_notes(name, cells, missing) + _stray_notes(
        name, cells, filled & ~coded & np.isnan(values), "number"
    )
    if numerals.shown is None and (grouped or convention == OTHER) and numerals.doubtful.any():
        doubtful, mark = numerals.doubtful, DECIMAL_MARKS[convention or USUAL]
        notes.append(
            f"Read '{first_text(cells, doubtful)}' in '{name}' as {values[doubtful][0]:g}, as with "
            f"{mark}. If that is wrong, save the column with a decimal point and no thousands separators."
        )
    merged = _merges_cells(cells, filled & ~coded, values)
    typed = Typed(Column(name), reading, cells.tally(~filled | coded), tuple(notes), merged=merged)
    return values[cells.codes], typed


def _merges_cells(cells: Cells, filled: np.ndarray, values: np.ndarray) -> bool:
    """Say whether some texts are no number or, among texts that recur, two are the same number."""
    held = values[filled & (cells.counts > 0)]
    recurring = len(cells.texts) < len(cells.codes)
    return bool(np.isnan(held).any() or (recurring and len(np.unique(held)) < len(held)))


def type_dates(
    name: str, cells: Cells, filled: np.ndarray, stated: Stated, clues: FormatClues
) -> tuple[np.ndarray, Typed]:
    """Type a column of text that spells dates."""
    dates = cells.dates
    convention = clues.date_order(dates)
    notes = _stray_notes(name, cells, filled & ~dates.readable, "date")
    if convention is None and dates.doubtful.any():
        doubt = f"'{first_text(cells, dates.doubtful)}' in '{name}' may have {' or '.join(DATE_ORDERS)}"
        ranks = [np.argsort(dates.settled(way), kind="stable") for way in (USUAL, OTHER)]
        if name == stated.time and not np.array_equal(ranks[USUAL], ranks[OTHER]):
            raise InputError(
                f"time: {doubt}, and the order of the rows depends on it. Write it as in 2024-01-31."
            )
        notes.append(f"{doubt}; it was read with {DATE_ORDERS[USUAL]}. A date such as 2024-01-31 is certain.")
        convention = USUAL
    values = np.where(filled, dates.settled(convention), np.nan)[cells.codes]
    reading = CellFormat(stated.missing(name).codes, convention)
    return values, Typed(Column(name, "date"), reading, cells.tally(~filled), tuple(notes))
