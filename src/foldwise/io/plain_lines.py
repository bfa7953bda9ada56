"""Lines of delimited text that are plain enough for Arrow, which parses them as Python does but sooner."""

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import csv

from foldwise.schema.text import matching


def _are_plain(text: str, separator: str) -> bool:
    """Say whether no cell starts with a space, and every quote opens or closes a cell on its own line."""
    if text.startswith((" ", "\ufeff")):
        return False
    if '"' not in text and " " not in text:
        return True
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^" \n{mark}][^"\n{mark}]*)?'
    return bool(matching(pa.array([text], pa.large_string()), rf"^(?:{cell}[{mark}\n])*$")[0])


def _has_row(table: pa.Table, test: Callable[[pa.ChunkedArray, int], pa.ChunkedArray]) -> bool:
    """Say whether all the cells of some row pass a test, which is also given the column's number."""
    for j in range(table.num_columns):  # noqa: SIM110  (each column tests the rows that are left)
        if not len(table := table.filter(test(table[j], j))):
            return False
    return True


def parse_plain(
    lines: Sequence[str], separator: str, names: list[str], header: Sequence[str]
) -> pa.Table | None:
    """Return the lines' cells, or None if a line is ragged, blank, like the `header`, or otherwise odd."""
    text = "".join(lines)
    if separator == " " or not separator.isascii() or len(names) != len(header):
        return None
    try:
        if not _are_plain(text, separator):
            return None
        data = pa.py_buffer(text.encode())
        table = csv.read_csv(
            data,
            csv.ReadOptions(column_names=names, use_threads=False, block_size=data.size + 1),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except ValueError, OverflowError:
        return None
    odd = (
        len(table) != len(lines)
        or _has_row(table, lambda cells, _: pc.equal(pc.utf8_trim_whitespace(cells), ""))
        or _has_row(table, lambda cells, j: pc.equal(cells, header[j]))
    )
    return None if odd else table
