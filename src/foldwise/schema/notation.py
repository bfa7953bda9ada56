"""How a column writes its numbers: bare, with one unit, or as times."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.schema.durations import DURATION, HOURS, MINUTES, find_clock_form, read_durations
from foldwise.schema.numerals import Numerals, read_numerals
from foldwise.schema.text import captured, matching
from foldwise.stored import Stored, require

_LETTERS = r"[^ -@\[-`{-~]"  # of any script, and signs such as °
QUANTITY = (
    r"^(?P<number>(?:[<>≤≥]=? ?)?[-+−$€£]?[.,]?\d(?:[\d.,' ]*\d)?\+?)(?P<gap> ?)"
    rf"(?P<unit>(?:(?:sq|cu|fl|mm|deg)\.? )?(?:[x×]?10\^\d+|/?{_LETTERS}{{1,14}}[23]?)"
    rf"(?:[/^·](?:{_LETTERS}|[\d.]){{1,8}}){{0,2}}\.?)$"
)
SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "day": 86400.0, "week": 604800.0}
_SYMBOLS = {
    **dict.fromkeys(("sec", "second"), "s"),
    **dict.fromkeys(("hr", "hour"), "h"),
    **dict.fromkeys(("y", "yr"), "year"),
    "minute": "min",
    "wk": "week",
    "mo": "month",
    "mile": "mi",
    "inch": "in",
    "inche": "in",
    "feet": "ft",
    "kilo": "kg",
    "kilogram": "kg",
    "gram": "g",
    "pound": "lb",
    "metre": "m",
    "meter": "m",
    "mcg": "μg",
    "ug": "μg",
}
_KNOWN = re.compile(
    r"([kcmμun]?(g|m|l|mol|i?u|eq)|dl|[mμn]?s|[kmgt](b|hz)|hz|[kmh]?(w|wh|v|pa|cal)|kj|k|°[cf]?|mmhg|lb|oz|ft|in|mi"
    r"|yd|cc|hp|psi|bpm|rpm|ppm|mp[gh]|kph|sqft|min|h|day|week|month|year)[23]?(/.+)?"
)
_PROBE = 20
_FEW = 10  # distinct texts, such as `1 week` and `3 months`, lose nothing as a category


def unit_key(unit: str) -> str:
    """Return what the spellings of one unit share, such as `kg`, `KG` and `kgs`."""
    key = unit.casefold().translate(str.maketrans("²³", "23", " ."))
    key = key.removesuffix("s") if len(key) > 2 and "/" not in key else key
    return _SYMBOLS.get(key, key)


def is_known(unit: str) -> bool:
    """Say whether it is one of the common units."""
    return _KNOWN.fullmatch(unit_key(unit)) is not None


class Quantities:
    """The texts that are a number and then a word.

    Attributes
    ----------
    places : ndarray
        Their places among all the texts.
    numbers : pyarrow.Array
        Their numbers, as text.
    """

    def __init__(self, texts: pa.Array, wanted: np.ndarray) -> None:
        places = np.flatnonzero(wanted)
        found, parts = captured(texts.take(places), QUANTITY)
        words = parts["unit"].dictionary_encode()
        self.places, self.numbers, self._gaps = places[found], parts["number"], parts["gap"]
        self._words, self._codes = words.dictionary.to_pylist(), words.indices.to_numpy()

    def have(self, unit: str) -> np.ndarray:
        """Mark those that have the unit."""
        key = unit_key(unit)
        return np.array([unit_key(word) == key for word in self._words], dtype=bool)[self._codes]

    def tally(self, counts: np.ndarray) -> Counter[str]:
        """Count the rows of each unit, under its commonest spelling. `counts` has those of every text."""
        rows = np.bincount(self._codes, counts[self.places], len(self._words))
        spellings: dict[str, str] = {}
        tally = Counter[str]()
        for k in np.argsort(-rows, kind="stable").tolist():
            tally[spellings.setdefault(unit_key(self._words[k]), self._words[k])] += int(rows[k])
        return tally

    def are_measured(self, units: list[str]) -> bool:
        """Say whether the words are units, and not parts of codes.

        A common unit is believed, but for one letter that sticks to a whole number, as in `5G`. Any other
        word takes many values, and fractions or, if it is the only one, a space.
        """
        many, several = len(self.places) > _FEW, len(units) > 1
        spaced = matching(self._gaps, " ").mean() > 0.5
        fractional = matching(self.numbers, r"[.,]\d").mean() > 0.5
        if all(map(is_known, units)):
            letters = all(len(unit) == 1 for unit in units)
            shouted = several and not any(map(str.islower, units))
            return bool(spaced or fractional or not letters or (many and not shouted))
        if several:  # such as the stages 1.2a and 1.2b, or sections of a law
            return bool(
                many and fractional and spaced and len(units) <= 3 and sum(map(len, units)) > len(units)
            )
        return bool(many and (fractional or (spaced and len(units[0]) > 1) or not units[0].isascii()))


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
