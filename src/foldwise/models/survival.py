"""What the estimators of a time to an event share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.errors import InputError
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.metrics.concordance import Pairs
from foldwise.metrics.inputs import read_survival
from foldwise.models.base import TableEstimator
from foldwise.models.baseline_hazard import BaselineHazard


class TableSurvival(TableEstimator):
    """`y` has two columns, the time and then 1 for an event, or is scikit-survival's structured array."""

    baseline_hazard_: BaselineHazard

    def _outcome_for(self, n_rows: int, y: Any, sample_weight: Any = None) -> Outcome:
        outcome = read_survival(y, n_rows, sample_weight)
        if not outcome.y.any():
            raise InputError("Every row is censored, so there is no event to learn from.")
        return outcome

    def _log_hazards(self, table: Table) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """Return the log of each row's cumulative hazard by the last event. A higher one is a higher risk."""
        return self._log_hazards(self._new_data(X))

    def predict_survival(self, X: Any, times: ArrayLike) -> np.ndarray:
        """Return each row's chance of no event by each time, as (n_rows, n_times)."""
        scores = self.predict(X)
        return self.baseline_hazard_.survival(scores, times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's C."""
        scores = self.predict(X)
        return Pairs(read_survival(y, len(scores), sample_weight)).concordance(scores)
