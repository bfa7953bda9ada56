"""Infer one column's kind from its cells, and encode them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from foldwise.errors import InputError, quoted
from foldwise.tables.cells import Cells, cell_text, numbers, typed_amounts
from foldwise.tables.codebook import value_labels
from foldwise.tables.date_columns import are_dates
from foldwise.tables.missing import Missing
from foldwise.tables.numeric_columns import (
    FEW_LEVELS,
    are_long_ids,
    are_numbers,
    mostly,
    type_dates,
    type_numerals,
    type_values,
)
from foldwise.tables.prose import is_prose
from foldwise.tables.reading import (
    Reading,
    Typed,
    Witnesses,
)
from foldwise.tables.spellings import find_spellings, spelling_matcher
from foldwise.tables.stated import Stated
from foldwise.tables.table import Column, Texts

_MAX_RESPELLED = 20_000  # levels. A column with more is an id, or too slow to search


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
    values = None if kind or (stated.study and are_long_ids(cells)) else typed_amounts(cells)
    if values is not None:
        return type_values(name, cells, values, missing, stated.study)
    read = Cells.of(cells)
    if kind is None and not declared and not (missing.labels and read.among(missing.labels).any()):
        filled = read.filled & ~read.among(missing.codes) if missing.codes else read.filled
        strict = stated.study and name not in stated.dropped
        if are_numbers(written := read.in_own_notation(name, filled, strict), filled):
            values, typed = type_numerals(name, written, filled, missing, witnesses)
            if stated.study or infer_dtype(cells) != "string":
                return values, typed
            many = len(read.distinct) > min(FEW_LEVELS, len(cells) / 2)
            if many and (typed.notes or not typed.merged):  # an estimator otherwise takes text as it is
                return values, replace(
                    typed, notes=typed.notes or (f"Read the text in '{name}' as numbers.",)
                )
        if stated.study and are_dates(name, read, filled, mostly(read, filled, read.dates.readable), strict):
            return type_dates(name, read, filled, stated, witnesses)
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
