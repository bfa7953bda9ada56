"""Class labels: matching what a user typed to one, and which of two is the positive class."""

import re
from collections.abc import Sequence
from typing import Any

from foldwise.schema.spellings import spelling_matcher

_AFFIRMATIVE, _NEGATIVE = {"1", "true", "yes", "y", "positive"}, {"0", "-1", "false", "no", "n", "negative"}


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


def default_positive(classes: Sequence[Any], counts: Sequence[float]) -> int | None:
    """Of two classes, pick 1, true or yes if they are such a pair, else the rarer, else the second."""
    if len(classes) != 2:
        return None
    spelt = [_loosely(label) for label in classes]
    for place in (0, 1):
        if spelt[place] in _AFFIRMATIVE and spelt[1 - place] in _NEGATIVE:
            return place
    return int(counts[1] <= counts[0])
