"""Put a target's classes in their order."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.schema.kinds import own_order
from foldwise.schema.labels import find_label
from foldwise.schema.target import Target


def with_order(target: Target, cells: pd.Series, stated: Sequence[str]) -> Target:
    """Order the classes as `stated`, or as their column does. Two classes are a target like any other."""
    name, classes = target.name, list(target.classes)
    if len(classes) == 2 and not stated:
        return target
    order = list(stated) or (classes if target.cuts else own_order(cells, classes))
    if order is None:
        raise InputError(
            f"Give the order of '{name}', as in --ordinal '{name}={'<'.join(classes[:8])}'. It holds "
            f"{quoted(classes)}."
        )
    places = {label: find_label(label, order) for label in classes}
    if unplaced := [label for label, place in places.items() if place is None]:
        raise InputError(
            f"ordinal: '{name}' also holds {quoted(unplaced)}. Add that to its order, or to --missing."
        )
    ranked = tuple(sorted(classes, key=lambda label: places[label] or 0))
    if target.cuts and ranked != target.classes:
        raise InputError(f"ordinal: the classes that cut makes have their own order, {quoted(classes)}.")
    return target if len(classes) == 2 else replace(target, classes=ranked, ordered=True)
