"""Labels: spellings of one, such as `Male` and `MALE`, matching what a user typed, and the positive class."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

_YES, _NO = {"yes", "y", "true", "t"}, {"no", "n", "false", "f"}
_OPPOSITES = (
    (_YES, _NO),
    ({"ja", "j"}, {"nein", "n"}),
    ({"oui", "o"}, {"non", "n"}),
    ({"male", "m"}, {"female", "f"}),
    ({"positive", "pos"}, {"negative", "neg"}),
)
SYNONYMS = (*sorted(word for pair in _OPPOSITES for side in pair for word in side), "0", "1")
_LETTER_PAIRS = ({"y", "n"}, {"t", "f"}, {"y", "n", "t", "f"}, {"j", "n"}, {"m", "f"})
_GENOTYPE = re.compile(r"(([a-z])/?\2 ?)+")
_SLIPS = 0.2  # the largest proportion of a short code's rows that slips of the shift key explain
_AFFIRMATIVE, _NEGATIVE = {"1", "true", "yes", "y", "positive"}, {"0", "-1", "false", "no", "n", "negative"}


def tidied(text: str) -> str:
    """Return a label without full-width letters, spare spaces or a last full stop."""
    text = " ".join((text if text.isascii() else unicodedata.normalize("NFKC", text)).split())
    return text.removesuffix(".").rstrip() or text


def _key(text: str) -> str:
    return tidied(text).casefold()


def _synonyms(keys: Collection[str]) -> dict[str, str]:
    """Map each word for yes, no and the like to one, if the labels are such a pair and little else."""
    for pair in _OPPOSITES:
        own = (pair[0] | pair[1]).intersection(keys)
        worded = own in _LETTER_PAIRS or any(len(word) > 1 for word in own)  # `n`, `f` and `y` are a code
        if not worded or len(keys) > len(own) + 4 or any(side.isdisjoint(own) for side in pair):
            continue
        others = set(keys) - own
        if others <= {"0", "1"} and pair[0] is _YES:
            return dict.fromkeys([*_YES, "1"], "yes") | dict.fromkeys([*_NO, "0"], "no")
        if sum(len(other) == 1 for other in others) <= 1:
            return {word: max(side) for side in pair for word in side}
    return {}


def _is_meant(key: str, rows: Mapping[str, int], alone: bool) -> bool:
    """Say whether case tells some spellings apart, as in genotypes, short codes and generated ids."""
    if _GENOTYPE.fullmatch(key):
        return True
    letters = sum(map(str.isalpha, key))
    if any(text not in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in rows):
        return letters <= 4 or (" " not in key and any(map(str.isdigit, key)))
    if letters > 2 or not key.isalpha():
        return False
    doubtful = letters == 1 or any(text.istitle() for text in rows)  # `Co` may not be `CO`, but `co` is
    return alone or (doubtful and max(rows.values()) < (1 - _SLIPS) * sum(rows.values()))


def find_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each other spelling of a label to the one that stands for them all, given the rows of each."""
    by_key: dict[str, list[str]] = {}
    for text in counts:
        by_key.setdefault(_key(text), []).append(text)
    synonyms = _synonyms(by_key)
    groups: dict[str, list[str]] = {}
    for key, texts in by_key.items():
        meant = False
        if len(texts) > 1 and key not in synonyms:
            cased = dict.fromkeys(map(tidied, texts), 0)
            for text in texts:
                cased[tidied(text)] += counts[text]
            meant = _is_meant(key, cased, len(by_key) == 1)
        for text in texts:
            groups.setdefault(tidied(text) if meant else synonyms.get(key, key), []).append(text)
    spellings: dict[str, str] = {}
    for texts in (texts for texts in groups.values() if len(texts) > 1):
        label = max(sorted(texts), key=lambda t: (len(_key(t)) > 1, t == tidied(t), counts[t], t.istitle()))
        spellings |= {text: label for text in sorted(texts) if text != label}
    return spellings


def spelling_matcher(labels: Sequence[str]) -> Callable[[str], int | None]:
    """Make a function that gives the place of the only label that a text is a spelling of, or None."""
    synonyms = _synonyms(set(map(_key, labels)))
    ways = (tidied, _key, lambda text: synonyms.get(_key(text)))
    places: list[dict[str | None, int | None]] = [{None: None} for _ in ways]
    for way, found in zip(ways, places, strict=True):
        for place, spelled in enumerate(map(way, labels)):
            found[spelled] = None if spelled in found else place

    def match(text: str) -> int | None:
        matches = (found.get(way(text)) for way, found in zip(ways, places, strict=True))
        return next((place for place in matches if place is not None), None)

    return match


def spellings_note(name: str, spellings: Sequence[tuple[str, str]]) -> str:
    """Say which spellings were merged, given (spelling, label) pairs."""
    by_label: dict[str, list[str]] = {}
    for text, label in spellings:
        by_label.setdefault(label, []).append(f"'{text}'")
    merges = [f"{', '.join(texts[:4])} as '{label}'" for label, texts in by_label.items()]
    more = f"; and other spellings of {len(merges) - 4:,} more" * (len(merges) > 4)
    return f"In '{name}', read {'; '.join(merges[:4])}{more}. To keep them apart, use --verbatim '{name}'."


def label_key(text: str) -> str:
    """Return what two spellings of one label share: `1.0` is `1`, but `01` and `1.10` are codes."""
    return text.partition(".")[0] if re.fullmatch(r"-?\d+\.0+", text) else text


def _loosely(label: Any) -> str:
    """Spell a label so that `1`, `1.0` and `" 1"` agree, as do `True` and `"TRUE"`."""
    text = str(label).strip().lower()
    try:
        return repr(float(text)).removesuffix(".0")
    except ValueError:
        return text


def find_label(label: Any, classes: Sequence[Any]) -> int | None:
    """Return the place of the one class that `label` names: by its text, loosely, by value, or respelled."""
    for alike in (
        lambda other: str(other) == str(label),
        lambda other: _loosely(other) == _loosely(label),
        lambda other: other == label,
    ):
        places = [place for place, other in enumerate(classes) if alike(other)]
        if len(places) == 1:
            return places[0]
    return spelling_matcher(list(map(str, classes)))(str(label))


def affirmative(classes: Sequence[Any]) -> int | None:
    """Return which of two classes is 1, true or yes, if the other is its opposite."""
    spelt = [_loosely(label) for label in classes]
    return next((k for k in (0, 1) if spelt[k] in _AFFIRMATIVE and spelt[1 - k] in _NEGATIVE), None)


def default_positive(classes: Sequence[Any], counts: Sequence[float]) -> int | None:
    """Of two classes, pick 1, true or yes if they are such a pair, else the rarer, else the second."""
    if len(classes) != 2:
        return None
    place = affirmative(classes)
    return int(counts[1] <= counts[0]) if place is None else place
