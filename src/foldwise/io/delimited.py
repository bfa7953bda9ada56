"""Delimited text, with every cell read as text.

Python's own reader does the parsing. Unlike Arrow's and pandas', it knows each row's line, refuses a
quote that is never closed, and takes a quote after a space. Arrow takes the middle of a long file, for as
long as its lines are plain.
"""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import chain, islice, tee
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from foldwise import limits
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted
from foldwise.core.options import Options
from foldwise.io.layout import (
    Layout,
    Record,
    Row,
    Source,
    batch_rows,
    case_batches,
    column_names,
    find_layout,
)
from foldwise.io.plain_lines import parse_plain
from foldwise.io.subheaders import is_number
from foldwise.schema.names import stated_names

_SIGNATURES = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": "an image",
    rb"SQLite format 3": "an SQLite database",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"RD[ABX]\d\n|X\n\0": "an R data file",
    rb"7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd": "an archive of a kind that foldwise does not unpack",
}
# What foldwise reads under the right name.
_MISNAMED = {
    rb"PK\x03\x04": ("a zip archive", ".zip, .xlsx or .ods"),
    rb"\xd0\xcf\x11\xe0": ("an Office file", ".xls"),
    rb"PAR1": ("a Parquet file", ".parquet"),
    rb"\x1f\x8b": ("a gzip file", ".csv.gz"),
    rb"BZh\d1AY": ("a bzip2 file", ".csv.bz2"),
    rb"\xfd7zXZ": ("an xz file", ".csv.xz"),
    rb"\$FL[23]": ("an SPSS file", ".sav"),
    rb"<stata_dta>": ("a Stata file", ".dta"),
    rb"HEADER RECORD\*": ("a SAS transport file", ".xpt"),
    rb"\0{12}\xc2\xea\x81": ("a SAS file", ".sas7bdat"),
}
_CONTROLS = re.compile(rb"[\x02-\x08\x0e-\x19]")
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_START = 4096  # bytes
_END_LINES = 200  # among which a row of totals is judged
_SEPARATORS = ",;\t| "
_SPELLED = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_ENCODING_HINT = "Give its encoding with --encoding, such as cp1252 for Excel on Windows, or utf-16."


def describe_binary(start: bytes) -> str | None:
    """Say what a file that starts so is, and what to do, unless it may be text in some encoding."""
    controls = len(_CONTROLS.findall(start))
    if controls or b"\0" in start or start.startswith(b"%PDF-"):
        for signature, (kind, ending) in _MISNAMED.items():
            if re.match(signature, start):
                return f"{kind}, not text. If it holds a table, give it a name that ends in {ending}."
        for signature, kind in _SIGNATURES.items():
            if re.match(signature, start):
                return f"{kind}, not text. Save the table as CSV or Parquet."
    if not start.startswith(_WIDE_MARKS) and (bytes(8) in start or controls > max(2, 0.02 * len(start))):
        return "a binary file of a kind that foldwise does not read. Save the table as CSV or Parquet."
    return None


class _BrokenRow(InputError):
    """A row whose quotes do not pair up."""


class _Dialect(NamedTuple):
    """A separator. If it is `lenient`, a quote that makes no sense as quoting is part of its cell."""

    separator: str
    lenient: bool = False


def read_delimited(
    path: Path, expected: Sequence[str], options: Options, source: Source
) -> Iterator[pa.Table]:
    """Yield a file's cases in batches."""
    names = stated_names(options.names)
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    encoding = _encoding(options)
    with OPENERS.get(path.suffix.lower(), open)(path, "rb") as raw, io.TextIOWrapper(raw, encoding) as file:
        if not encoding.startswith(("utf-16", "utf-32")) and (
            binary := describe_binary(raw.peek(_START)[:_START])
        ):
            raise InputError(f"{source} is {binary}")
        [lines] = tee(_lines(file, source), 1)
        tried = [_try(lines, separator, expected, names) for separator in _separators(options.sep)]
        dialect, layout = max(tried, key=lambda pair: pair[1].rank)
        if not layout.head:
            any(_records(lines, dialect, source))  # raises if that is for a broken quote
            raise InputError(f"{source} is empty.")
        header = _header(layout, copy(lines), dialect, source, bool(names))
        unique = column_names(layout, header, expected, source)
        records = _records_and_blocks(lines, dialect, source, layout, unique)
        cases = case_batches(records, layout, len(header), source, "line", options.header_rows)
        yield from _tables(cases, unique)


