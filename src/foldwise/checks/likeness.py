"""Columns whose rows are as alike as one subject's are: in the other features, or in their outcome."""

from dataclasses import dataclass

import numpy as np

from foldwise.checks.case import Case, Labelled
from foldwise.checks.codes import (
    MANY_SUBJECTS,
    are_rounded,
    may_be_id,
    numbered_as_codes,
    repeating,
    spelled_as_codes,
)
from foldwise.checks.names import names_category, names_key
from foldwise.checks.profile import standardised
from foldwise.checks.sets import codes_of
from foldwise.checks.strength import ranks

_PAIRS = 500
_WITNESSES = 48
_MAX_CANDIDATES = 100
_MIN_PAIRS = 10
_FEW = 8  # subjects
_COPY = 0.02


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A column whose values repeat. `coded` says that they look like codes, and not like words."""

    column: int
    coded: bool
    dense: bool
    many: bool


def _shortlist(case: Case, columns: np.ndarray) -> np.ndarray:
    """Of very many columns of counts, keep those that fill their range most evenly, as codes do."""
    if len(columns) <= _MAX_CANDIDATES:
        return columns
    sample = case.table.values[:: len(case) // _PAIRS + 1, columns]
    places = (sample - case.profile.low[columns]) / (case.profile.high - case.profile.low)[columns]
    spread = _column_means((places - _column_means(places)) ** 2)
    return columns[np.argsort(-spread)[:_MAX_CANDIDATES]]


def _candidates(case: Case) -> list[_Candidate]:
    """List the columns that could be subjects, though their names do not say so."""
    profile, found = case.profile, []
    enough = (profile.distinct >= _FEW) & (profile.filled - profile.distinct >= _MIN_PAIRS)
    usable = repeating(case) & enough & (profile.filled >= len(case) / 2) & ~case.of_kind("ordinal")
    for j in _shortlist(case, np.flatnonzero(usable)):
        name, numeric = case.table.names[j], profile.kinds[j] == "numeric"
        if names_category(name) or not may_be_id(case, j):
            continue
        possible, dense = numbered_as_codes(case.column(j)) if numeric else (True, True)
        if possible or names_key(name):
            many = profile.distinct[j] >= max(MANY_SUBJECTS, min(np.sqrt(profile.filled[j]) / 2, 100))
            coded = spelled_as_codes(case, j) and not (numeric and are_rounded(case.column(j)))
            found.append(_Candidate(int(j), names_key(name) or coded, dense, many))
    return found


def sampled_pairs(values: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Sample pairs of rows (2, n_pairs) with the same value, and pairs with neighbouring values."""
    rows = rng.permutation(np.flatnonzero(~np.isnan(values)))
    rows = rows[np.argsort(values[rows])]
    same = np.diff(values[rows]) == 0
    within, starts = rng.permutation(np.flatnonzero(same))[:_PAIRS], np.flatnonzero(np.append(True, ~same))
    lower = rng.integers(max(1, len(starts) - 1), size=_PAIRS)
    ends, value = np.append(starts[1:], len(rows)), np.minimum([lower, lower + 1], len(starts) - 1)
    return rows[np.stack([within, within + 1])], rows[rng.integers(starts[value], ends[value])]


class _Features:
    """Some of the features, which tell how far apart two rows are. Two random rows are 1 apart in each."""

    def __init__(self, case: Case) -> None:
        rng = case.rng()
        self.columns = rng.permutation(np.flatnonzero(case.varied))[:_WITNESSES]
        self._values = case.table.values
        self._numeric = case.of_kind("numeric", "ordinal", "date")[self.columns]
        self._typical = np.ones(len(self.columns))
        strangers = rng.integers(len(case), size=(2, 2 * _PAIRS))
        self._unit = _column_means(self._differences(strangers))
        self._unit[self._unit == 0] = 1.0
        self._typical = np.maximum(_column_means(self.distances(strangers)), 1e-3)

    def _differences(self, pairs: np.ndarray) -> np.ndarray:
        left, right = (self._values[np.ix_(rows, self.columns)] for rows in pairs)
        return np.where(self._numeric, np.abs(left - right), np.sign(np.abs(left - right)))

    def distances(self, pairs: np.ndarray) -> np.ndarray:
        """Return (n_pairs, n_witnesses), NaN where a cell is blank. Outliers are capped."""
        return np.minimum(self._differences(pairs) / self._unit, 2.5) ** 2 / self._typical


def _column_means(values: np.ndarray) -> np.ndarray:
    """Average each column over its filled cells. A column with none gets 1."""
    filled = (~np.isnan(values)).sum(axis=0)
    return np.where(filled > 0, np.nansum(values, axis=0) / np.maximum(filled, 1), 1.0)


