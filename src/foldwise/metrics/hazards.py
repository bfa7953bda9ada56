"""Cox's regression on one score, and checks that hazards are proportional."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from foldwise.core.newton import newton
from foldwise.core.risk_sets import RiskSets
from foldwise.core.task import Outcome
from foldwise.metrics.exact import Z

_MAX_STEPS = 50
_RIDGE = 1e-3  # a faint pull towards a slope of 1, which keeps that of a perfect order finite
_MAX_PERIODS, _EVENTS_A_PERIOD = 6, 25
ALL_COLUMNS = "(all)"


def cox_slope(sets: RiskSets, score: np.ndarray, emphasis: np.ndarray | None = None) -> tuple[float, float]:
    """Return the log hazard ratio of a unit of `score`, and its information. `emphasis` weighs the times."""
    x = score - score.mean()

    def derive(slope: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        found = sets.at(slope * x, emphasis)
        loss = found.loss + _RIDGE * float(slope[0] - 1) ** 2 / 2
        return loss, found.gradient @ x + _RIDGE * (slope - 1), found.information(x[:, None])[0] + _RIDGE

    def evaluate(slope: np.ndarray) -> tuple[float, Any]:
        loss, gradient, information = derive(slope)
        return loss, lambda: (gradient, gradient / information)

    slope, step = newton(evaluate, np.array([1 / max(1.0, float(x.std()))]), 1e-3, _MAX_STEPS)
    return float((slope - step)[0]), float(derive(slope)[2][0])


def by_period(outcome: Outcome, score: np.ndarray) -> pd.DataFrame:
    """Return the log hazard ratio, with its 95% interval, in periods that have about as many events each."""
    sets = RiskSets(outcome)
    count = int(np.clip(sets.counts.sum() // _EVENTS_A_PERIOD, 2, _MAX_PERIODS))
    period, lines = (np.cumsum(sets.counts) - sets.counts) * count // sets.counts.sum(), []
    for own in (period == k for k in np.unique(period)):
        slope, information = cox_slope(sets, score, own.astype(np.float64))
        reach = Z / np.sqrt(information)
        time = np.average(sets.times[own], weights=sets.counts[own])
        lines.append((time, int(sets.counts[own].sum()), slope, slope - reach, slope + reach))
    return pd.DataFrame(lines, columns=["time", "events", "slope", "low", "high"])


def proportionality(
    x: np.ndarray, outcome: Outcome, scores: np.ndarray, terms: Mapping[str, Any]
) -> pd.DataFrame:
    """Test whether the effect of each set of columns in `terms` changes with time, at a Cox fit's `scores`.

    It is Grambsch and Therneau's score test, with time on the Kaplan-Meier scale. The last row is for all.
    """
    sets, table = RiskSets(outcome), outcome.life_table
    clock = np.append(1, table.survival)[table.times.searchsorted(sets.times)]
    clock -= np.average(clock, weights=sets.deaths)
    plain, once, twice = (sets.at(scores, clock**power) for power in range(3))
    cross, trend = once.information(x), x.T @ once.gradient
    variance = twice.information(x) - cross @ np.linalg.pinv(plain.information(x), hermitian=True) @ cross
    lines = []
    for name, own in [*terms.items(), (ALL_COLUMNS, np.arange(x.shape[1]))]:
        chi2 = trend[own] @ np.linalg.pinv(variance[np.ix_(own, own)], hermitian=True) @ trend[own]
        lines.append((name, chi2, len(own), chdtrc(len(own), max(chi2, 0))))
    return pd.DataFrame(lines, columns=["column", "chi2", "df", "p_value"])
