"""Infer one column's kind from its cells, and encode them."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.table import Column, Texts
from foldwise.schema.cells import Cells, numbers, typed_numbers
from foldwise.schema.codebook import value_labels
from foldwise.schema.dates import look_like_dates
from foldwise.schema.labels import find_spellings, spelling_matcher
from foldwise.schema.missing import Missing
from foldwise.schema.months import MONTHS
from foldwise.schema.numeric_columns import (
    FEW_LEVELS,
    are_long_ids,
    are_numbers,
    mostly,
    type_dates,
    type_decimals,
    type_numerals,
    type_values,
)
from foldwise.schema.parse import CellFormat, FormatClues, Typed
from foldwise.schema.stated import Stated
from foldwise.schema.text import cell_text, matching

_MAX_UNREAD = 0.02  # of the rows
_MONTH_AND_TWO_DIGITS = r"^\D+\d\d$|^\d\d?/\d\d$"
_SAMPLE = 500
_UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]")
_MIN_CHARACTERS = 3.8  # in the mean. Names of people and places in those scripts are shorter
_MIN_RECURRING_WORDS = 5
_MAX_RESPELLED = 20_000  # levels. A column with more is an id, or too slow to search


def _refusal(name: str, problem: str, shown: list[str]) -> InputError:
    return InputError(
        f"Column '{name}' looks like dates, but {problem}: {quoted(shown, 3)}. Write them as in 2024-01-31. "
        f"To use them as labels, give --categorical '{name}', and to leave them out, --drop '{name}'."
    )


def _months_and_years(cells: Cells, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    months = cells.dates.usual[chosen].astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return np.unique(months % 12), np.unique((months // 12 + 1970) % 100)


def _are_months(cells: Cells, chosen: np.ndarray) -> bool:
    """Say whether texts such as `Okt-23` and `3/86` are months, and not labels like `Set 12` or `3/10`."""
    texts, (months, years) = cells.texts.filter(chosen), _months_and_years(cells, chosen)
    if not matching(texts, r"^\d").any():
        return len(months) >= 3 or bool(matching(texts, rf"(?i)^({'|'.join(MONTHS)})\W").all())
    padded = pc.starts_with(texts, "0").true_count > 0
    return (padded and len(months) >= 3) or (len(months) == 12 and len(years) > 1)


def _may_be_days(cells: Cells, chosen: np.ndarray) -> bool:
    """Say whether the numbers in texts such as `Jan 23` run as the days of a month do."""
    years = _months_and_years(cells, chosen)[1]
    return bool(years[0] >= 1 and 28 <= years[-1] <= 31 and len(years) >= 15)


def are_dates(name: str, cells: Cells, filled: np.ndarray, mostly: bool, strict: bool) -> bool:
    """Say whether a column holds dates. `mostly` says that so few texts are unread that they may be strays.

    If `strict`, a column that looks like dates and cannot be read is an InputError: as a category or an
    identifier it would hide the passing of time from the audit.
    """
    read, total = filled & cells.dates.readable, cells.counts[filled].sum()
    unread = look_like_dates(cells.texts, filled & ~read)
    if not (mostly or 2 * cells.counts[read | unread].sum() > total):
        return False
    if strict and cells.counts[unread].sum() > max(3 * mostly, _MAX_UNREAD * total):
        raise _refusal(name, "these cannot be read", list(cells.tally(unread)))
    if read.any() and matching(cells.texts.filter(read), _MONTH_AND_TWO_DIGITS).all():
        if not _are_months(cells, read):
            return False
        if strict and _may_be_days(cells, read):
            raise _refusal(name, "the numbers may be years or days", list(cells.tally(read)))
    return bool(read.any())


def _recurring(texts: list[list[str]]) -> tuple[int, float]:
    """Count the terms that three of the texts share, and give their proportion of all uses."""
    uses = Counter(term for terms in texts for term in set(terms))
    common = [count for count in uses.values() if count >= 3]
    return len(common), sum(common) / max(uses.total(), 1)


def _are_descriptions(sample: list[str]) -> bool:
    """Say whether short texts are common words with a number, as on a bank statement."""
    pieces = [text.split() for text in sample]
    words = [[w for w in some if len(w) > 1 and not any(map(str.isdigit, w))] for some in pieces]
    numbered = sum(any(map(str.isdigit, text)) for text in sample)
    count, proportion = _recurring(words)
    wordy = sum(map(len, words)) >= 1.5 * len(sample) and count >= _MIN_RECURRING_WORDS
    return wordy and 2 * numbered > len(sample) and proportion >= 0.3


def is_prose(labels: list[str], cells: Cells) -> bool:
    """Say whether a column is free text, given its distinct `labels`.

    Short texts that recur may name subjects, so they count only if they are made of common words.
    """
    if len(labels) <= 50 and len(labels) < max(10, len(cells.codes) / 3):
        return False
    sample = [text[:1000] for text in labels[:: len(labels) // _SAMPLE + 1]]
    words = [word for text in sample for word in text.split() if any(map(str.isalpha, word))]
    characters = sum(len(_UNSPACED_SCRIPTS.findall(text)) for text in sample) / len(sample)
    length = len(words) / len(sample) + characters / 2
    capitals = sum(word[0].isupper() for word in words)
    uncased = not any(text != text.lower() or text != text.upper() for text in sample)
    if length >= 6 or (length >= (4 if uncased else 2.5) and capitals <= 0.6 * len(words)):
        return True
    mostly_once = 2 * (cells.counts[cells.filled] == 1).sum() >= cells.counts[cells.filled].sum()
    if characters >= _MIN_CHARACTERS:
        return bool(mostly_once) or _recurring([[*map("".join, pairwise(t))] for t in sample])[1] >= 0.6
    return bool(mostly_once) and _are_descriptions(sample)


def type_column(name: str, cells: pd.Series, stated: Stated, clues: FormatClues) -> tuple[np.ndarray, Typed]:
    """Return a column's values and its type: as the user stated, or else as its cells suggest."""
    if name in stated.ids:
        return type_ids(name, cells, stated.missing(name))
    kind, missing = stated.kinds.get(name), stated.missing(name)
    declared = isinstance(cells.dtype, pd.CategoricalDtype)
    if kind == "ordinal" or (kind is None and declared and cells.dtype.ordered):
        return _ordinal(name, cells, stated)
    values = None if kind or (stated.study and are_long_ids(cells)) else typed_numbers(cells)
    if values is not None:
        return type_values(name, cells, values, missing, stated.study)
    if kind is None and stated.study and missing == Missing() and (plain := type_decimals(name, cells)):
        return plain
    read = Cells.of(cells)
    if kind is None and not declared and not (missing.labels and read.among(missing.labels).any()):
        filled = read.filled & ~read.among(missing.codes) if missing.codes else read.filled
        strict = stated.study and name not in stated.dropped
        if are_numbers(written := read.in_own_notation(name, filled, strict), filled):
            values, typed = type_numerals(name, written, filled, missing, clues, strict)
            if stated.study or infer_dtype(cells) != "string":
                return values, typed
            many = len(read.distinct) > min(FEW_LEVELS, len(cells) / 2)
            if many and (typed.notes or not typed.merged):  # an estimator otherwise takes text as it is
                return values, replace(
                    typed, notes=typed.notes or (f"Read the text in '{name}' as numbers.",)
                )
        if stated.study and are_dates(name, read, filled, mostly(read, filled, read.dates.readable), strict):
            return type_dates(name, read, filled, stated, clues)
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


