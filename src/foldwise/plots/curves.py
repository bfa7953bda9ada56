"""The curves of an additive model."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.explain.probe import StudyLike, learner_in
from foldwise.features.text.counts import largest
from foldwise.models.linear.curves import Curves, values_of
from foldwise.plots import style
from foldwise.plots.style import axis, figure

_MAX_LEVELS = 15


def curve(source: Any, column: str) -> go.Figure:
    """Draw what one column adds to an additive model's sum: a line for a number, and dots for a category.

    Parameters
    ----------
    source : Study or Model
        A study with the learner "additive", or that model.
    column : str
        The column to draw.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="additive", repeats=1)
    >>> figure = foldwise.plots.curve(study, "x1")
    """
    model = source.models[learner_in(source.results, "additive")] if isinstance(source, StudyLike) else source
    if not isinstance(curves := getattr(model, "readable", None), Curves):
        raise InputError("This model has no curves. That of the learner 'additive' has.")
    names = [own.name for own in curves.columns]
    if column not in names:
        raise InputError(f"The model has no curve for '{column}'. It has {quoted(names)}.")
    return curve_figure(curves, names.index(column))


def curve_figure(curves: Curves, place: int) -> go.Figure:
    """Do the work of `curve`. Of many classes or levels, those with the largest effects are drawn."""
    column, own = curves.columns[place], curves.curves[place]
    outputs = largest(np.ptp(own.effects, axis=0), len(style.PALETTE)).tolist()
    titles = [curves.outputs[k].removeprefix("effect_") if len(curves.outputs) > 1 else None for k in outputs]
    effect = axis(f"Added to {curves.scale}", zeroline=True, zerolinecolor=style.MUTED)
    labels = values_of(column, own)
    if column.kind != "categorical":
        look = {"mode": "lines+markers", "marker": {"size": 4}, "hoverinfo": "x+y"}
        pairs = enumerate(zip(outputs, titles, strict=True))
        lines = [style.series(i, own.knots, own.effects[:, k], title, **look) for i, (k, title) in pairs]
        ordered: style.Spec = {
            "tickvals": own.knots,
            "ticktext": [style.wrapped(label, 14, 1) for label in labels],
        }
        return figure(lines, axis(column.name, **ordered if column.levels else {}), effect, 280)
    shown = largest(abs(own.effects).max(axis=1), _MAX_LEVELS)
    shown = shown[np.argsort(-own.effects[shown, outputs[0]], kind="stable")]
    names = [labels[level] for level in shown]
    dots = [
        style.dots(own.effects[shown, k], np.arange(len(shown)), title, style.colour(i), hoverinfo="x")
        for i, (k, title) in enumerate(zip(outputs, titles, strict=True))
    ]
    return figure(dots, effect, style.rows_axis(names, showgrid=True), style.rows_height(names))
