"""Fit conformal intervals or sets on the folds that tuned a model, and measure them on the outer folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.conformal.intervals import Intervals
from foldwise.conformal.quantiles import DEFAULT_LEVEL, HeldOut
from foldwise.conformal.sets import ClassSets
from foldwise.core.prediction import Prediction
from foldwise.core.table import spread
from foldwise.metrics.exact import clopper_pearson
from foldwise.metrics.inference import Estimate
from foldwise.splits.design import Design, Split
from foldwise.tuning.dataset import Dataset
from foldwise.tuning.selection import sides

LEVELS = (0.8, DEFAULT_LEVEL, 0.95)
_MAX_ROWS = 20_000  # of a numeric target
_THIRDS = ("lowest third", "middle third", "highest third")


def _held_out(
    data: Dataset, design: Design, splits: Sequence[Split], predicted: np.ndarray
) -> tuple[np.ndarray, HeldOut]:
    """Take each row once, from the first repeat. In time, a block counts half as much as the next."""
    splits = splits[: design.folds] if design.kind == "folds" else splits
    rows = np.concatenate([split.test for split in splits])
    truth, folds = (
        data.outcome.take(rows),
        np.repeat(range(len(splits)), [len(split.test) for split in splits]),
    )
    if design.in_time:
        truth = replace(truth, weights=truth.row_weights * 0.5 ** (folds[-1] - folds))
    groups = None if design.groups is None else design.groups[rows]
    return rows, HeldOut(
        truth, predicted[: len(rows)], folds if folds[-1] else sides(splits, design.groups), groups
    )


def fit_conformal(
    data: Dataset, design: Design, nest: int | None, predicted: np.ndarray
) -> Intervals | ClassSets | None:
    """Learn from a choice's `held_out`: for one outer fold, or for all rows. A censored time has neither."""
    if data.outcome.times is not None:
        return None
    rows, held_out = _held_out(
        data, design, design.final if nest is None else design.nests[nest].inner, predicted
    )
    if data.outcome.n_classes:
        return ClassSets.of(held_out)
    few, deciles = spread(len(rows), _MAX_ROWS), data.development.distributions.points
    known = (
        data.outcome if nest is None else data.outcome.take(np.union1d(rows, design.nests[nest].outer.train))
    )
    return Intervals.of(data.table.take(rows[few]), held_out.take(few), deciles, known.non_negative)


@dataclass(frozen=True)
class Coverage:
    """How often the truth was inside at one `level`, with the mean width, or number of classes, as `size`.

    `parts` has the same for each class, or for each third of the rows by their predictions.
    """

    level: float
    covered: Estimate
    size: float
    rows: int
    parts: dict[str, Coverage]


def _coverage(level: float, held_out: HeldOut, inside: np.ndarray, sizes: np.ndarray) -> Coverage:
    covered, worth = min(float(held_out.truth.mean(inside)), 1), held_out.worth(inside)
    estimate = Estimate(covered, *clopper_pearson(covered * worth, worth))
    return Coverage(level, estimate, float(held_out.truth.mean(sizes)), len(inside), {})


def _with_parts(level: float, held_out: HeldOut, inside: np.ndarray, sizes: np.ndarray) -> Coverage:
    names, part = held_out.truth.task.classes, held_out.truth.y
    if not names:
        names, part = (
            _THIRDS,
            held_out.predicted.argsort(kind="stable").argsort() * len(_THIRDS) // len(inside),
        )
    parts = {
        name: _coverage(level, held_out.take(rows), inside[rows], sizes[rows])
        for number, name in enumerate(names)
        if len(rows := np.flatnonzero(part == number))
    }
    return replace(_coverage(level, held_out, inside, sizes), parts=parts)


def _judged(
    conformal: Intervals | ClassSets, data: Dataset, rows: np.ndarray, prediction: Prediction, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row's truth is inside, and the size of its interval or set."""
    y = data.outcome.y[rows]
    if isinstance(conformal, ClassSets):
        sets = conformal.sets(prediction, data.outcome.task, level)
        return sets[np.arange(len(y)), y], sets.sum(axis=1)
    low, high = conformal.around(data.table.take(rows), prediction.point, level)
    return (low <= y) & (y <= high), high - low


def measure_coverage(
    data: Dataset, design: Design, inner: Sequence[np.ndarray], outer: Sequence[Prediction]
) -> tuple[Coverage, ...]:
    """Measure the first repeat, given each fold's `held_out` and prediction, at the levels it allows."""
    fits = [own for nest in range(design.folds) if (own := fit_conformal(data, design, nest, inner[nest]))]
    if not fits:
        return ()
    tests, outer = [nest.outer.test for nest in design.nests[: design.folds]], outer[: design.folds]
    rows = np.concatenate(tests)
    truth, groups = data.outcome.take(rows), None if design.groups is None else design.groups[rows]
    held_out, found = HeldOut.of(truth, Prediction.joined(outer).values, groups), []
    for level in LEVELS:
        if all(isinstance(own, ClassSets) or own.distances.reaches(level) for own in fits):
            folds = [
                _judged(own, data, test, part, level)
                for own, test, part in zip(fits, tests, outer, strict=True)
            ]
            found.append(_with_parts(level, held_out, *map(np.concatenate, zip(*folds, strict=True))))
    return tuple(found)
