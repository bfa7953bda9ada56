"""The curve that carries a risk at the horizon to other times."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import significant
from foldwise.core.risk_sets import RiskSets
from foldwise.core.survival import horizon_of
from foldwise.core.task import Outcome
from foldwise.stored import Stored, require, require_array

_MAX_STEPS = 2_000
_SURE = 50.0  # a cumulative hazard that stands for infinity


@dataclass(frozen=True, eq=False)
class BaselineHazard(Stored, tag="baseline_hazard"):
    """From each of `times` on, a row's cumulative hazard is `ratios` times its own by the horizon.

    Follow-up stopped at `end`.
    """

    times: np.ndarray
    ratios: np.ndarray
    end: float

    @classmethod
    def of(cls, outcome: Outcome, log_hazards: np.ndarray) -> BaselineHazard:
        """Take Efron's estimate given the rows' log hazards, or Kaplan and Meier's if those are all alike."""
        sets, horizon = RiskSets(outcome), min(horizon_of(outcome), outcome.followup.max())
        steps = np.linspace(0, len(sets.times) - 1, min(len(sets.times), _MAX_STEPS)).round().astype(np.intp)
        times = np.union1d(sets.times[steps], horizon)
        if np.ptp(log_hazards):
            found = sets.at(log_hazards)
            hazards = np.exp(found.log_hazard(times) + found.top)
        else:
            table = outcome.life_table
            hazards = -np.log(np.maximum(table.at(table.survival, times, 1), np.exp(-_SURE)))
        ratios = hazards / max(hazards[times.searchsorted(horizon)], 1e-100)
        return cls(times, ratios, float(outcome.followup.max()))

    def survival(self, log_hazards: np.ndarray, times: Any) -> np.ndarray:
        """Return the chance of no event (n_rows, n_times), given each row's log hazard by the horizon."""
        try:
            wanted = np.array(times, dtype=np.float64).ravel()
        except TypeError, ValueError:
            raise InputError(f"times must be numbers, in the unit of the follow-up; got {times!r}.") from None
        if len(outside := wanted[~((wanted >= 0) & (wanted <= self.end))]):
            raise InputError(
                f"times must lie between 0 and {significant(self.end, 10)}, where the model's follow-up "
                f"ends; got {outside[0]:g}."
            )
        ratios = np.append(0, self.ratios)[self.times.searchsorted(wanted, "right")]
        return np.exp(-np.outer(np.exp(np.minimum(log_hazards, 300)), ratios))

    def check(self) -> None:
        require_array(self.times, np.float64, (None,))
        require_array(self.ratios, np.float64, self.times.shape)
        rising = (np.diff(self.times) > 0).all() and (np.diff(self.ratios, prepend=0) >= 0).all()
        require(rising and np.isfinite(self.ratios).all() and self.end >= 0, "bad baseline hazard")
