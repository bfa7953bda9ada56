"""Tables out, a batch at a time. No text in a CSV file or a workbook can run as a formula."""

import datetime
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import batched, chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import xlsxwriter
lazy from pyarrow import parquet

from foldwise.core.errors import InputError
from foldwise.io.delimited import OPENERS
from foldwise.limits import check_limit
from foldwise.schema.missing import MISSING_MARKS
from foldwise.schema.text import cell_text, matching, one_array, text_buffer

Batches = Iterable[pa.Table]
MEASURED, VERBATIM = "measured", "verbatim"  # what may be known of a column of text

_FORMULA = r"^([\t\r]|\s*[-+=@＝＋－＠])"
_ESCAPED_CELLS = 10_000
_HARMLESS = r"^-[\d.]*$|^\s*[-+]+$|^\s*[-+]\p{Sc}?[\d.,' \x{a0}]*\d([eE][-+]?\d+)? ?[%\p{Sc}]?\s*$"
_EXACT_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?", re.ASCII)
_EXCEL = {"rows": 1_048_576, "columns": 16_384, "characters in one cell": 32_767}


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def as_text(column: pa.ChunkedArray) -> pa.Array:
    """Return a column's cells as a text file holds them."""
    kind = column.type
    if kind in (pa.string(), pa.large_string(), pa.float32(), pa.float64()) or pa.types.is_integer(kind):
        texts = one_array(column).cast(pa.large_string())
        return texts.fill_null("") if texts.null_count else texts
    return pa.array(
        ["" if cell is None else cell_text(cell) for cell in column.to_pylist()], pa.large_string()
    )


def _wrapped(cells: pa.Array, before: str, after: str) -> pa.Array:
    return pc.binary_join_element_wise(_text(before), cells, _text(after), _text(""))


def _are_plain_numbers(cells: pa.Array) -> bool:
    """Say whether the cells hold only digits, points and leading minus signs."""
    data = np.frombuffer(text_buffer(cells), np.uint8)
    if data.max(initial=0) > ord("9") or data.min(initial=255) < ord("-") or (data == ord("/")).any():
        return False
    return np.count_nonzero(data == ord("-")) == pc.starts_with(cells, "-").true_count


def _escaped(cells: pa.Array, separator: str) -> pa.Array:
    """Put an apostrophe before what a spreadsheet would run, and quotes where they are needed."""
    if _are_plain_numbers(cells):
        return cells
    risky, special = matching(cells, _FORMULA), f'"\r\n{separator}'
    risky[risky] = ~matching(cells.filter(risky), _HARMLESS)
    if risky.any():
        cells = pc.if_else(risky, _wrapped(cells, "'", ""), cells)
    if not any(map(text_buffer(cells).to_pybytes().__contains__, special.encode())):
        return cells
    quoted = _wrapped(pc.replace_substring(cells, '"', '""'), '"', '"')
    return pc.if_else(matching(cells, f"[{special}]"), quoted, cells)


def _lines(columns: list[pa.Array], separator: str) -> str:
    """Join columns of text. Short ones are escaped together, since each call has a cost of its own."""
    rows, parts = len(columns[0]), []
    if not rows:
        return ""
    for some in batched(columns, 1 + _ESCAPED_CELLS // rows, strict=False):
        cells = _escaped(pa.concat_arrays(some) if some[1:] else some[0], separator)
        parts += [cells.slice(j * rows, rows) for j in range(len(some))]
    parts[-1] = _wrapped(parts[-1], "", "\n")
    return str(text_buffer(pc.binary_join_element_wise(*parts, _text(separator))), "utf-8")


def delimited_text(batches: Batches, separator: str = ",") -> Iterator[str]:
    """Yield the header and then each batch's lines."""
    for number, batch in enumerate(batches):
        if number == 0:
            yield _lines([pa.array([name], pa.large_string()) for name in batch.column_names], separator)
        yield _lines([as_text(column) for column in batch.columns], separator)


def json_text(batches: Batches) -> Iterator[str]:
    """Yield a strict JSON list of rows, one to a line."""
    opening = "[\n"
    for batch in batches:
        rows = (
            {name: None if isinstance(c, float) and not math.isfinite(c) else c for name, c in row.items()}
            for row in batch.to_pylist()
        )
        if lines := ",\n".join(json.dumps(row, default=cell_text) for row in rows):
            yield opening + lines
            opening = ",\n"
    yield "[]\n" if opening == "[\n" else "\n]\n"


def _write_parquet(batches: Batches, file: IO[bytes]) -> None:
    first = next(batches := iter(batches))
    with parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)


