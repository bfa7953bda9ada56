"""Figures of predicted labels and numbers, on held-out rows. `learner` defaults to the whole procedure."""

import numpy as np
import plotly.graph_objects as go

from foldwise.core.formatting import weight_text
from foldwise.core.table import spread
from foldwise.core.task import Classification, Ordinal, Outcome, Regression
from foldwise.plots import style
from foldwise.plots.held_out import Scored, held_out
from foldwise.plots.style import Spec, axis, escaped, figure, guide
from foldwise.tuning.results import Results

MAX_CLASSES = 60
MAX_DOTS = 3_000
_ROOMY_CLASSES = 8


def _shown_classes(study: Scored) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's count, and the classes to draw: in their own order, or many with none by size."""
    results = getattr(study, "results", None)
    outcome = results.data.outcome if isinstance(results, Results) else held_out(study).truth
    outcome.task.require(Classification, "This figure")
    counts = outcome.class_counts()
    shown = np.argsort(-counts, kind="stable")[:MAX_CLASSES]
    in_order = len(counts) <= _ROOMY_CLASSES or isinstance(outcome.task, Ordinal)
    return counts, np.sort(shown) if in_order else shown


def class_counts(study: Scored) -> go.Figure:
    """Draw the number of rows in each class, or in the 60 largest.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.class_counts(study)
    """
    counts, shown = _shown_classes(study)
    names = [held_out(study).task.classes[k] for k in shown]
    texts = [f"{count:,} ({count / counts.sum():.1%})" for count in counts[shown]]
    bars = style.bars(counts[shown], text=texts, textposition="outside", cliponaxis=False, hoverinfo="skip")
    few = len(names) <= _ROOMY_CLASSES
    height = max(style.rows_height(names), 220) if few else 60 + 20 * len(names)
    return figure(
        [bars],
        axis("Rows", range=[0, 1.2 * counts.max()]),
        style.rows_axis(names, lines=1 + few),
        height,
        margin=style.MARGIN | {"r": 60},
    )


def confusion(study: Scored, learner: str | None = None) -> go.Figure:
    """Draw the confusion matrix. A shade is a proportion of the actual class, so small classes show.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.
    learner : str, optional
        A learner of the study, or a column that was evaluated. The default is the whole procedure.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.confusion(study)
    """
    found = held_out(study, learner, "labels")
    shown, every = _shown_classes(found)[1], found.confusion.matrix.to_numpy().T
    cells = every[np.ix_(shown, shown)]
    rates = cells / np.maximum(every.sum(axis=1)[shown, None], 1e-300)
    names, size = [found.task.classes[k] for k in shown], len(shown)
    heat = {
        "type": "heatmap",
        "z": rates,
        "zmin": 0,
        "zmax": 1,
        "colorscale": style.BLUES,
        "xgap": 1,
        "ygap": 1,
    }
    if size <= _ROOMY_CLASSES:
        texts = np.array(
            [
                f"{weight_text(n)}<br>{fraction:.0%}"
                for n, fraction in zip(cells.flat, rates.flat, strict=True)
            ]
        )
        heat |= {"text": texts.reshape(size, size), "texttemplate": "%{text}", "textfont": {"size": 13}}
        width = 14 if size < 4 else 24
        x, y = (
            style.named_axis(names, "Predicted", width, tickangle=-45 if size > 3 else 0),
            style.rows_axis(names, "Actual", width=width),
        )
        cover = {"hoverinfo": "skip", "showscale": False}
        return figure([heat | cover], x, y, 130 + 55 * size, 0 if size < 4 else 160 + 55 * size)
    actual, called = np.nonzero(cells)
    notes = (
        f"actual {escaped(names[a])}<br>predicted {escaped(names[c])}<br>"
        f"{weight_text(cells[a, c])} ({rates[a, c]:.0%})"
        for a, c in zip(actual, called, strict=True)
    )
    key = style.colour_bar("Proportion of the actual class", tickformat=".0%", len=0.4, y=1, yanchor="top")
    traces = [
        heat | {"hoverinfo": "skip", "colorbar": key},
        guide([-0.5, size - 0.5], [-0.5, size - 0.5], dash="dot"),
        style.dots(called, actual, opacity=0, **style.hover(notes)),
    ]
    small: Spec = {"lines": 1, "tickfont": {"size": 11}}
    x, y = (
        style.named_axis(names, "Predicted", tickangle=-90, **small),
        style.rows_axis(names, "Actual", **small),
    )
    longest = 6 * min(30, max(map(len, names)))
    height = 60 + longest + max(16 * size, 320)
    return figure(traces, x, y, height, 110 + longest + 14 * size, plot_bgcolor=style.RULE)


def _regression(study: Scored, learner: str | None) -> tuple[Outcome, np.ndarray, str]:
    found = held_out(study, learner)
    found.task.require(Regression, "This figure")
    return found.truth, found.prediction.point, found.task.target


def _cloud(x: np.ndarray, y: np.ndarray) -> Spec:
    rows = spread(len(x), MAX_DOTS)
    shade = style.tint(style.BLUE, float(np.clip(10 / np.sqrt(len(rows)), 0.2, 0.7)))
    return style.dots(
        x[rows], y[rows], "rows" if len(rows) == len(x) else f"{len(rows):,} random rows", shade, 5
    )


def predicted_observed(study: Scored, learner: str | None = None) -> go.Figure:
    """Draw each row's observed value against its prediction.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.
    learner : str, optional
        A learner of the study, or a column that was evaluated. The default is the whole procedure.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.pure_noise(classes=0)
    >>> study = foldwise.compare(frame, "y", learners="linear", repeats=1)
    >>> figure = foldwise.plots.predicted_observed(study)
    """
    truth, predicted, name = _regression(study, learner)
    cloud = _cloud(predicted, truth.y)
    ends = [min(cloud["x"].min(), cloud["y"].min()), max(cloud["x"].max(), cloud["y"].max())]
    return figure([cloud, guide(ends, ends, "perfect")], axis(f"Predicted {name}"), axis(f"Observed {name}"))


def residuals(study: Scored, learner: str | None = None) -> go.Figure:
    """Draw each row's error against its prediction, with the mean error of all rows in bins.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.
    learner : str, optional
        A learner of the study, or a column that was evaluated. The default is the whole procedure.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.pure_noise(classes=0)
    >>> study = foldwise.compare(frame, "y", learners="linear", repeats=1)
    >>> figure = foldwise.plots.residuals(study)
    """
    truth, predicted, name = _regression(study, learner)
    errors = truth.y - predicted
    bins = np.array_split(np.argsort(predicted), int(np.clip(len(errors) // 30, 1, 12)))
    middles, means = np.transpose(
        [truth.take(rows).mean(np.array([predicted[rows], errors[rows]])) for rows in bins]
    )
    cloud = _cloud(predicted, errors)
    traces = [
        cloud,
        style.line(middles, means, "mean in bins", style.VERMILION, mode="lines+markers"),
        guide([cloud["x"].min(), cloud["x"].max()], [0, 0]),
    ]
    return figure(traces, axis(f"Predicted {name}"), axis("Observed less predicted"))
