"""Figures of the learners side by side. `metric` is any that suits the task; the default is the study's."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import plotly.graph_objects as go

from foldwise.core.errors import InputError
from foldwise.core.formatting import number, p_clause, span
from foldwise.core.options import listed
from foldwise.explain.probe import StudyLike, learner_in
from foldwise.metrics.inference import Difference
from foldwise.metrics.scoring import Metric
from foldwise.plots import style
from foldwise.plots.style import Spec, axis, escaped, figure
from foldwise.tuning.results import PROCEDURE, Results

MIN_FOLDS = 3
_SCATTERED = 4
_VERDICTS = [[0, "#f3c3a1"], [0.5, "#f5f7fa"], [1, "#a6d0ea"]]


def _metric(results: Results, name: str | None) -> Metric:
    return results.metric if name is None else results.policy.find(name)


def _differences(results: Results, metric: Metric) -> Sequence[Difference]:
    return results.differences if metric.name == results.metric.name else results.paired(metric.name)


def intervals(study: StudyLike, metric: str | None = None) -> go.Figure:
    """Draw each learner's score with its 95% interval, under that of the whole procedure.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    metric : str, optional
        Any metric that suits the task. The default is the study's.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="lda,qda", repeats=1)
    >>> figure = foldwise.plots.intervals(study)
    """
    results, scorer = study.results, _metric(study.results, metric)
    rows = (results.selected, *results.leaderboard)
    names = [PROCEDURE, *(row.learner for row in results.leaderboard)]
    if scorer.name == results.metric.name:
        estimates = [row.measure.estimate for row in rows]
        kinds = ["may be the best" if name in results.contenders else "ruled out" for name in names[1:]]
    else:
        estimates = [results.sample.measure(scorer, row.predictions).estimate for row in rows]
        kinds = ["one learner"] * len(results.leaderboard)
    score, low, high = np.transpose([(e.score, e.low, e.high) for e in estimates])
    kind, base = np.array(["what to expect", *kinds]), score[names.index(results.baseline.learner, 1)]
    traces = [style.guide([base, base], [-0.5, len(names) - 0.5])]
    looks = ((style.VERMILION, "diamond"), (style.BLUE, "circle"), (style.MUTED, "circle-open"))
    for title, (shade, symbol) in zip(dict.fromkeys(kind.tolist()), looks, strict=False):
        at = np.flatnonzero(kind == title)
        texts = (f"{escaped(names[i])}: {number(score[i])} ({span(low[i], high[i])})" for i in at)
        reach = style.whiskers(score[at], low[at], high[at], shade)
        marker = {"color": shade, "size": 10, "symbol": symbol}
        traces.append(style.dots(score[at], at, title, marker=marker, error_x=reach, **style.hover(texts)))
    return figure(traces, style.metric_axis(scorer), style.rows_axis(names), 30 + style.rows_height(names))


def _fold_scores(results: Results, metric: Metric) -> dict[str, np.ndarray]:
    if len(results.design.nests) < MIN_FOLDS:
        raise InputError(f"This figure takes {MIN_FOLDS} folds; the study has {len(results.design.nests)}.")
    return {
        row.learner: row.fold_scores[metric.name]
        if metric.name in row.fold_scores
        else results.sample.scores(metric, row.predictions)
        for row in results.leaderboard
    }


def _by_fold(study: StudyLike, metric: str | None, shape: Spec) -> go.Figure:
    scorer = _metric(study.results, metric)
    scores = _fold_scores(study.results, scorer)
    if len(scores) > 1:  # the baseline lies so far off that it would squeeze the rest
        del scores[study.results.baseline.learner]
    look = {
        "x": np.concatenate(list(scores.values())),
        "y": np.repeat(np.arange(len(scores)), len(study.results.design.nests)),
        "orientation": "h",
        "line": {"color": style.BLUE, "width": 1},
        "fillcolor": style.tint(style.SKY, 0.3),
        "marker": {"color": style.tint(style.INK, 0.5), "size": 3.5},
        "hoveron": "points",
        "hoverinfo": "x",
        "showlegend": False,
        "pointpos": 0,
    }
    names = list(scores)
    return figure([look | shape], style.metric_axis(scorer), style.rows_axis(names), style.rows_height(names))


def fold_boxes(study: StudyLike, metric: str | None = None) -> go.Figure:
    """Draw each learner's scores on the outer folds as a box.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    metric : str, optional
        Any metric that suits the task. The default is the study's.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="lda,qda", repeats=1)
    >>> figure = foldwise.plots.fold_boxes(study)
    """
    return _by_fold(study, metric, {"type": "box", "boxpoints": "all", "jitter": 0.3, "width": 0.6})


def fold_densities(study: StudyLike, metric: str | None = None) -> go.Figure:
    """Draw each learner's scores on the outer folds as a density, cut off at the lowest and the highest.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    metric : str, optional
        Any metric that suits the task. The default is the study's.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="lda,qda", repeats=1)
    >>> figure = foldwise.plots.fold_densities(study)
    """
    ridge = {"type": "violin", "side": "negative", "points": "all", "jitter": 0, "spanmode": "hard"}
    drawn = _by_fold(study, metric, ridge | {"width": 1.6})
    return drawn.update_layout(yaxis_range=[drawn.layout.yaxis.range[0], -1])


def fold_scatter(study: StudyLike, metric: str | None = None, *, learners: Sequence[str] = ()) -> go.Figure:
    """Draw every two learners' scores against each other, a point a fold. The default is the best four.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    metric : str, optional
        Any metric that suits the task. The default is the study's.
    learners : list of str
        The learners to draw.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="lda,qda", repeats=1)
    >>> figure = foldwise.plots.fold_scatter(study)
    """
    results = study.results
    scores = _fold_scores(results, _metric(results, metric))
    names = [learner_in(results, name) for name in listed(learners)] or list(scores)[:_SCATTERED]
    if len(names) < 2:
        raise InputError("A scatter matrix takes at least two learners.")
    known = np.ma.masked_invalid([scores[name] for name in names]).compressed()
    ends, size = [known.min(), known.max()] if known.size else [0, 1], len(names) - 1
    traces = []
    for left, lower in combinations(range(len(names)), 2):
        cell = style.on_axes(left + 1, lower)
        points = style.dots(scores[names[left]], scores[names[lower]], size=6, opacity=0.7, hoverinfo="x+y")
        traces += [style.guide(ends, ends) | cell, points | cell]
    step = 1 / size
    layout: Spec = {}
    for i in range(size):
        across, down = [i * step, (i + 0.93) * step], [(size - i - 1) * step, (size - i - 0.07) * step]
        layout[f"xaxis{i + 1}"] = axis(
            names[i], domain=across, anchor=style.on_axes(1, size)["yaxis"], nticks=4
        )
        layout[f"yaxis{i + 1}"] = axis(names[i + 1], domain=down, anchor="x", nticks=4)
    return figure(traces, layout.pop("xaxis1"), layout.pop("yaxis1"), 130 + 130 * size, **layout)


def differences(study: StudyLike, metric: str | None = None) -> go.Figure:
    """Draw each row's score less each column's, in colour where the paired test tells them apart.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    metric : str, optional
        Any metric that suits the task. The default is the study's.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="lda,qda", repeats=1)
    >>> figure = foldwise.plots.differences(study)
    """
    results, scorer = study.results, _metric(study.results, metric)
    names = [row.learner for row in results.leaderboard]
    pairs = _differences(results, scorer)
    if not pairs:
        raise InputError("Paired differences take at least two learners.")
    shape = (len(names), len(names))
    verdicts, texts, notes = np.full(shape, np.nan), np.full(shape, "", object), np.full(shape, "", object)
    like = max((abs(pair.difference) for pair in pairs if not np.isnan(pair.difference)), default=0)
    for pair in pairs:
        for sign, first, second in ((1, pair.first, pair.second), (-1, pair.second, pair.first)):
            at, gap = (names.index(first), names.index(second)), sign * pair.difference
            verdicts[at] = np.sign(gap * scorer.sign) if pair.distinct else 0
            texts[at] = f"<b>{number(gap, like)}</b>" if pair.distinct else number(gap, like)
            low, high = sorted([sign * pair.low, sign * pair.high])
            ends = span(low, high, like)
            test = escaped(p_clause(pair.adjusted_p_value))
            notes[at] = f"{escaped(first)} less {escaped(second)}: {texts[at]} ({ends})<br>Holm's {test}"
    cells = {
        "type": "heatmap",
        "z": verdicts,
        "zmin": -1,
        "zmax": 1,
        "colorscale": _VERDICTS,
        "showscale": False,
    }
    words = {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 10, "color": style.INK}}
    trace = (
        cells | words | {"hovertext": notes, "hoverinfo": "text", "hoverongaps": False, "xgap": 2, "ygap": 2}
    )
    x = style.named_axis(names, side="top", lines=1, tickangle=-45 * (len(names) > 4))
    least = 130 + len(names) * (7 + 6 * len(number(-like, like)))
    return figure([trace], x, style.rows_axis(names, lines=1), 90 + 28 * len(names), least)
