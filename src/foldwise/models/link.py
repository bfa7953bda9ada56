"""How a regression's scores become predictions: as they are, or through the exponential."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import significant
from foldwise.core.task import Outcome
from foldwise.stored import Stored, require


@dataclass(frozen=True)
class Link(Stored, tag="identity_link"):
    """Leaves scores as they are."""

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


def named_link(name: str | None, outcome: Outcome) -> Link:
    """Return the link that a candidate names. With none, scores are on the task's own scale."""
    if name not in (None, "identity", "log"):
        raise InputError(f"link must be 'identity' or 'log'; got {name!r}.")
    return LogLink.of(outcome) if name == "log" else Link()
