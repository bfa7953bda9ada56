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
from foldwise.plots.style import Spec, axis, figure, wrapped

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


def _level_labels(table: Table, names: list[str], values: np.ndarray) -> Spec:
    """Name the levels that move each category's predictions furthest down and up, beside its outer dots."""
    labels = []
    for k, (name, own) in enumerate(zip(names, values, strict=True)):
        if name in table.names and (levels := table.columns[j := table.names.index(name)].levels):
            means = pd.Series(own).groupby(table.values[:, j]).mean()
            if means.nunique() > 1:
                ends = (own.min(), means.idxmin(), "middle left"), (own.max(), means.idxmax(), "middle right")
                labels += [(x, k, f" {wrapped(levels[int(code)], 18, 1)} ", side) for x, code, side in ends]
    x, y, texts, sides = zip(*labels, strict=True) if labels else ((),) * 4
    look: Spec = {"textfont": {"size": 11, "color": style.MUTED}, "hoverinfo": "skip"}
    return style.line(x, y, mode="text", text=texts, textposition=sides, **look)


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
    jobs = source.results.problem.options.jobs if isinstance(source, StudyLike) else None
    values = model.reasoner.explain(table, label, jobs).values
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
    room = np.array([-0.15, 0.15]) * (np.ptp(values) or 1)
    x = axis(
        title,
        30,
        range=room + np.array([values.min(), values.max()]),
        zeroline=True,
        zerolinecolor=style.MUTED,
    )
    return figure(
        [*traces, _level_labels(table, names, values)], x, style.rows_axis(names), 110 + 38 * len(names)
    )