def _trends(case: Case, j: int, columns: np.ndarray) -> np.ndarray:
    """Return a column's r² with each of some others, less what so few values would give by chance."""
    sample = standardised(case.table.values[:: len(case) // (4 * _PAIRS) + 1, [j, *columns]])
    return (sample[:, 0] @ sample[:, 1:] / len(sample)) ** 2 - 1 / case.profile.distinct[j]


def _likeness(case: Case, candidate: _Candidate, clues: _Features) -> float | None:
    """Return a column's intraclass correlation over the other features, if it is that of a subject."""
    j, others = candidate.column, clues.columns != candidate.column
    within, between = (
        clues.distances(pairs)[:, others] for pairs in sampled_pairs(case.column(j), case.rng())
    )
    apart, columns = _column_means(within.T), clues.columns[others]
    if (apart > _COPY).mean() > 0.1:
        within, apart = within[apart > _COPY], apart[apart > _COPY]  # copied rows make any column look alike
    elif not candidate.dense and (apart == 0).mean() > 0.9:
        return None
    if len(apart) < _MIN_PAIRS:
        return None
    each, likeness = 1 - _column_means(within), float(1 - apart.mean())
    alike, fixed = each > 0.1, each > 0.98
    # Where most rows stand alone, a shared code may as well be a booking or an address: ask for more.
    revisited = case.profile.distinct[j] <= 2 / 3 * case.profile.filled[j]
    plausible = candidate.many and candidate.coded and revisited
    counts_visits = (within > 0).all(axis=0) & (case.profile.distinct[columns] <= len(within) / 8)
    if plausible and (fixed & (_column_means(np.sign(within)) < 0.05)).any() and counts_visits.any():
        return max(likeness, 0.0)  # a panel: one column never repeats within a value, and one never changes
    if alike.sum() < 2:
        return None
    if case.profile.kinds[j] == "numeric":  # a measurement's order carries information, and a code's none
        weights = each[alike] / (each[alike] ** 2).sum()
        if (1 - _column_means(between))[alike] @ weights > 0.5 or _trends(
            case, j, columns[alike]
        ) @ weights > 0.3:
            return None
    if plausible and _is_fingerprinted(case, j, columns[fixed]):
        return max(likeness, 0.0)
    needed = max(0.2 if plausible else 0.6, 4 * apart.std() / np.sqrt(len(apart)))
    return likeness if likeness >= needed and (candidate.many or candidate.coded) else None


def _is_fingerprinted(case: Case, j: int, fixed: np.ndarray) -> bool:
    """Whether features that never change within a value, such as age and sex, come near to naming it."""
    if len(fixed) < 2:
        return False
    prints = np.zeros(len(case), dtype=np.int64)
    for column in fixed[:8]:
        prints = codes_of(prints * len(case) + codes_of(case.column(column)))
    return bool(prints.max() + 1 >= case.profile.distinct[j] / 4)


def most_alike(case: Case) -> tuple[int, float] | None:
    """Return the column whose rows are most like one subject's, and their intraclass correlation."""
    if case.varied.sum() < 2 or not (candidates := _candidates(case)):
        return None
    clues = _Features(case)
    scores = [(candidate.column, _likeness(case, candidate, clues)) for candidate in candidates]
    return max(
        ((j, score) for j, score in scores if score is not None), key=lambda pair: pair[1], default=None
    )


def sharing_outcomes(data: Labelled) -> tuple[int, float] | None:
    """Return a column with many values whose rows share their outcome, though their features differ."""
    case, task, y = data.case, data.outcome.task, ranks(data.outcome.y)

    def disagreement(pairs: np.ndarray) -> float:
        return float(task.errors(y[pairs[0]], y[pairs[1]]).mean())

    strangers = disagreement(case.rng().integers(len(case), size=(2, 4 * _PAIRS)))
    for candidate in _candidates(case):
        if not (candidate.many and strangers) or np.isnan(case.column(candidate.column)).all():
            continue
        j = candidate.column
        within, between = sampled_pairs(case.column(j), case.rng())
        if case.groups is not None:
            within = within[:, case.groups[within[0]] != case.groups[within[1]]]
        expected = within.shape[1] * (
            strangers if strangers <= 1 else 0.5
        )  # the pairs that chance would set apart
        unordered = case.profile.kinds[j] != "numeric" or disagreement(between) > 0.5 * strangers
        if expected >= 15 and unordered and (likeness := 1 - disagreement(within) / strangers) >= 0.9:
            return j, likeness
    return None
