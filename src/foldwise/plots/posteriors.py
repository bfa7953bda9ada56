"""A class's probability over two columns, for one model or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotly.graph_objects as go

from foldwise.core.errors import InputError
from foldwise.core.options import Options, listed
from foldwise.core.table import spread
from foldwise.explain.dependence import grid_of, over_grid, varied_columns
from foldwise.explain.importance import read_truth
from foldwise.explain.probe import Probe, StudyLike, learner_in, probe_of
from foldwise.io.read import read_frame
from foldwise.plots import style
from foldwise.plots.held_out import class_number, class_title
from foldwise.plots.style import Spec, axis, figure, wrapped

_MAX_DOTS = 500
_ACROSS = 3
_STOREY = 1.3  # the height from one stacked surface's zero to the next one's


@dataclass(frozen=True, eq=False)
class _Maps:
    """Each model's probability of `label` on one grid, and rows to draw on top, if their truth is known."""

    names: list[str]
    grids: list[np.ndarray]
    label: str
    rest: str
    title: str
    proba: dict[str, np.ndarray]
    points: np.ndarray
    hits: np.ndarray | None


def _probes(source: Any, learners: Any, data: Any, truth: Any) -> tuple[dict[str, Probe], np.ndarray | None]:
    """Pair each model with the rows, and return those rows' classes, numbered as the first model has them."""
    if isinstance(source, StudyLike):
        results = source.results
        source = {
            name: source.models[learner_in(results, name)]
            for name in listed(learners) or [results.selected.learner]
        }
        if data is None:
            own = results.data
            return {
                name: Probe(own.table, own.target.task, m.apply, own.outcome.weights)
                for name, m in source.items()
            }, (own.outcome.y if own.outcome.times is None else None)
    if isinstance(truth, str):
        data = read_frame(data, [truth], Options())
        if truth not in data.columns:
            raise InputError(f"truth: the data has no column '{truth}'.")
        data, truth = data.drop(columns=truth), data[truth]
    models = source if isinstance(source, Mapping) else {"model": source}
    probes = {str(name): probe_of(model, data) for name, model in models.items()}
    if not probes:
        raise InputError("Give at least one model to draw.")
    first = next(iter(probes.values()))
    return probes, None if truth is None else read_truth(truth, first.task, len(first.table)).y


def _maps(
    probes: dict[str, Probe], truth: np.ndarray | None, columns: Any, label: Any, points: int, rows: int
) -> _Maps:
    first = next(iter(probes.values()))
    pair = first.table.select(varied_columns(first, columns))
    if len(pair.columns) != 2 or any(column.levels for column in pair.columns):
        raise InputError(f"A posterior is drawn over two columns of numbers; got {columns!r}.")
    k = class_number(first.task, label)
    classes, title = first.task.classes, f"Probability of {class_title(first.task, k)}"
    label, rest = classes[k], " or ".join(np.delete(classes, k)) if len(classes) < 4 else "other classes"
    grids = [
        grid_of(column, values, points, 0) for column, values in zip(pair.columns, pair.values.T, strict=True)
    ]
    proba = {}
    for name, probe in probes.items():
        some = probe.take(spread(len(probe.table), 1 if len(probe.table.columns) == 2 else rows))
        found = over_grid(some, dict(zip(probe.places(pair.names), grids, strict=True)))
        proba[name] = found.average[..., class_number(probe.task, label)].T.astype(np.float32)
    shown = spread(len(pair), _MAX_DOTS)
    return _Maps(
        pair.names,
        grids,
        label,
        rest,
        title,
        proba,
        pair.values[shown],
        None if truth is None else truth[shown] == k,
    )


def _panel(maps: _Maps, proba: np.ndarray, in_legend: bool) -> list[Spec]:
    field = {"type": "contour", "x": maps.grids[0], "y": maps.grids[1], "z": proba}
    half = {"start": 0.5, "end": 0.5, "size": 1, "coloring": "none"}
    bands = {"start": 0.1, "end": 0.9, "size": 0.1, "showlines": False}
    traces: list[Spec] = [
        field | {"coloraxis": "coloraxis", "contours": bands, "hoverinfo": "x+y+z"},
        field
        | {
            "contours": half,
            "line": {"color": style.INK, "width": 1.5},
            "showlegend": False,
            "hoverinfo": "skip",
        },
    ]
    if maps.hits is not None:
        kinds = ((maps.hits, maps.label, "#08466f", "circle"), (~maps.hits, maps.rest, "#8f3f00", "x-thin"))
        for rows, name, shade, symbol in kinds:
            marker = {
                "color": shade,
                "size": 4.5,
                "symbol": symbol,
                "line": {"color": shade, "width": 1.2 * (symbol != "circle")},
            }
            traces.append(
                style.dots(
                    maps.points[rows, 0],
                    maps.points[rows, 1],
                    name,
                    marker=marker,
                    showlegend=in_legend,
                    hoverinfo="skip",
                )
            )
    return traces


