"""What a study's model makes of its learner's scores, so that the printed form can show the same."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.formatting import name_text
from foldwise.core.prediction import (
    TAIL_SLOPE,
    Calibration,
    Decision,
    HazardScaling,
    Isotonic,
    Platt,
    Prediction,
)

_MAX_LISTED = 12


def widen(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Give the classes that had no training rows a log score of -inf."""
    if present.all():
        return scores
    wide = np.full((*scores.shape[:-1], len(present)), -np.inf)
    wide[..., present] = scores
    return wide


@dataclass(frozen=True, eq=False)
class Output:
    """A model's classes, with those `present` in training, its calibration and its decision rule."""

    classes: tuple[str, ...]
    present: np.ndarray
    calibration: Calibration
    decision: Decision
    priors: np.ndarray | None = None  # the population's, where the training rows had weights
    final: bool = True  # False for one member of a committee

    @classmethod
    def of(cls, classes: tuple[str, ...], *rest: Any) -> Output | None:
        """Return a classifier's output. A regressor prints its scores as they are."""
        return cls(classes, *rest) if classes else None

    def predict(self, scores: np.ndarray) -> Prediction:
        """Return the probabilities and the labels that the model gives for some log scores."""
        return self.decision.decide(self.calibration.apply(widen(scores, self.present)))

    def plain(self) -> Output:
        """Return what one member of a committee gives alone."""
        return replace(self, calibration=Calibration(), decision=Decision(), final=False)

    def probabilities_text(self, values: np.ndarray) -> str:
        """Write one row of probabilities or, of very many classes, the likeliest three."""
        shown = range(len(values)) if len(values) <= _MAX_LISTED else np.argsort(-values, kind="stable")[:3]
        return ", ".join(f"{values[k]:.1%} {name_text(self.classes[k])}" for k in shown)

    def calibration_notes(self) -> tuple[str, ...]:
        """State the calibration as a last step, where it cannot be folded into what is printed."""
        names, calibration = list(map(name_text, self.classes)), self.calibration
        if isinstance(calibration, Platt):
            factors = np.exp(calibration.intercepts - calibration.intercepts.max())
            listed = ", ".join(
                f"{factor:.6g} for {name}" for name, factor in zip(names, factors, strict=True)
            )
            return (
                f"Calibration: raise each probability to the power {calibration.slope:.6g}, multiply it by "
                f"{listed}, and scale them to add up to 1.",
            )
        if isinstance(calibration, HazardScaling):
            return (
                f"Calibration: a risk p becomes 1 - exp(-{np.exp(calibration.intercept):.6g} "
                f"(-log(1 - p))^{calibration.slope:.6g}).",
            )
        if isinstance(calibration, Isotonic):
            shift = f" plus {calibration.shift:.6g}" * bool(calibration.shift)
            knots = zip(calibration.raw, calibration.calibrated, strict=True)
            return (
                f"Calibration: take the log-odds z of {names[1]}{shift}, interpolate between the points "
                f"{', '.join(f'({raw:.6g}, {new:.6g})' for raw, new in knots)}, staying level beyond them, "
                f"and add {TAIL_SLOPE:g} asinh(z).",
            )
        return ()
