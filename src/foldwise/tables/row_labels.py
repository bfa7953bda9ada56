"""A frame's index, which may hold the subject or the date of each row."""

import numpy as np
import pandas as pd

from foldwise.tables.names import folded

# The key, in a frame's `attrs`, of the names of the columns that were its index.
INDEX_COLUMNS = "foldwise_index_columns"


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
