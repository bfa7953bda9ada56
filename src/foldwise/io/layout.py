"""Find the table among the rows of a file or a sheet: its header, and the rows that are not cases."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise import limits
from foldwise.core.errors import InputError, warn
from foldwise.core.formatting import counted, quoted
from foldwise.io.subheaders import count_subheaders, is_case, is_number
from foldwise.schema.cells import numbers
from foldwise.schema.codebook import Codebook
from foldwise.schema.missing import NOT_NUMBERS
from foldwise.schema.names import absent_columns, folded, unique_names
from foldwise.schema.text import cell_text

Row = list[Any]
Record = tuple[int, Row]  # a row with the number of its first line

_HEAD_ROWS = 100  # the header lies among so many first rows
_HEAD_CELLS = 10_000  # a wide table's first few rows are enough
_BATCH_CELLS = 1_000_000
_BATCH_ROWS = (200, 20_000)
_CACHED_CELLS = 15_000  # parsing is twice as quick while the cells stay in the processor's cache
_MAX_NAMED = 8
_SUMMARY = re.compile(r"((grand|overall) )?(totals?|totale|totaal|sum|summe|gesamt|mean|average):?")


@dataclass(frozen=True)
class Source:
    """What messages call a table, and the sentences that say what was skipped in it, and its labels."""

    title: str
    notes: list[str] = field(default_factory=list)
    codebook: Codebook = field(default_factory=Codebook)

    def __str__(self) -> str:
        return self.title

    def warn(self) -> None:
        """Issue each note as a warning."""
        for note in self.notes:
            warn(note)


def is_blank(row: Row) -> bool:
    """Say whether a row holds nothing but spaces."""
    for cell in row:  # noqa: SIM110  (every row comes here, and a generator is several times slower)
        if not isinstance(cell, str) or cell.strip():
            return False
    return True


def _filled(row: Row) -> int:
    return sum(cell != "" for cell in row)


@dataclass(frozen=True)
class Layout:
    """Where a table lies among the first rows that are not blank.

    Attributes
    ----------
    head : list of Record
        Those rows, as text.
    start : int
        The place in `head` of the first row below the header.
    matched : int
        How many of the expected names the header holds.
    """

    head: list[Record]
    header: list[str]
    start: int
    matched: int
    titles: int  # how many rows lie above the table

    @property
    def body(self) -> list[Row]:
        return [row for _, row in self.head[self.start :]]

    @property
    def width(self) -> int:
        """The commonest number of cells in the rows below the header."""
        return Counter(map(len, self.body or [self.header])).most_common(1)[0][0]

    @property
    def rank(self) -> tuple[int, bool, bool]:
        """Higher for the likelier of two ways to split one file."""
        return self.matched, self.width == len(self.header), self.matched > 0 or self.width > 1


def _head(records: Iterable[Record]) -> list[Record]:
    head, cells = [], 0
    for line, row in records:
        if not is_blank(row):
            head.append((line, [cell_text(cell) for cell in row]))
            cells += len(row)
        if len(head) == _HEAD_ROWS or (cells > _HEAD_CELLS and len(head) > 9) or line > 100 * _HEAD_ROWS:
            break
    return head


def find_layout(records: Iterable[Record], expected: Sequence[str], names: Sequence[str]) -> Layout:
    """Find the header among the first records: the row that holds most of the `expected` names."""
    head = _head(records)
    rows = [row for _, row in head]
    if names:
        titles = next((k for k, row in enumerate(rows) if len(row) > 1 or len(names) < 3), 0)
        repeated = bool(rows) and list(map(folded, rows[titles])) == list(map(folded, names))
        return Layout(head, list(names), titles + repeated, 0, titles)
    if not rows:
        return Layout(head, [], 0, 0, 0)
    wanted, filled = set(map(folded, expected)), [_filled(row) for row in rows]
    usual = float(np.median(filled))

    def merit(k: int) -> tuple[int, bool, bool]:
        matched = len(wanted.intersection(map(folded, rows[k])))
        if matched == 1 and max(filled[:k], default=0) >= filled[k] and is_case(rows[k], rows[k + 1 :]):
            matched = 0  # a label that happens to be spelled like the name
        return matched, filled[k] > usual / 2, filled[k] >= usual - 1

    merits = [merit(k) for k in range(len(rows))]
    k = merits.index(max(merits))
    return Layout(head, rows[k], k + 1, merits[k][0], k)


def column_names(layout: Layout, header: Sequence[str], expected: Sequence[str], source: Source) -> list[str]:
    """Check a table's header, and return a unique name for each column."""
    check_width(len(header), source)
    wanted = set(map(folded, expected))
    if wanted and wanted.isdisjoint(map(folded, header)):
        hint = ""
        if is_case(layout.header, layout.body):
            hint = " That row looks like data: if there is no header, name the columns with --names."
        elif len(header) == 1:
            hint = " If that is several columns, give the separator with --sep."
        raise InputError(f"In {source} {absent_columns(expected, header)}{hint}")
    return checked_names(header, expected, source)


def check_width(columns: int, source: Source) -> None:
    """Raise InputError if a table has too many columns."""
    way_out = "Keep fewer columns or, if they are the cases, turn the table round."
    limits.check_limit(f"The table in {source}", columns, limits.MAX_COLUMNS, "columns", way_out)


