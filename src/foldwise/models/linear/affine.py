"""Scores that are linear in the features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.prediction import Platt
from foldwise.models.linear.coefficients import Precision, Summary, alias_note, coefficient_table
from foldwise.models.predictor import Inputs, Predictor
from foldwise.stored import require_array

MAX_GRAM_COLUMNS = 500


@dataclass(frozen=True, eq=False)
class Affine(Predictor, tag="affine"):
    """`x @ weights + intercept`, with one column for each class, or one for regression.

    `gram` is the training columns' scatter, where they are few enough to keep it. A fit has either a
    `precision`, or a `caveat` that says why it has no p-values.
    """

    weights: np.ndarray
    intercept: np.ndarray
    caveat: str = ""
    gram: np.ndarray | None = None
    precision: Precision | None = None

    def scores(self, x: Any) -> np.ndarray:
        return x @ self.weights + self.intercept

    def readable(self, inputs: Inputs) -> Summary:
        weights, precision = np.vstack([self.intercept, self.weights]), self.precision
        caveat, last_steps = self.caveat, inputs.last_steps
        if inputs.output and isinstance(calibration := inputs.output.calibration, Platt):
            weights *= calibration.slope
            weights[0] += calibration.intercepts[inputs.output.present]
            caveat = f"The coefficients include the calibration. {caveat}".strip()
            precision, last_steps = None, inputs.decision_notes
        table, notes = coefficient_table(weights, self.gram, precision, inputs)
        return Summary(table, (*notes, *last_steps, *filter(None, [caveat]), *alias_note(self.gram, inputs)))

    def check(self) -> None:
        require_array(self.intercept, np.float64, (None,))
        require_array(self.weights, np.float64, (None, len(self.intercept)))
        if self.gram is not None:
            require_array(self.gram, np.float64, (len(self.weights),) * 2)
