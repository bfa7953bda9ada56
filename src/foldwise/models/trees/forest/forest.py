"""A fitted forest, with its out-of-bag error and the path along its node size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.prediction import hazard_scores
from foldwise.core.survival import pooled_hazard
from foldwise.core.task import Outcome, Task
from foldwise.core.threads import stream_threads
from foldwise.models.predictor import log_proba
from foldwise.models.trees.bins import Binned
from foldwise.models.trees.forest.ensemble import Ensemble, Packed, Tiles, join
from foldwise.models.trees.forest.growth import Batch, Grower, Settings
from foldwise.stored import require, require_array

MIN_EVENTS = 1e-9


@kernel(allocates=False)
def _add_votes(
    leaves: np.ndarray,
    bags: np.ndarray,
    output: np.ndarray,
    outputs: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    classify: bool,
    sums: np.ndarray,
    tally: np.ndarray,
    rows: np.ndarray,
    curve: np.ndarray,
) -> None:
    """Add trees in turn. `tally` holds each row's votes and loss; `curve` gets each tree's change in both."""
    for tree in range(len(leaves)):
        n, gained, lost = 0, 0.0, 0.0
        for row in range(len(y)):
            rows[n] = row
            n += bags[tree, row] == 0
        for row in rows[:n]:
            leaf, best, top = np.uint32(output[leaves[tree, row]]), 0, -np.inf
            for k in range(sums.shape[1]):
                sums[row, k] += outputs[leaf, k]
                best, top = (k, sums[row, k]) if sums[row, k] > top else (best, top)
            gained += weights[row] * (tally[row, 0] == 0)
            tally[row, 0] += 1
            loss = np.float64(best != y[row]) if classify else (top / tally[row, 0] - y[row]) ** 2
            lost += weights[row] * (loss - tally[row, 1])
            tally[row, 1] = loss
        curve[tree, 0], curve[tree, 1] = gained, lost


class Tally:
    """The out-of-bag error as trees are added: the proportion misclassified, or the mean squared error."""

    def __init__(self, outcome: Outcome) -> None:
        self._truth = outcome.y.astype(np.float64), outcome.row_weights, outcome.n_classes > 0
        n = len(outcome)
        self._state = np.zeros((n, outcome.n_outputs)), np.zeros((n, 2)), np.empty(n, dtype=np.uint32)
        self._changes: list[np.ndarray] = []

    def add(self, leaves: np.ndarray, batch: Batch) -> None:
        """Add the next trees, given each training row's leaves."""
        self._changes.append(np.empty((len(leaves), 2)))
        outputs = batch.trees.output, batch.trees.outputs
        _add_votes(leaves, batch.bags, *outputs, *self._truth, *self._state, self._changes[-1])

    def means(self) -> np.ndarray:
        """Return each row's mean outputs over the trees that left it out, or 0 if none has."""
        return self._state[0] / np.maximum(self._state[1][:, :1], 1)

    def curve(self) -> np.ndarray:
        """Return the error after each tree, over the rows that have been out of a bag by then."""
        weight, loss = np.cumsum(np.concatenate(self._changes), axis=0).T
        return np.maximum(loss, 0) / np.where(weight > 0, weight, np.nan)


