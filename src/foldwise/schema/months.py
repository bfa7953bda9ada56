"""The names of months and weekdays in other languages, from Unicode's CLDR by way of Babel."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
lazy from babel import Locale

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LANGUAGES = "en ca cs da de de_AT el es fi fr hu id it nb nl pl pt ro ru sk sv tr uk"
_WORD = re.compile(r"[^\W\d_]+\.?")
_FILLERS = frozenset(("de", "del", "d", "den", "of", "er", "at", "um", "à", "às", "kl", "uhr", "r", "г", "р"))


def _bare(name: str) -> str:
    """Return a name's last word, as `gener` in `de gener`."""
    return _WORD.findall(name.lower())[-1].rstrip(".")


@cache
def _names() -> tuple[dict[str, str], frozenset[str]]:
    """Return the English for each word that names one month in every language, and the weekdays."""
    meanings: dict[str, set[str]] = {"mrz": {"mar"}}  # as Excel writes März
    weekdays: set[str] = set()
    for locale in map(Locale.parse, _LANGUAGES.split()):
        for width in ("wide", "abbreviated"):
            weekdays.update(map(_bare, locale.days["format"][width].values()))
            for context in ("format", "stand-alone"):
                for number, name in locale.months[context][width].items():
                    for word in (_bare(name), _bare(name)[:3], _bare(name)[:4]):
                        meanings.setdefault(word, set()).add(MONTHS[number - 1])
    months = {word: found.pop() for word, found in meanings.items() if len(found) == 1}
    return months | {month: month for month in MONTHS}, frozenset(weekdays)


def month_numbers(labels: Sequence[str]) -> tuple[np.ndarray, int] | None:
    """Number labels that are all months, or quarters such as `Q1`, and return how many a year has."""
    words = [label.lower().rstrip(".") for label in labels]
    if words and all(re.fullmatch(r"q(tr)? ?[1-4]", word) for word in words):
        return np.array([float(word[-1]) for word in words]), 4
    if not 2 < len(words) <= 12 or not any(word[:3] in MONTHS for word in words):
        return None
    months = [_names()[0].get(word) for word in words]
    return None if None in months else (np.array([MONTHS.index(month) + 1.0 for month in months]), 12)


def in_english(text: str) -> str:
    """Rewrite a lower-case date with its month in English, and with no weekday or word such as `de`."""
    months, weekdays = _names()
    first, *others = [word.rstrip(".") for word in _WORD.findall(text)] or [""]
    if first in weekdays and (first not in months or any(word in months for word in others)):
        text = _WORD.sub("", text, count=1)  # `mar` is both Tuesday and March

    def translated(match: re.Match[str]) -> str:
        word = match[0].rstrip(".")
        return "" if word in _FILLERS else months.get(word, match[0])

    return " ".join(_WORD.sub(translated, text).split()).strip(" ,")
