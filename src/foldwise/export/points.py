"""A sum of terms as a points score (Sullivan, Massaro and D'Agostino, 2004), and what its rounding costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from foldwise.core.errors import InputError, check_whole
from foldwise.core.formatting import name_text, quoted, significant
from foldwise.core.prediction import Prediction
from foldwise.core.table import Table
from foldwise.core.task import Binary
from foldwise.export.bands import Bands, Grid, round_step, terms_on
from foldwise.export.points_score import HEADING, PointsScore
from foldwise.models.fitted import ModelLike
from foldwise.models.linear.curves import Additive
from foldwise.models.linear.regression import Affine
from foldwise.models.terms import Terms
from foldwise.schema.new_data import Ranges
from foldwise.shapley.background import Background

_NOISE = 0.1  # by default, the deviation of the rounding error as a proportion of that of the score
_MAX_POINTS = 100  # by default, for one column
_LARGEST = 1e100
_NORMAL_SCORES = 400


@dataclass(frozen=True, eq=False)
class _Score:
    """A model with one score a row, which rises with the prediction or with the positive class."""

    model: ModelLike
    terms: Terms
    contrast: np.ndarray

    @classmethod
    def of(cls, model: ModelLike) -> _Score:
        [member, *others], task = model.members, model.target.task
        terms = Terms.of(member.fitted, model.schema.columns)
        if texts := [column.name for column in model.schema.columns if column.kind == "text"]:
            reason = f"it reads free text in {quoted(texts)}. Run the study without that column"
        elif others or not (terms and isinstance(member.fitted.predictor, Affine | Additive)):
            kind = "a blend" if others else f"'{member.fitted.learner}'"
            reason = f"it is {kind}. Run the study with --select linear, lasso or additive"
        elif len(terms.intercept) == 1:
            return cls(model, terms, np.ones(1))
        elif isinstance(task, Binary):
            return cls(model, terms, np.where(np.arange(2) == task.positive, 1.0, -1.0))
        else:
            reason = f"each of its {task.n_classes:,} classes has a score of its own. Make two with --relabel"
        raise InputError(f"The model cannot be written as points, because {reason}.")

    def effects(self, cells: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Return each column's term at some cells of its own."""
        values = np.full((max(map(len, cells)), len(cells)), np.nan, order="F")
        for j, own in enumerate(cells):
            values[: len(own), j] = own
        terms = self.terms.at(Table(self.model.schema.columns, values)) @ self.contrast
        return [terms[j, : len(own)] for j, own in enumerate(cells)]

    def predict(self, scores: np.ndarray) -> Prediction:
        """Return what the model makes of some sums."""
        [member], raw = self.model.members, scores[:, None] * self.contrast / len(self.contrast)
        return self.model.decision.decide(
            member.calibration.apply(member.fitted.finish(self.terms.link.inverse(raw)))
        )

    def change(self, scores: np.ndarray, shift: float) -> np.ndarray:
        """Return the most that any output moves when each sum is off by `shift`."""
        moved = np.array([self.predict(scores + sign * shift).values for sign in (-1, 1)])
        return np.abs(moved - self.predict(scores).values).max(axis=(0, 2))

    def auc_loss(self, scores: np.ndarray, noise: float) -> float:
        """Return what noise takes from the AUC, if the scores are normal and the risks are right."""
        normal = scores.mean() + scores.std() * ndtri((np.arange(_NORMAL_SCORES) + 0.5) / _NORMAL_SCORES)
        risks, gaps = self.predict(normal).values[:, self.model.target.positive], normal[:, None] - normal
        lost = np.heaviside(gaps, 0.5) - ndtr(gaps / (np.sqrt(2) * noise or 1e-300))
        return float(np.average(lost, weights=np.outer(risks, 1 - risks) + 1e-300))