def permutation_rises(packed: Packed, grower: Grower, seed: int) -> np.ndarray:
    """Return (n_trees, n_columns): how much shuffling a column raises a tree's out-of-bag error.

    `grower` must be the one that grew the trees. A tree with no row out of its bag gives NaN.
    """
    x, outcome, outputs = grower.x, grower.outcome, packed.trees.outputs
    predictions = (outputs.argmax(axis=1) if outcome.n_classes else outputs[:, 0])[packed.trees.output]
    rng = np.random.default_rng(seed)
    n_columns = len(x.widths)
    rises = np.full((len(packed.trees.roots), n_columns), np.nan)
    for tree, bag in enumerate(bag for batch in grower.batches for bag in grower.bags(batch)):
        rows = np.flatnonzero(bag == 0)
        if not len(rows):
            continue
        codes, errors = x.codes[rows], []
        step = max(1, 2**21 // max(codes.size, 1))
        for first in range(-1, n_columns, step):  # column -1 stands for shuffling nothing
            columns = np.arange(first, min(first + step, n_columns))
            copies = np.tile(codes, (len(columns), 1, 1))
            shuffled = columns[columns >= 0]
            copies[shuffled - first, :, shuffled] = rng.permuted(codes.T[shuffled], axis=1)
            tiles = Tiles.of(Binned(copies.reshape(-1, n_columns), x.widths))
            leaves = packed.leaves(tiles, slice(tree, tree + 1))[0, : len(columns) * len(rows)]
            losses = outcome.task.errors(outcome.y[rows], predictions[leaves.reshape(len(columns), -1)])
            errors.append(np.average(losses, axis=1, weights=outcome.row_weights[rows]))
        error = np.concatenate(errors)
        rises[tree] = error[1:] - error[0]
    return rises


def risk_scores(ratios: np.ndarray, n_trees: int, hazard: float) -> np.ndarray:
    """Score observed over expected events. As in `log_proba`, half a vote keeps a risk from being 0."""
    return hazard_scores(np.log(hazard * (ratios + 0.5 / n_trees)))


def _scores(means: np.ndarray, n_trees: int, hazard: float | None) -> np.ndarray:
    if hazard is not None:
        return risk_scores((means[..., 0] + MIN_EVENTS) / (means[..., 1] + MIN_EVENTS), n_trees, hazard)
    return means if means.shape[-1] == 1 else log_proba(means, n_trees)


@dataclass(frozen=True, eq=False)
class Forest(Ensemble, tag="forest"):
    """Trees whose outputs are averaged.

    Attributes
    ----------
    impurity_importance : ndarray of shape (n_columns,)
        The fall in Gini impurity or squared error at each column's splits, in rows, for the mean tree.
    oob_curve : ndarray of shape (n_trees,), or None
        The out-of-bag proportion misclassified, or mean squared error, after each tree.
    hazard : float or None
        For a time to an event, the cumulative hazard of all the rows by the horizon. A row's is that times
        the observed over the expected events in its leaves, which are the outputs.
    """

    impurity_importance: np.ndarray
    oob_curve: np.ndarray | None
    hazard: float | None = None

    @property
    def task(self) -> Task:
        n_outputs = self.trees.outputs.shape[1]
        return Task.of(n_outputs if n_outputs > 1 else 0)

    def means(self, x: Binned, jobs: int = 1) -> np.ndarray:
        """Return the trees' mean class proportions, or their mean value."""
        return self.packed.sums(x, jobs) / len(self.trees.roots)

    def from_sums(self, sums: np.ndarray) -> np.ndarray:
        return _scores(sums / len(self.trees.roots), len(self.trees.roots), self.hazard)

    def scores(self, x: Binned, jobs: int = 1) -> np.ndarray:
        return self.from_sums(self.packed.sums(x, jobs))

    def check(self) -> None:
        super().check()
        require_array(self.impurity_importance, np.float64, self.trees.widths.shape)
        if self.hazard is not None:
            require_array(self.trees.outputs, np.float64, (None, 2), (0, 2**31))
            require(0 < self.hazard < np.inf, "the forest has a bad hazard")


def _grow(grower: Grower, tally: Tally | None, jobs: int) -> Forest:
    def grow(trees: slice) -> tuple[Batch, np.ndarray]:
        batch = grower.grow(trees)
        return batch, Packed.of(batch.trees).leaves(grower.tiles) if tally else np.empty(0)

    parts, gain = [], np.zeros(len(grower.x.widths))
    for batch, leaves in stream_threads(grow, grower.batches, jobs):
        parts.append(batch.trees)
        gain += batch.gain
        if tally:
            tally.add(leaves, batch)
    trees, hazard = join(parts), pooled_hazard(grower.outcome)
    return Forest(trees, gain / len(trees.roots), tally.curve() if tally and not hazard else None, hazard)


def fit_forest(
    x: Binned, outcome: Outcome, settings: Settings, seed: int, jobs: int = 1, out_of_bag: bool = True
) -> Forest:
    """Grow a forest on `jobs` threads. A censored time has no error, and so no out-of-bag curve."""
    grower = Grower(x, outcome, settings, seed)
    counted = out_of_bag and settings.bootstrap and outcome.times is None
    return _grow(grower, Tally(grower.outcome) if counted else None, jobs)


def fit_with_out_of_bag(
    x: Binned, outcome: Outcome, settings: Settings, seed: int, jobs: int
) -> tuple[Forest, Outcome, np.ndarray]:
    """Grow a forest. Also return the rows' outcome, in an order of its own, and their out-of-bag scores."""
    grower = Grower(x, outcome, settings, seed)
    forest = _grow(grower, tally := Tally(grower.outcome), jobs)
    return forest, grower.outcome, _scores(tally.means(), settings.n_estimators, forest.hazard)


@kernel(allocates=False)
def _hand_down(
    feature: np.ndarray, child: np.ndarray, weight: np.ndarray, least: int, output: np.ndarray
) -> None:
    for node in range(len(output)):
        if weight[node] < least and feature[node] >= 0:
            output[child[node]] = output[child[node] + 1] = output[node]


def _cut_short(batch: Batch, least: int) -> np.ndarray:
    """Give each node the output of the leaf above it, had growth stopped below a weight of `least`."""
    output = batch.trees.output.copy()
    _hand_down(batch.trees.feature, batch.trees.child, batch.weight, least, output)
    return output


def score_node_sizes(
    x: Binned, outcome: Outcome, new: Binned, settings: Settings, sizes: Sequence[int], seed: int
) -> np.ndarray:
    """Score `new` for each `min_samples_split` in `sizes`, from one growth. No tree is kept."""
    grower = Grower(x, outcome, replace(settings, min_samples_split=min(sizes)), seed)
    sums = np.zeros((len(sizes), len(new), outcome.n_outputs))
    for trees in grower.batches:
        batch = grower.grow(trees, every_node=len(sizes) > 1)
        outputs = [_cut_short(batch, grower.least_weight(size)) for size in sizes]
        sums += Packed.of(batch.trees).sums_under(outputs, new)
    return _scores(sums / settings.n_estimators, settings.n_estimators, pooled_hazard(outcome))