def _check_excel(found: int, unit: str) -> None:
    check_limit("The workbook", found, _EXCEL[unit], unit, "Write CSV or Parquet instead.")


def _are_numbers(cells: list[Any], use: str | None) -> tuple[bool, int]:
    """Say whether a column's texts can be stored as numbers and still show as typed, and with what decimals.

    `250.10` and `12E45` cannot, unless the column is known to be measured.
    """
    texts = {cell for cell in cells if isinstance(cell, str) and cell not in MISSING_MARKS}
    numerals = [text for text in texts if _EXACT_NUMBER.fullmatch(text)]
    if use == VERBATIM or (use is None and len(numerals) < len(texts)):
        return False, 0
    if all(text in (repr(float(text)), cell_text(float(text))) for text in numerals):
        return True, 0
    decimals = {len(text.partition(".")[2]) for text in numerals}
    fixed = len(decimals) == 1 and not any("e" in text.lower() for text in numerals)
    padded = any(re.search(r"\.\d+0$", text) for text in numerals)
    return use == MEASURED and (fixed or not padded), decimals.pop() if fixed else 0


def _write_cell(sheet: Any, row: int, column: int, cell: Any, numbers: bool, style: Any) -> None:
    if isinstance(cell, datetime.date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
        sheet.write_datetime(row, column, cell)
        return
    text = cell if isinstance(cell, str) else cell_text(cell)
    if (numbers or not isinstance(cell, str)) and _EXACT_NUMBER.fullmatch(text):
        sheet.write_number(row, column, float(text), style)
    elif text and cell is not None:
        _check_excel(len(text), "characters in one cell")
        sheet.write_string(row, column, text)


def _write_workbook(batches: Batches, file: IO[bytes], uses: Mapping[str, str]) -> None:
    with TemporaryDirectory() as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
        try:
            with xlsxwriter.Workbook(file, settings) as book:
                _fill_sheet(book, batches, uses)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _fill_sheet(book: Any, batches: Batches, uses: Mapping[str, str]) -> None:
    sheet, row = book.add_worksheet(), 0
    style = cache(
        lambda decimals: book.add_format({"num_format": f"0.{'0' * decimals}"}) if decimals else None
    )
    for batch in batches:
        _check_excel(batch.num_columns, "columns")
        _check_excel(row + 1 + len(batch), "rows")
        for column, name in enumerate(batch.column_names if row == 0 else ()):
            sheet.write_string(0, column, name)
        columns = [column.to_pylist() for column in batch.columns]
        forms = list(map(_are_numbers, columns, map(uses.get, batch.column_names), strict=True))
        for cells in zip(*columns, strict=True):
            row += 1
            for column, (cell, (numbers, decimals)) in enumerate(zip(cells, forms, strict=True)):
                _write_cell(sheet, row, column, cell, numbers, style(decimals))


def _write_text(texts: Callable[[Batches], Iterator[str]]) -> Callable[[Batches, IO[bytes]], None]:
    return lambda batches, file: file.writelines(text.encode() for text in texts(batches))


_WRITERS = {
    ".csv": _write_text(delimited_text),
    ".tsv": _write_text(lambda batches: delimited_text(batches, "\t")),
    ".json": _write_text(json_text),
    ".parquet": _write_parquet,
}
_FORMATS = (*_WRITERS, ".xlsx")


def format_of(path: Path) -> str:
    """Return the suffix that stands for an output's format. Plain text of no other format is CSV."""
    packed = path.suffix.lower() in OPENERS
    suffix = (Path(path.stem) if packed else path).suffix.lower()
    if suffix not in ((".csv", ".tsv", ".txt", "") if packed else (*_FORMATS, ".txt", ".out", "")):
        raise InputError(
            f"Cannot tell the format of '{path}'. End its name in {', '.join(_FORMATS)} or .csv.gz."
        )
    return suffix if suffix in _FORMATS else ".csv"


def write_table(batches: Batches, draft: Path, named: Path, uses: Mapping[str, str] | None = None) -> None:
    """Write at least one batch to `draft`, in the format of the file that it will be `named`.

    A workbook has to tell numbers from text, and goes by the `uses` of the columns.
    """
    with OPENERS.get(named.suffix.lower(), open)(draft, "wb") as file:
        if format_of(named) == ".xlsx":
            _write_workbook(batches, file, uses or {})
        else:
            _WRITERS[format_of(named)](batches, file)
