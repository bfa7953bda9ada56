"""Figures of subgroups, and of columns that have shifted."""

import numpy as np
import plotly.graph_objects as go

from foldwise.core.errors import InputError
from foldwise.core.formatting import capitalised, interval_text, quoted
from foldwise.plots import style
from foldwise.plots.held_out import HasResults, Scored, assessment
from foldwise.plots.style import axis, escaped, figure
from foldwise.validation.calibration import INTERCEPT, RATIO, SLOPE
from foldwise.validation.results import ValidationResults

MAX_SHIFTS = 20
_IDEALS = {SLOPE: 1.0, INTERCEPT: 0.0, RATIO: 1.0}


def subgroups(study: Scored, metric: str | None = None, *, column: str | None = None) -> go.Figure:
    """Draw a forest plot of a metric in each subgroup, beside its value in all rows or its ideal.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        One that was made with `by`.
    metric : str, optional
        Such as "auc", "calibration_slope" or "observed_expected". The default is AUC, or RMSE.
    column : str, optional
        One of the columns in `by`. The default is the first.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1, by="x1")
    >>> figure = foldwise.plots.subgroups(study, "calibration_slope")
    """
    found = assessment(study)
    columns = list(found.covariates.subgroups)
    if not columns or column not in (None, *columns):
        raise InputError(f"This figure takes a column that was named in by: {quoted(columns) or 'none was'}.")
    parts = [part for part in found.subgroups if part.column == (column or columns[0])]
    if (metric := metric or next(iter(parts[0].estimates))) not in parts[0].estimates:
        raise InputError(f"metric must be one of {quoted(parts[0].estimates, 20)}; got '{metric}'.")
    names = [f"{part.value} ({part.rows:,})" for part in parts]
    score, low, high = np.transpose([(e.score, e.low, e.high) for e in (p.estimates[metric] for p in parts)])
    texts = (f"{escaped(n)}: {interval_text(*own)}" for n, *own in zip(names, score, low, high, strict=True))
    reference = _IDEALS.get(metric, found.estimates[metric].score)
    traces = [
        style.guide([reference] * 2, [-0.5, len(names) - 0.5], "ideal" if metric in _IDEALS else "all rows"),
        style.dots(
            score,
            np.arange(len(names)),
            error_x=style.whiskers(score, low, high, style.BLUE),
            **style.hover(texts),
        ),
    ]
    x = axis(capitalised(found.title(metric)))
    return figure(traces, x, style.rows_axis(names, width=20), 40 + style.rows_height(names), showlegend=True)


def shift(validation: HasResults | ValidationResults) -> go.Figure:
    """Draw the plainest change of each shifted column, or of the 20 that have shifted most.

    Parameters
    ----------
    validation : Validation
        What `foldwise.validate` returned.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> model = foldwise.compare(frame, "y", learners="qda", repeats=1).model
    >>> figure = foldwise.plots.shift(foldwise.validate(model, frame.assign(x1=frame.x1 + 2)))
    """
    results = getattr(validation, "results", validation)
    if not (shifted := (getattr(results, "shifted", None) or ())[:MAX_SHIFTS]):
        raise InputError("No column has shifted, so there is nothing to draw.")
    names, places = [f"{one.column}: {one.condition}" for one in shifted], np.arange(len(shifted))
    before, now = [one.training for one in shifted], [one.now for one in shifted]
    links = style.joined(zip(before, now, strict=True)), style.joined(zip(places, places, strict=True))
    traces = [
        style.line(*links, shade=style.FAINT, hoverinfo="skip"),
        style.dots(before, places, "in training", style.MUTED, hoverinfo="x"),
        style.dots(now, places, "here", style.VERMILION, hoverinfo="x"),
    ]
    x = style.unit_axis("Proportion of rows") | {"tickformat": ".0%", "dtick": 0.25}
    return figure(traces, x, style.rows_axis(names, width=22), 30 + style.rows_height(names))
