"""Exact weakest-link pruning.

A split survives a penalty of alpha a leaf if some subtree rooted at it lowers the risk by more than alpha
a split. So its strength is the best such ratio. Working upwards, each split starts a block of its own and
absorbs the strongest block below it for as long as that raises its ratio. The blocks below wait in a skew
heap, which makes the whole pass O(n log n).
"""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.nesting import Nested
from foldwise.models.trees.structure import LEAF, Trees

_NOTHING = 1e-13  # a gain below this proportion of the root's risk is rounding
SAME = 1e-9  # strengths closer than this proportion of themselves are equal but for rounding


@kernel
def _meld(a: int, b: int, ratio: np.ndarray, left: np.ndarray, right: np.ndarray) -> int:
    """Join two heaps, each -1 if empty, and return the top."""
    if a < 0 or b < 0:
        return max(a, b)
    if ratio[a] < ratio[b]:
        a, b = b, a
    top = a
    while b >= 0:
        rest, right[a] = right[a], left[a]
        if rest < 0 or ratio[rest] < ratio[b]:
            rest, b = b, rest
        left[a] = rest
        a = rest
    return top


@kernel
def _best_ratios(
    inner: np.ndarray, child: np.ndarray, risk: np.ndarray, figures: np.ndarray, links: np.ndarray
) -> None:
    ratio, gain, splits, left, right = figures[0], figures[1], figures[2], links[0], links[1]
    for node in range(len(inner) - 1, -1, -1):
        if not inner[node]:
            continue
        low, high = np.int64(child[node]), child[node] + 1
        gain[node], splits[node] = risk[node] - risk[low] - risk[high], 1.0
        top = _meld(low if inner[low] else -1, high if inner[high] else -1, ratio, left, right)
        while top >= 0 and ratio[top] * splits[node] > gain[node]:
            gain[node] += gain[top]
            splits[node] += splits[top]
            top = _meld(left[top], right[top], ratio, left, right)
        ratio[node], left[node] = gain[node] / splits[node], top


def weakest_links(trees: Trees, risk: np.ndarray, unit: np.ndarray | float) -> Nested:
    """Give each split the penalty at which it is pruned, as a multiple of `unit`, which may vary by node."""
    figures, links = np.zeros((3, len(risk))), np.full((2, len(risk)), -1, np.int64)
    _best_ratios(trees.feature != LEAF, trees.child, np.ascontiguousarray(risk), figures, links)
    strength = figures[0] / unit
    strength[strength < _NOTHING] = 0.0
    values, places = np.unique(strength, return_inverse=True)
    new = np.append(True, np.diff(values) > SAME * values[1:])
    return Nested.of(trees, values[new][new.cumsum() - 1][places])


def bar_for(cp: float) -> float:
    """Return the strength that a split must exceed to survive `cp`. One that just equals it is pruned."""
    return cp + SAME * abs(cp) / 2


def sequence(nested: Nested, risk: np.ndarray, cp: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List one tree's optimal subtrees, from its root to the one for `cp`.

    Return the least penalty at which each is optimal, its number of splits, and its risk.
    """
    splits = np.flatnonzero(nested.strength > bar_for(cp))
    values, places, counts = np.unique(-nested.strength[splits], return_inverse=True, return_counts=True)
    low = nested.trees.child[splits]
    gains = np.bincount(places, risk[splits] - risk[low] - risk[low + 1], len(values))
    risks = np.maximum(risk[0] - np.append(0.0, gains.cumsum()), 0.0)
    return np.append(-values, cp), np.append(0, counts.cumsum()), risks
