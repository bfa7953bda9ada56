"""What each of a model's likelihoods does, and the tables that they print."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from foldwise.core.formatting import counted, name_text
from foldwise.core.table import Column
from foldwise.features.text.counts import TextTable
from foldwise.stored import Stored, require, require_array

Strength = float | None
_TERMS_PRINTED = 15
_HOW = (
    "A class's probability is in proportion to its prior times each column's frequency or density. A missing "
    "cell or an unseen level is passed over, and a proportion of 0 counts as 0.001."
)


@dataclass(frozen=True, eq=False)
class Conditional:
    """One column's table: `values` has a row for each of `entries`, and a column for each class."""

    column: str
    likelihood: str
    entries: Sequence[str]
    values: np.ndarray
    terms: bool = False


class Likelihood(Stored):
    """The unsmoothed statistics of some columns by class. Smoothing waits until rows are scored.

    `smoothed_by` names the model's parameter that gives the strength of the smoothing.
    """

    smoothed_by: ClassVar[str] = "alpha"

    @property
    def n_classes(self) -> int:
        raise NotImplementedError

    def log_likelihoods(self, x: TextTable, strengths: Sequence[Strength]) -> np.ndarray:
        """Return (n_rows, n_strengths, n_classes), up to a constant a row. Missing cells add nothing."""
        raise NotImplementedError

    def by_column(self, x: TextTable, strength: Strength) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each column's place, the texts' after the others', and its part of the log-likelihoods."""
        raise NotImplementedError

    def conditionals(self, columns: tuple[Column, ...], strength: Strength) -> Iterator[Conditional]:
        """Give each column's table in the user's words and units."""
        raise NotImplementedError


def require_places(places: np.ndarray) -> None:
    """Check a stored list of column numbers."""
    require_array(places, np.int64, (None,), (0, 2**31))


def require_floats(array: np.ndarray, shape: tuple[int | None, ...], least: float = 0.0) -> None:
    """Check a stored array of finite numbers, none below `least`."""
    require_array(array, np.float64, shape)
    require(np.isfinite(array).all() and (array >= least).all(), "a naive Bayes table holds a bad number")


@dataclass(frozen=True, eq=False, repr=False)
class BayesTables:
    """Printing it shows every table, but only the most telling terms of a text. `table()` has them all."""

    classes: tuple[str, ...]
    priors: np.ndarray
    conditionals: tuple[Conditional, ...]
    last_steps: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """For a study's model: how the tables give a prediction."""
        return (_HOW, *self.last_steps) if self.last_steps else ()

    def table(self) -> pd.DataFrame:
        """Return `column`, `likelihood` and `entry`, then a value for each class. The priors come first."""
        parts = (Conditional("", "prior", ("prior",), self.priors[None]), *self.conditionals)
        names = pd.DataFrame(
            [(part.column, part.likelihood, entry) for part in parts for entry in part.entries],
            columns=["column", "likelihood", "entry"],
        )
        values = pd.DataFrame(np.vstack([part.values for part in parts]), columns=list(self.classes))
        return pd.concat([names, values], axis=1)

    def __repr__(self) -> str:
        blocks = [self._block("Priors", ["prior"], self.priors[None])]
        for part in self.conditionals:
            shown = _TERMS_PRINTED if part.terms else len(part.entries)
            block = self._block(
                f"{name_text(part.column)} ({part.likelihood})", part.entries[:shown], part.values[:shown]
            )
            hidden = len(part.entries) - shown
            blocks.append(block + f"\n  and {counted(hidden, 'more term')}" * (hidden > 0))
        return "\n\n".join([*blocks, "\n".join(self.notes)] if self.notes else blocks)

    def _block(self, title: str, entries: Sequence[str], values: np.ndarray) -> str:
        lines = [["", *map(name_text, self.classes)]]
        lines += [
            [name_text(entry), *(f"{v:.5g}" for v in row)] for entry, row in zip(entries, values, strict=True)
        ]
        first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
        rows = (
            "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths, strict=True)])
            for name, *cells in lines
        )
        return "\n".join([title, *rows])
