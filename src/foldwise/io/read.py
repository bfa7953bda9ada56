"""Files and frames in, a pandas frame of untyped cells out."""

import os
import sys
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from foldwise.core.options import Options
from foldwise.io.formats import read_tables, source_of
from foldwise.io.frames import blank_subheaders, take_frame, to_pandas, with_index
from foldwise.io.layout import Source, batch_rows
from foldwise.schema.ambiguous import OTHER
from foldwise.schema.cells import FILE_CONVENTION, Cells
from foldwise.schema.codebook import CODEBOOK
from foldwise.schema.missing import check_missing
from foldwise.schema.names import UNNAMED, folded
from foldwise.schema.parse import FormatClues

_WITNESS_COLUMNS = 50


def _saved_index(names: Sequence[str]) -> list[str]:
    """Return the columns in which pandas has saved an index that has no name."""
    return [name for name in names if name.startswith("__index_level_")]


def _frame_of(table: pa.Table, source: Source) -> pd.DataFrame:
    frame = to_pandas(table)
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
    source.warn()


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
        if FormatClues(frame.iloc[:, :_WITNESS_COLUMNS]).shared_decimal_mark == OTHER:
            frame.attrs[FILE_CONVENTION] = OTHER  # for a column that is read alone, as the target is
    else:
        frame = take_frame(data, expected, source := Source("the frame"))
        frame = with_index(blank_subheaders(frame, options.header_rows, source))
    check_missing(options.missing, frame.columns)
    source.warn()
    if notes is not None:
        named = str(source_of(Path(data).name) if isinstance(data, str | os.PathLike) else source)
        notes += [note.replace(source.title, named) for note in source.notes]  # they go into the report
    return frame
