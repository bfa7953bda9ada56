"""Infer one column's kind from its cells, and encode them."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from foldwise.errors import InputError, counted, quoted
from foldwise.tables.cells import Cells, cell_text, notation_notes, numbers, typed_amounts
from foldwise.tables.codebook import value_labels
from foldwise.tables.date_columns import are_dates
from foldwise.tables.durations import HOURS
from foldwise.tables.missing import Missing
from foldwise.tables.notation import Notation
from foldwise.tables.patterns import matching
from foldwise.tables.prose import is_prose
from foldwise.tables.reading import (
    DATE_ORDERS,
    DECIMAL_MARKS,
    Reading,
    Witnesses,
    first_text,
    percent_misfits,
)
from foldwise.tables.spellings import find_spellings, spelling_matcher
from foldwise.tables.stated import Stated
from foldwise.tables.table import Column, Texts
from foldwise.tables.twofold import OTHER, USUAL

EXACT_INTEGERS = 2**53
_FEW_LEVELS = 50
_MAX_RESPELLED = 20_000  # levels. A column with more is an id, or too slow to search


@dataclass(frozen=True, eq=False)
class Typed:
    """What was found of a column. `marks` counts the rows of each token that was read as missing.

    `merged` says that reading it as numbers has made some of its different cells alike.
    """

    column: Column
    reading: Reading
    marks: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    texts: Texts | None = None
    merged: bool = False


def type_column(
    name: str, cells: pd.Series, stated: Stated, witnesses: Witnesses
) -> tuple[np.ndarray, Typed]:
    """Return a column's values and its type: as the user stated, or else as its cells suggest."""
    if name in stated.ids:
        return type_ids(name, cells, stated.missing(name))
    kind, missing = stated.kinds.get(name), stated.missing(name)
    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    if kind == "ordinal" or (kind is None and declared and cells.dtype.ordered):
        return _ordinal(name, cells, stated)
    values = None if kind or (stated.study and _are_long_ids(cells)) else typed_amounts(cells)
    if values is not None:
        return _typed_numbers(name, cells, values, missing, stated.study)
    read = Cells.of(cells)
    if kind is None and not declared and not (missing.labels and read.among(missing.labels).any()):
        filled = read.filled & ~read.among(missing.codes) if missing.codes else read.filled
        strict = stated.study and name not in stated.dropped
        if _are_numbers(written := read.in_own_notation(name, filled, strict), filled):
            values, typed = _numeric(name, written, filled, missing, witnesses)
            if stated.study or infer_dtype(cells) != "string":
                return values, typed
            many = len(read.distinct) > min(_FEW_LEVELS, len(cells) / 2)
            if many and (typed.notes or not typed.merged):  # an estimator otherwise takes text as it is
                return values, replace(
                    typed, notes=typed.notes or (f"Read the text in '{name}' as numbers.",)
                )
        if stated.study and are_dates(name, read, filled, _mostly(read, filled, read.dates.readable), strict):
            return _dates(name, read, filled, stated, witnesses)
    marks = missing.among_labels(read.distinct)
    labels = read.without(marks)
    prose = kind == "text" or (kind is None and stated.study and not declared and is_prose(labels, read))
    spellings = {}
    if stated.study and not prose and name not in stated.verbatim and len(labels) <= _MAX_RESPELLED:
        spellings = find_spellings(read.tally(~read.among(marks)))
        labels = [label for label in labels if label not in spellings]
    column = Column(name, "text" if prose else "categorical")
    reading = _label_reading(cells, missing, spellings)
    values, typed = _labelled(column, read.respelled(spellings), labels, marks, reading)
    if not prose and "NA" in labels and "NA" not in missing.labels:
        note = f"Read 'NA' in '{name}' as a label. If it is missing, use --missing '{name}=NA'."
        return values, replace(typed, notes=(note,))
    return values, typed


def _label_reading(cells: pd.Series, missing: Missing, spellings: dict[str, str]) -> Reading:
    codes = tuple((code, spellings.get(label, label)) for code, label in value_labels(cells).items())
    return Reading(missing.codes, spellings=tuple(spellings.items()), codes=codes)


def type_ids(name: str, cells: pd.Series, missing: Missing) -> tuple[np.ndarray, Typed]:
    """Type a column that names groups. `207a` is a label and `1.1` is not `1.10`, but `7.0` is `7`."""
    read = Cells.of(cells)
    read = Cells(pc.replace_substring_regex(read.texts, r"^(-?\d+)\.0+$", r"\1"), read.codes)
    marks = missing.among_labels(read.distinct)
    return _labelled(Column(name, "categorical"), read, read.without(marks), marks, Reading(missing.codes))


