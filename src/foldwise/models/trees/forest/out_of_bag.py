"""Score each row by the trees whose bags left it out."""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.core.task import Outcome
from foldwise.models.trees.forest.bins import Binned
from foldwise.models.trees.forest.ensemble import Packed, Tiles
from foldwise.models.trees.forest.growth import Batch, Grower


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
