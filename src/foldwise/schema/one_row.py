"""One row from a mapping, with no frame made. It takes only cells that leave nothing to read or warn of."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from foldwise.core.table import Column, Table
from foldwise.schema.cells import POINTED, WHOLE
from foldwise.schema.missing import Missing
from foldwise.schema.parse import CellFormat
from foldwise.schema.text import cell_text

_NUMBERS = frozenset((float, int, np.float64, np.int64, np.int32))
_LABELS = _NUMBERS | {str, np.str_, bool, np.bool_}
_LARGEST = 2.0**53

Reader = Callable[[Any], float | None]


def _number_reader(reading: CellFormat) -> Reader:
    low, high = reading.bounds or (-_LARGEST, _LARGEST)
    codes = set(Missing(reading.missing).numbers.tolist())

    def read(cell: Any) -> float | None:
        if type(cell) is str and reading.is_plain and (WHOLE.match(cell) or POINTED.match(cell)):
            cell = float(cell)
        return cell if type(cell) in _NUMBERS and low <= cell <= high and cell not in codes else None

    return read


def _reader(column: Column, reading: CellFormat) -> Reader:
    if column.kind == "numeric" and not reading.percent:
        return _number_reader(reading)
    places = {level: place for place, level in enumerate(column.levels)}
    return lambda cell: places.get(cell_text(cell)) if type(cell) in _LABELS else None


class RowEncoder:
    """Gives what `Schema.encode` would, or None if the row needs that."""

    def __init__(self, columns: tuple[Column, ...], readings: Mapping[str, CellFormat]) -> None:
        self._columns = columns
        self._readers = [(c.name, _reader(c, readings.get(c.name, CellFormat()))) for c in columns]
        self._suited = all(column.kind not in ("text", "date") for column in columns)

    def encode(self, row: Mapping[Any, Any]) -> Table | None:
        values = []
        for name, read in self._readers if self._suited else ():
            cell = row.get(name, ...)
            missing = cell is None or (isinstance(cell, float) and math.isnan(cell))
            if (value := math.nan if missing else read(cell)) is None:
                return None
            values.append(value)
        return Table(self._columns, np.array([values], np.float64, order="F")) if values else None