def _are_long_ids(cells: pd.Series) -> bool:
    """Say whether a column holds integers that a float could not tell apart."""
    if not (cells.dtype.kind in "iu" or infer_dtype(cells) == "decimal") or not cells.count():
        return False
    cells = cells.dropna()
    if cells.dtype.kind not in "iu" and not all(value.is_finite() for value in cells):
        return False
    return max(int(cells.max()), -int(cells.min())) > EXACT_INTEGERS


def _mostly(cells: Cells, filled: np.ndarray, readable: np.ndarray) -> bool:
    """Say whether the `readable` texts make the column, with the others as strays among them.

    The more distinct values there are, the worse the column would serve as a category, so the more strays
    it may have: `3+` beside 0, 1 and 2 is a level, and `pending` beside 200 amounts is not.
    """
    good, stray = filled & readable, filled & ~readable
    if not good.any():  # a column of nothing but marks is numeric, but None beside Unknown is a category
        return not stray.any() and len(cells.without(Missing().among_labels(cells.distinct))) == 0
    if not stray.any():
        return True
    rows = cells.counts[stray].sum()
    share = rows / cells.counts[filled].sum()
    values, words = (len(cells.texts.filter(chosen).unique()) for chosen in (good, stray))
    if values > 10:
        return share <= 0.1 or (rows <= 3 and share <= 0.25) or (words <= 5 and values > 20)
    return values > 2 and (share <= 0.01 or (rows <= 2 and share <= 0.05))


def _are_numbers(cells: Cells, filled: np.ndarray) -> bool:
    """Say whether texts are numbers. With no scale beside them, `<5` and the grades `3+` and `2-` are not."""
    numerals = cells.numerals
    short = len(cells.texts) <= _FEW_LEVELS
    grades = matching(cells.texts, r"^\d+\+|^\d-$") if short else np.zeros(len(cells.texts), dtype=bool)
    exact = numerals.readable & ~numerals.censored & ~grades
    scale = exact.sum() > (10 if grades.any() else 2) or not (numerals.censored | grades).any()
    return _mostly(cells, filled, numerals.readable if scale else exact) and not _are_codes(cells)


def _are_codes(cells: Cells) -> bool:
    """Say whether digits are labels: with leading zeros, too many for a float, or `1.1` and `1.10`."""
    values = cells.numerals.settled(None)
    known = ~np.isnan(values)
    if (values[known] != np.rint(values[known])).any():
        few = set(cells.texts.filter(known).to_pylist()) if known.sum() <= _FEW_LEVELS else set()
        return any(f"{text}0" in few for text in few if re.fullmatch(r"\d+\.\d*[1-9]", text))
    digits = cells.texts.filter(known)
    if matching(digits, r"^0\d\d+$").any() or (np.abs(values[known]) >= EXACT_INTEGERS).any():
        return bool(matching(digits, r"^[-+]?\d+$").all())
    padded = matching(digits, r"^0\d$")  # 01 to 12 are numbers, unless 1 is there too and means another thing
    return bool(np.isin(values[known][padded], values[known][matching(digits, r"^\d$")]).any())


def _in_order(labels: list[str]) -> list[str] | None:
    """Return labels by their value, if all are numbers."""
    if not all(re.match(r"([<>≤≥]=? ?)?[-+.,]?\d", label) for label in labels):
        return None
    values = numbers(pd.Series(labels, dtype="str"))
    return None if np.isnan(values).any() else [labels[k] for k in np.argsort(values, kind="stable")]


def _labelled(
    column: Column, cells: Cells, labels: list[str], marks: list[str], reading: Reading
) -> tuple[np.ndarray, Typed]:
    order = labels if column.kind == "ordinal" else None if column.kind == "text" else _in_order(labels)
    places = cells.places_without(marks) if order is None else cells.places(order)
    texts = Texts(np.array(labels, dtype=object)) if column.kind == "text" else None
    if texts is None:
        column = replace(column, levels=tuple(order or labels))
    tally = cells.tally(cells.among(marks)) if any(marks) else {}
    return places[cells.codes], Typed(column, reading, tally, texts=texts)


