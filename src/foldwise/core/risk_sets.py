"""Cox's partial likelihood with Efron's ties (1977), in time and memory that grow with the rows alone.

A row's cell is twice the number of distinct event times that it reaches, plus 1 if it has the event. Each of
the events at one time gives a term, in which a further fraction f of their risk has left the risk set.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.newton import weighted_gram
from foldwise.core.task import Outcome

_MAX_SPREAD = 300.0  # of the scores, so that the square of a risk set's sum cannot underflow
_MAX_CELLS, _BLOCK = 2**23, 32  # past so many sums by cell and column, so many columns are taken at a time


@kernel
def _evaluate(risks: np.ndarray, cell: np.ndarray, counts: np.ndarray, mass: np.ndarray) -> tuple[Any, ...]:
    """Return the sum of the terms' logs, each row's expected events, and five moments for each time.

    Those add up 1 and f over the size of the risk set, and then 1, f and f² over its square.
    """
    sums, moments = np.zeros(2 * len(counts) + 2), np.zeros((len(counts), 5))
    for row in range(len(risks)):
        sums[cell[row]] += risks[row]
    whole = total = hazard = 0.0
    for time in range(len(counts) - 1, -1, -1):
        whole += sums[2 * time + 2] + sums[2 * time + 3]
        for term in range(counts[time]):
            f = term / counts[time]
            size = whole - f * sums[2 * time + 3]
            total += mass[time] * np.log(size)
            step, bend = mass[time] / size, mass[time] / size / size
            for k, part in enumerate((step, f * step, bend, f * bend, f * f * bend)):
                moments[time, k] += part
    sums[0] = 0.0
    for time in range(len(counts)):
        hazard += moments[time, 0]
        sums[2 * time + 2], sums[2 * time + 3] = hazard, hazard - moments[time, 1]
    expected = np.empty(len(risks))
    for row in range(len(risks)):
        expected[row] = risks[row] * sums[cell[row]]
    return total, expected, moments


@kernel
def _couple(x: np.ndarray, risks: np.ndarray, cell: np.ndarray, moments: np.ndarray) -> tuple[Any, Any]:
    """Return each cell's sums of `x` times risk, and what a unit of its risk shares through the risk sets."""
    sums, shared = np.zeros((2 * len(moments) + 2, x.shape[1])), np.zeros((2 * len(moments) + 2, x.shape[1]))
    for row in range(len(x)):
        for j in range(x.shape[1]):
            sums[cell[row], j] += risks[row] * x[row, j]
    whole = np.zeros(x.shape[1])
    for time in range(len(moments) - 1, -1, -1):
        for j in range(x.shape[1]):
            tied = sums[2 * time + 3, j]
            whole[j] += sums[2 * time + 2, j] + tied
            shared[2 * time + 2, j] = moments[time, 2] * whole[j] - moments[time, 3] * tied
            shared[2 * time + 3, j] = moments[time, 3] * whole[j] - moments[time, 4] * tied
    for time in range(len(moments)):
        for j in range(x.shape[1]):
            shared[2 * time + 2, j] += shared[2 * time, j]
            shared[2 * time + 3, j] = shared[2 * time + 2, j] - shared[2 * time + 3, j]
    return sums, shared


class RiskSets:
    """The distinct `times` of the events, with their `counts` and their weight in `deaths`."""

    def __init__(self, outcome: Outcome) -> None:
        table = outcome.life_table
        counts = np.bincount(table.place, outcome.y).astype(np.int64)
        self.cell = 2 * np.cumsum(counts > 0)[table.place] + outcome.y
        self.times, self.counts, self.deaths = (
            own[counts > 0] for own in (table.times, counts, table.events)
        )
        self.weights, self.events = outcome.row_weights, outcome.row_weights * outcome.y

    def at(self, scores: np.ndarray, emphasis: np.ndarray | None = None) -> PartialLikelihood:
        """Evaluate it at some log relative hazards. `emphasis` multiplies each time's terms."""
        top = scores.max()
        scores = np.maximum(scores - top, -_MAX_SPREAD)
        risks, mass, events = self.weights * np.exp(scores), self.deaths / self.counts, self.events
        if emphasis is not None:
            mass, events = mass * emphasis, events * np.append(0, emphasis)[self.cell // 2]
        total, expected, moments = _evaluate(risks, self.cell, self.counts, mass)
        return PartialLikelihood(
            total - events @ scores, expected - events, expected, self, top, risks, moments
        )


@dataclass(frozen=True, eq=False)
class PartialLikelihood:
    """Minus the log partial likelihood at some scores, and its derivatives by them.

    `curvature` is each row's expected events, and lies above the Hessian. `risks` are relative to the `top`
    score.
    """

    loss: float
    gradient: np.ndarray
    curvature: np.ndarray
    sets: RiskSets
    top: float
    risks: np.ndarray
    moments: np.ndarray

    def _coupled(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _couple(np.require(x, np.float64, ["C", "W"]), self.risks, self.sets.cell, self.moments)

    def information(self, x: np.ndarray) -> np.ndarray:
        """Return the Hessian by the coefficients of `x`."""
        if 2 * len(self.moments) * x.shape[1] > _MAX_CELLS:
            blocks = (x[:, first : first + _BLOCK] for first in range(0, x.shape[1], _BLOCK))
            return np.hstack([x.T @ self.curve(block) for block in blocks])
        sums, shared = self._coupled(x)
        return weighted_gram(x, self.curvature) - sums.T @ shared

    def curve(self, x: np.ndarray) -> np.ndarray:
        """Multiply the columns of `x` by the Hessian."""
        return self.curvature[:, None] * x - self.risks[:, None] * self._coupled(x)[1][self.sets.cell]

    def row_gradients(self, x: np.ndarray) -> np.ndarray:
        """Return each row's part in the gradient by the coefficients of `x`: minus its score residual."""
        sums, sets = self._coupled(x)[0], self.sets
        whole = np.cumsum((sums[2::2] + sums[3::2])[::-1], axis=0)[::-1]
        means = (self.moments[:, :1] * whole - self.moments[:, 1:2] * sums[3::2]) / sets.deaths[:, None]
        return self.curve(x) - sets.events[:, None] * (x - means[sets.cell // 2 - 1])

    def log_hazard(self, times: Any) -> Any:
        """Return the log of the cumulative hazard by some times, for a score of 0."""
        hazard = np.append(0, np.cumsum(self.moments[:, 0]))[self.sets.times.searchsorted(times, "right")]
        return np.log(np.maximum(hazard, 1e-300)) - self.top
