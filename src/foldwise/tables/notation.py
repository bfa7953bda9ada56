"""How a column writes its numbers: bare, with one unit, or as times."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.errors import InputError, quoted
from foldwise.stored import Stored, require
from foldwise.tables.durations import DURATION, HOURS, MINUTES, find_clock_form, read_durations
from foldwise.tables.numerals import Numerals, read_numerals
from foldwise.tables.units import QUANTITY, SECONDS, Quantities, is_known, unit_key

_PROBE = 20
_FEW = 10  # distinct texts, such as `1 week` and `3 months`, lose nothing as a category


@dataclass(frozen=True)
class Notation(Stored, tag="notation"):
    """A column's `unit` or, if it holds times, the `clock` form of `13:45`. A bare number fits either."""

    unit: str = ""
    clock: str = ""

    def __bool__(self) -> bool:
        return bool(self.unit or self.clock)

    @property
    def seconds(self) -> float | None:
        """The seconds in one unit, if it measures time."""
        return 1.0 if self.clock else SECONDS.get(unit_key(self.unit))

    def read(self, texts: pa.Array, wanted: np.ndarray) -> Numerals:
        """Read the `wanted` texts as numbers."""
        seconds = np.full(len(texts), np.nan)
        if self.seconds:
            seconds = read_durations(texts, wanted, self.clock or HOURS) / self.seconds
        timed = ~np.isnan(seconds)
        if self.unit:
            quantities, marked = Quantities(texts, wanted & ~timed), np.zeros(len(texts), dtype=bool)
            own = quantities.have(self.unit)
            marked[quantities.places[own]] = True
            texts = pc.replace_with_mask(texts, marked, quantities.numbers.filter(own))
        numerals = read_numerals(texts, wanted & ~timed)
        if not timed.any():
            return numerals
        usual, other = (np.where(timed, seconds, values) for values in (numerals.usual, numerals.other))
        return replace(numerals, usual=usual, other=other)

    def refuse_other_units(self, name: str, strays: list[str]) -> None:
        """Raise InputError if some texts that could not be read are in another unit."""
        found = filter(None, (re.match(QUANTITY, text) for text in strays if self.unit))
        if others := {match["unit"]: None for match in found if is_known(match["unit"])}:
            raise InputError(
                f"Column '{name}' holds values in {quoted(others)}, but the model was trained on "
                f"'{self.unit}'. Convert them."
            )

    def notes(self, name: str) -> list[str]:
        """Say how the column was read."""
        form = {HOURS: "hours and minutes", MINUTES: "minutes and seconds"}.get(self.clock)
        how = f"times, in seconds, with 1:30 as {form}" if form else f"numbers in '{self.unit}'"
        return [f"Read '{name}' as {how}. If it is a category, use --verbatim '{name}'."] * bool(self)

    def check(self) -> None:
        require(self.clock in ("", HOURS, MINUTES), "a column has an unknown form of time")


def _fit_in(quantities: Quantities, bare: Numerals) -> bool:
    """Say whether a few numbers with a unit are of the size of the many without one."""
    marked = read_numerals(quantities.numbers, np.ones(len(quantities.numbers), dtype=bool)).settled(None)
    low, high = np.nanquantile(bare.settled(None), [0.02, 0.98])
    return bool(np.mean((low <= marked) & (marked <= high)) > 0.5)


def find_notation(
    name: str, texts: pa.Array, counts: np.ndarray, filled: np.ndarray, bare: Numerals, strict: bool
) -> Notation:
    """Return the notation of the texts that are no `bare` numbers. If `strict`, mixed units are an error."""
    unread = filled & ~bare.readable & (counts > 0)
    places = np.flatnonzero(unread)
    probe = [text[:60] for text in texts.take(places[:: len(places) // _PROBE + 1]).to_pylist()]
    total, few = counts[filled].sum(), bare.readable[filled & (counts > 0)].sum() + len(places) <= _FEW
    most = 2 * counts[unread].sum() > total
    if most and any(re.match(DURATION, text) for text in probe) and (clock := find_clock_form(texts, unread)):
        return Notation(clock=clock)
    if not any(re.match(QUANTITY, text) for text in probe):
        return Notation()
    quantities = Quantities(texts, unread)
    tally = quantities.tally(counts)
    marked = tally.total()
    if 2 * (marked + total - counts[unread].sum()) <= total:
        return Notation()
    # A rare word that is no common unit, as in `12 approx`, is a stray.
    units = [unit for unit, rows in tally.most_common() if is_known(unit) or rows > 0.02 * marked]
    if not units or not quantities.are_measured(units) or not (most or all(map(is_known, units))):
        return Notation()
    if len(units) == 1:
        return Notation(units[0]) if most or _fit_in(quantities, bare) else Notation()
    if strict and not few and marked > 0.1 * total:
        raise InputError(
            f"Column '{name}' mixes the units {quoted(units)}. Convert it to one. To use its cells as "
            f"labels, give --verbatim '{name}', and to leave it out, --drop '{name}'."
        )
    return Notation()
