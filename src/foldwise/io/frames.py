"""Frames of pandas, polars or Arrow as plain pandas frames, with the index as columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted
from foldwise.io.layout import Source, check_width, checked_names
from foldwise.io.subheaders import count_subheaders
from foldwise.schema.names import find_columns, folded, unique_names
from foldwise.schema.text import cell_text

_HEAD_ROWS, _HEAD_COLUMNS = 100, 50
# A column of long ids with one null would otherwise become floats, and lose digits.
_EXACT_TYPES = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
# The key, in a frame's `attrs`, of the names of the columns that were its index.
INDEX_COLUMNS = "foldwise_index_columns"


def to_pandas(table: pa.Table) -> pd.DataFrame:
    nulls = any(column.null_count for column in table.columns if column.type in _EXACT_TYPES)
    return table.to_pandas(ignore_metadata=True, types_mapper=_EXACT_TYPES.get if nulls else None)


def as_frame(data: Any) -> pd.DataFrame:
    """Return a pandas or polars frame as a pandas frame whose column names are text, and unique."""
    frame = take_frame(data, (), source := Source("the frame"))
    source.warn()
    return frame


def _without_arrow_types(frame: pd.DataFrame) -> pd.DataFrame:
    """Give Arrow-backed columns the types that they would have from a Parquet file."""
    places = [j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.ArrowDtype)]
    frame = frame.copy(deep=False) if places else frame
    for j in places:
        frame.isetitem(j, to_pandas(pa.table({"": pa.array(frame.iloc[:, j])}))[""].array)
    return frame


def take_frame(data: Any, expected: Sequence[str], source: Source) -> pd.DataFrame:
    try:
        if isinstance(data, pd.DataFrame):
            frame = _without_arrow_types(data)
        elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
            frame = to_pandas(data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data))
        else:
            frame = pd.DataFrame(data.toarray() if hasattr(data, "toarray") else data)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot use this {type(data).__name__} as a table: {error}") from error
    check_width(frame.shape[1], source)
    given = frame.columns.tolist()
    names = list(map(str, given))
    if len(set(names)) < len(names):
        names = checked_names(names, expected, source)
    return frame if names == given else frame.set_axis(names, axis=1)


def blank_subheaders(frame: pd.DataFrame, header_rows: int | None, source: Source) -> pd.DataFrame:
    """Blank the rows of units or questions that were read as cases, so that the others keep their places."""
    if header_rows is not None:
        count = header_rows - 1
    elif frame.head(1).select_dtypes(["number", "datetime", "bool"]).notna().any(axis=None):
        count = 0
    else:
        head = frame.iloc[:_HEAD_ROWS, :_HEAD_COLUMNS].to_numpy(object, na_value="").tolist()
        count = count_subheaders(
            [list(map(cell_text, row)) for row in head], min(frame.shape[1], _HEAD_COLUMNS)
        )
        if count:
            source.notes.append(
                f"Skipped the first {counted(count, 'row')} of {source} as units or questions, by making "
                "them blank. If they are cases, use header_rows=1."
            )
    return (
        frame.mask(np.broadcast_to(np.arange(len(frame))[:, None] < count, frame.shape)) if count else frame
    )


def _is_row_number(level: pd.Index) -> bool:
    """Say whether it numbers the rows, also after they were filtered, shuffled or stacked."""
    if level.name is not None or level.dtype.kind not in "iu":
        return False
    return level.is_unique or bool(np.mean(np.diff(level.to_numpy(np.float64, na_value=np.nan)) == 1) > 0.5)


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Add each level of the index as a column, but for a row number and a level that is a column already."""
    index, taken = frame.index, set(map(folded, frame.columns))
    levels = {}
    for place in range(index.nlevels):
        level = index.get_level_values(place)
        name = str(level.name)
        if level.name is None:
            name = "index" if index.nlevels == 1 and "index" not in taken else f"level_{place}"
        if folded(name) not in taken and not _is_row_number(level):
            levels[name] = level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level
    if not levels:
        return frame
    frame = pd.concat([frame.reset_index(drop=True), pd.DataFrame(levels)], axis=1)
    frame.attrs[INDEX_COLUMNS] = tuple(levels)
    return frame


def is_row(data: Any) -> bool:
    """Say whether it maps each column's name to one cell."""
    return isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values()))


def as_rows(data: Any, names: Sequence[str]) -> Any:
    """Make a frame of one row that is a dict or a Series. A Series that has one of `names` is that column."""
    if isinstance(data, pd.Series):
        return data.to_frame() if list(names) == [str(data.name)] else pd.DataFrame([data.to_dict()])
    return pd.DataFrame([dict(data)]) if is_row(data) else data


def with_column(
    frame: pd.DataFrame, given: Any, option: str, name: str, index: pd.Index | None
) -> tuple[pd.DataFrame, str]:
    """Find the column that an option names, or add its values by position, under their name or `name`."""
    if not pd.api.types.is_list_like(given):
        return frame, find_columns([given], frame.columns, option)[0]
    if np.shape(given) not in ((len(frame),), (len(frame), 1)):
        raise InputError(
            f"{option} must name a column, or hold one value for each of the {len(frame):,} rows; "
            f"got the shape {np.shape(given)}."
        )
    if isinstance(given, pd.Series | pd.DataFrame) and index is not None:
        labels = given.index
        if (
            not (labels.equals(index) or labels.equals(pd.RangeIndex(len(frame))))
            and labels.isin(index).all()
        ):
            raise InputError(f"{option} has the table's index in another order. Put both in one order.")
    given = given.to_frame() if hasattr(given, "to_frame") else given
    cells = as_frame(given).iloc[:, 0].set_axis(frame.index)
    name = name if cells.name in ("0", "") else str(cells.name)
    if not (name in frame and frame[name].equals(cells)):
        name = unique_names([*frame.columns, name])[-1]
    return frame.assign(**{name: cells}), name
