"""Build the outcome from the target column: `relabel` merges or drops labels, and `cut` makes classes."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import listed
from foldwise.schema.cells import Cells
from foldwise.schema.labels import find_label, find_spellings, label_key
from foldwise.schema.text import cell_text

_QUANTILES = {"median": 2, "tertiles": 3, "quartiles": 4}
_PLAIN_NAMES = {2: ("low", "high"), 3: ("low", "middle", "high")}


def _stated_pairs(option: Any, labels: list[str]) -> list[tuple[Any, Any]]:
    if isinstance(option, Mapping):
        return list(option.items())
    pairs, begun = [], ""
    for piece in option.split(",") if isinstance(option, str) else map(str, listed(option)):
        text = begun + piece
        begun = "" if "=" in text or not text.strip() else f"{text},"  # a label may hold a comma
        cuts = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        pairs += [pair for pair in cuts if find_label(pair[0], labels) is not None][:1] or cuts[:1]
    if begun:
        raise InputError(f"relabel: cannot read '{begun[:-1]}'. Write OLD=NEW, or OLD= to drop those rows.")
    return pairs


def read_relabel(option: Any, name: str, cells: pd.Series, verbatim: bool) -> tuple[tuple[str, str], ...]:
    """Return (old, new) pairs, with each old label as the column spells it. An empty new one drops it.

    Unless the column is taken `verbatim`, a label's other spellings go with it.
    """
    if option is None:
        return ()
    read = Cells.of(cells)
    labels = list({label_key(text): text for text in read.without([""])}.values())
    pairs: dict[str, str] = {}
    for old, new in _stated_pairs(option, labels):
        place = find_label(cell_text(old), labels)
        if place is None:
            raise InputError(f"relabel: '{name}' has no label '{old}'. It has {quoted(labels, 20)}.")
        text = "" if pd.isna(new) else cell_text(new)
        if pairs.setdefault(labels[place], text) != text:
            raise InputError(f"relabel: '{old}' is given two new labels. Choose one.")
    spellings = {} if verbatim else find_spellings(read.tally(read.among(labels)))
    renamed = {spellings.get(old, old): new for old, new in pairs.items()}
    merged = {old: renamed.get(label := spellings.get(old, old), label) for old in labels if old not in pairs}
    return tuple((pairs | {old: new for old, new in merged.items() if old != new}).items())


def with_spellings(
    pairs: tuple[tuple[str, str], ...], spellings: Mapping[str, str]
) -> tuple[tuple[str, str], ...]:
    """Return the pairs that do what `pairs` do, and then merge the spellings."""
    stated = {old: spellings.get(new, new) for old, new in pairs}
    return tuple((dict(spellings) | stated).items())


def relabelled(cells: pd.Series, pairs: tuple[tuple[str, str], ...]) -> pd.Series:
    """Replace labels all at once, so that two may be swapped. A dropped label leaves a blank."""
    if not pairs:
        return cells
    read, new = Cells.of(cells), {label_key(old): label for old, label in pairs}
    texts = pd.array([new.get(label_key(text), text) for text in read.texts.to_pylist()], dtype="str")
    return pd.Series(texts.take(read.codes))


def read_cuts(option: Any, name: str, numeric: np.ndarray) -> tuple[float, ...]:
    """Return the rising values to cut at. Every class that they make has rows."""
    if isinstance(option, str) and (parts := _QUANTILES.get(option.strip().lower())):
        cuts = np.quantile(numeric, np.arange(1, parts) / parts)
    else:
        cuts = np.sort(
            pd.to_numeric(pd.Series(listed(option), dtype=object), errors="coerce").to_numpy(float)
        )
    if not len(cuts) or not np.isfinite(cuts).all():
        raise InputError(f"cut must be {quoted(_QUANTILES)} or numbers, such as 10,20; got {option!r}.")
    if not np.bincount(cuts.searchsorted(numeric), minlength=len(cuts) + 1).all():
        raise InputError(
            f"cut: cutting '{name}' at {', '.join(f'{cut:g}' for cut in cuts)} leaves a class with no rows. "
            f"It runs from {numeric.min():g} to {numeric.max():g}, and a value at a cut goes below it. "
            "Give other values."
        )
    return tuple(cuts.tolist())


def cut_ranges(cuts: tuple[float, ...]) -> tuple[str, ...]:
    """Describe the classes that the cuts make."""
    ends = [f"{cut:.12g}" for cut in cuts]
    return f"up to {ends[0]}", *(f"over {a} up to {b}" for a, b in pairwise(ends)), f"over {ends[-1]}"


def cut_classes(cuts: tuple[float, ...]) -> tuple[str, ...]:
    """Name the classes that the cuts make."""
    return _PLAIN_NAMES.get(len(cuts) + 1) or cut_ranges(cuts)
