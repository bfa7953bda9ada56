"""Figures of what other training rows would have given."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from foldwise import explain
from foldwise.core.formatting import interval_text
from foldwise.core.task import Multiclass
from foldwise.explain.probe import StudyLike
from foldwise.explain.refits import Instability
from foldwise.plots import style
from foldwise.plots.style import axis, figure, guide


def learning_curve(study: StudyLike, curve: pd.DataFrame | None = None) -> go.Figure:
    """Draw the held-out score against the number of training rows.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    curve : DataFrame, optional
        What `explain.learning_curve` returned. By default it is called.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.learning_curve(study)
    """
    curve = explain.learning_curve(study) if curve is None else curve
    texts = (f"{p.rows:,} rows: {interval_text(p.score, p.low, p.high)}" for p in curve.itertuples())
    reach = style.whiskers(curve.score, curve.low, curve.high, style.SKY)
    line = style.line(curve.rows, curve.score, mode="lines+markers", error_y=reach, **style.hover(texts))
    return figure([line], axis("Training rows", rangemode="tozero"), style.metric_axis(study.results.metric))


def instability(study: StudyLike, found: Instability | None = None) -> go.Figure:
    """Draw the range of what one refit predicts for a row, against what another does.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    found : Instability, optional
        What `explain.instability` returned. By default it is called.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.instability(study)
    """
    task, bands = study.results.task, (found or explain.instability(study)).bands
    low, middle, high = (bands.predicted + bands[name] for name in ("low", "middle", "high"))
    what, ends = f"Predicted {task.target}", [bands.predicted.min(), bands.predicted.max()]
    if task.classes:
        low, middle, high = np.clip([low, middle, high], 0, 1)
        what = "Top probability" if isinstance(task, Multiclass) else "Risk"
    traces = [
        style.band(bands.predicted, low, high, "95% of rows"),
        style.line(bands.predicted, middle, "median", mode="lines+markers"),
        guide(ends, ends, "no change"),
    ]
    return figure(traces, axis(f"{what} by one refit"), axis("By another refit"))
