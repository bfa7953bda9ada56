"""The columns whose distribution in new rows is not what it was in training."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
lazy from scipy.stats import hypergeom

from foldwise.core.formatting import significant
from foldwise.core.table import Column
from foldwise.schema.distributions import N_POINTS, Distributions, Sample
from foldwise.schema.schema import Schema

_LEVEL = 0.025  # for all the comparisons together
_MIN_EFFECT = 0.2  # Cohen's h, which a quarter of a standard deviation gives at the median


@dataclass(frozen=True)
class Shift:
    """A column's plainest change: the proportion of rows that meet a `condition`, in training and now."""

    column: str
    message: str
    condition: str
    training: float
    now: float


def _condition(column: Column, point: float | None) -> str:
    if point is None:
        return "missing or unseen" if column.levels else "missing"
    if column.levels:
        level = column.levels[int(np.clip(point, 0, len(column.levels) - 1))]
        return f"{'above ' * (column.kind == 'ordinal')}'{level}'"
    if column.kind == "date":
        return f"after {np.datetime64(int(np.clip(point, -6e10, 2e11)), 's').astype('M8[D]')}"
    written = significant(point, 10)
    return f"longer than {written} characters" if column.kind == "text" else f"above {written}"


def _p_values(proportions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Compare the two rows of proportions by Fisher's exact test, with twice its smaller tail."""
    trials = np.floor(sizes + 1e-6)
    hits = np.round(proportions * trials)
    table = trials.sum(axis=0), hits.sum(axis=0), trials[1]
    return 2 * np.minimum(hypergeom.cdf(hits[1], *table), hypergeom.sf(hits[1] - 1, *table))


def find_shifts(
    training: Distributions, sample: Sample, schema: Schema, ignored: Collection[str] = ()
) -> tuple[Shift, ...]:
    """Name the columns whose change is both beyond chance and large enough to matter, the largest first."""
    now, sizes_now = sample.proportions(training.points)
    proportions, sizes = np.array([training.proportions, now]), np.array([training.sizes, sizes_now])
    tested = (sizes >= 1).all(axis=0)
    tested[:N_POINTS] &= ~np.isnan(training.points)
    effects = np.ptp(2 * np.arcsin(np.sqrt(proportions)), axis=0)
    found = tested & (effects >= _MIN_EFFECT)
    if found.any():
        found[found] = _p_values(proportions[:, found], sizes[:, found]) * tested.sum() < _LEVEL
    shifts, sources = {}, schema.sources
    for i, j in np.argwhere(found)[np.argsort(-effects[found], kind="stable")]:
        column, (before, after) = schema.columns[j], proportions[:, i, j].tolist()
        if (name := sources[column.name]) in ignored or name in shifts:
            continue
        condition = _condition(column, training.points[i, j] if i < N_POINTS else None)
        message = f"'{column.name}' is {condition} in {after:.0%} of rows, against {before:.0%} in training."
        shifts[name] = Shift(name, message, condition, before, after)
    return tuple(shifts.values())
