"""Discrimination and calibration within each subgroup, and whether the subgroups differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from foldwise.core.prediction import Prediction
from foldwise.core.task import effective_size
from foldwise.metrics.exact import holm
from foldwise.metrics.inference import Estimate, HeldOutFolds
from foldwise.metrics.scoring import Metric
from foldwise.validation.calibration import INTERCEPT, SLOPE, TITLES, CalibrationCheck
from foldwise.validation.covariates import Levels

_MIN_EVENTS, _MIN_ROWS = 5, 20  # for a subgroup to take part in a test


@dataclass(frozen=True)
class Subgroup:
    """The rows that have one `value` of a column. `events` are its positive ones, by any horizon."""

    column: str
    value: str
    rows: int
    events: int | None
    estimates: dict[str, Estimate]


@dataclass(frozen=True)
class Heterogeneity:
    """Cochran's Q test that a metric is the same in a column's subgroups, with Holm's adjustment over all."""

    column: str
    metric: str
    p_value: float
    adjusted_p_value: float = np.nan

    @property
    def differs(self) -> bool:
        return bool(self.adjusted_p_value < 0.05)


@dataclass(frozen=True, eq=False)
class _Part:
    """Some rows, scored. `variances` are those of the figures that are tested."""

    estimates: dict[str, Estimate]
    variances: dict[str, float]
    size: float  # what those variances are about inversely proportional to; 0 if it is too small to test


def _size(sample: HeldOutFolds) -> float:
    truth = sample.truth.known[1]
    if not truth.n_classes:
        return truth.effective_rows * (len(truth) >= _MIN_ROWS)
    commonest = truth.y == truth.class_counts().argmax()
    sizes = np.array([effective_size(truth.row_weights[side]) for side in (commonest, ~commonest)])
    return float(1 / (1 / sizes).sum()) if sizes.min() >= _MIN_EVENTS and len(truth) >= _MIN_ROWS else 0.0


def _part(sample: HeldOutFolds, prediction: Prediction, metrics: Sequence[Metric], calibrated: bool) -> _Part:
    if sample.groups and not np.ptp(sample.groups[0]):  # within one centre, the rows are all that varies
        sample = replace(sample, groups=None)
    measures = {metric.name: sample.measure(metric, [prediction]) for metric in metrics}
    estimates = {name: own.estimate for name, own in measures.items()}
    variances = {metrics[0].name: measures[metrics[0].name].error ** 2}
    if calibrated and not len(sample.truth.known[1]):
        estimates |= dict.fromkeys(TITLES, Estimate(np.nan, np.nan, np.nan))
        variances |= dict.fromkeys((SLOPE, INTERCEPT), np.nan)
    elif calibrated:
        check = CalibrationCheck.of(sample, prediction)
        estimates |= check.estimates
        variances |= {
            name: check.sample.plain_error(check.statistics[name][1])[0] ** 2 for name in (SLOPE, INTERCEPT)
        }
    return _Part(estimates, variances, _size(sample))


def _q_test(parts: Sequence[_Part], name: str) -> float:
    """Return the p-value. A small subgroup's variance is a poor guess, so none may be below the typical."""
    figures = np.reshape(
        [(part.estimates[name].score, part.variances[name], part.size) for part in parts], (-1, 3)
    )
    values, variances, sizes = figures[np.isfinite(figures).all(axis=1) & (figures[:, 2] > 0)].T
    if len(values) < 2 or not variances.any():
        return np.nan
    precisions = 1 / np.maximum(variances, np.average(variances * sizes, weights=sizes) / sizes)
    return float(chdtrc(len(values) - 1, precisions @ (values - np.average(values, weights=precisions)) ** 2))


def by_subgroup(
    sample: HeldOutFolds,
    prediction: Prediction,
    columns: Mapping[str, Levels],
    metrics: Sequence[Metric],
    calibrated: bool,
) -> tuple[tuple[Subgroup, ...], tuple[Heterogeneity, ...]]:
    """Score each subgroup of one fold. The first metric is tested and, if `calibrated`, calibration too."""
    truth, subgroups, tests = sample.truth, [], []
    hits = None if truth.task.positive is None else truth.strata() == truth.task.positive
    for column, levels in columns.items():
        parts = []
        for label, members in levels.members():
            parts.append(_part(sample.where(members), prediction.take(members), metrics, calibrated))
            events = None if hits is None else int(hits[members].sum())
            subgroups.append(Subgroup(column, label, int(members.sum()), events, parts[-1].estimates))
        tests += [Heterogeneity(column, name, _q_test(parts, name)) for name in parts[0].variances]
    adjusted = holm(np.array([test.p_value for test in tests])).tolist()
    return tuple(subgroups), tuple(
        replace(t, adjusted_p_value=p) for t, p in zip(tests, adjusted, strict=True)
    )
