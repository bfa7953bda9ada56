"""The features that a date gives: its weekday, month and hour, and a trend."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise.core.errors import InputError
from foldwise.core.table import Column, Table
from foldwise.schema.cells import Cells
from foldwise.schema.months import MONTHS
from foldwise.schema.parse import CellFormat, FormatClues, new_numbers
from foldwise.stored import Stored, require

DAY = 86_400
TREND = "trend"
MONTH_STARTS = np.arange(13) * 365 // 12
# A count of days from an unknown start has a place in the week and in the year, but no names for them.
LEVELS = {
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "month": tuple(month.title() for month in MONTHS),
    "hour": tuple(map(str, range(24))),
    "mod 7": tuple(map(str, range(7))),
    "mod 365": tuple(f"{MONTH_STARTS[k]} to {MONTH_STARTS[k + 1] - 1}" for k in range(12)),
}
_OFFSET = r"(?i)(:\d\d(?:[.,]\d+)?(?: ?[ap]m)?|t\d{4,6}) ?(?:utc|gmt)?[-+]\d\d(?::?\d\d)?"


@dataclass(frozen=True)
class DateCode(Stored, tag="date_code"):
    """How a number spells a date: `x * scale / divisor + offset` is in seconds since 1970.

    With `digits`, it is spelled as 20240131.1345 instead.
    """

    scale: float = 1.0
    divisor: float = 1.0
    offset: float = 0.0
    digits: bool = False

    def seconds(self, values: np.ndarray) -> np.ndarray:
        """Return seconds since 1970, or NaN for digits that spell no date."""
        values = values * self.scale / self.divisor + self.offset
        if not self.digits:
            return values
        number = np.where(np.abs(values) < 1e8, values, 0)
        days, time = np.divmod(np.rint(number * 1e6).astype(np.int64), 1_000_000)
        year, month, day = days // 10_000, days // 100 % 100, days % 100
        first = (
            ((year - 1970) * 12 + month - 1).astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)
        )
        seconds = first + (day - 1) * DAY + time // 10_000 * 3600 + time // 100 % 100 * 60 + time % 100
        return np.where((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31), seconds, np.nan)

    def check(self) -> None:
        require(np.isfinite([self.scale, self.offset]).all() and self.divisor >= 1, "a date has a bad code")


DAY_COUNT = DateCode(DAY)  # from an unknown start


def periods(part: str, seconds: np.ndarray) -> np.ndarray:
    """Number the days, months or hours, so that the remainder by their count of levels is the part."""
    seconds = np.where(np.abs(seconds) < 1e12, seconds, np.nan)
    days = np.floor(seconds / DAY)
    if part == "month":
        months = np.nan_to_num(days).astype("datetime64[D]").astype("datetime64[M]").astype(np.float64)
        return np.where(np.isnan(days), np.nan, months)
    if part == "mod 365":
        return days // 365 * 12 + MONTH_STARTS.searchsorted(days % 365, "right") - 1
    return np.floor(seconds / 3600) if part == "hour" else days + 3 * (part == "weekday")


def without_zone(cells: pd.Series) -> pd.Series | None:
    """Return dates as the local clock showed them, or None if they have no offset from UTC."""
    if cells.dtype.kind == "M":
        return None if cells.dt.tz is None else cells.dt.tz_localize(None)
    read = Cells.of(cells)
    local = pc.replace_substring_regex(read.texts, _OFFSET, r"\1")
    return None if local.equals(read.texts) else pd.Series(local.take(read.codes), dtype="str")


@dataclass(frozen=True)
class DateParts(Stored, tag="date_parts"):
    """The `parts` of a `source` column that are features. The trend counts days from `origin`, in seconds."""

    source: Column
    code: DateCode
    parts: tuple[str, ...]
    origin: float = 0.0
    reading: CellFormat = CellFormat()  # noqa: RUF009  (it is frozen)

    @property
    def columns(self) -> tuple[Column, ...]:
        """The features, with names such as `date (weekday)`."""
        return tuple(
            Column(
                f"{self.source.name} ({part})",
                "numeric" if part == TREND else "categorical",
                LEVELS.get(part, ()),
            )
            for part in self.parts
        )

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def trend_meaning(self) -> str:
        """What the trend counts, in words."""
        start = np.datetime64(int(self.origin), "s").astype("datetime64[D]")
        dated = self.code != DAY_COUNT
        return f"the days from {start} to '{self.source.name}'" if dated else f"'{self.source.name}' itself"

    def table(self, seconds: np.ndarray) -> Table:
        """Return the features of some moments."""
        values = [
            (seconds - self.origin) / DAY if part == TREND else periods(part, seconds) % len(LEVELS[part])
            for part in self.parts
        ]
        return Table(self.columns, np.array(values).T)

    def read(self, cells: pd.Series, clues: FormatClues) -> tuple[np.ndarray, dict[str, int]]:
        """Return new cells as local seconds, and count the rows of each stray text."""
        dated = cells.dtype.kind == "M"
        if dated and self.code == DAY_COUNT:
            raise InputError(f"Column '{self.source.name}' held numbers in training, but holds dates here.")
        local = without_zone(cells) if dated or self.source.kind == "date" else None
        values, strays = new_numbers(self.source, cells if local is None else local, self.reading, clues)
        return values if dated else self.code.seconds(values), strays

    def check(self) -> None:
        require(self.source.kind in ("date", "numeric") and abs(self.origin) < 1e12, "a date is unusable")
        require(self.parts and {*LEVELS, TREND}.issuperset(self.parts), "a date has an unknown part")
