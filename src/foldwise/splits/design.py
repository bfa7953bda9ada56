"""The nested splits of a study: rows dealt out to folds, or cut into blocks of time."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.errors import InputError
from foldwise.core.formatting import counted
from foldwise.core.task import Outcome, count_distinct

DEFAULT_FOLDS = 5
SINGLE_SPLIT_ROWS = 100_000
FEW_ROWS = 1_000  # a smaller table gets repeats, and its outer fits tune the final model
_REPEATS_UNDER = {500: 3, FEW_ROWS: 2}
_INNER_FITS_UNDER = {100: 10, 2_500: 5, 3_500: 4}  # by informative rows; more take 3, which is one inner fold
_ROWS_AN_EVENT = 10  # with a rare class, each of its rows is worth about so many
_SINGLE_SPLIT_PARTS = 7  # five to train, one to validate, one to test
# Every learner keeps a score for each tested row and class. With many classes, a single split bounds them.
_FEW_CLASSES, _MAX_SCORES = 10, 3_000_000
_MIN_UNSEEN = 0.2


@kernel
def _place_groups(
    starts: np.ndarray,
    stratum: np.ndarray,
    worth: np.ndarray,
    held: np.ndarray,
    sizes: np.ndarray,
    fold: np.ndarray,
) -> None:
    """Put each group, a run of rows, in the fold that so far has the least of that group's strata."""
    for group in range(len(starts) - 1):
        best, least = 0, np.inf
        for k in range(len(sizes)):
            load = 1e-12 * sizes[k]  # a tie goes to the smaller fold
            for row in range(starts[group], starts[group + 1]):
                load += held[k, stratum[row]] * worth[stratum[row]]
            if load < least:
                best, least = k, load
        for row in range(starts[group], starts[group + 1]):
            held[best, stratum[row]] += 1
            sizes[best] += 1
            fold[row] = best


