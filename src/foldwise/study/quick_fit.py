"""A small forest on a sample of the rows, which shows what a choice of folds or columns is worth."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.checks.case import Setup
from foldwise.checks.closing import as_features
from foldwise.errors import InputError
from foldwise.features.chains import Problem
from foldwise.learners.catalogue import catalogue
from foldwise.learners.fitting import Training
from foldwise.metrics.decision import Calibration
from foldwise.options import Options
from foldwise.splits.design import Split, draw_design
from foldwise.tables.table import Outcome, Table

_MOST_ROWS = 2_000
_MOST_CELLS = 500_000
_FOREST = {"n_estimators": 25}
_MIN_Z = 2


def sample_rows(total: int, columns: int, groups: np.ndarray | None, seed: int) -> np.ndarray:
    """Draw a bounded number of rows. Groups come whole, or a plain split would have no copies to find."""
    most = min(_MOST_ROWS, max(300, _MOST_CELLS // max(columns, 1)))
    rng = np.random.default_rng(seed)
    rows = rng.permutation(total)
    if groups is not None:
        place = rng.permutation(groups.max() + 1)[groups[rows]]
        enough = max(most, int((place < 50).sum()))  # large groups are thinned, so that many take part
        rows = rng.permutation(rows[np.argsort(place, kind="stable")[:enough]])
    return np.sort(rows[:most])


def outer_splits(
    outcome: Outcome, groups: np.ndarray | None, times: np.ndarray | None, seed: int
) -> list[Split]:
    """Return the outer splits of one repeat, or none if the rows allow none."""
    try:
        return [nest.outer for nest in draw_design(outcome, groups, times, repeats=1, seed=seed).nests]
    except InputError:
        return []


def quick_predictions(
    table: Table, outcome: Outcome, splits: Sequence[Split], seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each split's test rows and their predictions, the last split first."""
    learner, candidate = (catalogue()["forest"], _FOREST) if table.columns else (catalogue()["baseline"], {})
    problem = Problem(len(table), table.columns, outcome.n_classes, len(splits), Options(seed=seed))
    for split in reversed(splits):
        training = Training.of(table, outcome, split.train, None, problem, None)
        yield split.test, Calibration().apply(training.fit(learner, candidate).scores(table.take(split.test)))


def _squared_errors(setup: Setup, outcome: Outcome, rows: np.ndarray, seed: int) -> np.ndarray:
    """Return the out-of-fold squared error of each of some rows, and NaN for those that no fold tests."""
    table, outcome = as_features(setup.table.take(rows)), outcome.take(rows)
    groups, times = (None if values is None else values[rows] for values in (setup.groups, setup.times))
    errors, targets = np.full(len(rows), np.nan), outcome.targets()
    for tested, values in quick_predictions(table, outcome, outer_splits(outcome, groups, times, seed), seed):
        errors[tested] = ((values - targets[tested]) ** 2).sum(axis=1)
    return errors


def error_ratio(plain: Setup, cautious: Setup, outcome: Outcome, seed: int) -> float:
    """Return the error under the cautious setup over that under the plain one, or 1 if chance explains it."""
    rows = sample_rows(len(outcome), len(plain.table.columns), cautious.groups, seed)
    errors = np.array([_squared_errors(setup, outcome, rows, seed) for setup in (plain, cautious)])
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    gaps = errors[1] - errors[0]
    if len(gaps) < 2 or gaps.mean() <= _MIN_Z * gaps.std() / np.sqrt(len(gaps)):
        return 1.0
    return float(errors[1].sum() / max(errors[0].sum(), 1e-6 * errors[1].sum()))
