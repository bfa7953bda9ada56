"""The nested subtrees of a binary tree whose splits each have a strength."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.descent import detail_of, end_nodes
from foldwise.models.trees.predictor import node_scores
from foldwise.models.trees.structure import LEAF, NO_TABLE, Detail, Surrogates, Trees


@kernel
def _link(inner: np.ndarray, child: np.ndarray, parent: np.ndarray, strength: np.ndarray) -> None:
    for node in range(len(inner)):
        if inner[node]:
            for below in range(child[node], child[node] + 2):
                parent[below], strength[below] = node, min(strength[below], strength[node])


@dataclass(frozen=True, eq=False)
class Nested:
    """Trees that can be cut back to the splits that are stronger than some bar.

    No split's `strength` is above its parent's, and a leaf's is -inf. A root is its own `parent`.
    """

    trees: Trees
    parent: np.ndarray
    strength: np.ndarray

    @classmethod
    def of(cls, trees: Trees, strength: np.ndarray) -> Nested:
        """Weaken each split to the weakest one above it, since it cannot outlast that one."""
        strength, parent = np.where(trees.feature == LEAF, -np.inf, strength), np.arange(len(strength))
        _link(trees.feature != LEAF, trees.child, parent, strength)
        return cls(trees, parent, strength)

    def kept(self, bar: float) -> np.ndarray:
        """Mark the nodes of `cut(bar)`."""
        kept = self.strength[self.parent] > bar
        kept[self.trees.roots] = True
        return kept

    def cut(self, bar: float) -> Trees:
        """Return the trees with only the splits that are stronger than `bar`. Nodes keep their order."""
        trees, detail, kept = self.trees, detail_of(self.trees), self.kept(bar)
        split = self.strength > bar
        inner, number = split[kept], kept.cumsum(dtype=np.int32) - 1
        p_value = None if detail.p_value is None else detail.p_value[kept]
        spare = detail.surrogates and _of_splits(detail.surrogates, split, kept)
        figures = detail.weight[kept], detail.error[kept], detail.label[kept]
        return replace(
            trees,
            roots=number[trees.roots],
            feature=np.where(inner, trees.feature[kept], LEAF),
            threshold=trees.threshold[kept] * inner,
            table=np.where(inner, trees.table[kept], NO_TABLE),
            child=number[trees.child[kept]] * inner,
            missing=trees.missing[kept] * inner,
            output=np.arange(len(inner), dtype=np.int32),
            outputs=trees.outputs[trees.output[kept]],
            detail=Detail(detail.branches[kept] * inner, *figures, p_value, spare),
        )

    def scores(self, values: np.ndarray, bars: list[float]) -> np.ndarray:
        """Return the scores (n_bars, n_rows, n_outputs) of `cut` at each bar, from one descent."""
        ends, scores = end_nodes(self.trees, values), node_scores(self.trees)
        out = np.empty((len(bars), len(values), scores.shape[1]))
        stand_in = np.arange(len(scores))
        for place in np.argsort(bars):
            kept = self.kept(bars[place])
            while not (settled := kept[stand_in]).all():
                stand_in = np.where(settled, stand_in, self.parent[stand_in])
            out[place] = scores[stand_in[ends]]
        return out


def _of_splits(spare: Surrogates, split: np.ndarray, kept: np.ndarray) -> Surrogates:
    counts = np.diff(spare.start)
    start = np.append(0, (counts * split)[kept].cumsum()).astype(np.int32)
    stays = split.repeat(counts)
    return Surrogates(
        start, spare.feature[stays], spare.threshold[stays], spare.table[stays], spare.flipped[stays]
    )
