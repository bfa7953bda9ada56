"""One sheet of an Excel or OpenDocument workbook."""

import datetime
import re
import zipfile
from collections.abc import Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from foldwise import limits
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.options import Options
from foldwise.io.layout import Layout, Record, Source, case_batches, column_names, find_layout, is_blank
from foldwise.schema.names import match_names, stated_names
from foldwise.schema.numerals import integers_if_whole
from foldwise.schema.text import cell_text

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br=["\']([A-Z]{1,7})(\d{1,12})["\'][^<>/]*>')
_CHUNK_BYTES = 2**22


class _Sheet(NamedTuple):
    """Rows, and for each merged cell its first row, its last row and its column, counted among them."""

    records: list[Record]
    merges: list[tuple[int, int, int]]


def read_workbook(path: Path, expected: Sequence[str], options: Options, file: Source) -> Iterator[pa.Table]:
    """Yield the cases of the stated sheet, or else of the first visible one that holds the expected names."""
    if zipfile.is_zipfile(path):
        _check_size(path, file)
    names = stated_names(options.names)
    with path.open("rb") as handle:
        try:
            book = CalamineWorkbook.from_filelike(handle)
            title, (records, merges), layout = _choose_sheet(book, options.sheet, expected, names, file)
        except CalamineError as error:
            raise InputError(f"Cannot read {file} as a workbook: {error}.") from None
    source = Source(f"sheet '{title}' of {file}", file.notes)
    if not layout.head:
        raise InputError(f"There is nothing in {source}.")
    if names and len(names) != layout.width:
        raise InputError(
            f"names: {counted(len(names), 'name')} given, but {source} has {layout.width} columns."
        )
    unique = column_names(layout, layout.header, expected, source)
    _fill_merged(records, merges, layout)
    rows = [
        row
        for batch in case_batches(records, layout, len(unique), source, "row", options.header_rows)
        for row in batch
    ]
    yield pa.table([_as_array([row[j] for row in rows]) for j in range(len(unique))], unique)


def _check_size(path: Path, file: Source) -> None:
    """Refuse a workbook that is too large, which the library would answer by ending the process."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(str(file), size, limits.MAX_WORKBOOK_BYTES, "bytes unpacked", "Save it as CSV.")
        for name in archive.namelist():
            with archive.open(name) as member:
                area = _area(member)
            way_out = "Delete any stray cell far from the table, or save it as CSV."
            limits.check_limit(f"A sheet of {file}", area, limits.MAX_SHEET_CELLS, "cells", way_out)


def _area(member: IO[bytes]) -> int:
    """Count the cells from A1 to the last row and column that hold a value."""
    rows, letters, tail = 0, {b""}, b""
    while chunk := member.read(_CHUNK_BYTES):
        if cells := _FILLED_CELL.findall(tail + chunk):
            columns, numbers = map(set, zip(*cells, strict=True))
            rows, letters = max(rows, *map(int, numbers)), letters | columns
        tail = chunk[-200:]
    last = max(letters, key=lambda column: (len(column), column))
    return rows * sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))


def _choose_sheet(
    book: CalamineWorkbook, stated: Any, expected: Sequence[str], names: Sequence[str], file: Source
) -> tuple[str, _Sheet, Layout]:
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    titles = (visible or book.sheet_names) if stated is None else [_find_sheet(stated, book.sheet_names)]
    if not titles:
        raise InputError(f"{file} has no sheet.")
    sheets = {title: _sheet(book, title) for title in titles}
    layouts = {title: find_layout(sheet.records, expected, names) for title, sheet in sheets.items()}
    ranks = {
        title: (*layout.rank, len(layout.body) > 1, bool(layout.head)) for title, layout in layouts.items()
    }
    best, *rivals = [title for title in titles if ranks[title] == max(ranks.values())]
    if stated is None and (rivals or best != book.sheet_names[0]):
        others = quoted(title for title in book.sheet_names if title != best)
        file.notes.append(f"Read sheet '{best}' of {file}. To read one of {others}, use --sheet.")
    return best, sheets[best], layouts[best]


def _find_sheet(stated: Any, titles: list[str]) -> str:
    text = str(stated)
    if not isinstance(stated, Integral) and (found := match_names([text], titles)):
        return found[text]
    if text.isdecimal() and 1 <= int(text) <= len(titles):
        return titles[int(text) - 1]
    raise InputError(
        f"sheet: there is no sheet '{text}'. The sheets, numbered from 1, are {quoted(titles, 20)}."
    )


def _sheet(book: CalamineWorkbook, title: str) -> _Sheet:
    sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    top, left = sheet.start or (0, 0)
    merges = [
        (start[0] - top, end[0] - top, start[1] - left) for start, end in sheet.merged_cell_ranges or ()
    ]
    return _Sheet(list(enumerate(sheet.to_python(), top + 1)), merges)


def _fill_merged(records: list[Record], merges: list[tuple[int, int, int]], layout: Layout) -> None:
    """Give each row of a merged cell its value, which the file holds in the first row alone."""
    header = layout.head[layout.start - 1][0] if layout.start else 0
    for first, last, column in merges:
        if 0 <= first < len(records) and records[first][0] > header and 0 <= column < len(records[first][1]):
            for _, row in records[first + 1 : last + 1]:
                if not is_blank(row):
                    row[column] = records[first][1][column]


def _as_array(cells: list[Any]) -> pa.Array:
    """Keep a column of numbers or of dates as such, and write any other as text."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float}:
        return integers_if_whole(pa.array([None if v is None else float(v) for v in values], pa.float64()))
    if types == {datetime.date} or types == {datetime.datetime} or types == {datetime.timedelta}:
        return pa.array(values)
    return pa.array(map(cell_text, cells), pa.large_string())