def _ordinal(name: str, cells: pd.Series, stated: Stated) -> tuple[np.ndarray, Typed]:
    order, missing = stated.orders.get(name, ()), stated.missing(name)
    if (
        not order
        and isinstance(cells.dtype, pd.CategoricalDtype)
        and (cells.dtype.ordered or value_labels(cells))
    ):
        declared = dict.fromkeys(map(cell_text, cells.dtype.categories))
        order = tuple(level for level in declared if level not in ("", *missing.stated_among(declared)))
    read = Cells.of(cells)
    marks = [mark for mark in missing.among_labels(read.distinct) if mark not in order]
    labels = read.without(marks)
    levels = list(order) or _in_order(labels)
    if levels is None:
        raise InputError(
            f"ordinal: give the order of '{name}', as in '{name}={'<'.join(labels[:3])}'. "
            f"It holds {quoted(labels)}."
        )
    others, match = sorted(set(labels) - set(levels)), spelling_matcher(levels)
    found = {text: match(text) for text in others if name not in stated.verbatim}
    spellings = {text: levels[place] for text, place in found.items() if place is not None}
    if unplaced := [text for text in others if text not in spellings]:
        raise InputError(
            f"ordinal: '{name}' also holds {quoted(unplaced)}. Add that to its order, or to --missing."
        )
    reading = _label_reading(cells, missing, spellings)
    return _labelled(Column(name, "ordinal"), read.respelled(spellings), levels, marks, reading)


def are_shares(values: np.ndarray) -> np.ndarray:
    """Say, for each column, whether no value lies beyond -1 or 1."""
    return (np.fmax.reduce(values, initial=0) <= 1) & (np.fmin.reduce(values, initial=0) >= -1)


def _drop_codes(values: np.ndarray, missing: Missing) -> dict[str, int]:
    """Blank the values that are stated codes, and count them."""
    coded = missing.among_amounts(values)
    codes, rows = np.unique(values[coded], return_counts=True)
    values[coded] = np.nan
    return dict(zip(map(missing.code_of, codes), rows.tolist(), strict=True))


def _typed_numbers(
    name: str, cells: pd.Series, values: np.ndarray, missing: Missing, study: bool
) -> tuple[np.ndarray, Typed]:
    infinite = int(np.isnan(values).sum() - cells.isna().sum())
    marks = ({"inf": infinite} if infinite else {}) | _drop_codes(values, missing)
    if cells.dtype.kind == "M" and study:
        return values, Typed(Column(name, "date"), Reading(missing.codes), marks)
    notation = Notation(clock=HOURS if cells.dtype.kind == "m" else "")
    reading = Reading(missing.codes, shares=bool(are_shares(values)), notation=notation)
    return values, Typed(Column(name), reading, marks)


def _stray_notes(name: str, cells: Cells, stray: np.ndarray, noun: str) -> list[str]:
    if not stray.any():
        return []
    tally = cells.tally(stray)
    return [
        f"Read '{name}' as {noun}s, and {counted(sum(tally.values()), 'stray cell')} in it as missing: "
        f"{quoted(text[:40] for text in tally)}. If it is a category, use --categorical '{name}'."
    ]


def _numeric(
    name: str, cells: Cells, filled: np.ndarray, missing: Missing, witnesses: Witnesses
) -> tuple[np.ndarray, Typed]:
    numerals = cells.numerals
    convention = witnesses.decimal_mark(numerals)
    values = np.where(filled, numerals.settled(convention), np.nan)
    known = ~np.isnan(values)
    percent = bool(2 * cells.counts[numerals.percent].sum() > cells.counts[known].sum())
    coded = missing.among_amounts(values)
    shares = bool(are_shares(values[known & ~coded & (numerals.percent == percent)]))
    thousands = "." if convention == OTHER else ","
    grouped = (
        pc.match_substring(cells.texts.filter(np.rint(np.abs(values)) >= 1000), thousands).true_count > 0
    )
    reading = Reading(missing.codes, convention, grouped, percent, shares, notation=cells.notation)
    values[coded | percent_misfits(values, numerals.percent, reading)] = np.nan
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


def _dates(
    name: str, cells: Cells, filled: np.ndarray, stated: Stated, witnesses: Witnesses
) -> tuple[np.ndarray, Typed]:
    dates = cells.dates
    convention = witnesses.date_order(dates)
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
    reading = Reading(stated.missing(name).codes, convention)
    return values, Typed(Column(name, "date"), reading, cells.tally(~filled), tuple(notes))
