"""The metrics that a study can rank by."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from foldwise.core import losses
from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.prediction import Prediction
from foldwise.core.survival import Survival
from foldwise.core.task import Outcome, Task, effective_size
from foldwise.metrics import concordance, counts, ordered, ranks
from foldwise.metrics.counts import Counts
from foldwise.metrics.exact import Z, clopper_pearson, newcombe
from foldwise.metrics.recalibration import calibration_intercept, calibration_slope

Scorer = Callable[[Outcome, Prediction], np.ndarray]
Limits = Callable[[float, "HeldOutRows"], tuple[float, float]]
Reads = Literal["ranks", "probabilities", "labels", "values"]

ONE_CLASS = "the rows are all of one class"
HEAVY_NEGATIVES = "too few negative rows stand for too many"
_UNFOLLOWED = "no row has an event by the horizon, or none is followed that long without one"
_CONSTANT = "the truth is constant"
_ALIASES = {
    "roc_auc": "auc",
    "pr_auc": "average_precision",
    "logloss": "log_loss",
    "recall": "sensitivity",
    "precision": "ppv",
    "expected_cost": "cost",
    "spearman": "rank_correlation",
    "c_index": "concordance",
    "harrell_c": "concordance",
    "uno_c": "uno_concordance",
    "ranked_probability_score": "rps",
}


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """All the rows behind a mean of `folds` scores. Each counts as `worth` of an independent row."""

    truth: Outcome
    prediction: Prediction
    worth: float
    folds: int

    def sizes(self, classes: Iterable[int], outside: bool = False) -> np.ndarray:
        """Return the worth of the rows of each class, or of those `outside` it."""
        y, weights = self.truth.y, self.truth.weights
        if weights is None:
            inside = self.truth.class_counts()[list(classes)]
            return self.worth * (len(y) - inside if outside else inside)
        return self.worth * np.array([effective_size(weights[(y == k) != outside]) for k in classes])

    @property
    def counts(self) -> Counts:
        """The worth of each class's rows, and of those that were given its label."""
        counts, actual = Counts.of(self.truth, self.prediction), self.sizes(range(self.truth.n_classes))
        return replace(counts, actual=actual, called=counts.called * self.rows / len(self.truth))

    @property
    def rows(self) -> float:
        """The worth of all the rows."""
        return self.worth * self.truth.effective_rows


@dataclass(frozen=True)
class Metric:
    """A score with its direction, its range, and what its uncertainty is made from.

    Attributes
    ----------
    sign : int
        1 if higher is better, else -1.
    score : callable (truth, prediction)
        One value for each candidate. NaN is undefined, for the reason in `undefined`.
    influence : callable (truth, prediction)
        Each row's part in the error of one defined score, so that the squares add up to its variance.
    limits : callable (score, tested), or None
        A 95% interval from counts alone.
    routine : bool
        Whether a study reports it without being asked.
    ordinal : bool
        Whether a constant prediction gets the same score on any rows, which is then certain.
    """

    name: str
    title: str
    reads: Reads
    sign: int
    bounds: tuple[float, float]
    score: Scorer
    influence: Scorer
    limits: Limits | None = None
    undefined: str = ONE_CLASS
    routine: bool = True
    ordinal: bool = False


def _auc_limits(area: float, tested: HeldOutRows) -> tuple[float, float]:
    classes = ranks.judged_classes(tested.truth)
    return newcombe(area, tested.sizes(classes), tested.sizes(classes, outside=True), tested.folds)


def _precision_limits(area: float, tested: HeldOutRows) -> tuple[float, float]:
    """Treat average precision as a proportion of the positives."""
    positives = tested.sizes(ranks.judged_classes(tested.truth))
    n = len(positives) ** 2 / (1 / positives).sum()
    return clopper_pearson(n * area, n)


def _correlation_limits(correlation: float, tested: HeldOutRows) -> tuple[float, float]:
    """Use Fisher's transform, from a correlation that is held short of what so few rows cannot show."""
    most = 1 - 1 / (tested.rows + 1)
    centre, half = (
        np.arctanh(np.clip(correlation, -most, most)),
        Z / np.sqrt(max(tested.rows - 3 * tested.folds, 1)),
    )
    return min(correlation, np.tanh(centre - half)), max(correlation, np.tanh(centre + half))


def _binomial_limits(trials: Callable[[Counts], float], lowest: float = 0) -> Limits:
    """Treat a score between `lowest` and 1 as a proportion of so many trials."""

    def limits(score: float, tested: HeldOutRows) -> tuple[float, float]:
        n = trials(tested.counts)
        low, high = clopper_pearson(n * (score - lowest) / (1 - lowest), n)
        return lowest + (1 - lowest) * low, lowest + (1 - lowest) * high

    return limits


