"""The typing step: infer each column's kind, and hold new data to it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from foldwise import limits
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.options import Options
from foldwise.core.table import Column, Table, Texts
from foldwise.core.threads import stream_threads, thread_count
from foldwise.schema.cells import Cells
from foldwise.schema.date_parts import DateParts
from foldwise.schema.kinds import type_column
from foldwise.schema.missing import MISSING_MARKS, Missing
from foldwise.schema.names import match_names
from foldwise.schema.new_data import OUTLIER, POOLED, STRAY, UNSEEN, DataIssues
from foldwise.schema.numeric_columns import EXACT_INTEGERS, are_fractions
from foldwise.schema.parse import CellFormat, FormatClues, Typed, blank_outliers, new_levels, new_numbers
from foldwise.schema.stated import Stated
from foldwise.stored import Stored, require

_PLAIN, _FRACTIONS = CellFormat(), CellFormat(shares=True)
_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class Schema(Stored, tag="schema"):
    """The columns that a model was trained on, and how the cells of those that need it were written.

    Unless it reads `censored` cells, such as `<0.4`, the model has learned them as missing. The last
    columns may be `date_parts`, which new data gives as one date.
    """

    columns: tuple[Column, ...]
    readings: dict[str, CellFormat] = field(default_factory=dict, hash=False)
    censored: bool = False
    date_parts: DateParts | None = None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def sources(self) -> dict[str, str]:
        """For each column, the one of the user's that gives it."""
        parts = self.date_parts
        made = dict.fromkeys(parts.names, parts.source.name) if parts else {}
        return {name: made.get(name, name) for name in self.names}

    @property
    def inputs(self) -> list[str]:
        """The columns that new data must have."""
        return list(dict.fromkeys(self.sources.values()))

    def check(self) -> None:
        require(len(set(self.names)) == len(self.columns), "two columns have one name")

    def select(self, names: Iterable[str]) -> Schema:
        """Return the schema of the named columns alone."""
        wanted = set(names)
        columns = tuple(column for column in self.columns if column.name in wanted)
        readings = {name: reading for name, reading in self.readings.items() if name in wanted}
        parts = self.date_parts if self.date_parts and wanted.intersection(self.date_parts.names) else None
        return replace(self, columns=columns, readings=readings, date_parts=parts)

    def bounded(self, bounds: Mapping[str, tuple[float, float]]) -> Schema:
        """Return the schema in which some columns' values count as missing outside their bounds."""
        changed = {name: replace(self.readings.get(name, _PLAIN), bounds=bounds[name]) for name in bounds}
        return replace(self, readings=self.readings | changed)

    def encode(self, frame: pd.DataFrame, issues: DataIssues | None = None) -> Table:
        """Encode a frame, matching columns by name. An unseen level is missing, or else pooled.

        Such cells are added to `issues` or, without one, warned of at once.
        """
        found = issues or DataIssues()
        if found.dropped:
            frame = frame.assign(**dict.fromkeys(found.dropped, np.nan))
        frame = _own_columns(self._with_date_parts(frame, found), self.names)
        readings = [self.readings.get(name, _PLAIN) for name in self.names]
        values = np.empty(frame.shape, order="F")
        plain = [
            column.kind == "numeric" and not (reading.missing or reading.percent or reading.bounds)
            for column, reading in zip(self.columns, readings, strict=True)
        ]
        texts, clues = {}, FormatClues(frame)
        for j, cells in _copy_numbers(frame, plain, values):
            column = self.columns[j]
            if column.kind == "text":
                values[:, j], texts[column.name] = _new_texts(cells, readings[j])
                continue
            if column.kind in ("numeric", "date"):
                values[:, j], odd = new_numbers(column, cells, readings[j], clues, self.censored)
            else:
                values[:, j], odd = new_levels(column, cells, readings[j])
            if odd:
                found.add(
                    column.name,
                    STRAY if column.kind in ("numeric", "date") else POOLED if column.pooled else UNSEEN,
                    odd,
                )
            if outliers := blank_outliers(values[:, j], readings[j]):
                found.add(column.name, OUTLIER, outliers)
        table = Table(self.columns, values, texts)
        found.inspect(table, self.sources)
        if issues is None:
            found.warn()
        return table

    def _with_date_parts(self, frame: pd.DataFrame, issues: DataIssues) -> pd.DataFrame:
        """Add the features that the date gives, unless the frame has those in its place."""
        if (parts := self.date_parts) is None:
            return frame
        name = parts.source.name
        if not match_names([name], list(frame.columns)) and set(parts.names) & set(frame.columns):
            return frame
        seconds, strays = parts.read(_own_columns(frame, [name]).iloc[:, 0], FormatClues(frame))
        if strays:
            issues.add(name, STRAY, strays)
        made = {
            column.name: pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), column.levels)
            if column.levels
            else values
            for column, values in zip(parts.columns, parts.table(seconds).values.T, strict=True)
        }
        return frame.assign(**made)


