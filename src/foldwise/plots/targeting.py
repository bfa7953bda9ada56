"""Figures of what acting on the highest scores first would reach."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from foldwise import metrics
from foldwise.plots import style
from foldwise.plots.held_out import Scored, scored_sets
from foldwise.plots.style import axis, figure, guide, unit_axis

_BINS = 50
_TAKEN = "Proportion of rows, the highest scores first"


def gains(study: Scored, learners: Sequence[str] | None = None, *, label: Any = None) -> go.Figure:
    """Draw the cumulative gains: how much of a class lies among the rows with the highest scores.

    Parameters
    ----------
    study, learners, label
        As for `roc`.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.gains(study)
    """
    traces = []
    for number, own in enumerate(scored_sets(study, learners, label)):
        table = metrics.gains(score=own.score, bins=_BINS, **own.hits)
        traces.append(
            style.series(number, np.append(0, table.proportion), np.append(0, table.gain), own.name)
        )
    chance = guide([0, 1], [0, 1], "chance")
    return figure([*traces, chance], unit_axis(_TAKEN), unit_axis("Proportion of the class reached"))


def lift(study: Scored, learners: Sequence[str] | None = None, *, label: Any = None) -> go.Figure:
    """Draw the cumulative lift: how many times commoner a class is among the highest scores than in all.

    Parameters
    ----------
    study, learners, label
        As for `roc`.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.lift(study)
    """
    traces = []
    for number, own in enumerate(scored_sets(study, learners, label)):
        table = metrics.gains(score=own.score, bins=int(np.clip(len(own.score) // 20, 5, _BINS)), **own.hits)
        traces.append(style.series(number, table.proportion, table.lift, own.name))
    return figure(
        [*traces, guide([0, 1], [1, 1], "chance")], unit_axis(_TAKEN), axis("Lift", rangemode="tozero")
    )
