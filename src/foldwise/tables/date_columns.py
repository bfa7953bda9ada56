"""Whether a column of texts is one of dates, which no single cell can settle."""

import numpy as np
import pyarrow.compute as pc

from foldwise.errors import InputError, quoted
from foldwise.tables.cells import Cells
from foldwise.tables.dates import look_like_dates
from foldwise.tables.months import MONTHS
from foldwise.tables.patterns import matching

_MAX_UNREAD = 0.02  # of the rows
_MONTH_AND_TWO_DIGITS = r"^\D+\d\d$|^\d\d?/\d\d$"


def _refusal(name: str, problem: str, shown: list[str]) -> InputError:
    return InputError(
        f"Column '{name}' looks like dates, but {problem}: {quoted(shown, 3)}. Write them as in 2024-01-31. "
        f"To use them as labels, give --categorical '{name}', and to leave them out, --drop '{name}'."
    )


def _months_and_years(cells: Cells, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    months = cells.dates.usual[chosen].astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return np.unique(months % 12), np.unique((months // 12 + 1970) % 100)


def _are_months(cells: Cells, chosen: np.ndarray) -> bool:
    """Say whether texts such as `Okt-23` and `3/86` are months, and not labels like `Set 12` or `3/10`."""
    texts, (months, years) = cells.texts.filter(chosen), _months_and_years(cells, chosen)
    if not matching(texts, r"^\d").any():
        return len(months) >= 3 or bool(matching(texts, rf"(?i)^({'|'.join(MONTHS)})\W").all())
    padded = pc.starts_with(texts, "0").true_count > 0
    return (padded and len(months) >= 3) or (len(months) == 12 and len(years) > 1)


def _may_be_days(cells: Cells, chosen: np.ndarray) -> bool:
    """Say whether the numbers in texts such as `Jan 23` run as the days of a month do."""
    years = _months_and_years(cells, chosen)[1]
    return bool(years[0] >= 1 and 28 <= years[-1] <= 31 and len(years) >= 15)


def are_dates(name: str, cells: Cells, filled: np.ndarray, mostly: bool, strict: bool) -> bool:
    """Say whether a column holds dates. `mostly` says that so few texts are unread that they may be strays.

    If `strict`, a column that looks like dates and cannot be read is an InputError: as a category or an
    identifier it would hide the passing of time from the audit.
    """
    read, total = filled & cells.dates.readable, cells.counts[filled].sum()
    unread = look_like_dates(cells.texts, filled & ~read)
    if not (mostly or 2 * cells.counts[read | unread].sum() > total):
        return False
    if strict and cells.counts[unread].sum() > max(3 * mostly, _MAX_UNREAD * total):
        raise _refusal(name, "these cannot be read", list(cells.tally(unread)))
    if read.any() and matching(cells.texts.filter(read), _MONTH_AND_TWO_DIGITS).all():
        if not _are_months(cells, read):
            return False
        if strict and _may_be_days(cells, read):
            raise _refusal(name, "the numbers may be years or days", list(cells.tally(read)))
    return bool(read.any())
