"""Permutation importance: how much worse held-out rows are predicted when a column is shuffled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, joined, quoted
from foldwise.core.prediction import Prediction
from foldwise.core.survival import Survival
from foldwise.core.table import Column, Table, spread
from foldwise.core.task import Outcome, Regression, Task
from foldwise.explain.probe import Probe, probe_of
from foldwise.metrics.inference import HeldOutFolds, Measure, defined_mean
from foldwise.metrics.inputs import read_labels, read_numbers, read_survival, read_weights
from foldwise.metrics.scoring import Metric, find_metric

CORRELATED = 0.7
_ROWS = 2_000
_LEVELS = 20
Sets = Sequence[tuple[str, tuple[int, ...]]]  # a name, and the numbers of the columns to shuffle together

_CAVEAT = (
    "It says what this model relies on, not what causes the outcome. A column can seem idle because a "
    "correlated one stands in for it."
)


def _basis(column: Column, values: np.ndarray) -> tuple[np.ndarray, int]:
    """Return B, such that B B' projects on the column's centred ranks or levels, and its rank."""
    if column.kind == "categorical":
        _, codes, counts = np.unique(np.nan_to_num(values, nan=-1), return_inverse=True, return_counts=True)
        pooled = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _LEVELS - 1)[codes]
        marks = pooled[:, None] == np.arange(pooled.max() + 1)
        return (marks - marks.mean(axis=0)) / np.sqrt(marks.sum(axis=0)), marks.shape[1] - 1
    known = ~np.isnan(values) & (column.kind != "text")
    ranks = np.zeros(len(values))
    ranks[known] = pd.Series(values[known]).rank().to_numpy() - (known.sum() + 1) / 2
    return ranks[:, None] / (np.linalg.norm(ranks) or 1), 1


def associations(table: Table) -> np.ndarray:
    """Return a strength from 0 to 1 for each pair of columns.

    It is Spearman's correlation for two numbers, the correlation ratio for a number and a category,
    and Cramér's V for two categories, each less what chance gives. Free text goes with nothing.
    """
    table = table.take(spread(len(table), _ROWS))
    bases, ranks = zip(*map(_basis, table.columns, table.values.T, strict=True), strict=True)
    every, starts = np.hstack(bases), np.cumsum([0, *(basis.shape[1] for basis in bases[:-1])])
    shared = np.add.reduceat(np.add.reduceat((every.T @ every) ** 2, starts, axis=0), starts, axis=1)
    chance = np.outer(ranks, ranks) / max(len(table) - 1, 1)
    room = np.minimum.outer(ranks, ranks) - chance
    return np.sqrt(np.clip((shared - chance) / np.where(room > 1e-9, room, np.inf), 0, 1))


def correlated_sets(table: Table, strength: float = CORRELATED) -> list[tuple[int, ...]]:
    """Return the sets of two or more columns whose association is, on average, at least `strength`."""
    if len(table.columns) < 2:
        return []
    distances = squareform(1 - associations(table), checks=False)
    cluster = fcluster(linkage(distances, "average"), 1 - strength, "distance")
    sets = (tuple(np.flatnonzero(cluster == number).tolist()) for number in np.unique(cluster))
    return sorted(members for members in sets if len(members) > 1)


@dataclass(frozen=True, eq=False, repr=False)
class Importance:
    """How much each column matters, by one measure.

    Attributes
    ----------
    frame : DataFrame
        `column` and `importance`, the largest first. A permutation importance adds its 95% interval,
        from `low` to `high`, and the `members` that were shuffled together.
    measure, basis, caveat : str
        What the numbers are, what they were measured on, and how they can mislead.
    """

    frame: pd.DataFrame
    measure: str
    basis: str
    caveat: str

    @classmethod
    def ranked(cls, frame: pd.DataFrame, measure: str, basis: str, caveat: str) -> Importance:
        """Sort the rows, the most important first."""
        rows = frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
        return cls(rows, measure, basis, caveat)

    def table(self) -> pd.DataFrame:
        """Return every row."""
        return self.frame.copy()

    def __repr__(self) -> str:
        shown = self.frame.drop(columns="members", errors="ignore")
        rows = shown.to_string(index=False, float_format="{:.4g}".format, max_rows=40)
        return f"{self.measure}. {self.basis}\n\n{rows}\n\n{self.caveat}"


def _donors(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return a shuffle in which no row keeps its own value, since that would shrink the importance."""
    order, donors = rng.permutation(count), np.empty(count, dtype=np.intp)
    donors[order] = np.roll(order, 1)
    return donors


