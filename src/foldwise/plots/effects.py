"""Figures of what a model relies on: importance, partial dependence and coefficients."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from foldwise.core.errors import InputError
from foldwise.core.formatting import number, significant, span
from foldwise.core.table import spread
from foldwise.core.task import Regression
from foldwise.explain.dependence import Dependence
from foldwise.explain.held_out import study_importance
from foldwise.explain.importance import Importance
from foldwise.explain.probe import StudyLike, learner_in
from foldwise.features.text.counts import largest
from foldwise.models.predictor import Readable
from foldwise.plots import style
from foldwise.plots.held_out import class_number, class_title
from foldwise.plots.style import Spec, axis, figure, wrapped

_MAX_CURVES = 40
_MAX_CLASSES = 4


def importance(source: Importance | StudyLike, *, most: int = 15) -> go.Figure:
    """Draw the `most` important columns as bars. A study stands for its held-out permutation importance.

    Parameters
    ----------
    source : Importance or Study
        What a function of `foldwise.explain` returned, or a study.
    most : int
        How many to draw, at most.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.importance(study)
    """
    found = source if isinstance(source, Importance) else study_importance(source)
    rows = found.frame.head(most)
    members = rows["members"] if "members" in rows else [(name,) for name in rows["column"]]
    shades = [style.ORANGE if len(names) > 1 else style.SKY for names in members]
    texts = [
        f"{wrapped(', '.join(names), 60, 6)}<br>{number(value)}"
        for names, value in zip(members, rows.importance, strict=True)
    ]
    bars = style.bars(rows.importance, shade=shades)
    if "low" in rows:
        bars["error_x"] = style.whiskers(rows.importance, rows.low, rows.high)
        texts = [f"{text} ({span(*ends)})" for text, *ends in zip(texts, rows.low, rows.high, strict=True)]
    x = axis(found.measure, 26, rangemode="tozero", zeroline=True, zerolinecolor=style.MUTED)
    names = rows["column"].tolist()
    return figure([bars | style.hover(texts)], x, style.rows_axis(names), style.rows_height(names))


def _places(found: Dependence, which: int, upright: bool = False) -> tuple[np.ndarray, Spec]:
    """Return where a column's grid lies along an axis, and that axis."""
    column, grid = found.columns[which], found.grids[which]
    if column.kind == "date":
        ticks = np.linspace(grid[0], grid[-1], 3)
        return grid, axis(
            column.name, tickvals=ticks, ticktext=np.datetime_as_string(ticks.astype("M8[s]"), "D").tolist()
        )
    if not column.levels:
        return grid, axis(column.name) | ({"tickvals": grid} if len(grid) < 4 else {})
    places, levels = np.arange(len(grid)), list(grid)
    if upright:
        return places, style.rows_axis(levels, column.name, lines=1)
    return places, style.named_axis(levels, column.name, lines=1, tickangle=style.tilt(levels))


def _outputs(found: Dependence, label: Any) -> tuple[list[int], str]:
    """Return the outputs to draw, and their title. Of many classes, the default is those that move most."""
    task = found.task
    if isinstance(task, Regression):
        return [0], f"Predicted {task.target}"
    movement = np.ptp(found.average.reshape(-1, task.n_classes), axis=0)
    moving = largest(movement, _MAX_CLASSES if len(found.columns) == 1 else 1)
    outputs = task.shown(moving).tolist() if label is None else [class_number(task, label)]
    return outputs, "Probability" + f" of {class_title(task, outputs[0])}" * (len(outputs) == 1)


