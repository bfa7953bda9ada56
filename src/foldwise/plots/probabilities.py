"""Figures of predicted probabilities. `learners` defaults to the whole procedure, `label` to the positive."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from foldwise import metrics
from foldwise.core.task import Multiclass
from foldwise.explain.probe import StudyLike, learner_in
from foldwise.plots import style
from foldwise.plots.held_out import class_number, class_title, held_out, one_class, scored_sets
from foldwise.plots.style import Spec, axis, figure, guide, unit_axis

_RATES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}


def _curves(curves: list[tuple[str, Any, Any]]) -> list[Spec]:
    return [
        style.series(number, *style.thinned(np.asarray(x), np.asarray(y)), name)
        for number, (name, x, y) in enumerate(curves)
    ]


def _height(curves: Sequence[object]) -> int:
    """Leave room for a legend of long names."""
    return 340 + 20 * max(len(curves) - 2, 0)


def roc(study: StudyLike, learners: Sequence[str] | None = None, *, label: Any = None) -> go.Figure:
    """Draw out-of-fold ROC curves: one a learner, or one for each of the six largest classes.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    learners : list of str, optional
        Learners of the study. The default is the whole procedure.
    label : label, optional
        The class to set against the rest. The default is the positive class.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.roc(study)
    """
    curves = []
    for name, hit, score in scored_sets(study.results, learners, label):
        curve = metrics.roc(score=score, **hit).curve
        curves.append((name, 1 - curve.specificity, curve.sensitivity))
    traces = [*_curves(curves), guide([0, 1], [0, 1], "chance")]
    return figure(
        traces, unit_axis("False alarms (1 − specificity)"), unit_axis("Sensitivity"), _height(curves)
    )


def precision_recall(
    study: StudyLike, learners: Sequence[str] | None = None, *, label: Any = None
) -> go.Figure:
    """Draw precision against recall, as `roc` draws its curves.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    learners : list of str, optional
        Learners of the study. The default is the whole procedure.
    label : label, optional
        The class to set against the rest. The default is the positive class.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.precision_recall(study)
    """
    curves, prevalences = [], set()
    for name, hit, score in scored_sets(study.results, learners, label):
        found = metrics.precision_recall(score=score, **hit)
        recall, precision = found.curve.recall.to_numpy(), found.curve.precision.to_numpy()
        # Steps, since precision does not run straight between two cuts.
        curves.append((name, np.append(0, np.repeat(recall, 2)[:-1]), np.repeat(precision, 2)))
        prevalences.add(found.prevalence)
    chance = [guide([0, 1], [*prevalences] * 2, "chance")] if len(prevalences) == 1 else []
    return figure(
        [*_curves(curves), *chance],
        unit_axis("Recall (sensitivity)"),
        unit_axis("Precision (PPV)"),
        _height(curves),
    )


def calibration(study: StudyLike, learner: str | None = None, *, label: Any = None) -> go.Figure:
    """Draw how often a class occurs against its probability. Of many, the default is the predicted class.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    learner : str, optional
        A learner of the study. The default is the whole procedure.
    label : label, optional
        The class to set against the rest. The default is the positive class.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.calibration(study)
    """
    task = study.results.task
    truth, prediction = held_out(study.results, learner)
    if label is None and isinstance(task, Multiclass):
        hit, score = (
            one_class(truth, prediction.labels),
            prediction.values[np.arange(len(truth)), prediction.labels],
        )
        titles = "Probability of the predicted class", "Proportion that were right"
    else:
        k = class_number(task, label)
        hit, score = one_class(truth, k), prediction.values[:, k]
        titles = f"Probability of {class_title(task, k)}", "Proportion observed"
    bins = int(np.clip(len(truth) // 30, 3, 10))
    curve = metrics.calibration(probability=score, **hit, bins=bins).curve
    texts = (
        f"{b.rows:,} rows: predicted {b.predicted:.1%}, observed {b.observed:.1%}" for b in curve.itertuples()
    )
    reach = style.whiskers(curve.observed, curve.low, curve.high, style.SKY)
    points = style.dots(
        curve.predicted, curve.observed, "bins of rows", size=8, error_y=reach, **style.hover(texts)
    )
    return figure([points, guide([0, 1], [0, 1], "perfect")], unit_axis(titles[0]), unit_axis(titles[1]))


def thresholds(study: StudyLike, learner: str | None = None, *, label: Any = None) -> go.Figure:
    """Draw sensitivity, specificity and the predictive values against the threshold, and mark the model's.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    learner : str, optional
        A learner of the study. The default is the whole procedure.
    label : label, optional
        The class to set against the rest. The default is the positive class.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.thresholds(study)
    """
    results, task = study.results, study.results.task
    k = class_number(task, label)
    truth, prediction = held_out(results, learner)
    cuts = np.arange(1, 100) / 100
    table = metrics.threshold_table(score=prediction.values[:, k], thresholds=cuts, **one_class(truth, k))
    traces = _curves([(title, cuts, table[name]) for name, title in _RATES.items()])
    if k == task.positive:
        used = results.decision(learner_in(results, learner)).threshold
        traces.append(guide([used, used], [0, 1], dash="solid"))
    return figure(traces, unit_axis(f"Threshold for {class_title(task, k)}"), unit_axis("Proportion of rows"))


def decision_curve(
    study: StudyLike, learners: Sequence[str] | None = None, *, label: Any = None
) -> go.Figure:
    """Draw the net benefit of acting on the probabilities, beside acting on every row or on none.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    learners : list of str, optional
        Learners of the study. The default is the whole procedure.
    label : label, optional
        The class to set against the rest. The default is the positive class.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> figure = foldwise.plots.decision_curve(study)
    """
    task = study.results.task
    k = class_number(task, label)
    tables = {
        learner: metrics.decision_curve(probability=score, **hit)
        for learner, hit, score in scored_sets(study.results, learners, task.classes[k])
    }
    first = next(iter(tables.values()))
    traces = [
        *_curves([(learner, table.threshold, table.net_benefit) for learner, table in tables.items()]),
        guide(first.threshold, first.treat_all, "act on all"),
        guide([0, 1], [0, 0], "act on none", "dot"),
    ]
    top = max(first.treat_all.max(), *(table.net_benefit.max() for table in tables.values()), 1e-3)
    return figure(
        traces,
        unit_axis(f"Threshold for {class_title(task, k)}"),
        axis("Net benefit", range=[-0.2 * top, 1.1 * top]),
    )
