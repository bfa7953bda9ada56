"""From raw scores to a label in SQL, as `core.prediction` and `models.link` do it. All take named values."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from foldwise.core.prediction import (
    IMPOSSIBLE,
    LOG_HAZARDS,
    MIN_POOLED,
    TAIL_SLOPE,
    Calibration,
    Decision,
    HazardScaling,
    Isotonic,
    Platt,
    Rescaling,
)
from foldwise.core.task import Task
from foldwise.export.linear import curve_at
from foldwise.export.query import Query
from foldwise.models.linear.curves import Curve
from foldwise.models.link import AdjacentLink, CumulativeLink, HazardLink, Link, LogLink

_SMALL = "1e-5"  # below this, two terms of a series are exact, and a difference from 1 is not


def _softplus(query: Query, value: str) -> str:
    value = query.let(value)
    rest = query.let(query.exp(f"-abs({value})"))
    log = f"CASE WHEN {rest} < {_SMALL} THEN {rest} * (1 - {rest} / 2) ELSE ln(1 + {rest}) END"
    return query.let(f"{query.greatest(value, '0')} + {log}")


def hazard_scores(query: Query, log_hazard: str) -> list[str]:
    """Return the log chances of no event and of one."""
    hazard = query.let(f"exp({query.clip(log_hazard, *LOG_HAZARDS)})")
    event = f"CASE WHEN {hazard} < {_SMALL} THEN ln({hazard}) - {hazard} / 2 ELSE ln(1 - exp(-{hazard})) END"
    return [query.let(f"-{hazard}"), query.let(event)]


def _between(query: Query, score: str, low: float, high: float) -> str:
    """Return the log probability of the class that lies between two cutpoints."""
    above, below = f"{score} - {query.number(high)}", f"{query.number(low)} - {score}"
    width = query.number(np.log(-np.expm1(low - high)))
    return query.let(f"{width} - {_softplus(query, above)} - {_softplus(query, below)}")


def inverse(query: Query, scores: list[str], link: Link) -> list[str]:
    """Return what some scores predict."""
    score = scores[0]
    match link:
        case LogLink():
            return [query.let(query.exp(query.clip(score, -np.inf, np.log(link.ceiling))))]
        case HazardLink():
            return hazard_scores(query, score)
        case AdjacentLink():
            return [query.let(f"-({score} - {k}) * ({score} - {k}) / 2") for k in range(link.n_classes)]
        case CumulativeLink():
            return [_between(query, score, *ends) for ends in pairwise([-np.inf, *link.cutpoints, np.inf])]
    return scores


def _softmax(query: Query, scores: Sequence[str]) -> list[str]:
    top = query.let(query.greatest(*scores))
    parts = [query.let(query.exp(f"{score} - {top}")) for score in scores]
    total = query.total(parts)
    return [query.let(f"{part} / {total}") for part in parts]


def calibrated(query: Query, scores: list[str], calibration: Calibration) -> list[str]:
    """Return probabilities for log scores, or a value."""
    number = query.number
    match calibration:
        case Rescaling(slope=slope, intercept=intercept):
            value = f"{number(slope)} * {scores[0]} + {number(intercept)}"
            scores = [query.let(query.greatest(value, "0") if calibration.non_negative else value)]
        case Platt(slope=slope, intercepts=intercepts):
            scores = [
                query.let(f"{number(slope)} * {s} + {number(i)}")
                for s, i in zip(scores, intercepts, strict=True)
            ]
        case HazardScaling(slope=slope, intercept=intercept):
            hazard = query.clip(_softplus(query, f"{scores[1]} - {scores[0]}"), *np.exp(LOG_HAZARDS))
            scores = hazard_scores(query, f"{number(slope)} * ln({hazard}) + {number(intercept)}")
        case Isotonic():
            raw = query.let(f"{scores[1]} - {scores[0]} + {number(calibration.shift)}")
            line = curve_at(
                query, raw, Curve(calibration.raw, calibration.calibrated[:, None], np.zeros(1)), 0
            )
            scores = [query.let("0"), query.let(f"{line} + {number(TAIL_SLOPE)} * asinh({raw})")]
    return scores if len(scores) == 1 else _softmax(query, scores)


def pooled(
    query: Query,
    weights: Sequence[float],
    values: Sequence[list[str]],
    pooling: Calibration | None,
    known: np.ndarray,
) -> list[str]:
    """Average learners' predictions. `known` marks the classes that any of them saw."""
    number = query.number
    if pooling is not None:
        values = [[f"ln({query.greatest(one, number(MIN_POOLED))})" for one in own] for own in values]
    elif len(values) == 1:
        return values[0]
    sums = [
        query.total(f"{number(weight)} * {one}" for weight, one in zip(weights, outputs, strict=True))
        for outputs in zip(*values, strict=True)
    ]
    if pooling is None:
        return sums
    return calibrated(
        query, [own if seen else number(IMPOSSIBLE) for own, seen in zip(sums, known, strict=True)], pooling
    )


def _label(query: Query, label: object) -> str:
    if isinstance(label, str):
        return query.dialect.text(label)
    return query.number(label) if isinstance(label, float) else str(label).upper()


def decided(query: Query, values: list[str], decision: Decision, task: Task) -> str:
    """Return the label, in the type that the user gave it, or the value."""
    if not (labels := [_label(query, label) for label in task.labels.tolist()]):
        return values[0]
    if (k := decision.positive) is not None:
        threshold = query.number(decision.threshold)
        return f"CASE WHEN {values[k]} >= {threshold} THEN {labels[k]} ELSE {labels[1 - k]} END"
    if decision.costs is not None:
        values = [
            query.total(f"{query.number(-cost)} * {value}" for cost, value in zip(costs, values, strict=True))
            for costs in decision.costs.T
        ]
    return query.first_of(values, labels)
