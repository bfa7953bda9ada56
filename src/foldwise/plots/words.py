"""Figures of the terms that set classes apart. `source` is a study, or what `explain.telling_terms` gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.explain.terms import telling_terms
from foldwise.plots import style
from foldwise.plots.style import axis, escaped, figure
from foldwise.schema.labels import find_label

CLOUD_WORDS = 30
_CLOUD_WIDTH = 350  # in pixels, as are the sizes of type
_SMALLEST, _LARGEST = 10, 28
_LETTER = 0.58  # a wide typeface's mean letter, as a proportion of its size


def _terms_of(source: Any, label: Any, column: str | None, most: int) -> pd.DataFrame:
    """Return one class's terms in one column. The defaults are the first of each."""
    found = source if isinstance(source, pd.DataFrame) else telling_terms(source, most=most)
    if found.empty:
        raise InputError("There are no terms to draw: the table has no free text, or no term stands out.")
    for field, wanted in (("column", column), ("class", label)):
        known = found[field].unique().tolist()
        place = 0 if wanted is None else find_label(wanted, known)
        if place is None:
            raise InputError(f"There are no terms for the {field} '{wanted}'. Choose from {quoted(known)}.")
        found = found[found[field] == known[place]]
    return found.head(most)


def terms(source: Any, label: Any = None, *, column: str | None = None, most: int = 12) -> go.Figure:
    """Draw how many of a class's texts hold each of its most telling terms, and how many other texts do.

    Parameters
    ----------
    source : Study or DataFrame
        A study, or what `explain.telling_terms` returned.
    label : label, optional
        The class whose terms are drawn.
    column : str, optional
        The text column. The default is the first.
    most : int
        How many to draw, at most.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = pd.DataFrame({"note": ["fever and cough", "rested and well"] * 9, "y": ["ill", "fit"] * 9})
    >>> found = foldwise.explain.telling_terms(frame, "y", text="note")
    >>> figure = foldwise.plots.terms(found, "ill")
    """
    found = _terms_of(source, label, column, most)
    places, words = np.arange(len(found)), found.word.tolist()
    look = {"width": 0.36, "showlegend": True, "hoverinfo": "x"}
    traces = [
        style.bars(found.share, places - 0.18, name=style.wrapped(found["class"].iloc[0], 30, 1), **look),
        style.bars(found.share_elsewhere, places + 0.18, style.ORANGE, name="the rest", **look),
    ]
    x = axis("Proportion of texts", rangemode="tozero", tickformat=".0%")
    return figure(traces, x, style.rows_axis(words), style.rows_height(words), barmode="overlay")


def _from_middle(items: Sequence[Any]) -> list[Any]:
    """Put the first item in the middle, and the rest on alternate sides."""
    return [*items[1::2][::-1], *items[::2]]


def _cloud_lines(words: Sequence[str], sizes: Sequence[float]) -> list[list[tuple[str, float]]]:
    """Fill lines with words, the largest first. Each line is shorter than the last, to round the cloud."""
    lines: list[list[tuple[str, float]]] = []
    room = 0.0
    for word, wanted in zip(words, sizes, strict=True):
        size = min(wanted, _CLOUD_WIDTH / (_LETTER * (len(word) + 1)))
        width = _LETTER * size * (len(word) + 1)
        if width > room:
            lines.append([])
            room = _CLOUD_WIDTH * max(1 - 0.025 * len(lines), 0.6)
        lines[-1].append((word, size))
        room -= width
    return _from_middle([_from_middle(line) for line in lines])


def _set_word(word: str, size: float, strong: bool) -> str:
    shade = style.BLUE if strong else style.MUTED
    return f'<span style="font-size:{size:.0f}px;fill:{shade}">{escaped(word)}</span>'


def word_cloud(
    source: Any, label: Any = None, *, column: str | None = None, most: int = CLOUD_WORDS
) -> go.Figure:
    """Draw a class's most telling terms, each the larger the more surely it is commoner there.

    Parameters
    ----------
    source : Study or DataFrame
        A study, or what `explain.telling_terms` returned.
    label : label, optional
        The class whose terms are drawn.
    column : str, optional
        The text column. The default is the first.
    most : int
        How many to draw, at most.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = pd.DataFrame({"note": ["fever and cough", "rested and well"] * 9, "y": ["ill", "fit"] * 9})
    >>> found = foldwise.explain.telling_terms(frame, "y", text="note")
    >>> figure = foldwise.plots.word_cloud(found, "ill")
    """
    found = _terms_of(source, label, column, most)
    lead = (found.strength - found.strength.min()) / (np.ptp(found.strength) or 1)
    sizes = _SMALLEST + (_LARGEST - _SMALLEST) * lead
    lines = _cloud_lines(found.word.tolist(), sizes.tolist())
    middle = sizes.median()
    # Each line is one text, so the browser spaces its words and none can overlap.
    texts = ["&nbsp; ".join(_set_word(word, size, size > middle) for word, size in line) for line in lines]
    baselines = np.cumsum([1.2 * max(size for _, size in line) for line in lines])
    height = int(baselines[-1]) + 16
    trace = style.line(
        np.zeros(len(lines)), baselines, mode="text", text=texts, textposition="top center", hoverinfo="skip"
    )
    return figure(
        [trace], style.HIDDEN | {"range": [-1, 1]}, style.HIDDEN | {"range": [height, 0]}, height + 20
    )