def _bands(
    score: _Score, whole: np.ndarray, ranges: Ranges, spread: float, max_points: int | None
) -> tuple[list[Bands], float]:
    """Return each column's bands, and the part of the score that a point stands for, given its `spread`."""
    if vast := list(compress(score.model.schema.names, np.fmax(-ranges.low, ranges.high) > _LARGEST)):
        raise InputError(
            f"The model cannot be written as points, because {quoted(vast)} exceeds {_LARGEST:g}."
        )
    shapes = list(zip(score.model.schema.columns, ranges.low, ranges.high, whole, strict=True))
    fine = [Grid.of(*shape) for shape in shapes]
    terms = terms_on(fine, score.effects)
    spans = np.array([np.ptp(own[1]) for own in terms])
    if not spans.any():
        raise InputError("The model cannot be written as points, because no column changes its prediction.")
    unit = np.clip(
        _NOISE * spread * np.sqrt(12 / np.count_nonzero(spans)), spans.max() / _MAX_POINTS, spans.max()
    )
    unit = float(
        unit if max_points is None else spans.max() / check_whole("max_points", max_points, 1, 1_000)
    )
    grids = [
        Grid.of(*shape, round_step(grid, own, unit))
        for shape, grid, own in zip(shapes, fine, terms, strict=True)
    ]
    return [Bands.of(*own, unit) for own in zip(grids, terms_on(grids, score.effects), strict=True)], unit


def _cost_note(cost: dict[str, float], classes: bool) -> str:
    typical, largest = (
        significant(cost[f"{kind}_change"] * (100 if classes else 1), 2) for kind in ("typical", "largest")
    )
    subject, unit = ("a probability", " percentage points") if classes else ("a prediction", "")
    auc = (
        f" The AUC is expected to fall by about {max(cost['auc_loss'], 1e-4):.4f}."
        if "auc_loss" in cost
        else ""
    )
    return (
        f"Rounding typically changes {subject} by {typical}{unit}, and by at most {largest} within the "
        f"ranges of the training rows.{auc} For finer points, raise --max-points."
    )


def to_points(
    model: ModelLike,
    background: Background,
    ranges: Ranges,
    encode: Callable[[Any], Table],
    max_points: int | None,
) -> PointsScore:
    """Make the score, in which the strongest column spans about `max_points`."""
    score, task = _Score.of(model), model.target.task
    terms = np.array(score.effects(list(background.rows.T)))
    bands, unit = _bands(score, background.whole, ranges, terms.sum(axis=0).std(), max_points)

    def points_of(values: np.ndarray) -> np.ndarray:
        return np.array(
            [own.points[own.grid.place(cells)] for own, cells in zip(bands, values.T, strict=True)]
        )

    errors = terms - np.array([[own.least] for own in bands]) - unit * points_of(background.rows)
    noise, intercept = float(np.sqrt(errors.var(axis=1).sum())), score.terms.intercept @ score.contrast
    worst = sum(np.abs(own.errors - mean).max() for own, mean in zip(bands, errors.mean(axis=1), strict=True))
    totals, usual = np.arange(sum(own.points.max() for own in bands) + 1), intercept + terms.sum(axis=0)
    scores = intercept + sum(own.least for own in bands) + errors.mean(axis=1).sum() + unit * totals
    cost = {
        "typical_change": score.change(usual, noise).mean(),
        "largest_change": score.change(scores, worst).max(),
    }
    if isinstance(task, Binary):
        cost["auc_loss"] = score.auc_loss(usual, noise)

    used = sorted((own for own in bands if own.points.any()), key=lambda own: -own.points.max())
    lines = [(own.grid.column.name, *line) for own in used for line in own.lines()]
    inputs = model.members[0].fitted.inputs(model.schema, model.target)
    unused = [own.grid.column.name for own in bands if not own.points.any()]
    notes = [
        "Add one line's points for each column, and look the total up. An unseen level counts as missing.",
        *[f"These columns move the prediction too little to get a point: {quoted(unused, 30)}."]
        * bool(unused),
        *inputs.cell_notes,
        _cost_note(cost, bool(task.classes)),
    ]
    return PointsScore(
        f"{HEADING} for {name_text(task.target)} {inputs.by_horizon}".strip(),
        pd.DataFrame(lines, columns=["column", "value", "low", "high", "points"]),
        pd.DataFrame({"points": totals} | score.predict(scores).columns(task)),
        {name: float(value) for name, value in cost.items()},
        tuple(notes),
        tuple(
            dict.fromkeys(
                [*np.take(task.output_names, task.shown(np.arange(task.n_outputs))).tolist(), "prediction"]
            )
        ),
        lambda data: points_of(encode(data).values).sum(axis=0),
    )
