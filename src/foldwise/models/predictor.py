"""A fitted learner as plain data."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, name_text
from foldwise.core.prediction import HazardScaling, Platt
from foldwise.core.table import Column, Table
from foldwise.features.transformers import FittedTransformer
from foldwise.io.frames import as_frame, as_rows
from foldwise.models.link import Link
from foldwise.models.output import Output
from foldwise.schema.date_parts import TREND
from foldwise.schema.schema import Schema
from foldwise.stored import Stored


@dataclass(frozen=True)
class Inputs:
    """What a predictor takes and gives, in the user's words: their columns, the steps after, the classes.

    A `studied` model prints all that it takes to predict. If it has classes, that includes its `output`.
    """

    schema: Schema
    classes: tuple[str, ...]
    steps: tuple[FittedTransformer, ...] = ()
    positive: str | None = None
    output: Output | None = None
    studied: bool = False
    non_negative: bool = False
    by_horizon: str = ""  # the words that date the risk of an event

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The columns that the predictor sees."""
        return reduce(lambda columns, step: step.columns(columns), self.steps, self.schema.columns)

    @property
    def contrasts(self) -> tuple[int, list[int]]:
        """The class that log-odds are measured from, and the others. Of two, the positive one is measured."""
        base = int(len(self.classes) == 2 and self.positive == self.classes[0])
        return base, [k for k in range(len(self.classes)) if k != base]

    @property
    def log_odds(self) -> str:
        """Say what `contrasts` measure."""
        base, others = self.contrasts
        measured = "each class" if len(others) > 1 else f"'{self.classes[others[0]]}'"
        return f"log-odds of {measured} against '{self.classes[base]}'"

    @property
    def cell_notes(self) -> tuple[str, ...]:
        """The sentences that say which cells are not taken as they stand."""
        notes = []
        for column in self.schema.columns:
            name, reading = name_text(column.name), self.schema.readings.get(column.name)
            if column.pooled:
                notes.append(
                    f"In {name}, a level that was rare or unseen in training counts as {column.levels[0]}."
                )
            if reading and reading.notation.clock:
                notes.append(f"{name} is in seconds.")
            if reading and reading.bounds:
                low, high = reading.bounds
                notes.append(f"In {name}, a value outside {low:.6g} to {high:.6g} counts as missing.")
        if (parts := self.schema.date_parts) and TREND in parts.parts:
            notes.append(f"{name_text(parts.names[-1])} is {parts.trend_meaning}.")
        return tuple(notes)

    @property
    def decision_notes(self) -> tuple[str, ...]:
        """The sentence that says how probabilities become a label, if that is known."""
        return (
            (self.output.decision.sentence(self.output.classes),) if self.output and self.output.final else ()
        )

    @property
    def last_steps(self) -> tuple[str, ...]:
        """The sentences for a form that cannot fold its calibration in."""
        return (*(self.output.calibration_notes() if self.output else ()), *self.decision_notes)

    def scaling(self, link: Link) -> tuple[float, Any] | None:
        """Return the calibration as a slope and intercepts, if it can be folded into a sum of terms."""
        match self.output and self.output.calibration:
            case Platt(slope=slope, intercepts=intercepts) if self.output and not link.ratio:
                return slope, intercepts[self.output.present]
            case HazardScaling(slope=slope, intercept=intercept):
                return slope, intercept
        return None

    def link_notes(self, link: Link) -> tuple[str, ...]:
        """The sentence that says how a sum of terms becomes a regression's prediction, if it is changed."""
        return link.notes or ("A prediction below 0 is raised to 0.",) * self.non_negative

    def encode(self, rows: Any, tested: np.ndarray) -> Table:
        """Make the predictor's table from a frame, an array, or one row as a dict, a series or a list.

        Where the predictor sees the user's own columns, only those numbered in `tested` are needed.
        """
        names = self.schema.names
        if not hasattr(rows := as_rows(rows, ()), "columns"):
            cells = np.atleast_2d(np.asarray(rows, dtype=object))
            if cells.shape[1:] != (len(names),):
                raise InputError(f"A row needs {counted(len(names), 'value')}; got {cells.shape[-1]}.")
            rows = pd.DataFrame(cells, columns=names)
        if isinstance(rows, Table) or self.steps:
            table = rows if isinstance(rows, Table) else self.schema.encode(as_frame(rows))
            return reduce(lambda x, step: step.transform(x), self.steps, table)
        frame = as_frame(rows)
        places = [j for j, name in enumerate(names) if j in tested or name in frame.columns]
        values = np.full((len(frame), len(names)), np.nan, order="F")
        values[:, places] = self.schema.select(names[j] for j in places).encode(frame).values
        return Table(self.columns, values)


class Readable(Protocol):
    """A model that a person can read: it prints, and gives a table."""

    def table(self) -> pd.DataFrame:
        """Return one row for each node, rule or coefficient."""
        ...


class Predictor(Stored):
    """What fitting gives: arrays that predict without scikit-learn."""

    holds_rows: ClassVar[bool] = False  # whether training rows can be read back from it

    def scores(self, x: Any) -> np.ndarray:
        """Return finite log scores (n_rows, n_classes), or values (n_rows, 1).

        The softmax of the log scores is the probability.
        The input's shape is checked against the predictor's own arrays before any kernel runs.
        """
        raise NotImplementedError

    def readable(self, inputs: Inputs) -> Readable | None:
        """Return the tree, rules or tables in the user's words, if the learner has such a form."""
        return None


def log_proba(proba: np.ndarray, evidence: float | np.ndarray) -> np.ndarray:
    """Return the log of class proportions that rest on `evidence` votes, plus half a vote over all.

    The half vote keeps a proportion of 0 from claiming certainty. With one `evidence` for all rows, it
    changes no ranking.
    """
    return np.log(proba * evidence + 0.5 / proba.shape[-1]) - np.log(evidence + 0.5)


@dataclass(frozen=True, eq=False)
class Constant(Predictor, tag="constant"):
    """The same scores for every row."""

    value: np.ndarray

    def scores(self, x: Any) -> np.ndarray:
        return np.tile(self.value, (x.shape[0] if hasattr(x, "shape") else len(x), 1))
