"""Whether a file is an earlier output of `predict`, to which nobody has added anything."""

import json
import re
import warnings
import zipfile
from collections import deque
from pathlib import Path

import pyarrow as pa

from foldwise.core.errors import FoldwiseWarning
from foldwise.core.options import Options
from foldwise.io.read import read_batches
from foldwise.io.write import format_of
from foldwise.schema.text import cell_text

_ADDED_PARTS = re.compile(
    r"comments|drawings|charts|pivot|media|tables|worksheets/(?!sheet1\.xml|_rels|$)", re.I
)
_PLAIN_FILLS = 2  # every workbook has these
_COMPARED_ROWS = 200


def _is_plain_workbook(path: Path) -> bool:
    """Say whether a workbook has one sheet, with no formula, comment, chart or coloured cell."""
    with zipfile.ZipFile(path) as archive:
        if any(map(_ADDED_PARTS.search, archive.namelist())):
            return False
        with archive.open("xl/worksheets/sheet1.xml") as sheet:
            if any(b"</f>" in chunk for chunk in iter(lambda: sheet.read(2**24), b"")):
                return False
        with archive.open("xl/styles.xml") as styles:
            return styles.read(2**24).count(b"<fill>") <= _PLAIN_FILLS


def _read(path: Path) -> dict[str, list[str]] | None:
    """Return the first cells of each column, or None if the file holds anything besides its table."""
    if format_of(path) == ".json":
        rows = json.loads(path.read_bytes())
        names = dict.fromkeys(name for row in rows for name in row.keys())  # noqa: SIM118  (it may be no dict)
        return {name: _texts([row.get(name) for row in rows[:_COMPARED_ROWS]]) for name in names}
    if format_of(path) == ".xlsx" and not _is_plain_workbook(path):
        return None
    with warnings.catch_warnings(record=True, action="always", category=FoldwiseWarning) as skipped:
        batches = read_batches(path, [], Options())
        first = next(batches)[0]
        deque(batches, maxlen=0)  # a title or a row of totals is reported at the end
    return None if any(warning.category is FoldwiseWarning for warning in skipped) else _cells(first)


def _texts(cells: list[object]) -> list[str]:
    return ["" if cell is None else cell_text(cell).removeprefix("'") for cell in cells]


def _cells(table: pa.Table) -> dict[str, list[str]]:
    columns = zip(_texts(table.column_names), table[:_COMPARED_ROWS].columns, strict=True)
    return {name: _texts(column.to_pylist()) for name, column in columns}


def _were_filled_in(old: dict[str, list[str]], new: dict[str, list[str]], given: list[str]) -> bool:
    """Say whether the rows are the same, but for cells that are blank in the input and filled in the file."""
    if any(len(old[name]) != len(new[name]) for name in given) or not any(
        old[n] == new[n] and any(new[n]) for n in given
    ):
        return False
    changes = [
        (a, b) for name in given for a, b in zip(old[name], new[name], strict=True) if bool(a) != bool(b)
    ]
    return bool(changes) and all(before for before, _ in changes)


def holds_only_predictions(path: Path, first: pa.Table) -> bool:
    """Say whether replacing a file would lose nothing but predictions. `first` starts the new output."""
    try:
        old = _read(path)
    except ValueError, TypeError, KeyError, AttributeError, RecursionError, zipfile.BadZipFile:
        return False
    if not old:
        return old is not None and path.read_bytes().strip() == b"[]"  # no rows, as JSON
    new, names = _cells(first), list(old)
    return old.keys() == new.keys() and not _were_filled_in(old, new, names[: names.index("prediction")])
