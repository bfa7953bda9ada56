"""Weekdays, months and hours: whether they recur, and whether single days or months share an outcome."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from foldwise.checks.sets import codes_of, first_rows
from foldwise.checks.strength import centred_targets
from foldwise.core.task import Outcome
from foldwise.schema.date_parts import DAY, DAY_COUNT, LEVELS, DateCode, periods

_MIN_CYCLES = {"weekday": 4, "mod 7": 4, "month": 2, "mod 365": 2, "hour": 4}
_LEVEL = 0.01
_MIN_VARIANCE = 0.01  # of the outcome's, for what periods share to matter


def recurring_parts(seconds: np.ndarray, code: DateCode) -> list[str]:
    """List the parts that vary, and whose usual value comes round in several weeks, years or days."""
    seconds = np.unique(seconds[~np.isnan(seconds)])
    monthly = len(seconds) < 2 or np.median(np.diff(seconds)) >= 27 * DAY  # their weekdays mean nothing
    week, year, *day = ("mod 7", "mod 365") if code == DAY_COUNT else ("weekday", "month", "hour")
    found = []
    for part in [year] if monthly else [week, year, *day]:
        cycles = np.unique(np.unique(periods(part, seconds)) % len(LEVELS[part]), return_counts=True)[1]
        if len(cycles) > 1 and np.median(cycles) >= _MIN_CYCLES[part]:
            found.append(part)
    return found


def _comparable(outcome: Outcome) -> Outcome:
    """Return an event's residuals for its status, which depends on how long a period was followed."""
    return outcome if outcome.times is None else outcome.scored


def _explained(sets: np.ndarray, targets: np.ndarray) -> tuple[float, int]:
    """Return the sum of squares between sets that are numbered with no gap, and their number."""
    sizes = np.bincount(sets)
    return float(sum((np.bincount(sets, column) ** 2 / sizes).sum() for column in targets.T)), len(sizes)


def _adds(coarse: np.ndarray, fine: np.ndarray, targets: np.ndarray) -> bool:
    """Whether `fine` sets explain more than the `coarse` ones that hold them, by an F test."""
    (before, few), (after, many) = _explained(coarse, targets), _explained(fine, targets)
    total, added, left = float((targets**2).sum()), many - few, len(targets) - many
    if min(added, left) < 1:
        return False
    noise, outputs = max(total - after, 1e-12 * total) / left, max(targets.shape[1] - 1, 1)
    matters = total > 0 and after - before - added * noise >= _MIN_VARIANCE * total
    return bool(
        matters and fdtrc(added * outputs, left * outputs, (after - before) / added / noise) <= _LEVEL
    )


def tells_outcome(sets: np.ndarray, outcome: Outcome) -> bool:
    """Whether the outcome differs between some sets of rows."""
    return _adds(np.zeros(len(sets), dtype=np.intp), codes_of(sets), centred_targets(_comparable(outcome)))


def _sets(part: str, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's level, such as Monday, and its period, such as that one Monday."""
    counted = periods(part, seconds)
    return codes_of(counted % len(LEVELS[part])), codes_of(counted)


def are_periods_shared(parts: Sequence[str], seconds: np.ndarray, outcome: Outcome) -> bool:
    """Whether the rows of one day, month or hour are alike, so that its parts could leak it."""
    targets = centred_targets(_comparable(outcome))
    return any(_adds(*_sets(part, seconds), targets) for part in parts)


def follows_cycle(parts: Sequence[str], seconds: np.ndarray, outcome: Outcome) -> bool:
    """Whether a part tells the outcome, with each day, month or hour as one piece of evidence."""
    targets = centred_targets(_comparable(outcome))
    for levels, period in (_sets(part, seconds) for part in parts):
        means = np.column_stack([np.bincount(period, column) / np.bincount(period) for column in targets.T])
        if _adds(np.zeros(len(means), dtype=np.intp), levels[first_rows(period)], means - means.mean(axis=0)):
            return True
    return False
