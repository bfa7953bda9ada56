"""What a check is given, and what it may give back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from foldwise.checks.findings import Finding
from foldwise.checks.profile import Profile
from foldwise.checks.sets import codes_of, first_rows, merged
from foldwise.core.table import Table
from foldwise.core.task import Binary, Multiclass, Outcome, Regression
from foldwise.schema.target import Target

FLATTERS = 1.1  # the ratio of squared errors from which the choice of folds matters


class Inapplicable(Exception):
    """A check cannot run on this table, which differs from passing. The message is the reason."""


class NotFound(Exception):
    """A check found nothing, but could not have seen every case. The message says what to do."""


@dataclass(frozen=True, eq=False)
class Link:
    """A finding that asks for rows with the same number in `sets` to share a fold.

    One that is not `sure` waits for a quick fit.
    """

    finding: Finding
    sets: np.ndarray
    sure: bool = True


@dataclass(frozen=True, eq=False)
class Order:
    """A finding that asks for folds forward in `times`."""

    finding: Finding
    times: np.ndarray


@dataclass(frozen=True, eq=False)
class Blank:
    """A finding that asks for a column's values outside `bounds` to count as missing."""

    finding: Finding
    bounds: tuple[float, float]


Results = Iterator[Finding | Link | Order | Blank]


@dataclass(frozen=True, eq=False)
class Clock:
    """When each row was recorded.

    Attributes
    ----------
    columns : tuple of str
        One column, or a year and a part of it.
    periods : str
        What it counts, such as `years`.
    series : bool
        Whether it has one row for each step.
    persistent : bool
        Whether rows near in time are taken to be alike, whatever the outcome shows.
    sure : bool
        False for what may as well be a measurement or a record number.
    """

    columns: tuple[str, ...]
    times: np.ndarray
    periods: str
    series: bool = False
    persistent: bool = False
    sure: bool = True

    @property
    def name(self) -> str:
        return self.columns[0]


@dataclass(frozen=True, eq=False)
class Panel:
    """A column of units that each have one row, or a fixed few, at each value of a clock.

    `calendar` says that the clock is a date or a year, and so the same moment for all units. `groups`
    is False where the units are too few to fill the folds.
    """

    unit: int
    clock: Clock
    calendar: bool
    sure: bool
    groups: bool = True


class Setup(NamedTuple):
    """Features, and what their folds respect."""

    table: Table
    groups: np.ndarray | None
    times: np.ndarray | None = None


# A small model's error under a cautious setup over that under a plain one, or 1 if chance explains the gap.
QuickFit = Callable[[Setup, Setup, Outcome], float]


@dataclass(frozen=True, eq=False)
class Case:
    """A table as the checks so far have left it. It holds no label.

    Attributes
    ----------
    live : ndarray of bool, shape (n_columns,)
        The columns that are still features.
    dropped : ndarray of bool, shape (n_columns,)
        Those that the user dropped. A dropped subject column still tells which rows belong together.
    groups : ndarray or None
        The rows that are already bound together.
    subjects : tuple of str
        The columns whose values name those groups.
    rows : ndarray or None
        Each row's place in the user's table, from 0.
    """

    table: Table
    profile: Profile
    live: np.ndarray
    dropped: np.ndarray
    groups: np.ndarray | None = None
    seed: int = 0
    subjects: tuple[str, ...] = ()
    clock: Clock | None = None
    panel: Panel | None = None
    rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.table)

    def column(self, j: int) -> np.ndarray:
        """Return one column's values."""
        return self.table.values[:, j]

    def of_kind(self, *kinds: str) -> np.ndarray:
        """Mark the columns of the given kinds."""
        return np.isin(self.profile.kinds, kinds)

    @property
    def varied(self) -> np.ndarray:
        """Mark the features whose cells are not all alike."""
        return self.live & (self.profile.distinct + (self.profile.filled < self.profile.rows) > 1)

    @property
    def fine(self) -> np.ndarray:
        """Mark the features that are numbers with many values."""
        return self.live & self.of_kind("numeric") & (self.profile.distinct > 10)

    def row_number(self, row: int) -> int:
        """Return the number by which the user knows a row."""
        return int(row if self.rows is None else self.rows[row]) + 1

    def rng(self) -> np.random.Generator:
        """Return a fresh generator, so that no check depends on those before it."""
        return np.random.default_rng(self.seed)


class Cutoffs(NamedTuple):
    """How strong a sign must be, where that depends on the task. A proportion of 2 is never reached."""

    alone: float  # the R² from which one column is suspicious
    together: float  # the same for two or three
    nonzero: float  # the proportion of the other classes' rows, beside a column that is zero for one class
    blank: float  # the proportion of a class that a column must be blank for, to restate it
    any_duration: bool  # whether follow-up time is sought though no name suggests an event
    few_values: int  # a number with no more values may mark one class, or one band, and still sort little


_CUTOFFS = {
    Binary: Cutoffs(0.8, 0.96, 0.6, 0.5, True, 0),
    Multiclass: Cutoffs(0.8, 0.96, 0.98, 2, False, 2),
    Regression: Cutoffs(0.95, 0.99, 2, 2, False, 20),
}


@dataclass(frozen=True, eq=False)
class Labelled:
    """Some rows with their labels.

    Attributes
    ----------
    case, outcome
        The rows that are not held out.
    whole, rows
        Every row, with no label, and the places of those above in it. Groups and times must cover them all.
    """

    case: Case
    target: Target
    outcome: Outcome
    whole: Case
    rows: np.ndarray
    quick_fit: QuickFit

    @property
    def cutoffs(self) -> Cutoffs:
        return next(own for kind, own in _CUTOFFS.items() if isinstance(self.outcome.task, kind))

    def flattery(
        self, without: tuple[str, ...], sets: np.ndarray | None = None, times: np.ndarray | None = None
    ) -> float:
        """Return how many times larger a quick fit's error is once the folds respect `sets` or `times`.

        Those cover every row, and take the place of the columns in `without`.
        """
        case, rows = self.case, self.rows
        hidden = np.isin(case.table.names, without)
        plain = case.table.select(np.flatnonzero(case.live).tolist())
        cautious = Setup(
            case.table.select(np.flatnonzero(case.live & ~hidden).tolist()),
            case.groups if sets is None else merged(case.groups, sets[rows]),
            None if times is None else np.nan_to_num(times, nan=np.nanmin(times))[rows],
        )
        return self.quick_fit(Setup(plain, case.groups), cautious, self.outcome)

    def sample(self, most: int) -> Labelled:
        """Return about `most` rows or fewer, shuffled, with rare classes whole.

        Where a group's rows share their outcome they are one piece of evidence, so one stands for all.
        """
        rng, groups = self.case.rng(), self.case.groups
        rows = rng.permutation(len(self.case))
        if groups is not None:
            cases = first_rows(codes_of(groups[rows] * len(rows) + codes_of(self.outcome.y[rows])))
            rows = rows[rng.permutation(cases)] if len(cases) < 1.5 * len(np.unique(groups)) else rows
        if len(rows) > most:
            taken = np.arange(len(rows)) < most
            y, least = self.outcome.y[rows], min(100, most // self.outcome.n_outputs + 1)
            for label in np.flatnonzero(self.outcome.take(rows[taken]).class_counts() < least):
                taken[np.flatnonzero(y == label)[:least]] = True
            rows = rng.permutation(rows[taken])
        case = replace(self.case, table=self.case.table.take(rows), groups=None)
        return replace(self, case=case, outcome=self.outcome.take(rows), rows=self.rows[rows])
