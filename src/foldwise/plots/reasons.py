"""The summary plot of a model's reasons."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from foldwise.core.errors import InputError, check_whole
from foldwise.core.formatting import capitalised
from foldwise.core.table import Table, spread
from foldwise.explain.probe import StudyLike, probe_of
from foldwise.learners.model import Model
from foldwise.plots import style
from foldwise.plots.style import axis, figure, wrapped

_SWARM_BINS, _SWARM_HEIGHT = 60, 0.36
_MAX_COLOURED = 2  # levels, for a category to count as low and high
_SHADES = [[0, style.BLUE], [0.5, "#c9b7c4"], [1, style.VERMILION]]


def _swarm(values: np.ndarray, width: float) -> np.ndarray:
    """Return each dot's height, so that dots with like values pile up on both sides of their line."""
    bins = np.floor(values / (width or 1) * _SWARM_BINS)
    places = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    steps = (places + 1) // 2 * np.where(places % 2, 1, -1)
    return steps * _SWARM_HEIGHT / max(np.abs(steps).max(), 4)


def _cells(table: Table, name: str) -> tuple[np.ndarray, list[str]]:
    """Return each cell's rank from 0 to 1, or NaN if it has none, and the name that its dot shows."""
    if name not in table.names or (column := table.columns[table.names.index(name)]).kind == "text":
        return np.full(len(table), np.nan), [name] * len(table)
    cells = pd.Series(table.values[:, table.names.index(name)])
    names = [
        name if np.isnan(cell) or not column.levels else f"{name} = {column.levels[int(cell)]}"
        for cell in cells
    ]
    if column.kind == "categorical" and len(column.levels) > _MAX_COLOURED:
        return np.full(len(table), np.nan), names
    ranks = cells.rank()
    return ((ranks - ranks.min()) / (ranks.max() - ranks.min())).to_numpy(), names


def reasons(
    source: Model | StudyLike, data: Any = None, *, label: Any = None, most: int = 10, rows: int = 300
) -> go.Figure:
    """Draw a dot for each row's reason from each of the `most` influential columns.

    Parameters
    ----------
    source : Model or Study
        A study stands for its selected model and, unless `data` is given, for its rows.
    data : path or frame, optional
        The rows to explain.
    label : optional
        As for `Model.reasons`.
    most, rows : int
        How many columns to draw, and how many rows to draw at random, at most.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="linear", repeats=1)
    >>> figure = foldwise.plots.reasons(study)
    """
    model = source.models[source.results.selected.learner] if isinstance(source, StudyLike) else source
    if not isinstance(model, Model):
        raise InputError(f"Reasons need a study or its model; got a {type(source).__name__}.")
    table = probe_of(source, data).table
    table = table.take(spread(len(table), check_whole("rows", rows, 1)))
    values = model.reasoner.explain(table, label).values
    order = np.argsort(-np.abs(values).mean(axis=0), kind="stable")[: check_whole("most", most, 1)]
    names, values = [model.schema.inputs[j] for j in order], values.T[order]
    heights = np.concatenate([k + _swarm(own, np.ptp(values)) for k, own in enumerate(values)])
    shades, texts = (
        np.concatenate(own) for own in zip(*(_cells(table, name) for name in names), strict=True)
    )
    hovers = {text: wrapped(text, 60) for text in set(texts)}
    key = style.colour_bar("The column's value", tickvals=[0, 1], ticktext=["Low", "High"])
    scale = {
        "color": shades[ranked := ~np.isnan(shades)].round(2),
        "colorscale": _SHADES,
        "cmin": 0,
        "cmax": 1,
    }
    traces = [
        style.dots(values.ravel()[own].astype(np.float32), heights[own].astype(np.float32))
        | {"marker": {"size": 5, "opacity": 0.75, **marker}}
        | style.hover(hovers[text] for text in texts[own])
        for own, marker in ((~ranked, {"color": style.MUTED}), (ranked, scale | {"colorbar": key}))
        if own.any()
    ]
    title = capitalised(f"change in the {model.reasoner.scale(label)}")
    x = axis(title, 30, zeroline=True, zerolinecolor=style.MUTED)
    return figure(traces, x, style.rows_axis(names), 110 + 38 * len(names))
