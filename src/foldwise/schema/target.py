"""The column to predict: its task, its classes and its positive class."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.survival import Survival
from foldwise.core.task import LabelType, Ordinal, Outcome, Task
from foldwise.schema.cells import BARE, Cells, numbers, typed_numbers
from foldwise.schema.labels import find_label, label_key
from foldwise.schema.missing import MISSING_MARKS, Missing
from foldwise.schema.notation import Notation
from foldwise.schema.recode import relabelled
from foldwise.stored import Stored, require

_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d\d?)$")  # three digits after it could be thousands


@dataclass(frozen=True)
class Target(Stored, tag="target"):
    """What a model predicts. `classes` is empty for regression; `positive` is set for two classes.

    `missing`, `relabel`, `cuts` and `notation` say how the outcome is built from the column. The classes
    may be `ordered`. With a `followup`, they are censored and the event, to be predicted by `horizon`.
    """

    name: str
    classes: tuple[str, ...] = ()
    positive: int | None = None
    label_type: LabelType = "text"
    missing: tuple[str, ...] = ()
    relabel: tuple[tuple[str, str], ...] = ()
    cuts: tuple[float, ...] = ()
    notation: Notation = BARE
    ordered: bool = False
    followup: Target | None = None
    horizon: float | None = None

    @cached_property
    def task(self) -> Task:
        if self.followup and self.horizon:
            return Survival(self.name, self.classes, 1, self.label_type, self.followup.name, self.horizon)
        if self.ordered:
            return Ordinal(self.name, self.classes, None, self.label_type)
        return Task.of(self.classes, self.positive, target=self.name, label_type=self.label_type)

    def encode(self, cells: pd.Series) -> tuple[Outcome, np.ndarray]:
        """Return the outcome of the rows that have one, and those rows' numbers.

        A label that is no class is an error, since to pass over its rows would flatter the model.
        """
        cells, missing = relabelled(cells, self.relabel), Missing(self.missing)
        if self.cuts or not self.classes:
            numeric = target_numbers(cells, missing, self.notation)
            self.notation.refuse_other_units(self.name, list(target_strays(cells, missing, self.notation)))
            rows = np.flatnonzero(~np.isnan(numeric))
            y = np.searchsorted(self.cuts, numeric[rows]) if self.cuts else numeric[rows]
            return Outcome(y, self.task), rows
        read = Cells.of(cells)
        places = {text: self._place(text, missing) for text in read.distinct}
        if unknown := [text for text, place in places.items() if place is None]:
            raise InputError(
                f"'{self.name}' holds {quoted(unknown)}, but the classes that were learned are "
                f"{quoted(self.classes)}. Correct those rows, or remove them."
            )
        codes = np.array([places.get(text, -1) for text in read.texts.to_pylist()], dtype=np.int64)[
            read.codes
        ]
        rows = np.flatnonzero(codes >= 0)
        return Outcome(codes[rows], self.task), rows

    def _place(self, text: str, missing: Missing) -> int | None:
        """Return a cell's class, -1 if it is missing, and None if it is neither."""
        for place, label in enumerate(self.classes):
            if label_key(label) == label_key(text):
                return place
        if text in MISSING_MARKS or missing.stated_among([text]):
            return -1
        return find_label(_DECIMAL_COMMA.sub(r"\1.\2", text), self.classes)

    def check(self) -> None:
        require(len(set(self.classes)) == len(self.task.labels) != 1, "bad classes")
        require(not self.ordered or len(self.classes) > 2, "too few classes to order")
        if self.followup or self.horizon is not None:
            timed = self.followup and not self.followup.classes and len(self.classes) == 2
            require(timed and 0 < (self.horizon or 0) < np.inf, "bad follow-up")
        require(self.positive in self.task.positives, "bad positive class")


def target_numbers(cells: pd.Series, missing: Missing, notation: Notation) -> np.ndarray:
    """Read a target's cells as numbers, with NaN for the missing ones."""
    if censored := [code for code in missing.codes if code[:1] in "<>≤≥"]:
        cells = cells.mask(cells.isin(censored))
    numeric = numbers(cells, notation)
    return np.where(missing.among_numbers(numeric), np.nan, numeric)


def are_typed(cells: pd.Series) -> bool:
    """Say whether a column's own type makes its cells numbers."""
    return cells.dtype.kind == "b" or typed_numbers(cells) is not None


def target_strays(cells: pd.Series, missing: Missing, notation: Notation) -> dict[str, int]:
    """Count the texts that are neither a number nor a mark for a missing one."""
    if are_typed(cells):
        return {}
    read = Cells.of(cells).written(notation)
    return read.tally(read.filled & ~read.numerals.readable & ~read.among(missing.codes))
