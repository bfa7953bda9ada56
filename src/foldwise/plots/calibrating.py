"""The calibration plot."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from foldwise.core.task import Regression
from foldwise.metrics.reliability import binned
from foldwise.plots import style
from foldwise.plots.held_out import Scored, class_number, class_title, held_out
from foldwise.plots.style import Spec, axis, figure, guide, unit_axis
from foldwise.validation.calibration import CalibrationCheck


def _smooth(check: CalibrationCheck) -> list[Spec]:
    curve = check.curve
    if curve.observed.isna().all():
        return []
    return [
        style.band(curve.predicted, curve.low, curve.high),
        style.line(curve.predicted, curve.observed, "smooth"),
    ]


def _bins(check: CalibrationCheck) -> Spec:
    bins = int(np.clip(len(check.observed) // 30, 3, 10))
    curve = binned(check.observed, check.predicted, bins, check.sample.truth.weights)
    texts = (
        f"{b.rows:,} rows: predicted {b.predicted:.1%}, observed {b.observed:.1%}" for b in curve.itertuples()
    )
    reach = style.whiskers(curve.observed, curve.low, curve.high, style.FAINT)
    return style.dots(
        curve.predicted, curve.observed, "bins of rows", style.INK, 6, error_y=reach, **style.hover(texts)
    )


def calibration(study: Scored, learner: str | None = None, *, label: Any = None) -> go.Figure:
    """Draw what was observed against what was predicted, in bins and as a smooth curve with a 95% band.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.
    learner : str, optional
        A learner of the study, or a column that was evaluated. The default is the whole procedure.
    label : label, optional
        The class to set against the rest. The default is the positive class, or each row's likeliest.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.calibration(study)
    """
    found = held_out(study, learner)
    task = found.task
    if isinstance(task, Regression):
        check = found.check()
        ends = check.curve.predicted.iloc[[0, -1]]
        x, y = axis(f"Predicted {task.target}"), axis("Mean observed")
        return figure([*_smooth(check), guide(ends, ends, "perfect")], x, y)
    k = task.positive if label is None else class_number(task, label)
    check = held_out(found, needs="probabilities").check(k)
    titles = "Probability of the likeliest class", "Proportion that were right"
    if k is not None:
        titles = f"Probability of {class_title(task, k)}", "Proportion observed"
    return figure(
        [*_smooth(check), _bins(check), guide([0, 1], [0, 1], "perfect")],
        unit_axis(titles[0]),
        unit_axis(titles[1]),
    )