def assign_folds(
    stratum: np.ndarray, groups: np.ndarray | None, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's fold, with every stratum spread evenly and every group kept whole."""
    fold = np.empty(len(stratum), dtype=np.int64)
    if groups is None:
        shuffled = rng.permutation(len(stratum))
        fold[shuffled[np.argsort(stratum[shuffled], kind="stable")]] = np.arange(len(stratum)) % folds
        return fold
    _, group, size = np.unique(groups, return_inverse=True, return_counts=True)
    # Large groups go first, while there are small ones left to even the folds out. The jitter lets
    # repeats differ where no two groups have the same size.
    turn = np.argsort(-size * rng.uniform(0.5, 1.0, len(size)))
    rows = np.argsort(np.argsort(turn)[group], kind="stable")
    worth = 1.0 / np.maximum(np.bincount(stratum), 1) ** 2
    starts = np.concatenate([[0], np.cumsum(size[turn])])
    placed = np.empty_like(fold)
    _place_groups(
        starts, stratum[rows].astype(np.int64), worth, np.zeros((folds, len(worth))), np.zeros(folds), placed
    )
    fold[rows] = placed
    return fold


def time_blocks(times: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Number blocks of time that end near cumulative `fractions` of the rows. Equal times stay together."""
    _, moment, size = np.unique(times, return_inverse=True, return_counts=True)
    if len(size) <= len(fractions) + 1:
        return moment
    middle = (np.cumsum(size) - size / 2) / len(times)
    return np.unique(np.searchsorted(fractions, middle), return_inverse=True)[1][moment]


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers to train on and to test on, each in rising order."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class OuterFold:
    """An outer split, and the inner splits that make every choice for it without its test rows."""

    outer: Split
    inner: tuple[Split, ...]
    repeat: int
    fold: int


@dataclass(frozen=True, eq=False)
class Design:
    """Every split of a study. `final` are those that tune the model that is fitted on all rows.

    They test the same rows as the outer splits, except in a single split, whose validation rows come first.
    """

    kind: Literal["folds", "time", "single"]
    nests: tuple[OuterFold, ...]
    final: tuple[Split, ...]
    groups: np.ndarray | None = None
    in_time: bool = False
    notes: tuple[str, ...] = ()

    @property
    def repeats(self) -> int:
        return self.nests[-1].repeat + 1

    @property
    def folds(self) -> int:
        return len(self.nests) // self.repeats


def _fold_pairs(folds: int, count: int | None) -> list[tuple[int, int]]:
    """Pick about `count` pairs of folds, and at least one for each fold, using the folds evenly."""
    left, uses = list(combinations(range(folds), 2)), [0] * folds
    if count is None:
        return left
    pairs: list[tuple[int, int]] = []
    while left and (len(pairs) < count or not all(uses)):
        pairs.append(pair := min(left, key=lambda pair: uses[pair[0]] + uses[pair[1]]))
        left.remove(pair)
        for fold in pair:
            uses[fold] += 1
    return pairs


def shared_folds(
    assignments: list[np.ndarray],
    groups: np.ndarray | None = None,
    inner_fits: int | None = None,
    inner_final: bool = False,
) -> Design:
    """Nest on given folds, one assignment a repeat: inside outer fold i, the inner folds are the others.

    Given `inner_fits`, only so many pairs of folds are left out together. With `inner_final` those fits tune
    the final model too, so that an outer fit needs only the one candidate that its fold chose.
    """
    nests, final = [], []
    for repeat, fold in enumerate(assignments):
        tests = [np.flatnonzero(fold == i) for i in range(fold.max() + 1)]
        inner: dict[tuple[int, int], Split] = {}
        for i, j in _fold_pairs(len(tests), inner_fits):
            train = np.flatnonzero((fold != i) & (fold != j))
            inner[i, j], inner[j, i] = Split(train, tests[j]), Split(train, tests[i])
        for i, test in enumerate(tests):
            outer = Split(np.flatnonzero(fold != i), test)
            nests.append(
                OuterFold(outer, tuple(inner[pair] for pair in sorted(inner) if pair[0] == i), repeat, i)
            )
            final.append(next(inner[pair] for pair in inner if pair[1] == i) if inner_final else outer)
    return Design("folds", tuple(nests), tuple(final), groups)


def _forward(rows: np.ndarray, block: np.ndarray, at: int, groups: np.ndarray | None, seed: int) -> Split:
    """Train on the `rows` before block `at`, and test on those in it, with no group on both sides."""
    train, test = rows[block[rows] < at], rows[block[rows] == at]
    if groups is None or not len(test):
        return Split(train, test)
    unseen = ~np.isin(groups[test], groups[train])
    if unseen.mean() < _MIN_UNSEEN:  # a panel: some subjects must give up their past to be tested
        known = np.random.default_rng([seed, at]).permutation(np.unique(groups[test[~unseen]]))
        unseen |= np.isin(groups[test], known[: max(1, round(_MIN_UNSEEN * len(known)))])
    return Split(train[~np.isin(groups[train], groups[test[unseen]])], test[unseen])


def _forward_design(times: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> Design:
    """Cut time into `folds` + 2 blocks: the first only trains, and the second only trains and tunes."""
    block = time_blocks(times, np.arange(1, folds + 2) / (folds + 2))
    nests: list[OuterFold] = []
    for at in range(2, block.max() + 1):
        outer = _forward(np.arange(len(times)), block, at, groups, seed)
        inner = [_forward(outer.train, block, before, groups, seed) for before in range(1, at)]
        if usable := tuple(split for split in inner if len(split.train) > 1 and len(split.test)):
            nests.append(OuterFold(outer, usable, 0, len(nests)))
    if not nests:
        raise InputError(
            f"Cannot make folds forward in time from {counted(len(np.unique(times)), 'distinct time')}: it "
            "takes at least three periods, to train, to tune and to test. Choose a finer time column."
        )
    notes = (f"The times allow {counted(len(nests), 'fold')}, not {folds}.",) if len(nests) < folds else ()
    return Design("time", tuple(nests), tuple(nest.outer for nest in nests), groups, True, notes)


def _single_design(stratum: np.ndarray, groups: np.ndarray | None, parts: int, seed: int) -> Design:
    """One fit is tuned on the validation rows and scored on the test rows."""
    part = assign_folds(stratum, groups, parts, np.random.default_rng(seed))
    train = np.flatnonzero(part > 1)
    inner, outer = (Split(train, np.flatnonzero(part == held)) for held in (0, 1))
    return Design("single", (OuterFold(outer, (inner,), 0, 0),), (inner, outer), groups)


def _possible_folds(outcome: Outcome, groups: np.ndarray | None) -> tuple[int, str]:
    """Return the most folds that can each be scored, and what sets that limit."""
    unit, task = "row" if groups is None else "group", outcome.task
    groups = np.arange(len(outcome)) if groups is None else groups
    total, scarce = count_distinct(groups), task.minority(outcome, groups)
    return min(
        (total if unit == "group" else total // 2, f"the table has only {counted(total, unit)}"),
        (scarce, f"the {task.minority_name} has only {counted(scarce, unit)}"),
    )


def informative_rows(outcome: Outcome, groups: np.ndarray | None) -> float:
    """Return how many independent rows of even classes would tell about as much as these do."""
    units = np.arange(len(outcome)) if groups is None else groups
    scarce = outcome.task.minority(outcome, units) * outcome.task.n_contrasts
    return max(min(count_distinct(units), _ROWS_AN_EVENT * scarce, outcome.effective_rows), 1)


def draw_design(
    outcome: Outcome,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
) -> Design:
    """Draw the splits that suit the rows. `groups` are whole numbers; `times` need only be in order."""
    wanted = folds or DEFAULT_FOLDS
    if times is not None:
        design = _forward_design(times, groups, wanted, seed)
        unrepeated = ("Folds forward in time cannot be redrawn, so they ran once.",) * ((repeats or 1) > 1)
        return replace(design, notes=design.notes + unrepeated)
    possible, limit = _possible_folds(outcome, groups)
    if possible < 3:
        raise InputError(f"Cannot make 3 folds, the fewest that tuning needs: {limit}.")
    stratum = outcome.strata()
    long = len(outcome) > SINGLE_SPLIT_ROWS and possible >= 100 * _SINGLE_SPLIT_PARTS
    shares = len(outcome) * outcome.n_classes / _MAX_SCORES if outcome.n_classes > _FEW_CLASSES else 0
    if (long or (shares > 1 and groups is None)) and not (folds or repeats):
        parts = max(_SINGLE_SPLIT_PARTS, math.ceil(4 * shares))
        return _single_design(stratum, groups, parts, seed)
    repeats = repeats or next((n for rows, n in _REPEATS_UNDER.items() if len(outcome) < rows), 1)
    rng, inner_fits = np.random.default_rng(seed), None
    if folds is None:
        informative = informative_rows(outcome, groups)
        inner_fits = next((n for rows, n in _INNER_FITS_UNDER.items() if informative < rows), 3)
    assignments = [assign_folds(stratum, groups, min(wanted, possible), rng) for _ in range(repeats)]
    design = shared_folds(assignments, groups, inner_fits, folds is None and len(outcome) >= FEW_ROWS)
    fewer = (f"There are {possible} folds, not {wanted}, because {limit}.",) * (possible < wanted)
    return replace(design, notes=fewer)


def draw_holdout(
    outcome: Outcome, fraction: float, groups: np.ndarray | None, times: np.ndarray | None, seed: int
) -> Split:
    """Set aside about `fraction` of the rows: the latest if there are times, else stratified whole groups."""
    if not isinstance(fraction, float) or not 0 < fraction < 1:
        raise InputError(f"holdout must be a fraction between 0 and 1, such as 0.2; got {fraction!r}.")
    rng = np.random.default_rng([seed, 1])
    if times is not None:
        split = _forward(np.arange(len(times)), time_blocks(times, np.array([1 - fraction])), 1, groups, seed)
    else:
        if groups is None:
            shuffled = rng.permutation(len(outcome))
            held = np.zeros(len(outcome), dtype=bool)
            due = np.floor(np.arange(len(outcome) + 1) * fraction + 0.5)
            held[shuffled[np.argsort(outcome.strata()[shuffled], kind="stable")]] = np.diff(due) > 0
        else:
            parts = min(100, len(np.unique(groups)))
            part = rng.permutation(parts)[assign_folds(outcome.strata(), groups, parts, rng)]
            cumulative = np.cumsum(np.bincount(part)) / len(part)
            held = part <= np.abs(cumulative - fraction).argmin()
        split = Split(np.flatnonzero(~held), np.flatnonzero(held))
    if not (len(split.train) and len(split.test)):
        raise InputError(
            f"A holdout of {fraction:g} leaves no rows on one side. Use another fraction, or none."
        )
    return split
