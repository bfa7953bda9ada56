"""Partial dependence: the prediction as one or two columns are varied and the rest held as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.table import Column, spread
from foldwise.core.task import Task
from foldwise.explain.probe import Probe, probe_of
from foldwise.schema.cells import numbers
from foldwise.schema.text import cell_text


@dataclass(frozen=True, eq=False)
class Dependence:
    """Predictions over a grid of one or two columns.

    Attributes
    ----------
    grids : tuple of ndarray
        For each column, the numbers or the levels that it was set to.
    individual : ndarray of shape (n_rows, *grid sizes, n_outputs)
        Each row's own curve: a probability for each class of `task`, or the value.
    weights : ndarray of shape (n_rows,), or None
        A study's sampling weights, by which the curves are averaged.
    """

    columns: tuple[Column, ...]
    grids: tuple[np.ndarray, ...]
    individual: np.ndarray
    task: Task
    weights: np.ndarray | None = None

    @property
    def average(self) -> np.ndarray:
        """The partial dependence, of shape (*grid sizes, n_outputs)."""
        return np.average(self.individual, axis=0, weights=self.weights)

    def table(self) -> pd.DataFrame:
        """Return one row a grid point, with the mean prediction."""
        index = pd.MultiIndex.from_product(self.grids, names=[column.name for column in self.columns])
        frame = pd.DataFrame(self.average.reshape(len(index), -1), index, self.task.output_names)
        return frame.reset_index(allow_duplicates=True)


def grid_of(column: Column, values: np.ndarray, points: int, tails: float = 0.05) -> np.ndarray:
    """Return encoded values to try: the commonest levels, the few distinct numbers, or an even range.

    The range leaves out the proportion `tails` of the rows at each end, where a model rests on little.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(distinct):
        raise InputError(f"Column '{column.name}' is blank in every row, so there is nothing to vary.")
    if column.levels or len(distinct) <= points:
        return np.sort(distinct[np.argsort(-counts, kind="stable")[:points]])
    low, high = np.nanquantile(values, [tails, 1 - tails])
    return np.linspace(low, high, points) if low < high else np.linspace(distinct[0], distinct[-1], points)


def _stated_grid(column: Column, stated: Sequence[Any]) -> np.ndarray:
    if not column.levels:
        values = numbers(pd.Series(list(stated)))
        if not len(values) or np.isnan(values).any():
            raise InputError(f"grid: column '{column.name}' takes numbers; got {list(stated)!r}.")
        return values
    levels = [cell_text(level) for level in stated]
    if not levels or not set(levels) <= set(column.levels):
        raise InputError(f"grid: column '{column.name}' takes {quoted(column.levels, 20)}; got {levels!r}.")
    return np.array([column.levels.index(level) for level in levels], dtype=float)


def varied_columns(probe: Probe, columns: Any) -> list[int]:
    """Find the one or two columns to vary, and check that they can be."""
    places = probe.places(columns)
    if len(places) not in (1, 2) or len(set(places)) < len(places):
        raise InputError(f"Partial dependence takes one column or two different ones; got {columns!r}.")
    for column in (probe.table.columns[place] for place in places):
        if column.kind == "text":
            raise InputError(f"'{column.name}' is free text, which has no range. See telling_terms.")
    return places


def over_grid(probe: Probe, grids: Mapping[int, np.ndarray]) -> Dependence:
    """Predict every row at every point of the grids, which are encoded and keyed by column number."""
    changes = [dict(zip(grids, point, strict=True)) for point in product(*grids.values())]
    values = np.stack([prediction.values for prediction in probe.predict(changes)], axis=1)
    columns = tuple(probe.table.columns[place] for place in grids)
    shown = tuple(
        np.array(column.levels, dtype=object)[grid.astype(np.intp)] if column.levels else grid
        for column, grid in zip(columns, grids.values(), strict=True)
    )
    return Dependence(
        columns, shown, values.reshape(len(values), *map(len, shown), -1), probe.task, probe.weights
    )


def partial_dependence(
    model: Any,
    columns: Any,
    data: Any = None,
    *,
    grid: Mapping[Any, Sequence[Any]] | None = None,
    points: int = 20,
    rows: int = 500,
    seed: int = 0,
) -> Dependence:
    """Set one or two columns to each value of a grid in every row, and predict.

    This describes the model, not a cause. Where columns are correlated, it asks about rows unlike any
    that the model has seen.

    Parameters
    ----------
    model : Study, foldwise Model, or fitted scikit-learn estimator
        The model to explain.
    columns : a name or number, or a pair of them
        The columns to vary.
    data : frame, array or path
        The rows to average over. A study has its own.
    grid : mapping of column to values, optional
        The default is `points` values from the 5th to the 95th percentile, or the commonest levels.
    points : int
        The most values of the default grid.
    rows : int
        The most rows to use. Beyond that they are a random sample.
    seed : int
        Seeds the random draws.

    Returns
    -------
    Dependence

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> foldwise.explain.partial_dependence(study, "x1", points=5).average.shape
    (5, 2)
    """
    if points < 2 or rows < 1:
        raise InputError(f"It takes at least 2 points and 1 row; got points={points} and rows={rows}.")
    probe = probe_of(model, data)
    table = probe.table
    stated = {probe.places(name)[0]: values for name, values in (grid or {}).items()}
    grids = {
        place: _stated_grid(table.columns[place], stated[place])
        if place in stated
        else grid_of(table.columns[place], table.values[:, place], points)
        for place in varied_columns(probe, columns)
    }
    return over_grid(probe.take(spread(len(table), rows, seed)), grids)
