"""Who is at risk at each time, and the estimates that follow from that alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class LifeTable:
    """At each distinct time, the weight of the rows that are at risk, have the event, and are censored.

    `place` is each row's time among them. A row that is censored at a time is at risk for its events.
    """

    times: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray
    censored: np.ndarray
    place: np.ndarray

    @classmethod
    def of(cls, followup: np.ndarray, status: np.ndarray, weights: np.ndarray | None) -> LifeTable:
        """Tally some rows, whose `status` is 1 for an event."""
        times, place = np.unique(followup, return_inverse=True)
        censored, events = np.bincount(2 * place + status, weights, 2 * len(times)).reshape(-1, 2).T
        return cls(times, np.cumsum((events + censored)[::-1])[::-1], events, censored, place)

    @cached_property
    def survival(self) -> np.ndarray:
        """The Kaplan-Meier chance of no event up to and including each time."""
        return np.cumprod(1 - self.events / self.at_risk)

    @cached_property
    def hazard(self) -> np.ndarray:
        """The Nelson-Aalen cumulative hazard at each time."""
        return np.cumsum(self.events / self.at_risk)

    @cached_property
    def followed(self) -> np.ndarray:
        """The Kaplan-Meier chance of no censoring before each time."""
        later = self.at_risk[1:]
        return np.cumprod(np.append(1, later / (later + self.censored[:-1])))

    def at(self, steps: np.ndarray, times: Any, start: float) -> Any:
        """Read a step function such as `survival` at any times. Before the first step it is `start`."""
        return np.append(start, steps)[self.times.searchsorted(times, "right")]