def _encoding(options: Options) -> str:
    try:
        "".encode(options.encoding or "utf-8")
        return codecs.lookup(options.encoding or "utf-8").name
    except LookupError:
        raise InputError(
            f"encoding: '{options.encoding}' is not known. Try cp1252, latin-1 or utf-16."
        ) from None


def _separators(stated: str | None) -> str:
    """Return the separators to try, the likeliest first."""
    separators = _SEPARATORS if stated is None else _SPELLED.get(str(stated).lower(), str(stated))
    if stated is not None and (len(separators) != 1 or separators in '"\r\n\0'):
        raise InputError(f"sep must be one character other than a quote, or tab or space; got {stated!r}.")
    return separators


def _lines(file: IO[str], source: Source) -> Iterator[str]:
    """Yield the lines, without a byte-order mark."""
    count = 0
    try:
        for count, line in enumerate(file, 1):
            if count == 1 and "\0" in line:
                raise InputError(f"{source} is not plain text in this encoding. {_ENCODING_HINT}")
            yield line if count > 1 else line.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        number = count + 1 + error.object[: error.start].count(b"\n")
        raise InputError(
            f"Line {number} of {source} is not {error.encoding} text: it has the byte "
            f"0x{error.object[error.start]:02x}. {_ENCODING_HINT}"
        ) from None


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _quoted_row(first: str, rest: Iterator[str], separator: str, width: int) -> tuple[Row, int] | None:
    """Parse a row with quotes, and count its lines, unless the quotes are strays.

    They are if they would join three lines that each have the right `width`, or two that also have numbers
    in one column.
    """
    complete, whole = first.count(separator) + 1 == width, []

    def lines() -> Iterator[str]:
        for line in chain([first], copy(rest)):
            if complete and line.count(separator) + 1 == width:
                whole.append(line.removesuffix("\n").split(separator))
            if len(whole) == 3:
                return
            yield line

    try:
        row = next(reader := _reader(lines(), separator))
    except csv.Error:
        return None
    alike = len(whole) == 2 and any(all(map(is_number, cells)) for cells in zip(*whole, strict=True))
    return None if complete and (alike or len(row) != width) else (row, reader.line_num)


def _lenient_records(lines: Iterable[str], separator: str, number: int) -> Iterator[Record]:
    """Yield the rows of a file that may have been written with quoting or without, each judged alone."""
    [rest], width = tee(lines, 1), 0
    slot: list[str] = []
    one_line = _reader(iter(slot.pop, None), separator)  # most quoted rows need no more
    for line in rest:
        row, taken = None, 1
        if '"' in line:
            slot.append(line)
            try:
                row = next(one_line)
            except csv.Error, IndexError:
                row = None
            if row is None or len(row) != width:
                row, taken = _quoted_row(line, rest, separator, width) or (None, 1)
                deque(islice(rest, taken - 1), maxlen=0)
        row = row or line.removesuffix("\n").split(separator)
        yield number, row
        number += taken
        width = len(row) if len(row) > 1 else width


