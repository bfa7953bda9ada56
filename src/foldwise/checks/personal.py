"""Columns of people's names, e-mail addresses, street addresses or phone numbers."""

import re

import numpy as np

from foldwise.checks.case import Case, Inapplicable, Results
from foldwise.checks.findings import Finding
from foldwise.checks.names import name_words, names_category, names_person_name
from foldwise.checks.words import strings_of

_SAMPLE = 200
_MIN_VALUES = 3
_MIN_UNNAMED = 12  # distinct names, where only the cells say that they are names
_EMAIL = re.compile(r"([^<>@]{0,60}<)?[^\s@]+@[^\s@]+\.\w+>?")
_PHONE = re.compile(r"\+\d[\d ()./-]{7,}|(\(\d{2,5}\) ?|0\d{1,4}[ /-])\d[\d -]{5,}|\d{3}[ .-]\d{3}[ .-]\d{4}")
_STREETS = "st|street|rd|road|ave|avenue|ln|lane|dr|drive|blvd|boulevard|way|ct|court|pl|place|close|terrace"
_ADDRESS = re.compile(
    rf"(?i)(.{{0,20}} )?\d+\w?,? (.{{1,40}} ({_STREETS})|rue|avenue)\b.{{0,80}}"
    r"|.{0,30}(stra(ss|ß)e|str\.|straat|weg|gatan) \d.{0,60}"
)
_PARTICLES = frozenset(("de", "del", "da", "di", "van", "von", "der", "la", "le", "al", "bin", "ibn"))


def _name_parts(text: str) -> list[str]:
    """Return the words of what is spelled like a person's name, and none of anything else."""
    words = [word for word in re.split(r"[ ,.]+", text) if word and word not in _PARTICLES]
    spelled = all(not word[0].islower() and re.sub("['’-]", "", word).isalpha() for word in words)
    return words if spelled and len(words) <= 4 else []


def _are_names(name: str, texts: list[str]) -> bool:
    """Whether the column's name says so, or nearly all cells have two parts that both keep changing."""
    parts = [words for words in map(_name_parts, texts) if words]
    if names_person_name(name):
        return len(parts) >= 0.7 * len(texts)
    full = [words for words in parts if len(words) > 1]
    varied = min(len({words[end] for words in full}) for end in (0, -1)) >= 0.85 * len(texts)
    return (
        varied and len(texts) >= _MIN_UNNAMED and len(full) >= 0.95 * len(texts) and not names_category(name)
    )


def _sort(case: Case, j: int) -> str | None:
    name, words = case.table.names[j], set(name_words(case.table.names[j]))
    phoned = not words.isdisjoint(("phone", "telephone", "tel", "mobile", "fax"))
    if case.profile.kinds[j] == "numeric":
        return "phone numbers" if phoned and case.profile.whole[j] and case.profile.low[j] >= 1e6 else None
    strings = strings_of(case.table, j)
    texts = [text[:200] for text in strings[:: len(strings) // _SAMPLE + 1]]

    def mostly(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(pattern.fullmatch(text) is not None for text in texts) > len(texts)

    if mostly(_EMAIL):
        return "e-mail addresses"
    if mostly(_PHONE) or (phoned and mostly(re.compile(r"[\d ()+./-]{7,}"))):
        return "phone numbers"
    if mostly(_ADDRESS) or (
        not words.isdisjoint(("address", "addr", "street")) and mostly(re.compile(r".*\d.* .*|.* \d.*"))
    ):
        return "addresses"
    return "people's names" if _are_names(name, texts) else None


def check_personal(case: Case) -> Results:
    """Find the features that say who a person is, or how to reach them."""
    long_numbers = case.of_kind("numeric") & (case.profile.low >= 1e6)
    possible = case.live & (case.of_kind("categorical", "text") | long_numbers)
    if not possible.any():
        raise Inapplicable("no feature holds text")
    for j in np.flatnonzero(possible & (case.profile.distinct >= _MIN_VALUES)).tolist():
        if sort := _sort(case, j):
            name = case.table.names[j]
            yield Finding("personal-data", (name,), "excluded", f"'{name}' holds {sort}.", {"holds": sort})
