"""Read a database's cells in SQL, as `Schema.encode` reads a frame's."""

from collections import defaultdict

import numpy as np
import pandas as pd

from foldwise import limits
from foldwise.core.errors import InputError
from foldwise.core.formatting import number_text, quoted
from foldwise.core.table import Column
from foldwise.export.dates import date_parts, seconds_of
from foldwise.export.dialects import LARGEST
from foldwise.export.query import Query
from foldwise.schema.cells import numbers
from foldwise.schema.labels import SYNONYMS
from foldwise.schema.missing import MISSING_MARKS, Missing
from foldwise.schema.parse import CellFormat, new_levels
from foldwise.schema.schema import Schema
from foldwise.schema.text import cell_text

_BLANK = -1


def _spellings(column: Column, reading: CellFormat) -> dict[str, int]:
    """Ask `new_levels` what the texts that a database may hold stand for. An unseen one is left out."""
    texts = [
        *column.levels,
        *dict(reading.codes + reading.spellings),
        *reading.missing,
        *MISSING_MARKS,
        *SYNONYMS,
    ]
    texts += [case(text) for text in texts for case in (str.lower, str.upper, str.title)]
    values = numbers(pd.Series(texts, dtype="str"))
    values = np.unique(values[np.isfinite(values)])
    places: dict[str, int] = {}
    for cells, forms in (
        (pd.Series(values), (repr, number_text)),
        (pd.Series(texts, dtype="str").unique(), (str,)),
    ):
        codes, unseen = new_levels(column, pd.Series(cells), reading)
        for cell, code in zip(
            cells.tolist(), np.nan_to_num(codes, nan=_BLANK).astype(int).tolist(), strict=True
        ):
            places |= {form(cell): code for form in forms if cell_text(cell) not in unseen}
    return places


def _level(query: Query, column: Column, text: str, reading: CellFormat) -> str:
    way_out = "Leave it out of the study, or merge its rare levels."
    limits.check_limit(
        f"For SQL, column '{column.name}'", len(column.levels), limits.MAX_SQL_LEVELS, "levels", way_out
    )
    unseen, alike = 0 if column.pooled else _BLANK, defaultdict[str, dict[str, int]](dict)
    for spelling, code in _spellings(column, reading).items():
        alike[spelling.lower()][spelling] = code
    exact, loose = dict[str, int](), dict[str, int]()
    for key, codes in alike.items():  # SQLite's `lower` knows only ASCII
        if key.isascii() and {key, key.upper()} <= codes.keys() and len(set(codes.values())) == 1:
            loose[key] = codes[key]
        else:
            exact |= codes
    found = str(unseen)
    for subject, codes in ((f"lower({text})", loose), (text, exact)):
        if cases := [
            f"WHEN {query.dialect.text(own)} THEN {code}" for own, code in codes.items() if code != unseen
        ]:
            found = f"CASE {subject} {' '.join(cases)} ELSE {found} END"
    return query.let(f"NULLIF({query.let(found)}, {_BLANK})")


def _number(query: Query, column: Column, cell: str, text: str, reading: CellFormat) -> str:
    """Text with no digit is missing. Any other that is not plain stops the query: `predict` may read it."""
    dialect, number = query.dialect, query.number
    wanted = (
        "a date such as 2024-01-31"
        if column.kind == "date"
        else "a percentage"
        if reading.percent
        else "a number"
    )
    stop = dialect.failure(
        f"{dialect.text(f'foldwise: column {column.name} needs {wanted}, and holds ')} || {text}"
    )
    if column.kind == "date":
        value = query.let(f"CASE WHEN {text} LIKE '____-__-__%' THEN {dialect.as_seconds(text)} END")
    else:
        value = query.let(dialect.as_number(cell, text))
    cases = [f"WHEN {value} = {number(code)} THEN NULL" for code in Missing(reading.missing).numbers]
    if reading.percent:
        bare = f"rtrim({text}, '% ')"
        cases.append(f"WHEN {bare} <> {text} THEN COALESCE({dialect.as_number(bare, bare)}, {stop}) / 100")
        cases.append(
            f"WHEN abs({value}) > {int(reading.shares)} AND abs({value}) < {number(LARGEST)} THEN {stop}"
        )
    marks = ", ".join(dialect.text(mark) for mark in ("#DIV/0!", *reading.missing))
    cases += [
        f"WHEN abs({value}) < {number(LARGEST)} THEN {value}",
        f"WHEN {text} IN ({marks}) THEN NULL WHEN {text} = 'true' THEN 1 WHEN {text} = 'false' THEN 0",
        f"WHEN {dialect.has_digit(text)} THEN {stop}",
    ]
    value = query.let(f"CASE {' '.join(cases)} END")
    if reading.bounds:
        low, high = map(number, reading.bounds)
        return query.let(f"CASE WHEN {value} BETWEEN {low} AND {high} THEN {value} END")
    return value


def _cell(query: Query, column: Column, reading: CellFormat) -> str:
    cell = f"x.{query.dialect.name(column.name)}"
    text = query.read(f"COALESCE({query.dialect.as_text(cell)}, '')")
    if column.kind in ("numeric", "date"):
        return _number(query, column, query.read(cell), text, reading)
    return _level(query, column, text, reading)


def read_cells(query: Query, schema: Schema) -> list[str]:
    """Return what `Table.values` holds of each column, with NULL for a missing cell."""
    if texts := [column.name for column in schema.columns if column.kind == "text"]:
        raise InputError(
            f"The model cannot be written as SQL, because it reads free text in {quoted(texts)}, and a "
            "database cannot split and stem words as it does. Run the study without that column, or use "
            "foldwise predict."
        )
    made = {}
    if parts := schema.date_parts:
        seconds = seconds_of(query, _cell(query, parts.source, parts.reading), parts.code)
        made = dict(zip(parts.names, date_parts(query, seconds, parts), strict=True))
    return [
        made.get(c.name) or _cell(query, c, schema.readings.get(c.name, CellFormat())) for c in schema.columns
    ]