def dependence(found: Dependence, *, label: Any = None) -> go.Figure:
    """Draw a partial dependence: one column as a line over its individual curves, and two as a map.

    Parameters
    ----------
    found : Dependence
        What `explain.partial_dependence` returned.
    label : label, optional
        The class to set against the rest. The default is the positive class.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.dependence(foldwise.explain.partial_dependence(study, "x1"))
    """
    outputs, title = _outputs(found, label)
    x, x_axis = _places(found, 0)
    if len(found.columns) == 2:
        y, y_axis = _places(found, 1, upright=True)
        smooth = not any(column.levels for column in found.columns) and min(len(x), len(y)) > 2
        trace = {"type": "contour", "line": {"width": 0}} if smooth else {"type": "heatmap"}
        shades = {"colorscale": style.BLUES, "colorbar": style.colour_bar(title), "hoverinfo": "x+y+z"}
        return figure(
            [trace | shades | {"x": x, "y": y, "z": found.average[..., outputs[0]].T}], x_axis, y_axis, 400
        )
    unordered = found.columns[0].kind == "categorical"
    mode = "markers" if unordered else "lines+markers" if len(x) < 8 else "lines"
    look: Spec = {"mode": mode, "marker": {"size": 11 if unordered else 7}}
    if len(outputs) > 1:
        names = found.task.classes
        traces = [style.series(i, x, found.average[:, k], names[k], **look) for i, k in enumerate(outputs)]
    else:
        curves = found.individual[spread(len(found.individual), _MAX_CURVES), :, outputs[0]]
        faint: Spec = {"line": {"color": style.tint(style.MUTED, 0.25), "width": 1}, "hoverinfo": "skip"}
        xs = np.tile(np.append(x, np.nan), len(curves))
        traces = [
            style.line(
                xs,
                np.append(curves, np.full((len(curves), 1), np.nan), axis=1).ravel(),
                "single rows",
                **faint,
            ),
            style.line(x, found.average[:, outputs[0]], "average", **look)
            | {"line": {"color": style.BLUE, "width": 3}},
        ]
    y_axis = axis(title, rangemode="tozero" if title.startswith("Probability") else "normal")
    return figure(traces, x_axis, y_axis, 400 if x_axis.get("tickangle") else 320)


def largest_coefficients(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return the rows with the largest standardised coefficients, which leaves out the intercepts."""
    return table.loc[table.standardised.abs().dropna().nlargest(most).index]


def coefficients(source: Any, learner: str = "linear", *, most: int = 15) -> go.Figure:
    """Draw the largest coefficients, each for a level or for one standard deviation, with any intervals.

    Parameters
    ----------
    source : Study or Model
        A study, or one of its models.
    learner : str
        A study's learner that has coefficients.
    most : int
        How many to draw, at most.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.pure_noise(classes=0)
    >>> study = foldwise.compare(frame, "y", learners="linear", repeats=1)
    >>> figure = foldwise.plots.coefficients(study)
    """
    model = source.models[learner_in(source.results, learner)] if isinstance(source, StudyLike) else source
    return coefficient_bars(getattr(model, "readable", None), most)


def coefficient_bars(readable: Readable | None, most: int = 15) -> go.Figure:
    """Do the work of `coefficients` on a model's readable form."""
    table = pd.DataFrame() if readable is None else readable.table()
    if "standardised" not in table:
        raise InputError("This model has no coefficients. That of the learner 'linear' has.")
    rows = largest_coefficients(table, most)
    names = (rows["term"] + " → " + rows["class"] if "class" in rows else rows["term"]).tolist()
    shades = [style.SKY if value > 0 else style.ORANGE for value in rows.standardised]
    texts = (
        f"{style.escaped(name)}: {significant(value, 3)}"
        for name, value in zip(names, rows.standardised, strict=True)
    )
    bars = style.bars(rows.standardised, shade=shades, **style.hover(texts))
    if "low" in rows:
        scale = rows.standardised / rows.coefficient
        bars["error_x"] = style.whiskers(rows.standardised, scale * rows.low, scale * rows.high)
    x = style.axis("Standardised coefficient", rangemode="tozero", zeroline=True, zerolinecolor=style.MUTED)
    return style.figure([bars], x, style.rows_axis(names), style.rows_height(names))