def _own_columns(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    given = frame.columns.tolist()
    if given == names:
        return frame
    found = match_names(names, given)
    if absent := [name for name in names if name not in found]:
        raise InputError(
            f"The data has no column {quoted(absent)}, which the model needs. It has {quoted(given, 20)}."
        )
    return frame[[found[name] for name in names]]


def _new_texts(cells: pd.Series, reading: CellFormat) -> tuple[np.ndarray, Texts]:
    read = Cells.of(cells)
    marks = [*MISSING_MARKS, *Missing(reading.missing).stated_among(read.distinct)]
    return read.places_without(marks)[read.codes], Texts(np.array(read.without(marks), dtype=object))


def _copy_numbers(
    frame: pd.DataFrame, allowed: Sequence[bool], values: np.ndarray, limit: float = np.inf
) -> Iterator[tuple[int, pd.Series]]:
    """Copy the `allowed` columns that NumPy holds as numbers into `values`, many at a time.

    Yield the place and the cells of each other column, and of each that has a value of `limit` or more.
    """
    held = [isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes]
    done = np.logical_and(held, allowed)
    places, step = np.flatnonzero(done), _BLOCK_CELLS // max(len(frame), 1) + 1
    for start in range(0, len(places), step):
        some = places[start : start + step]
        run = some[-1] - some[0] < len(some)  # which pandas and NumPy can slice without a copy
        chosen: Any = slice(some[0], some[-1] + 1) if run else some
        part = frame if len(some) == len(done) else frame.iloc[:, chosen] if run else frame.take(some, axis=1)
        values[:, chosen] = block = part.to_numpy(np.float64)
        done[some] = np.fmax(np.fmax.reduce(block, initial=0), -np.fmin.reduce(block, initial=0)) < limit
    for j in np.flatnonzero(~done).tolist():
        yield j, frame[frame.columns[j]]


def check_levels(columns: Iterable[Column]) -> None:
    """Raise InputError if a feature has too many levels."""
    for column in columns:
        way_out = "Leave it out with --drop, or merge its rare levels."
        limits.check_limit(
            f"Column '{column.name}'", len(column.levels), limits.MAX_LEVELS, "levels", way_out
        )


def marks_note(marks: dict[str, dict[str, int]]) -> list[str]:
    """Say which tokens were read as missing, given each column's count of rows for each token."""
    found: dict[str, dict[str, int]] = {}
    for name, tally in marks.items():
        for token, rows in tally.items():
            found.setdefault(token, {})[name] = rows
    parts = [
        f"'{token}' in {quoted(rows, 5)} ({counted(sum(rows.values()), 'cell')})"
        for token, rows in found.items()
    ]
    hint = "To keep such a mark as a label, use --missing COLUMN=not:MARK."
    return [f"Read as missing: {'; '.join(parts)}. {hint}"] if parts else []


def type_frame(
    frame: pd.DataFrame, options: Options | None = None, ids: Sequence[str] = ()
) -> tuple[Schema, Table, list[str]]:
    """Type and encode a frame, and say in sentences what was not read as it stands.

    Without `options`, as for an estimator, every column is a number or a category. The `ids` are labels.
    """
    names = frame.columns.tolist()
    stated, clues = Stated.of(options, names), FormatClues(frame)
    stated = replace(stated, ids=(*stated.ids, *ids))
    values = np.empty(frame.shape, order="F")
    plain = [name not in (*stated.kinds, *stated.ids) and not stated.missing(name).codes for name in names]

    def type_one(found: tuple[int, pd.Series]) -> tuple[str, Typed]:
        j, cells = found
        values[:, j], column = type_column(names[j], cells, stated, clues)
        return names[j], column

    jobs = thread_count(options.jobs) if options and values.size > _BLOCK_CELLS else 1
    typed = dict(stream_threads(type_one, _copy_numbers(frame, plain, values, EXACT_INTEGERS), jobs))
    columns = tuple(typed[name].column if name in typed else Column(name) for name in names)
    if not stated.study:
        check_levels(columns)
    readings = dict.fromkeys(compress(names, are_fractions(values)), _FRACTIONS)
    readings |= {name: found.reading for name, found in typed.items()}
    for j in np.flatnonzero(np.isnan(values[:1]).all(axis=0)).tolist():
        if np.isnan(values[:, j]).all():
            readings[names[j]] = replace(readings.get(names[j], _PLAIN), empty=True)
    schema = Schema(columns, {name: reading for name, reading in readings.items() if reading != _PLAIN}, True)
    texts = {name: found.texts for name, found in typed.items() if found.texts is not None}
    notes = marks_note({name: found.marks for name, found in typed.items()})
    notes += [note for found in typed.values() for note in found.notes]
    return schema, Table(columns, values, texts, tuple(name for name in typed if typed[name].merged)), notes