def _shuffled(probe: Probe, sets: Sets, donors: list[np.ndarray]) -> Iterator[Prediction]:
    """Yield the prediction of the rows as they are, and then of each set under each shuffle."""
    values = probe.table.values
    changes = [{j: values[donor, j] for j in members} for _, members in sets for donor in donors]
    return probe.predict([{}, *changes])


def _loss(
    sample: HeldOutFolds, metric: Metric, kept: Measure, shuffles: list[Measure], donors: np.ndarray
) -> list[float]:
    """Return what the shuffles cost in score, with its interval.

    A row bears on the result twice: by how it is predicted, and by the value that it gives another row.
    """
    if np.isnan([measure.estimate.score for measure in (kept, *shuffles)]).any():
        return [np.nan] * 3
    changes = [shuffle.influence - kept.influence for shuffle in shuffles]
    both = [change + np.bincount(donor, change) for change, donor in zip(changes, donors, strict=True)]
    influence = np.mean(both, axis=0)
    if sample.groups is not None:
        influence = np.bincount(np.unique(np.concatenate(sample.groups), return_inverse=True)[1], influence)
    losses = metric.sign * defined_mean(np.array([kept.scores - shuffle.scores for shuffle in shuffles]))
    measures = {
        "loss": Measure(kept.estimate, losses, influence),
        "none": Measure(kept.estimate, np.zeros_like(losses), np.zeros_like(influence)),
    }
    found = sample.difference(metric, measures, "loss", "none")
    return [found.difference + 0.0, found.low, found.high]


def shuffle_columns(
    probes: Sequence[Probe], sample: HeldOutFolds, metric: Metric, sets: Sets, repeats: int, seed: int
) -> Importance:
    """Measure each set of columns on one or more folds, each with its own model and its own rows."""
    rng, sizes = np.random.default_rng(seed), [len(truth) for truth in sample.truths]
    donors = [[_donors(size, rng) for _ in range(repeats)] for size in sizes]
    starts = np.cumsum([0, *sizes[:-1]])
    pooled = np.hstack([start + np.array(own) for start, own in zip(starts, donors, strict=True)])
    folds = [_shuffled(probe, sets, own) for probe, own in zip(probes, donors, strict=True)]
    by_row, bare = replace(sample, groups=None), replace(metric, limits=None)

    def measure_next() -> Measure:
        return by_row.measure(bare, [next(fold) for fold in folds])

    kept = measure_next()
    if np.isnan(kept.estimate.score):
        raise InputError(f"Importance cannot be measured by {metric.title}, because {metric.undefined}.")
    names, rows = probes[0].table.names, []
    for name, members in sets:
        loss = _loss(sample, metric, kept, [measure_next() for _ in range(repeats)], pooled)
        rows.append([name, *loss, tuple(names[j] for j in members)])
    frame = pd.DataFrame(rows, columns=["column", "importance", "low", "high", "members"])
    measure = f"{'Fall' if metric.sign > 0 else 'Rise'} in {metric.title} when shuffled"
    basis = f"Measured on {counted(sum(sizes), 'row')}, with {counted(repeats, 'shuffle')} of each column."
    return Importance.ranked(frame, measure, basis, _CAVEAT)


