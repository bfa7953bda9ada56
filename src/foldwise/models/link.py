"""How one score a row becomes a prediction: a number, a risk, or the probabilities of ordered classes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import significant
from foldwise.core.prediction import hazard_scores
from foldwise.core.task import Outcome
from foldwise.limits import MAX_CLASSES
from foldwise.stored import Stored, require


@dataclass(frozen=True)
class Link(Stored, tag="identity_link"):
    """Leaves scores as they are.

    A link that gives classes names the `ratio` that exp of a coefficient is, and the `scale` of a score.
    """

    ratio: ClassVar[str] = ""
    scale: ClassVar[str] = "the prediction"

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        """Return what some scores predict."""
        return scores

    @property
    def notes(self) -> tuple[str, ...]:
        """The sentences that a printed model needs for this step."""
        return ()


@dataclass(frozen=True)
class LogLink(Link, tag="log_link"):
    """Scores are logs. Predictions stop at `ceiling`, since one far-off cell could make them enormous."""

    scale = "the log of the prediction"
    ceiling: float

    @classmethod
    def of(cls, outcome: Outcome) -> LogLink:
        """Set the ceiling at the largest training value, rounded up to one digit."""
        if not (outcome.non_negative and outcome.y.any()):
            raise InputError("A log link needs a numeric target that is never negative, and not always 0.")
        unit = 10 ** np.floor(np.log10(top := outcome.y.max()))
        return cls(float(np.ceil(top / unit) * unit))

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(scores, np.log(self.ceiling)))

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            "The link is the log: the prediction is exp of the sum, and at most "
            f"{significant(self.ceiling, 6, grouped=False)}.",
        )

    def check(self) -> None:
        require(0 < self.ceiling < np.inf, "the link has a bad ceiling")


@dataclass(frozen=True)
class HazardLink(Link, tag="hazard_link"):
    """A score is the log of the cumulative hazard by the horizon."""

    ratio, scale = "hazard_ratio", "the log of the cumulative hazard"

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        return hazard_scores(scores[..., 0])


@dataclass(frozen=True)
class CumulativeLink(Link, tag="cumulative_link"):
    """The log-odds of a class up to k are cutpoint k less the score."""

    ratio, scale = "odds_ratio", "the score"
    cutpoints: tuple[float, ...]

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        edges = np.array([-np.inf, *self.cutpoints, np.inf])
        beyond = np.logaddexp(0, scores - edges[1:]) + np.logaddexp(0, edges[:-1] - scores)
        return np.log(-np.expm1(-np.diff(edges))) - beyond

    def check(self) -> None:
        require(np.isfinite(self.cutpoints).all() and (np.diff(self.cutpoints) > 0).all(), "bad cutpoints")


@dataclass(frozen=True)
class AdjacentLink(Link, tag="adjacent_link"):
    """A score is a predicted class number. Platt's scaling then gives the adjacent-categories logit model."""

    n_classes: int

    def inverse(self, scores: np.ndarray) -> np.ndarray:
        return -((scores - np.arange(self.n_classes)) ** 2) / 2

    def check(self) -> None:
        require(1 < self.n_classes <= MAX_CLASSES, "the link has a bad number of classes")


def named_link(name: str | None, outcome: Outcome) -> Link:
    """Return the link that a candidate names. With none, scores are on the task's own scale."""
    if name not in (None, "identity", "log"):
        raise InputError(f"link must be 'identity' or 'log'; got {name!r}.")
    return LogLink.of(outcome) if name == "log" else Link()
