"""What a model keeps of the study that developed it, so that it can be validated without that table."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.task import Outcome
from foldwise.schema.distributions import Distributions
from foldwise.stored import Stored, require, require_array


@dataclass(frozen=True)
class Expected(Stored, tag="expected"):
    """The score that a model should get on new rows, with its 95% interval."""

    metric: str
    score: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Prevalence(Stored, tag="prevalence"):
    """Each class's proportion and its standard error, in rows that are worth `rows` of equal weight."""

    proportions: np.ndarray
    errors: np.ndarray
    rows: float

    @classmethod
    def of(cls, outcome: Outcome, groups: np.ndarray | None) -> Prevalence:
        """Sum up some rows, with a group's rows together. Regression has no classes."""
        rows, known = outcome.known
        if len(known):  # the proportions are then those by the horizon
            outcome, groups = known, None if groups is None else groups[rows]
        proportions, weights = outcome.class_proportions(), outcome.relative_weights / len(outcome)
        parts = (weights * ((outcome.y == k) - own) for k, own in enumerate(proportions))
        errors = [np.linalg.norm(part if groups is None else np.bincount(groups, part)) for part in parts]
        return cls(proportions, np.array(errors, dtype=np.float64), float(outcome.effective_rows))

    def check(self) -> None:
        require_array(self.proportions, np.float64, (None,))
        require_array(self.errors, np.float64, self.proportions.shape)
        require(0 < self.rows < np.inf, "bad number of rows")


@dataclass(frozen=True, eq=False)
class Development(Stored, tag="development"):
    """The training rows in summary, and what was expected of the model.

    Attributes
    ----------
    fingerprints
        Hashes of the tables that it was fitted or recalibrated on.
    group, weights
        The columns that had those roles in the study.
    """

    distributions: Distributions
    prevalence: Prevalence
    fingerprints: tuple[str, ...]
    expected: Expected | None = None
    group: tuple[str, ...] = ()
    weights: str | None = None
