"""Numbers with a unit, such as `71.5 kg`, and how they differ from codes such as `3A`."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from foldwise.tables.patterns import captured, matching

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
_FEW = 10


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
