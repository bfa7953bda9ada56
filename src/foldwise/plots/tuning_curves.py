"""How each learner's score moved with its settings."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import plotly.graph_objects as go

from foldwise.core.errors import InputError
from foldwise.core.formatting import capitalised, significant
from foldwise.core.table import spread
from foldwise.explain.probe import StudyLike, learner_in
from foldwise.features.pipelines import Candidate
from foldwise.metrics.inference import defined_mean
from foldwise.models.neighbors.predictor import Neighbors
from foldwise.models.trees.forest.forest import Forest
from foldwise.plots import style
from foldwise.plots.style import Spec, axis, figure
from foldwise.tuning.selection import TuningResult

_TRAINING_ROWS = 500
_MAX_TICKS = 16
_DEFAULTS = {"link": "identity", "loss": "squared_error"}  # which a candidate leaves unsaid
_TITLES = {
    "knn n_neighbors": "Neighbours (k)",
    "cart cp": "Complexity (cp; a larger one prunes more)",
    "ctree alpha": "Significance level (alpha)",
    "bayes alpha": "Smoothing (alpha)",
    "linear C": "C (a larger one penalises less)",
    "lasso lambda_ratio": "Penalty (lambda_ratio; a larger one keeps fewer terms)",
    "kernel C": "C (a larger one penalises less)",
    "boost n_estimators": "Boosting rounds (n_estimators)",
    "svm C": "C (a larger one penalises less)",
    "c50_boost trials": "Boosting rounds (trials)",
    "xgboost n_estimators": "Boosting rounds (n_estimators)",
}


def setting_text(value: Any) -> str:
    """Write the value of a setting."""
    return significant(value, 3) if isinstance(value, float) else "none" if value is None else str(value)


def varied_settings(candidates: Sequence[Candidate]) -> list[str]:
    """Return the names of the settings in which candidates differ."""
    names = dict.fromkeys(name for candidate in candidates for name in candidate)
    return [name for name in names if len({repr(candidate.get(name)) for candidate in candidates}) > 1]


def _lines(tuned: TuningResult) -> tuple[str, list[Any], dict[str, dict[int, int]]]:
    """Return the setting to draw along, its values, and for each line the candidate at each value's place."""
    candidates, varied = tuned.spec.candidates, varied_settings(tuned.spec.candidates)
    if not varied:
        raise InputError(f"{tuned.spec.learner.name} tried one setting, so it has no tuning curve.")
    along = next((name for name in tuned.spec.learner.along if name in varied), varied[-1])
    candidates = tuple(
        {**own, **{n: own.get(n, v) for n, v in _DEFAULTS.items() if n in varied}} for own in candidates
    )
    values = list({repr(c.get(along)): c.get(along) for c in candidates}.values())
    values.sort(key=lambda value: value if isinstance(value, Real) else np.inf)
    lines: dict[str, dict[int, int]] = {}
    for number, candidate in enumerate(candidates):
        rest = [
            f"{name} {setting_text(v)}" for name, v in candidate.items() if name in varied and name != along
        ]
        lines.setdefault(", ".join(rest) or "held-out rows", {})[values.index(candidate.get(along))] = number
    return along, values, lines


def _standard_errors(curve: np.ndarray) -> np.ndarray:
    """Return the plain standard error of each candidate's mean over folds."""
    folds = (~np.isnan(curve)).sum(axis=0)
    return np.sqrt(defined_mean((curve - defined_mean(curve)) ** 2) / np.maximum(folds - 1, 1))


def _training_scores(study: StudyLike, tuned: TuningResult, ks: list[int]) -> np.ndarray | None:
    """Score nearest neighbours on their own rows, in which each row is among its own neighbours."""
    fitted = study.models[tuned.spec.learner.name].members[0].fitted
    if not isinstance(fitted.predictor, Neighbors) or not fitted.present.all():
        return None
    rows = spread(len(fitted.predictor.y), _TRAINING_ROWS)
    prediction = study.results.policy.decision.decide(fitted.predictor.own_means(ks, rows)[0])
    return study.results.policy.find(tuned.criterion).score(
        replace(fitted.predictor.outcome.take(rows), task=study.results.task), prediction
    )


