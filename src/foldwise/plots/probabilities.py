"""Figures of predicted probabilities. `learners` defaults to the whole procedure, `label` to the positive."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from foldwise import metrics
from foldwise.core.formatting import significant
from foldwise.core.options import listed
from foldwise.plots import style
from foldwise.plots.held_out import Scored, class_number, class_title, held_out, one_class, scored_sets
from foldwise.plots.style import Spec, axis, figure, guide, unit_axis
from foldwise.validation.assessment import Assessment

_IN_USE = "threshold in use"
_RATES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}


def _curves(curves: list[tuple[str, Any, Any]]) -> list[Spec]:
    return [
        style.series(number, *style.thinned(np.asarray(x), np.asarray(y)), name)
        for number, (name, x, y) in enumerate(curves)
    ]


def _in_use(points: list[tuple[float, float]]) -> list[Spec]:
    """Mark the points of some curves that their thresholds give."""
    return [style.dots([x for x, _ in points], [y for _, y in points], _IN_USE, style.INK)] if points else []


def _threshold_line(found: Assessment, k: int, ends: list[float]) -> list[Spec]:
    if k != found.task.positive or "labels" not in found.reads:
        return []
    used = found.decision.threshold
    return [guide([used, used], ends, f"{_IN_USE} ({significant(used, 3)})", "solid")]


def _height(curves: Sequence[object]) -> int:
    """Leave room for a legend of long names."""
    return 340 + 20 * max(len(curves) - 2, 0)


def roc(study: Scored, learners: Sequence[str] | None = None, *, label: Any = None) -> go.Figure:
    """Draw held-out ROC curves: one a learner, or one for each of the six largest classes.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.
    learners : list of str, optional
        Learners of the study, or columns that were evaluated. The default is the whole procedure.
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
    curves, sets = [], scored_sets(study, learners, label)
    for own in sets:
        curve = metrics.roc(score=own.score, **own.hits).curve
        curves.append((own.name, 1 - curve.specificity, curve.sensitivity))
    used = [(1 - own.used["specificity"], own.used["sensitivity"]) for own in sets if own.used]
    traces = [*_curves(curves), guide([0, 1], [0, 1], "chance"), *_in_use(used)]
    return figure(
        traces, unit_axis("False alarms (1 − specificity)"), unit_axis("Sensitivity"), _height(curves)
    )


def precision_recall(study: Scored, learners: Sequence[str] | None = None, *, label: Any = None) -> go.Figure:
    """Draw precision against recall, as `roc` draws its curves.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.
    learners : list of str, optional
        Learners of the study, or columns that were evaluated. The default is the whole procedure.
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
    curves, prevalences, sets = [], set(), scored_sets(study, learners, label)
    for own in sets:
        found = metrics.precision_recall(score=own.score, **own.hits)
        recall, precision = found.curve.recall.to_numpy(), found.curve.precision.to_numpy()
        # Steps, since precision does not run straight between two cuts.
        curves.append((own.name, np.append(0, np.repeat(recall, 2)[:-1]), np.repeat(precision, 2)))
        prevalences.add(found.prevalence)
    chance = [guide([0, 1], [*prevalences] * 2, "chance")] if len(prevalences) == 1 else []
    used = [(own.used["sensitivity"], own.used["ppv"]) for own in sets if own.used]
    return figure(
        [*_curves(curves), *chance, *_in_use(used)],
        unit_axis("Recall (sensitivity)"),
        unit_axis("Precision (PPV)"),
        _height(curves),
    )


def thresholds(study: Scored, learner: str | None = None, *, label: Any = None) -> go.Figure:
    """Draw sensitivity, specificity and the predictive values against the threshold, and mark the model's.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.
    learner : str, optional
        A learner of the study, or a column that was evaluated. The default is the whole procedure.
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
    found = held_out(study, learner, "probabilities")
    task, k, cuts = found.task, class_number(found.task, label), np.arange(1, 100) / 100
    score = found.prediction.values[:, k]
    table = metrics.threshold_table(score=score, thresholds=cuts, **one_class(found.truth, k))
    traces = _curves([(title, cuts, table[name]) for name, title in _RATES.items()])
    traces += _threshold_line(found, k, [0, 1])
    return figure(traces, unit_axis(f"Threshold for {class_title(task, k)}"), unit_axis("Proportion of rows"))


def decision_curve(study: Scored, learners: Sequence[str] | None = None, *, label: Any = None) -> go.Figure:
    """Draw the net benefit of acting on the probabilities, beside acting on every row or on none.

    Parameters
    ----------
    study : Study, Validation or Evaluation
        What `foldwise.compare`, `validate` or `evaluate` returned.
    learners : list of str, optional
        Learners of the study, or columns that were evaluated. The default is the whole procedure.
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
    found = held_out(study, *listed(learners)[:1])
    task, k = found.task, class_number(found.task, label)
    tables = {
        own.name: metrics.decision_curve(probability=own.score, **own.hits)
        for own in scored_sets(study, learners, task.classes[k], "probabilities")
    }
    first = next(iter(tables.values()))
    traces = [
        *_curves([(learner, table.threshold, table.net_benefit) for learner, table in tables.items()]),
        guide(first.threshold, first.treat_all, "act on all"),
        guide([0, 1], [0, 0], "act on none", "dot"),
    ]
    top = max(first.treat_all.max(), *(table.net_benefit.max() for table in tables.values()), 1e-3)
    return figure(
        traces + _threshold_line(found, k, [-0.2 * top, 1.1 * top]),
        unit_axis(f"Threshold for {class_title(task, k)}"),
        axis("Net benefit", range=[-0.2 * top, 1.1 * top]),
    )