def _label_reading(cells: pd.Series, missing: Missing, spellings: dict[str, str]) -> CellFormat:
    codes = tuple((code, spellings.get(label, label)) for code, label in value_labels(cells).items())
    return CellFormat(missing.codes, spellings=tuple(spellings.items()), codes=codes)


def type_ids(name: str, cells: pd.Series, missing: Missing) -> tuple[np.ndarray, Typed]:
    """Type a column that names groups. `207a` is a label and `1.1` is not `1.10`, but `7.0` is `7`."""
    read = Cells.of(cells)
    read = Cells(pc.replace_substring_regex(read.texts, r"^(-?\d+)\.0+$", r"\1"), read.codes)
    marks = missing.among_labels(read.distinct)
    return _labelled(Column(name, "categorical"), read, read.without(marks), marks, CellFormat(missing.codes))


def _in_order(labels: list[str]) -> list[str] | None:
    """Return labels by their value, if all are numbers."""
    if not all(re.match(r"([<>≤≥]=? ?)?[-+.,]?\d", label) for label in labels):
        return None
    values = numbers(pd.Series(labels, dtype="str"))
    return None if np.isnan(values).any() else [labels[k] for k in np.argsort(values, kind="stable")]


def _declared_order(cells: pd.Series) -> list[str]:
    """Return the levels of an ordered category, or of value labels."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and (cells.dtype.ordered or value_labels(cells)):
        return list(dict.fromkeys(map(cell_text, cells.dtype.categories)))
    return []


def own_order(cells: pd.Series, labels: list[str]) -> list[str] | None:
    """Return the order that a column declares, or else that of its labels' values."""
    return _declared_order(cells) or _in_order(labels)


def _labelled(
    column: Column, cells: Cells, labels: list[str], marks: list[str], reading: CellFormat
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
    if not order:
        declared = _declared_order(cells)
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