def _settings_axis(title: str, values: list[Any]) -> Spec:
    shown = np.arange(0, len(values), -(-len(values) // _MAX_TICKS))
    ticks: Spec = {
        "tickangle": style.tilt([setting_text(values[i]) for i in shown]),
        "tickvals": shown,
        "ticktext": [style.wrapped(setting_text(values[i]), 14, 1) for i in shown],
    }
    return axis(
        title,
        tickfont={"size": 11, "color": style.MUTED},
        range=[-0.5, len(values) - 0.5],
        showgrid=False,
        **ticks,
    )


def tuning(study: StudyLike, learner: str | None = None, *, training: bool = True) -> go.Figure:
    """Draw the cross-validated score of each setting that a learner tried, and ring the chosen one.

    The settings are evenly spaced, in order. A tree's cp gets a line one standard error from the best.
    Nearest neighbours get their score on their own `training` rows too, which takes one more fit.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    learner : str, optional
        A learner of the study. The default is the selected one.
    training : bool
        Whether nearest neighbours get their score on their own rows too.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="cart", repeats=1)
    >>> figure = foldwise.plots.tuning(study, "cart")
    """
    results, name = study.results, learner_in(study.results, learner)
    if name not in results.tunings:
        raise InputError(f"{name} has no settings to tune. Name one of its learners.")
    tuned = results.tunings[name]
    metric = results.policy.find(tuned.criterion)
    along, values, lines = _lines(tuned)
    means, errors = defined_mean(tuned.curve), _standard_errors(tuned.curve)
    traces = []
    for number, (title, line) in enumerate(lines.items()):
        places, at = map(list, zip(*sorted(line.items()), strict=True))
        texts = (
            f"{style.escaped(along)} {style.escaped(setting_text(values[i]))}: {significant(m)}"
            for i, m in zip(places, means[at], strict=True)
        )
        trace = style.series(
            number, places, means[at], title, mode="lines+markers", marker={"size": 5}, **style.hover(texts)
        )
        if len(lines) == 1:
            trace["error_y"] = style.whiskers(
                means[at], means[at] - errors[at], means[at] + errors[at], style.SKY
            )
        traces.append(trace)
    best = tuned.final.candidate
    if along == "cp":
        top = np.nan_to_num(metric.sign * means, nan=-np.inf).argmax()
        level = means[top] - metric.sign * errors[top]
        traces.append(style.guide([-0.5, len(values) - 0.5], [level, level], "one standard error"))
    if training and along == "n_neighbors" and (own := _training_scores(study, tuned, values)) is not None:
        traces.append(style.guide(np.arange(len(values)), own, "training rows", "dot"))
    ring = {"symbol": "circle-open", "size": 15, "color": style.INK, "line": {"width": 1.5}}
    place = values.index(tuned.spec.candidates[best].get(along, _DEFAULTS.get(along)))
    traces.append(style.dots([place], [means[best]], marker=ring, hoverinfo="skip"))
    return figure(
        traces,
        _settings_axis(_TITLES.get(f"{name} {along}", along), values),
        style.metric_axis(metric),
        290 + 14 * min(len(lines), 8),
    )


def out_of_bag(source: Any, learner: str = "forest") -> go.Figure:
    """Draw a forest's out-of-bag error as its trees are added.

    Parameters
    ----------
    source : Study or fitted forest estimator
        What holds the forest.
    learner : str
        A study's forest.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> forest = foldwise.models.ForestClassifier(50).fit(frame[["x1", "x2"]], frame.y)
    >>> figure = foldwise.plots.out_of_bag(forest)
    """
    forest = getattr(source, "forest_", None)
    if isinstance(source, StudyLike):
        forest = source.models[learner_in(source.results, learner)].members[0].fitted.predictor
    if not isinstance(forest, Forest) or forest.oob_curve is None:
        raise InputError("Only a forest that is grown on bootstrap samples has an out-of-bag error.")
    trees = np.arange(1, len(forest.oob_curve) + 1)
    curve = style.line(*style.thinned(trees, forest.oob_curve), hoverinfo="x+y")
    return figure(
        [curve],
        axis("Trees"),
        axis(f"{capitalised(forest.task.error_name)}, out of bag", rangemode="tozero"),
        304,
    )