def _records(lines: Iterable[str], dialect: _Dialect, source: Source, skip: int = 0) -> Iterator[Record]:
    """Yield each row with the number of the line on which it starts. `skip` lines came before these."""
    if dialect.separator == " ":
        lines = (f"{line.strip()}\n" for line in lines)
    if dialect.lenient:
        yield from _lenient_records(lines, dialect.separator, skip + 1)
        return
    reader = _reader(lines, dialect.separator)
    line = skip + 1
    try:
        for row in reader:
            yield line, row
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise _BrokenRow(
            f"Cannot read the row on line {line} of {source}: {error}. A cell that starts with a quote must "
            'end with one, and each quote inside it must be doubled, as in "5"" disk".'
        ) from None


def _records_and_blocks(
    lines: Iterator[str], dialect: _Dialect, source: Source, layout: Layout, names: list[str]
) -> Iterator[Record | pa.Table]:
    """Yield the rows from the header on. Plain ones that are far from both ends come as tables."""
    done, size = layout.head[layout.titles][0] - 1, batch_rows(len(names))
    deque(islice(lines, done), maxlen=0)
    for count, (line, row) in enumerate(_records(copy(lines), dialect, source, done)):
        if count > size + 2 * _END_LINES:
            break
        yield line, row
    else:
        return
    deque(islice(lines, line - 1 - done), maxlen=0)
    done = line - 1
    while True:
        block = list(islice(lines, size))
        ended = len(list(islice(copy(lines), _END_LINES))) < _END_LINES
        if ended or (table := parse_plain(block, dialect.separator, names, layout.header)) is None:
            break
        yield table
        done += size
    yield from _records(chain(block, lines), dialect, source, done)


def _try(
    lines: Iterator[str], separator: str, expected: Sequence[str], names: Sequence[str]
) -> tuple[_Dialect, Layout]:
    """Lay out the first rows by one separator, as far as their quotes allow. `lines` are not used up."""
    unquoted = not any(line.startswith('"') for line in islice(copy(lines), 1))
    dialect = _Dialect(separator, unquoted and separator in "\t|")

    def sound() -> Iterator[Record]:
        with suppress(_BrokenRow):
            yield from _records(copy(lines), dialect, Source(""))

    return dialect, find_layout(sound(), expected, names)


def _header(
    layout: Layout, lines: Iterator[str], dialect: _Dialect, source: Source, stated: bool
) -> list[str]:
    """Return a title for each cell of a row, where the header and the rows differ for a known reason."""
    header, width, body = layout.header, layout.width, layout.body
    if len(header) > width and not any(header[width:]):
        return header[:width]
    if len(header) < width and not any(any(row[len(header) :]) for row in body):
        return header + [""] * (width - len(header))
    if stated and len(header) != width:
        raise InputError(
            f"names: {counted(len(header), 'name')} given, but the rows of {source} have {width} cells."
        )
    if width == len(header) + 1 and len({row[0] for row in body}) == len(body) > 1:
        # R's write.table gives its row names no title. It quotes them, or else numbers the rows.
        quoted = next(islice(lines, layout.head[layout.start][0] - 1, None)).startswith('"')
        if quoted or (dialect.separator in "\t " and all(row[0].isdigit() for row in body)):
            return ["", *header]
    return header


def _tables(batches: Iterable[list[Row] | pa.Table], names: list[str]) -> Iterator[pa.Table]:
    """Gather batches of rows into tables of a good size."""
    pieces, count = [], 0
    for rows in batches:
        if listed := isinstance(rows, list):
            pieces.append(pa.array(list(chain.from_iterable(rows)), pa.large_string()))
            count += len(rows)
        if pieces and (count >= batch_rows(len(names)) or not listed):
            yield _by_column(pa.concat_arrays(pieces), names)
            pieces, count = [], 0
        if not listed:
            yield rows
    if pieces:
        yield _by_column(pa.concat_arrays(pieces), names)


def _by_column(cells: pa.Array, names: list[str]) -> pa.Table:
    rows = len(cells) // len(names)
    ordered = cells.take(np.arange(len(cells)).reshape(rows, len(names)).T.ravel())
    return pa.table([ordered.slice(j * rows, rows) for j in range(len(names))], names)
