"""Permutation importance: how much worse held-out rows are predicted when a column is shuffled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, joined, quoted
from foldwise.core.prediction import Prediction
from foldwise.core.task import Outcome, Regression, Task
from foldwise.explain.correlated import correlated_sets
from foldwise.explain.probe import Probe, probe_of
from foldwise.metrics.inference import HeldOutFolds, Measure, defined_mean
from foldwise.metrics.inputs import read_labels, read_numbers
from foldwise.metrics.scoring import Metric, find_metric

Sets = Sequence[tuple[str, tuple[int, ...]]]  # a name, and the numbers of the columns to shuffle together

_CAVEAT = (
    "It says what this model relies on, not what causes the outcome. A column can seem idle because a "
    "correlated one stands in for it."
)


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
    repeats: int = 5,
    seed: int = 0,
) -> Importance:
    """Shuffle each of the user's columns in turn, and measure how much worse the model scores.

    The interval is for this fitted model, and allows for the luck of these rows and of the shuffles.

    Parameters
    ----------
    model : foldwise Model, or fitted scikit-learn estimator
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
    """
    probe = probe_of(model, data)
    n_rows = len(probe.table)
    if repeats < 1 or n_rows < 2:
        raise InputError(f"Shuffling takes at least 1 repeat and 2 rows; got {repeats} and {n_rows}.")
    groups = None if group is None else (read_labels(group, "group", n_rows=n_rows)[0],)
    sample = HeldOutFolds((read_truth(truth, probe.task, n_rows),), groups)
    scorer = find_metric(metric, probe.task)
    return shuffle_columns([probe], sample, scorer, column_sets(probe, together), repeats, seed)
