"""Cox's partial likelihood with Efron's ties (1977), in time and memory that grow with the rows alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy.sparse import csc_array

from foldwise.core.task import Outcome

_MAX_SPREAD = 300.0  # of the scores, so that the square of a risk set's sum cannot underflow


class RiskSets:
    """The distinct `times` of the events, and who is at risk at each.

    A row's `cell` is twice the number of those times that it reaches, plus 1 if it has the event. Tied events
    each give a term, in which a further `fraction` of them has left the risk set.
    """

    def __init__(self, outcome: Outcome) -> None:
        times, place = np.unique(outcome.followup, return_inverse=True)
        counts = np.bincount(place, outcome.y).astype(np.intp)
        self.cell = 2 * np.cumsum(counts > 0)[place] + outcome.y
        self.times, self.counts = times[counts > 0], counts[counts > 0]
        self.weights, self.events = outcome.row_weights, outcome.row_weights * outcome.y
        self.turn = np.repeat(np.arange(len(self.times)), self.counts)  # each term's time
        first = np.cumsum(self.counts) - self.counts
        self.fraction = (np.arange(len(self.turn)) - first[self.turn]) / self.counts[self.turn]
        self.deaths = np.bincount(self.cell, self.events, 2 * len(self.times) + 2)[3::2]

    def at(self, scores: np.ndarray, emphasis: np.ndarray | None = None) -> PartialLikelihood:
        """Evaluate it at some log relative hazards. `emphasis` multiplies each time's terms."""
        top = scores.max()
        scores = np.maximum(scores - top, -_MAX_SPREAD)
        risks, mass, events = self.weights * np.exp(scores), self.deaths / self.counts, self.events
        if emphasis is not None:
            mass, events = mass * emphasis, events * np.append(0, emphasis)[self.cell // 2]
        whole, tied = _by_time(np.bincount(self.cell, risks, 2 * len(self.times) + 2))
        sizes = whole[self.turn] - self.fraction * tied[self.turn]
        loss = float(mass[self.turn] @ np.log(sizes) - events @ scores)
        return PartialLikelihood(loss, self, float(top), risks, events, sizes, mass[self.turn] / sizes)


def _by_time(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn sums by cell into sums over each risk set, and over its events."""
    return np.cumsum((sums[2::2] + sums[3::2])[::-1], axis=0)[::-1], sums[3::2]


def _by_cell(whole: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """Add up what each time gives to all at risk, less what it takes from its own events."""
    table = np.zeros((2 * len(whole) + 2, *whole.shape[1:]))
    np.cumsum(whole, axis=0, out=table[2::2])
    table[3::2] = table[2::2] - tied
    return table


@dataclass(frozen=True, eq=False)
class PartialLikelihood:
    """Minus the log partial likelihood at some scores, and its derivatives by them.

    The Hessian is `diag(curvature) - summing.T @ mix(summing)`. `risks` are relative to the `top` score.
    """

    loss: float
    sets: RiskSets
    top: float
    risks: np.ndarray
    events: np.ndarray
    sizes: np.ndarray
    jumps: np.ndarray

    def _moments(self, terms: np.ndarray, count: int) -> list[np.ndarray]:
        """Add the terms up by time, times each power of their fraction."""
        sets = self.sets
        return [np.bincount(sets.turn, terms * sets.fraction**k, len(sets.times)) for k in range(count)]

    @cached_property
    def _steps(self) -> list[np.ndarray]:
        return self._moments(self.jumps, 2)

    @cached_property
    def _bends(self) -> list[np.ndarray]:
        return [own[:, None] for own in self._moments(self.jumps / self.sizes, 3)]

    @cached_property
    def curvature(self) -> np.ndarray:
        """Each row's expected events."""
        return self.risks * _by_cell(*self._steps)[self.sets.cell]

    @property
    def gradient(self) -> np.ndarray:
        return self.curvature - self.events

    @cached_property
    def summing(self) -> Any:
        shape = 2 * len(self.sets.times) + 2, len(self.risks)
        return csc_array((self.risks, self.sets.cell, np.arange(shape[1] + 1)), shape)

    def mix(self, sums: np.ndarray) -> np.ndarray:
        (whole, tied), (none, once, twice) = _by_time(sums), self._bends
        return _by_cell(none * whole - once * tied, once * whole - twice * tied)

    def log_hazard(self, times: Any) -> Any:
        """Return the log of the cumulative hazard by some times, for a score of 0."""
        hazard = np.append(0, np.cumsum(self._steps[0]))[self.sets.times.searchsorted(times, "right")]
        return np.log(np.maximum(hazard, 1e-300)) - self.top

    def schoenfeld(self, x: np.ndarray) -> np.ndarray:
        """Return each event's columns less their mean in its risk set, times its weight, and 0 for others."""
        (whole, tied), (none, once) = _by_time(self.summing @ x), self._steps
        means = (none[:, None] * whole - once[:, None] * tied) / self.sets.deaths[:, None]
        return self.events[:, None] * (x - means[self.sets.cell // 2 - 1])

    def row_gradients(self, x: np.ndarray) -> np.ndarray:
        """Return each row's part in the gradient by the coefficients of `x`: minus its score residual."""
        return self.curvature[:, None] * x - self.summing.T @ self.mix(self.summing @ x) - self.schoenfeld(x)

    def information(self, x: np.ndarray) -> np.ndarray:
        """Return the Hessian by the coefficients of `x`."""
        sums = self.summing @ x
        return (x.T * self.curvature) @ x - sums.T @ self.mix(sums)
