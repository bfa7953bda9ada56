"""An outcome that drifts with the date of the record, or that follows its own past."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from foldwise.checks.case import FLATTERS, Clock, Inapplicable, Labelled, Order, Results
from foldwise.checks.cycles import are_periods_shared, follows_cycle, recurring_parts
from foldwise.checks.dates import date_code
from foldwise.checks.findings import Finding
from foldwise.checks.profile import standardised
from foldwise.checks.serial import autocorrelation, ranks_in_time
from foldwise.checks.sets import codes_of
from foldwise.core.task import Outcome, Regression
from foldwise.schema.date_parts import DateCode
from foldwise.splits.design import DEFAULT_FOLDS, time_blocks

_PERIODS = 8
_MAX_CLASSES = 10
_LEVEL = 0.002
_MIN_CORRELATION = 0.04


def _signals(outcome: Outcome) -> np.ndarray:
    """Return the ranks of the values, or an indicator for each common class, standardised.

    An event gives its martingale residuals, since later rows have had less time to show it.
    """
    if outcome.times is not None:
        return standardised(outcome.scored.y[:, None])
    if isinstance(outcome.task, Regression):
        return standardised(np.searchsorted(np.sort(outcome.y), outcome.y)[:, None].astype(float))
    counts = np.bincount(outcome.y)
    common = np.argsort(-counts)[: min(len(outcome.task.shown(np.arange(outcome.n_classes))), _MAX_CLASSES)]
    common = common[counts[common] >= min(20, int(counts.max()))]
    return standardised((outcome.y[:, None] == common).astype(float))


def _drift(period: np.ndarray, outcome: Outcome, groups: np.ndarray | None) -> tuple[float, float]:
    """Return the outcome's largest correlation with a stretch of time, and its Bonferroni p-value.

    A subject's rows are not independent, so the variance is also taken over groups, and the larger counts.
    """
    signals, last = _signals(outcome), period.max()
    stretches = [period, *(period <= k for k in range(last)), *(period == k for k in range(1, last))]
    groups = None if groups is None else codes_of(groups)
    strongest, surest = 0.0, 0.0
    for stretch in stretches:
        for products in signals.T * standardised(stretch.astype(float)):
            variance = max(len(period), (products**2).sum())
            if groups is not None:
                variance = max(variance, (np.bincount(groups, products - products.mean()) ** 2).sum())
            strongest = max(strongest, abs(products.mean()))
            surest = max(surest, abs(products.sum()) / np.sqrt(variance))
    return float(strongest), float(min(1.0, 2 * ndtr(-surest) * len(stretches) * signals.shape[1]))


def _can_be_scored(times: np.ndarray, outcome: Outcome) -> bool:
    """Whether folds forward in time would give at least two test periods with something to predict."""
    block = time_blocks(times, np.arange(1, DEFAULT_FOLDS + 2) / (DEFAULT_FOLDS + 2))
    varied = [len(np.unique(outcome.take(block == k).known[1].y)) > 1 for k in range(block.max() + 1)]
    return sum(varied[k] and any(varied[1:k]) for k in range(2, len(varied))) >= 2


def _needs_later_periods(times: np.ndarray, outcome: Outcome, code: DateCode) -> bool:
    """Whether a weekday, month or hour is worth having, and would leak the date under random folds."""
    parts = recurring_parts(times, code)
    return are_periods_shared(parts, times, outcome) and follows_cycle(parts, times, outcome)


def _evidence(
    clock: Clock, times: np.ndarray, outcome: Outcome, groups: np.ndarray | None, code: DateCode | None
) -> Finding | None:
    """Say how the rows depend on time, if they do."""
    name = " and ".join(f"'{column}'" for column in clock.columns)
    serial = 0.0
    if clock.series:
        in_time = ranks_in_time(_signals(outcome), times)
        serial = float(autocorrelation(in_time).max())
        steps = np.sign(np.diff(in_time[:, 0]))
        if not clock.sure and (not serial or abs(steps.sum()) == np.abs(steps).sum()):
            return None  # a record number, in a file that may be sorted by the outcome
    period = time_blocks(times, np.arange(1, _PERIODS) / _PERIODS)
    correlation, p_value = _drift(period, outcome, groups)
    evidence = {"correlation": correlation, "p_value": p_value}
    if p_value <= _LEVEL and correlation >= _MIN_CORRELATION:
        message = f"The outcome drifts with {name} (correlation {correlation:.2f} with a stretch of time)."
    elif serial >= _MIN_CORRELATION:
        message = f"The outcome follows its own past along {name} (autocorrelation {serial:.2f})."
        evidence["autocorrelation"] = serial
    elif clock.persistent and clock.sure:
        message = f"The rows form {'a' if clock.series else 'a few'} series along {name}."
    elif code and _needs_later_periods(times, outcome, code):
        message = f"The outcome follows the calendar along {name}, and rows that are near in time share it."
    else:
        return None
    return Finding("time-drift", clock.columns, "ordered", message, evidence)


def check_drift(data: Labelled) -> Results:
    """Ask for folds forward in time where the rows depend on it. A doubtful clock needs a quick fit."""
    if (clock := data.case.clock) is None:
        raise Inapplicable("no column is left to be the date of the record")
    dated = np.flatnonzero(~np.isnan(clock.times[data.rows]))
    times, outcome, groups = clock.times[data.rows][dated], data.outcome.take(dated), data.case.groups
    code = date_code(data.whole, data.whole.table.names.index(clock.name))
    if (finding := _evidence(clock, times, outcome, None if groups is None else groups[dated], code)) is None:
        return
    if not _can_be_scored(times, outcome):
        if clock.sure:
            yield replace(finding, action="noted").extended(
                "Too few periods hold more than one outcome for folds forward in time, so the score may not "
                "hold for later rows."
            )
    elif clock.sure:
        yield Order(finding, clock.times)
    elif (ratio := data.flattery(clock.columns[:1], times=clock.times)) >= FLATTERS:
        sentence = (
            f"If that is a clock, a quick fit's squared error is {ratio:.2f} times as large for later rows."
        )
        yield Order(finding.extended(sentence, error_ratio=ratio), clock.times)
