"""A fitted forest, and the path along its node size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.task import Outcome, Task
from foldwise.core.threads import stream_threads
from foldwise.models.predictor import log_proba
from foldwise.models.trees.forest.bins import Binned
from foldwise.models.trees.forest.ensemble import Ensemble, Packed, Tiles, join
from foldwise.models.trees.forest.growth import Batch, Grower, Settings
from foldwise.models.trees.forest.out_of_bag import Tally
from foldwise.stored import require_array


def _scores(means: np.ndarray, n_trees: int) -> np.ndarray:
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
    """

    impurity_importance: np.ndarray
    oob_curve: np.ndarray | None

    @property
    def task(self) -> Task:
        n_outputs = self.trees.outputs.shape[1]
        return Task.of(n_outputs if n_outputs > 1 else 0)

    def means(self, x: Binned, jobs: int = 1) -> np.ndarray:
        """Return the trees' mean class proportions, or their mean value."""
        return self.packed.sums(x, jobs) / len(self.trees.roots)

    def scores(self, x: Binned) -> np.ndarray:
        return _scores(self.means(x), len(self.trees.roots))

    def check(self) -> None:
        super().check()
        require_array(self.impurity_importance, np.float64, self.trees.widths.shape)


def fit_forest(
    x: Binned, outcome: Outcome, settings: Settings, seed: int, jobs: int = 1, out_of_bag: bool = True
) -> Forest:
    """Grow a forest on `jobs` threads."""
    grower = Grower(x, outcome, settings, seed)
    tally = Tally(grower.outcome) if out_of_bag and settings.bootstrap else None
    tiles = tally and Tiles.of(grower.x)

    def grow(trees: slice) -> tuple[Batch, np.ndarray]:
        batch = grower.grow(trees)
        return batch, Packed.of(batch.trees).leaves(tiles) if tiles else np.empty(0)

    parts, gain = [], np.zeros(len(x.widths))
    for batch, leaves in stream_threads(grow, grower.batches, jobs):
        parts.append(batch.trees)
        gain += batch.gain
        if tally:
            tally.add(leaves, batch)
    return Forest(join(parts), gain / settings.n_estimators, tally.curve() if tally else None)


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
    return _scores(sums / settings.n_estimators, settings.n_estimators)