def checked_names(header: Sequence[str], expected: Sequence[str], source: Source) -> list[str]:
    """Return unique names. A name that repeats is an error if it leaves open which column is expected."""
    names, wanted = unique_names(header), set(map(folded, expected))
    renamed = {new: old for old, new in zip(header, names, strict=True) if old and old != new}
    if twice := [old for new, old in renamed.items() if folded(old) in wanted and folded(new) not in wanted]:
        raise InputError(
            f"In {source} more than one column is named {quoted(set(twice))}. Rename all but one."
        )
    if renamed:
        source.notes.append(
            f"In {source} some columns share a name, so the later ones are called {quoted(renamed)}."
        )
    return names


def _is_summary(row: Row, above: Sequence[Row], complete: bool) -> bool:
    """Say whether a last row sums up those above it, which are the `complete` table or its last part."""
    texts = [cell_text(cell) for cell in row]
    words = [(j, text) for j, text in enumerate(texts) if text not in NOT_NUMBERS and not is_number(text)]
    gaps = any(text in NOT_NUMBERS for text in texts)
    if len(above) < 2 or len(words) > 1 or not (words or gaps):
        return False
    for j, word in words:
        if not _SUMMARY.fullmatch(folded(word)) or any(cell_text(other[j]) == word for other in above):
            return False
        if gaps or not complete:
            return len(row) > 1
    places = [j for j, text in enumerate(texts) if is_number(text)][:20]
    sums = (_is_sum(numbers(pd.Series([other[j] for other in (*above, row)], dtype=object))) for j in places)
    return any(sums) if words else len(places) > 1 and len(above) > 4 and all(sums)


def _is_sum(values: np.ndarray) -> bool:
    """Say whether the last value is the sum of the others, to within a spreadsheet's rounding."""
    parts = values[:-1][~np.isnan(values[:-1])]
    with np.errstate(all="ignore"):
        return bool(np.count_nonzero(parts) > 1 and np.isclose(parts.sum(), values[-1], rtol=1e-3, atol=0))


def _shown(row: Row) -> str:
    return quoted([" ".join(filter(None, map(cell_text, row)))[:60]])


def _first_case(layout: Layout, source: Source, unit: str, header_rows: int | None) -> int:
    """Return the number of the line after which the cases start, and say what lies above."""
    if layout.titles:
        titles = counted(layout.titles, unit)
        source.notes.append(
            f"Skipped {titles} above the table in {source}, from {_shown(layout.head[0][1])}."
        )
    extra = count_subheaders(layout.body, layout.width) if header_rows is None else header_rows - 1
    if extra > len(layout.body):
        raise InputError(f"header_rows: {source} has no header of {header_rows} rows.")
    start = layout.start + extra
    for line, row in layout.head[layout.start : start] if header_rows is None else ():
        source.notes.append(
            f"Skipped {unit} {line} of {source}, which looks like units or questions: {_shown(row)}. If it "
            "is a case, use --header-rows 1."
        )
    return layout.head[start - 1][0] if start else 0


def _unmistakable_header(layout: Layout) -> Row | None:
    """Return the header if no case could be spelled the same, as one could under `0,1` or `x,y`."""
    worded = [not is_number(title) for title in layout.header]
    over_numbers = (
        word and is_number(cell) for row in layout.body for word, cell in zip(worded, row, strict=False)
    )
    return layout.header if sum(worded) > 5 or any(over_numbers) else None


def batch_rows(width: int) -> int:
    """Return how many rows of so many columns to hold at once."""
    return int(np.clip(_BATCH_CELLS // max(width, 1), *_BATCH_ROWS))


def case_batches(
    records: Iterable[Record | pa.Table],
    layout: Layout,
    width: int,
    source: Source,
    unit: str,
    header_rows: int | None,
) -> Iterator[Any]:
    """Yield the rows that are cases, in batches of bounded size. There is at least one batch.

    `records` start at the top of the file, and `unit` is what they are called there: line or row. A table
    among them holds only cases, and is passed on in its turn.
    """
    after = _first_case(layout, source, unit, header_rows)
    size = batch_rows(width)  # the first batch is large, so that most totals can be checked by adding up
    rows: list[Row] = []
    empty: list[int] = []
    headers, header, complete = [], _unmistakable_header(layout), True
    for record in records:
        if not isinstance(record, tuple):
            yield from (rows, record) if rows else (record,)
            rows, complete = [], False
            continue
        line, row = record
        if line <= after:
            continue
        if is_blank(row) and not len(row) == width == 1:  # a lone column's blank cell is a case
            if len(row) > 1 and len(empty) <= _MAX_NAMED:
                empty.append(line)
            continue
        if len(row) != width:
            raise InputError(_ragged(line, row, width, source))
        if row == header:
            headers.append(line)
            continue
        rows.append(row)
        if len(rows) == size + _HEAD_ROWS:  # the last rows wait, as one of them may be a total
            yield rows[:size]
            rows, size, complete = rows[size:], min(size, _CACHED_CELLS // width + 1), False
    while rows and _is_summary(rows[-1], rows[:-1], complete):
        source.notes.append(f"Skipped a row of totals at the end of {source}: {_shown(rows.pop())}.")
    for lines, what in ((empty, "are empty"), (headers, "repeat the header")):
        if lines:
            named = ", ".join(map(str, lines[:_MAX_NAMED])) + " and more" * (len(lines) > _MAX_NAMED)
            source.notes.append(f"Skipped the {unit}s of {source} that {what}: {named}.")
    yield rows


def _ragged(line: int, row: Row, width: int, source: Source) -> str:
    way_out = "Quote any cell that holds the separator" if len(row) > width else "Complete or remove it"
    return (
        f"Line {line} of {source} has {counted(len(row), 'cell')} instead of {width}: {_shown(row)}. "
        f"{way_out}, or give the right separator with --sep."
    )
