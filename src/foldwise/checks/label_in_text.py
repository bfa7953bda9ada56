"""Texts and codes that contain the label."""

import re
from collections.abc import Callable

import numpy as np

from foldwise.checks.case import Inapplicable, Labelled, Results
from foldwise.checks.findings import RESTATED, SUSPICIOUS, Finding
from foldwise.checks.words import Words, strings_of

_SAMPLE = 800
_MIN_ROWS = 20
_MOSTLY, _OFTEN = 0.7, 0.3
_ELSEWHERE = 0.05  # how often a label may occur under other labels, against under its own
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def _fractions(data: Labelled, texts: list[str], text: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return for each class the proportion of its texts that hold its label, if others seldom do."""
    words, target, counts = Words.of(texts), data.target, np.bincount(y, minlength=data.outcome.n_classes)
    fractions = np.zeros(len(counts))
    for label in np.flatnonzero((counts > 0) & (counts < len(y))):
        own = y == label
        for phrase in [target.classes[label]] + ([target.name] if label == target.positive else []):
            holds = words.containing(phrase)[text]
            if holds[~own].mean() <= _ELSEWHERE * holds[own].mean():
                fractions[label] = max(fractions[label], holds[own].mean())
    return fractions


def either_class(data: Labelled, texts: list[str], text: np.ndarray, y: np.ndarray) -> tuple[float, str]:
    """To mark one of two classes is to mark both."""
    large = np.bincount(y, minlength=2) >= _MIN_ROWS / 2
    return float((_fractions(data, texts, text, y) * large).max()), "the rows of one class"


def own_class(data: Labelled, texts: list[str], text: np.ndarray, y: np.ndarray) -> tuple[float, str]:
    """Return the proportion of texts that hold their row's label."""
    return float(_fractions(data, texts, text, y)[y].mean()), "its filled rows"


def own_number(data: Labelled, texts: list[str], text: np.ndarray, y: np.ndarray) -> tuple[float, str]:
    """Return the proportion of texts that hold their row's target, less of those that hold another's."""
    numbers = [{float(n.replace(",", "")) for n in _NUMBER.findall(texts[at][:2_000])} for at in text]
    own, other = (
        np.mean([abs(value) in held for value, held in zip(targets, numbers, strict=True)])
        for targets in (y, np.roll(y, 1))
    )
    return float(own - other), "its filled rows"


def check_label_in_text(measure: Callable[..., tuple[float, str]], data: Labelled) -> Results:
    """Exclude a column that mostly holds the row's own label, and name one that often does."""
    case = data.case
    wordy = case.of_kind("text") | (case.of_kind("categorical") & (case.profile.distinct > 2))
    if not (case.varied & wordy).any():
        raise Inapplicable("no feature holds words")
    data = data.sample(_SAMPLE)
    for j in np.flatnonzero(case.varied & wordy).tolist():
        name, values, strings = case.table.names[j], data.case.column(j), strings_of(case.table, j)
        filled = ~np.isnan(values)
        used, text = np.unique(values[filled].astype(np.intp), return_inverse=True)
        free = case.profile.kinds[j] == "text"
        if filled.sum() < _MIN_ROWS or not (free or len(used) > max(10, 2 * data.outcome.n_classes)):
            continue
        fraction, among = measure(data, [strings[place] for place in used], text, data.outcome.y[filled])
        message = f"'{name}' contains the row's own label in {fraction:.0%} of {among}, and seldom another's."
        if fraction >= _MOSTLY:
            yield Finding(RESTATED, (name,), "excluded", message, {"how": "label", "share": fraction})
        elif fraction >= _OFTEN:
            yield Finding(SUSPICIOUS, (name,), "noted", message, {"share": fraction})