def _worst(formula: Callable[[Counts], np.ndarray], tested: HeldOutRows) -> float:
    """Return the lowest score with one class's error rate at its upper limit.

    Under weights, a sample often lacks the few heavy errors that would decide the score.
    """
    found = Counts.of(tested.truth, tested.prediction)
    present = np.flatnonzero(found.actual).tolist()
    return np.fmin.reduce(
        [
            formula(found.with_errors(k, 1 - clopper_pearson(n * found.hits[k] / found.actual[k], n)[0]))
            for k, n in zip(present, tested.sizes(present), strict=True)
        ]
    )


def _of_labels(
    name: str,
    title: str,
    formula: Callable[[Counts], np.ndarray],
    trials: Callable[[Counts], float],
    undefined: str = ONE_CLASS,
    lowest: float = 0,
) -> Metric:
    def score(truth: Outcome, prediction: Prediction) -> np.ndarray:
        return formula(Counts.of(truth, prediction))

    def limits(score: float, tested: HeldOutRows) -> tuple[float, float]:
        low, high = _binomial_limits(trials, lowest)(score, tested)
        return (low if tested.truth.weights is None else np.fmin(low, _worst(formula, tested))), high

    influence = partial(counts.jackknife_influence, formula)
    return Metric(name, title, "labels", 1, (lowest, 1), score, influence, limits, undefined)


def _of_rate(name: str, title: str, undefined: str) -> Metric:
    return _of_labels(name, title, partial(counts.rate, name), partial(counts.rate_trials, name), undefined)


def _of_losses(name: str, title: str, reads: Reads, loss: Scorer, mistake: float = 0) -> Metric:
    """Average a loss. `mistake` is the loss of a plain mistake, which a few rows may well not show."""

    def limits(score: float, tested: HeldOutRows) -> tuple[float, float]:
        return score, max(score, mistake * clopper_pearson(0, tested.rows)[1])

    return Metric(
        name,
        title,
        reads,
        -1,
        (0, np.inf),
        lambda truth, prediction: truth.mean(loss(truth, prediction)),
        lambda truth, prediction: losses.mean_influence(truth, loss(truth, prediction)),
        limits,
    )


def _of_calibration(
    name: str, fit: Callable[..., tuple[float, np.ndarray]], ideal: float, undefined: str
) -> Metric:
    """Rank by the distance of a calibration coefficient from its ideal."""

    def distance(*given: Any) -> float:
        return abs(fit(*given)[0] - ideal)

    def influence(*given: Any) -> np.ndarray:
        value, parts = fit(*given)
        return np.sign(value - ideal) * parts

    title = f"distance of the {name.replace('_', ' ')} from {ideal:g}"
    scorers = partial(ranks.each_candidate, distance), partial(ranks.each_class, influence)
    return Metric(name, title, "probabilities", -1, (0, np.inf), *scorers, None, undefined, routine=False)


def _expected_cost(costs: np.ndarray) -> Metric:
    return _of_losses("cost", "expected cost", "labels", lambda t, p: costs[t.y, p.labels], costs.max())


def _net_benefit(threshold: float) -> Metric:
    """True positives a row, less false positives at the odds of `threshold`."""

    def benefits(truth: Outcome, prediction: Prediction) -> np.ndarray:
        worth = np.where(truth.y == truth.task.positive, 1, -threshold / (1 - threshold))
        return worth * (prediction.labels == truth.task.positive)

    mean = _of_losses("net_benefit", "net benefit", "labels", benefits)
    return replace(mean, sign=1, bounds=(-threshold / (1 - threshold), 1), limits=None, routine=False)


def _of_concordance(name: str, title: str, uno: bool) -> Metric:
    def limits(score: float, tested: HeldOutRows) -> tuple[float, float]:
        n = 3 * tested.sizes([1])[0]  # an event's rank among many varies as a mean of three trials does
        return clopper_pearson(n * score, n)

    scorers = partial(concordance.concordance, uno), partial(concordance.influence, uno)
    undefined = "no event" + " by the horizon" * uno + " is outlasted by another row"
    return Metric(name, title, "ranks", 1, (0, 1), *scorers, limits, undefined, ordinal=True)


def _at_horizon(metric: Metric) -> Metric:
    """Apply a metric of two classes to the rows whose status at the horizon is known, by their weights."""

    def score(truth: Outcome, prediction: Prediction) -> np.ndarray:
        rows, known = truth.known
        if not len(known):
            return np.full(prediction.values.shape[:-2], np.nan)
        return metric.score(known, prediction.take(rows))

    def influence(truth: Outcome, prediction: Prediction) -> np.ndarray:
        (rows, known), parts = truth.known, np.zeros(len(truth))
        parts[rows] = metric.influence(known, prediction.take(rows)) if len(known) else 0
        return parts

    def limits(score: float, tested: HeldOutRows) -> tuple[float, float]:
        rows, known = tested.truth.known
        own = replace(tested, truth=known, prediction=tested.prediction.take(rows))
        return metric.limits(score, own) if metric.limits and len(known) else (score, score)

    undefined = _UNFOLLOWED if metric.undefined == ONE_CLASS else f"{metric.undefined}, or {_UNFOLLOWED}"
    return replace(metric, score=score, influence=influence, limits=limits, undefined=undefined)


