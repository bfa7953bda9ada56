"""Rows of units, questions or column ids between a header and the cases."""

import re
from collections.abc import Sequence

from foldwise.schema.missing import NOT_NUMBERS

_NUMBER = re.compile(r"[-+$€£(<>]*[.,]?\d[\d.,' ]*([eE][-+]?\d+)? ?[%€)]?")
_MAX_SUBHEADERS = 3
_MIN_ROWS = 20  # to show that a column has only a few values


def is_number(text: str) -> bool:
    """Say whether a cell is spelled as a number."""
    return _NUMBER.fullmatch(text) is not None


def is_case(row: list[str], below: Sequence[list[str]]) -> bool:
    """Say whether a row looks like data: it has a number, or a text that recurs in its column."""
    others = (other for other in below if other != row)
    return any(map(is_number, row)) or any(a and a == b for o in others for a, b in zip(row, o, strict=False))


def _holds_ids(row: list[str]) -> bool:
    """Say whether it is the last header row of a Qualtrics export."""
    return any(row) and all(cell.replace("'", '"').startswith('{"ImportId"') for cell in row if cell)


def _is_subheader(row: list[str], cases: Sequence[list[str]]) -> bool:
    """Say whether a row has only dashes, or words over numbers, or phrases over a few recurring answers."""
    if len(cases) < 3 or not any(row) or is_case(row, cases):
        return False
    columns = [[cell for cell in cells if cell not in NOT_NUMBERS] for cells in zip(*cases, strict=False)]
    worded = [(cell, cells) for cell, cells in zip(row, columns, strict=False) if cell not in NOT_NUMBERS]
    over_numbers = sum(len(cells) > 2 and all(map(is_number, cells[:_MIN_ROWS])) for _, cells in worded)
    questions = {
        cell
        for cell, cells in worded
        if cell.count(" ") > 1 and len(cells) >= max(_MIN_ROWS, 4 * len(set(cells)))
    }
    words = sum(bool(cell.strip("-")) for cell in row)
    return over_numbers > 1 or len(questions) > 2 or (len(row) > 2 and words == over_numbers)


def count_subheaders(rows: Sequence[list[str]], width: int) -> int:
    """Count the rows at the top that belong to the header, given the first rows below the names."""
    for count in range(min(_MAX_SUBHEADERS, len(rows)), 0, -1):
        above, cases = rows[:count], rows[count:]
        if all(len(row) == width for row in above) and (
            _holds_ids(above[-1]) or all(_is_subheader(row, cases) for row in above)
        ):
            return count
    return 0
