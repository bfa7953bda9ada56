"""Files and frames in, a pandas frame of untyped cells out."""

import os
import sys
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.errors import InputError, counted, warn
from foldwise.options import Options
from foldwise.tables.cells import FILE_CONVENTION, Cells
from foldwise.tables.codebook import CODEBOOK
from foldwise.tables.formats import read_tables, source_of
from foldwise.tables.layout import Source, batch_rows, check_width, checked_names
from foldwise.tables.missing import check_missing
from foldwise.tables.names import UNNAMED, folded
from foldwise.tables.reading import Witnesses
from foldwise.tables.row_labels import with_index
from foldwise.tables.subheaders import count_subheaders
from foldwise.tables.text import cell_text
from foldwise.tables.twofold import OTHER

_WITNESS_COLUMNS = 50
_HEAD_ROWS = 100
# A column of long ids with one null would otherwise become floats, and lose digits.
_EXACT_TYPES = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    nulls = any(column.null_count for column in table.columns if column.type in _EXACT_TYPES)
    return table.to_pandas(ignore_metadata=True, types_mapper=_EXACT_TYPES.get if nulls else None)


def _warn_of(source: Source) -> None:
    for note in source.notes:
        warn(note)


def as_frame(data: Any) -> pd.DataFrame:
    """Return a pandas or polars frame as a pandas frame whose column names are text, and unique."""
    frame = _take_frame(data, (), source := Source("the frame"))
    _warn_of(source)
    return frame


def _without_arrow_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Give Arrow-backed columns the types that they would have from a Parquet file."""
    places = [j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.ArrowDtype)]
    frame = frame.copy(deep=False) if places else frame
    for j in places:
        frame.isetitem(j, _to_pandas(pa.table({"": pa.array(frame.iloc[:, j])}))[""].array)
    return frame


def _take_frame(data: Any, expected: Sequence[str], source: Source) -> pd.DataFrame:
    try:
        if isinstance(data, pd.DataFrame):
            frame = _without_arrow_types(data)
        elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
            frame = _to_pandas(data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data))
        else:
            frame = pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot use this {type(data).__name__} as a table: {error}") from error
    check_width(frame.shape[1], source)
    given = frame.columns.tolist()
    names = list(map(str, given))
    if len(set(names)) < len(names):
        names = checked_names(names, expected, source)
    return frame if names == given else frame.set_axis(names, axis=1)


def _saved_index(names: Sequence[str]) -> list[str]:
    """Return the columns in which pandas has saved an index that has no name."""
    return [name for name in names if name.startswith("__index_level_")]


def _frame_of(table: pa.Table, source: Source) -> pd.DataFrame:
    frame = _to_pandas(table)
    if source.codebook.labels or source.codebook.value_labels:
        frame.attrs[CODEBOOK] = source.codebook
    return frame


def read_batches(
    path: str | os.PathLike[str], expected: Sequence[str], options: Options, most_rows: int = sys.maxsize
) -> Generator[tuple[pa.Table, pd.DataFrame]]:
    """Yield a file's rows in batches of bounded size, each with the file's own types and as a frame.

    Warnings of what was skipped come after the last batch.
    """
    source = source_of(Path(path))
    for table in read_tables(Path(path), expected, options, source):
        size = min(most_rows, 2 * batch_rows(table.num_columns))
        for start in range(0, max(len(table), 1), size):
            batch = table.slice(start, size).drop_columns(_saved_index(table.column_names))
            yield batch, _frame_of(batch, source)
    _warn_of(source)


def _only_labels(cells: pd.Series) -> bool:
    """Say whether cells tell the rows apart and say no more, as dates would."""
    return cells.is_unique and not (
        cells.dtype.kind == "M" or Cells.of(cells.head(100)).dates.readable.mean() > 0.5
    )


def _without_margins(frame: pd.DataFrame, expected: Sequence[str], source: Source) -> pd.DataFrame:
    """Drop the columns that have no name and no values, and a first one that only labels the rows."""
    if levels := _saved_index(list(frame.columns)):
        frame = with_index(frame.set_index(levels).rename_axis([None] * len(levels)))
    wanted = set(map(folded, expected))
    unnamed = [name for name in frame.columns if name.startswith(UNNAMED) and folded(name) not in wanted]
    empty = [name for name in unnamed if (frame[name].isna() | frame[name].isin(["", " "])).all()]
    frame = frame.drop(columns=empty) if empty else frame
    if frame.shape[1] > 1 and (first := frame.columns[0]) in unnamed and _only_labels(frame[first]):
        source.notes.append(
            f"Skipped the first column of {source}, which has no name and only labels the rows."
        )
        return frame.drop(columns=first)
    return frame


def _blank_subheaders(frame: pd.DataFrame, header_rows: int | None, source: Source) -> pd.DataFrame:
    """Blank the rows of units or questions that were read as cases, so that the others keep their places."""
    if header_rows is not None:
        count = header_rows - 1
    elif frame.head(1).select_dtypes(["number", "datetime", "bool"]).notna().any(axis=None):
        count = 0
    else:
        head = frame.iloc[:_HEAD_ROWS, :_WITNESS_COLUMNS].to_numpy(object, na_value="").tolist()
        count = count_subheaders(
            [list(map(cell_text, row)) for row in head], min(frame.shape[1], _WITNESS_COLUMNS)
        )
        if count:
            source.notes.append(
                f"Skipped the first {counted(count, 'row')} of {source} as units or questions, by making "
                "them blank. If they are cases, use header_rows=1."
            )
    return (
        frame.mask(np.broadcast_to(np.arange(len(frame))[:, None] < count, frame.shape)) if count else frame
    )


def read_frame(
    data: Any, expected: Sequence[str], options: Options, notes: list[str] | None = None
) -> pd.DataFrame:
    """Read a path or a frame. `expected` names columns that identify a file's header and separator.

    A frame's index becomes columns. Whatever is skipped, such as a title or a row of totals, is named in
    a `FoldwiseWarning`, and added to `notes` if they are given.
    """
    expected = list(map(str, expected))
    if isinstance(data, str | os.PathLike):
        source = source_of(Path(data))
        table = pa.concat_tables(read_tables(Path(data), expected, options, source))
        frame = _without_margins(_frame_of(table, source), expected, source)
        if Witnesses(frame.iloc[:, :_WITNESS_COLUMNS]).shared_decimal_mark == OTHER:
            frame.attrs[FILE_CONVENTION] = OTHER  # for a column that is read alone, as the target is
    else:
        frame = _take_frame(data, expected, source := Source("the frame"))
        frame = with_index(_blank_subheaders(frame, options.header_rows, source))
    check_missing(options.missing, frame.columns)
    _warn_of(source)
    if notes is not None:
        named = str(source_of(Path(data).name) if isinstance(data, str | os.PathLike) else source)
        notes += [note.replace(source.title, named) for note in source.notes]  # they go into the report
    return frame