_OF_TIMES = (
    _of_concordance("concordance", "Harrell's C", uno=False),
    _of_concordance("uno_concordance", "Uno's C", uno=True),
)
_METRICS = (
    *_OF_TIMES,
    _of_losses("rps", "RPS", "probabilities", ordered.ranked_losses, mistake=0.25),
    Metric(
        "weighted_kappa",
        "weighted kappa",
        "labels",
        1,
        (-1, 1),
        ordered.weighted_kappa,
        ordered.kappa_influence,
        _binomial_limits(lambda c: c.called.sum(), lowest=-1),
    ),
    Metric(
        "auc",
        "AUC",
        "ranks",
        1,
        (0, 1),
        ranks.auc,
        ranks.auc_influence,
        _auc_limits,
        ordinal=True,
    ),
    Metric(
        "average_precision",
        "average precision",
        "ranks",
        1,
        (0, 1),
        partial(ranks.each_candidate, ranks.average_precision),
        partial(ranks.each_class, ranks.precision_influence),
        _precision_limits,
        f"{ONE_CLASS} or, under weights, {HEAVY_NEGATIVES}",
    ),
    _of_losses("log_loss", "log-loss", "probabilities", losses.log_losses, mistake=2),
    _of_losses("brier", "Brier score", "probabilities", losses.brier_losses, mistake=0.75),
    _of_labels("accuracy", "accuracy", counts.accuracy, lambda c: c.called.sum()),
    _of_labels("balanced_accuracy", "balanced accuracy", counts.balanced_accuracy, counts.balanced_trials),
    _of_labels("kappa", "kappa", counts.kappa, counts.balanced_trials, lowest=-1),
    _of_labels("mcc", "MCC", counts.mcc, counts.balanced_trials, "the labels do not vary", lowest=-1),
    _of_rate("f1", "F1", "no row is positive or was predicted so"),
    _of_rate("sensitivity", "sensitivity", "no row is positive"),
    _of_rate("specificity", "specificity", "no row is negative"),
    _of_rate("ppv", "PPV", "a class that it needs was never predicted"),
    _of_rate("npv", "NPV", "every row was given the same label"),
    replace(_of_rate("detection_rate", "detection rate", ONE_CLASS), routine=False),
    _of_calibration("calibration_slope", calibration_slope, 1, "the classes' probabilities do not overlap"),
    _of_calibration("calibration_intercept", calibration_intercept, 0, ONE_CLASS),
    Metric("rmse", "RMSE", "values", -1, (0, np.inf), losses.rmse, losses.rmse_influence),
    _of_losses("mae", "MAE", "values", losses.absolute_errors),
    Metric("r2", "R²", "values", 1, (-np.inf, 1), losses.r2, losses.r2_influence, None, _CONSTANT),
    Metric(
        "rank_correlation",
        "rank correlation",
        "values",
        1,
        (-1, 1),
        ranks.rank_correlation,
        ranks.correlation_influence,
        _correlation_limits,
        _CONSTANT,
        ordinal=True,
    ),
)
METRICS = {metric.name: metric for metric in _METRICS}


def metrics_for(task: Task, costs: np.ndarray | None = None, threshold: float = 0.5) -> dict[str, Metric]:
    """Return the metrics that suit a task, the default first.

    `costs[actual, predicted]` adds the expected cost, and `threshold` sets the odds of the net benefit.
    """
    known = METRICS | {"net_benefit": _net_benefit(threshold)}
    if costs is not None:
        known["cost"] = _expected_cost(costs)
    if isinstance(task, Survival):
        known = {name: own if own in _OF_TIMES else _at_horizon(own) for name, own in known.items()}
    elif task.classes:
        known["rank_correlation"] = replace(known["rank_correlation"], reads="ranks")
    return {name: known[name] for name in task.metrics if name in known}


def find_metric(
    name: str | None, task: Task, costs: np.ndarray | None = None, threshold: float = 0.5
) -> Metric:
    """Return the named metric, or the task's default."""
    suited = metrics_for(task, costs, threshold)
    key = next(iter(suited)) if name is None else str(name).strip().lower().replace("-", "_")
    key = _ALIASES.get(key, key)
    if key in task.metrics and key not in suited:
        raise InputError("metric: 'cost' needs the costs of mistakes. Give them too, as in cost=4:1.")
    if key not in suited:
        raise InputError(f"metric: '{name}' is not a metric for this task. Choose from {quoted(suited, 30)}.")
    return suited[key]