def posterior(
    source: Any,
    columns: Sequence[Any],
    data: Any = None,
    *,
    learners: Sequence[str] | None = None,
    truth: Any = None,
    label: Any = None,
    points: int = 60,
    rows: int = 20,
) -> go.Figure:
    """Map a class's probability over two columns of numbers, with a panel for each model.

    Parameters
    ----------
    source : Study, model, or mapping of names to models
        A model is anything with `predict_proba`, such as a simulated problem's true posterior.
    columns : pair of names or numbers
        The two columns.
    data : frame or array
        It sets the range. A study has its own.
    learners : names, optional
        Which of a study's models to draw. The default is the selected one.
    truth : sequence, or the name of a column of `data`, optional
        The rows' classes, to draw them on the map.
    label : label, optional
        The class to set against the rest. The default is the positive class.
    points, rows : int
        The grid's points a side, and the rows over which any other columns are averaged.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.posterior(study, ["x1", "x2"])
    """
    maps = _maps(*_probes(source, learners, data, truth), columns, label, points, rows)
    count = len(maps.proba)
    across = 2 if count == 4 else min(count, _ACROSS)
    down = -(-count // across)
    traces, layout, titles = [], {}, []
    for place, (name, proba) in enumerate(maps.proba.items()):
        n = place + 1
        traces += [trace | style.on_axes(n, n) for trace in _panel(maps, proba, not place)]
        shown = (place + across >= count, place % across == 0)
        for side, title, grid, titled in zip("xy", maps.names, maps.grids, shown, strict=True):
            layout[f"{side}axis{n}"] = axis(title * titled, range=[grid[0], grid[-1]], showgrid=False)
        where = {
            "xref": f"x{n if place else ''} domain",
            "yref": f"y{n if place else ''} domain",
            "x": 0.5,
            "y": 1,
        }
        titles.append({"text": wrapped(name, 34, 1), "yanchor": "bottom", "showarrow": False, **where})
    key = style.colour_bar(maps.title)
    return figure(
        traces,
        layout.pop("xaxis1"),
        layout.pop("yaxis1"),
        120 + 320 * down,
        (count > 1) * 260 * across,
        grid={"rows": down, "columns": across, "pattern": "independent", "xgap": 0.15, "ygap": 0.22},
        coloraxis={"colorscale": style.DIVERGING, "cmin": 0, "cmax": 1, "colorbar": key},
        annotations=titles if count > 1 else [],
        legend=style.LEGEND | {"y": 1.02 + 0.05 * (count > 1) / down},
        **layout,
    )


def posterior_surface(
    source: Any,
    columns: Sequence[Any],
    data: Any = None,
    *,
    learners: Sequence[str] | None = None,
    truth: Any = None,
    label: Any = None,
    points: int = 60,
    rows: int = 20,
) -> go.Figure:
    """Draw what `posterior` maps as surfaces that can be turned, stacked with the first model lowest.

    Parameters
    ----------
    source, columns, data, learners, truth, label, points, rows
        As for `posterior`.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.posterior_surface(study, ["x1", "x2"])
    """
    maps = _maps(*_probes(source, learners, data, truth), columns, label, points, rows)
    floors = _STOREY * np.arange(len(maps.proba))
    field = {
        "type": "surface",
        "x": maps.grids[0],
        "y": maps.grids[1],
        "coloraxis": "coloraxis",
        "hoverinfo": "x+y+name",
    }
    traces = [
        field | {"z": proba + floor, "surfacecolor": proba, "name": wrapped(name, 34, 1)}
        for floor, (name, proba) in zip(floors, maps.proba.items(), strict=True)
    ]
    storeys = {
        "title": {"text": ""},
        "tickvals": floors + 0.5,
        "ticktext": [trace["name"] for trace in traces],
    }
    scene = {
        **{
            f"{side}axis": {"title": {"text": wrapped(name, 34, 1)}}
            for side, name in zip("xy", maps.names, strict=True)
        },
        "zaxis": storeys
        if len(floors) > 1
        else {"title": {"text": wrapped(maps.title, 34, 1)}, "range": [0, 1]},
        "aspectratio": {"x": 1, "y": 1, "z": 0.4 + 0.25 * min(len(floors), 4)},
        "camera": {"eye": {"x": 1.8, "y": -1.8, "z": 1.1}},
    }
    shades = {
        "colorscale": style.DIVERGING,
        "cmin": 0,
        "cmax": 1,
        "colorbar": style.colour_bar(maps.title, len=0.6),
    }
    return figure(traces, {}, {}, 560, scene=scene, coloraxis=shades)