def column_sets(probe: Probe, together: Any, places: Sequence[int] | None = None) -> Sets:
    """Return each column alone, and then each set that `together` asks for."""
    places = range(len(probe.table.columns)) if places is None else places
    names = probe.table.names
    sets: list[tuple[str, tuple[int, ...]]] = [(names[j], (j,)) for j in places]
    if isinstance(together, Mapping):
        return sets + [(str(name), tuple(probe.places(columns))) for name, columns in together.items()]
    if not isinstance(together, bool):
        raise InputError(f"together must be True, False, or a dict of lists of columns; got {together!r}.")
    for found in correlated_sets(probe.table.select(places)) if together else ():
        members = tuple(places[j] for j in found)
        listed = [names[j] for j in members]
        shown = listed if len(listed) < 3 else [listed[0], f"{len(listed) - 1} others"]
        sets.append((joined(shown), members))
    return sets


def read_truth(truth: Any, task: Task, n_rows: int) -> Outcome:
    """Return the true values or class numbers of `n_rows` rows."""
    if isinstance(task, Survival):
        return read_survival(truth, n_rows, task=task)
    if np.size(truth) != n_rows:
        raise InputError(f"truth has {counted(np.size(truth), 'value')}, but the data has {n_rows:,} rows.")
    if isinstance(task, Regression):
        return Outcome(read_numbers(truth, "truth"), task)
    codes, every = read_labels(truth, "truth", task.classes)
    if unknown := every[len(task.classes) :]:
        raise InputError(f"truth has {quoted(unknown)}, but the model knows {quoted(task.classes)}.")
    return Outcome(codes, task)


def permutation_importance(
    model: Any,
    data: Any,
    *,
    truth: Any,
    metric: str | None = None,
    together: bool | Mapping[str, Sequence[Any]] = True,
    group: Any = None,
    weights: ArrayLike | None = None,
    repeats: int = 5,
    seed: int = 0,
) -> Importance:
    """Shuffle each of the user's columns in turn, and measure how much worse the model scores.

    The interval is for this fitted model, and allows for the luck of these rows and of the shuffles.

    Parameters
    ----------
    model : foldwise Model, or fitted scikit-learn estimator
        The model to explain.
    data : frame, array or path
        Rows that the model was not trained on. On its own training rows, noise looks important.
    truth : sequence
        Each row's label or number.
    metric : str, optional
        Any metric of a study. The default is `auc`, or `rmse` for regression.
    together : bool, or mapping of a name to columns
        Sets of columns to shuffle as one, besides each alone. True finds the correlated sets.
    group : sequence, optional
        Each row's subject, where rows are not independent.
    weights : array-like of shape (n_rows,), optional
        Sampling weights.
    repeats : int
        How many times each column is shuffled.
    seed : int
        Seeds the random draws.

    Returns
    -------
    Importance

    Examples
    --------
    >>> problem = foldwise.simulate.noise_dimensions(1)
    >>> new = problem.sample(300)
    >>> found = foldwise.explain.permutation_importance(problem, new[problem.columns], truth=new.y)
    >>> found.table().column.iloc[-1]
    'noise1'
    """
    probe = probe_of(model, data)
    n_rows = len(probe.table)
    if repeats < 1 or n_rows < 2:
        raise InputError(f"Shuffling takes at least 1 repeat and 2 rows; got {repeats} and {n_rows}.")
    outcome, (mass, rows) = read_truth(truth, probe.task, n_rows), read_weights(weights, np.arange(n_rows))
    groups = None if group is None else (read_labels(group, "group", n_rows=n_rows)[0][rows],)
    sample, probe = HeldOutFolds((replace(outcome.take(rows), weights=mass),), groups), probe.take(rows)
    scorer = find_metric(metric, probe.task)
    return shuffle_columns([probe], sample, scorer, column_sets(probe, together), repeats, seed)
