"""Time to an event: the task, and the weights that make up for censoring."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.formatting import counted, significant
from foldwise.core.task import Binary, Outcome, Regression, Task, count_distinct

_MIN_EARLY_EVENTS, _MIN_LATE_PROPORTION = 100, 0.2  # for a fit that ignores the events after the horizon


def truncated(outcome: Outcome) -> Outcome:
    """Censor at the horizon every row that was followed for longer."""
    horizon = horizon_of(outcome)
    y = outcome.y * (outcome.followup <= horizon)
    return replace(outcome, y=y, times=np.minimum(outcome.followup, horizon))


def pooled_hazard(outcome: Outcome) -> float | None:
    """Return Nelson and Aalen's cumulative hazard by the horizon, or None if the outcome has no times."""
    if outcome.times is None:
        return None
    table = outcome.life_table
    return float(table.at(table.hazard, horizon_of(outcome), 0))


def horizon_of(outcome: Outcome) -> float:
    """Return the time by which the risk of a time-to-event outcome is predicted."""
    assert isinstance(outcome.task, Survival)
    return outcome.task.horizon


@dataclass(frozen=True)
class Survival(Binary):
    """An event, which is seen or censored at the time in the column `followup`.

    `y` is the status at that time, with 1 for the event. A prediction is of two classes: no event by
    the `horizon`, and an event by then.
    """

    positive: int = 1
    followup: str = "time"
    horizon: float = np.inf

    name, requirement, baseline_name = "survival", "a time to an event (see followup)", "Kaplan-Meier risk"
    strata_name, minority_name = "the status at the horizon", "rarer status at the horizon"
    error_name = "mean squared error of martingale residuals"
    metrics = (
        *("auc", "concordance", "uno_concordance", "brier", "log_loss", *Binary.rates, "ppv", "npv"),
        *("calibration_slope", "calibration_intercept", "net_benefit", "cost"),
    )
    rank_metric, beside, sklearn_scorer = "concordance", ("concordance", "brier"), ""
    calibrations, proportions, positives = ("none", "platt"), (), (1,)

    @property
    def by_horizon(self) -> str:
        """The words that date a risk, as in `by days = 1,825`."""
        return f"by {self.followup} = {significant(self.horizon, 10)}"

    @property
    def followed(self) -> dict[str, Any]:
        return {"followup": self.followup, "horizon": self.horizon}

    @property
    def description(self) -> str:
        return f"the risk of an event {self.by_horizon}"

    @property
    def positive_note(self) -> str:
        return f" The event is '{self.classes[1]}', and '{self.classes[0]}' is censored."

    def summary(self, outcome: Outcome) -> str:
        early, table = int(truncated(outcome).y.sum()), outcome.life_table
        risk = 1 - table.at(table.survival, self.horizon, 1)
        return (
            f"{counted(int(outcome.y.sum()), 'event')}, {early:,} of them {self.by_horizon}, a Kaplan-Meier "
            f"risk of {risk:.1%}"
        )

    def baseline(self, outcome: Outcome) -> np.ndarray:
        table = outcome.life_table
        spared = np.clip(table.at(table.survival, self.horizon, 1), 1e-9, 1 - 1e-9)
        return np.log([spared, 1 - spared])

    def strata(self, outcome: Outcome, count: int = 10) -> np.ndarray:
        """Return 0 for censored before the horizon, 1 for an event by then, and 2 or 3 for the others."""
        late = (outcome.followup > self.horizon) | ((outcome.followup == self.horizon) & (outcome.y == 0))
        return 2 * late + outcome.y

    def minority(self, outcome: Outcome, units: np.ndarray) -> int:
        strata = self.strata(outcome)
        return min(count_distinct(units[rows]) for rows in (strata == 1, strata > 1))

    def present(self, outcome: Outcome) -> tuple[np.ndarray, Outcome]:
        if (self.strata(outcome) == 1).any():
            return np.ones(2, dtype=bool), outcome
        return np.array([True, False]), Outcome(0 * outcome.y, Task.of(1), outcome.weights)

    def known(self, outcome: Outcome) -> tuple[Any, Outcome]:
        """Weigh each row whose status at the horizon is known by 1 over its chance of being so.

        If follow-up ends before the horizon, no row can stand for those that were censored, and none counts.
        """
        strata, table = self.strata(outcome), outcome.life_table
        reach = int(table.times.searchsorted(self.horizon))
        rows = np.flatnonzero(strata * ((strata > 1).any() or not table.censored[-1:].any()))
        weights = outcome.row_weights[rows] / table.followed[np.minimum(table.place[rows], reach)]
        task = Binary(self.target, self.classes, 1, self.label_type)
        return rows, Outcome((strata[rows] == 1).astype(np.int64), task, weights)

    def node_values(self, outcome: Outcome) -> np.ndarray:
        """Return each row's events, and the events that Nelson and Aalen's estimate expects of it."""
        table = outcome.life_table
        return np.column_stack([outcome.y, table.hazard[table.place]])

    def scored(self, outcome: Outcome) -> Outcome:
        """Return the martingale residuals, which are the scores of the log-rank test."""
        return Outcome(np.subtract(*self.node_values(outcome).T), Regression(self.target), outcome.weights)

    def suits_variants(self, outcome: Outcome) -> bool:
        """Say whether many events come after the horizon, and enough before it to do without those."""
        _, early, _, late = np.bincount(self.strata(outcome), minlength=4)
        return bool(early >= _MIN_EARLY_EVENTS and late >= _MIN_LATE_PROPORTION * (early + late))
