"""Prune a grown tree by its pessimistic errors, and then as a whole."""

import math
from statistics import NormalDist

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.c50.arrays import Nodes

_TIE = 1e-9
_MARGIN = 0.1  # errors that a test must save


def pessimistic_errors(weight: np.ndarray, errors: np.ndarray, confidence_factor: float) -> np.ndarray:
    """Return the weight times an upper confidence limit of the error rate.

    The limit is the exact binomial one for no errors, Wilson's with a continuity correction from one
    error up, and a straight line between.
    """
    z = NormalDist().inv_cdf(1 - confidence_factor)
    seen = np.minimum(np.maximum(errors, 1) + 0.5, weight)
    wilson = (
        weight * (seen + z * z / 2 + z * np.sqrt(seen * (1 - seen / weight) + z * z / 4)) / (weight + z * z)
    )
    spotless = weight * (1 - confidence_factor ** (1 / weight))
    return spotless + np.minimum(errors, 1) * (wilson - spotless)


@kernel
def _prune_locally(parent: np.ndarray, estimate: np.ndarray, below: np.ndarray, split: np.ndarray) -> None:
    for node in range(len(parent) - 1, -1, -1):
        split[node] &= below[node] + _MARGIN < estimate[node]
        if node:
            below[parent[node]] += below[node] if split[node] else estimate[node]


@kernel
def _prune_globally(
    parent: np.ndarray,
    errors: np.ndarray,
    total: float,
    below: np.ndarray,
    leaves: np.ndarray,
    split: np.ndarray,
) -> None:
    """Cut the weakest links, while the errors that they add stay within one standard error."""
    for node in range(len(parent) - 1, -1, -1):
        if not split[node]:
            below[node], leaves[node] = errors[node], 1.0
        if node:
            below[parent[node]] += below[node]
            leaves[parent[node]] += leaves[node]
    allowance = math.sqrt(max(below[0] * (1 - below[0] / total), 0.0))
    while split[0]:
        weakest, price = -1, np.inf
        for node in range(len(parent)):
            split[node] &= split[parent[node]]
            added = errors[node] - below[node]
            if split[node] and added <= allowance + _TIE and added < (price - _TIE) * (leaves[node] - 1):
                weakest, price = node, added / (leaves[node] - 1)
        if weakest < 0:
            break
        added, removed = errors[weakest] - below[weakest], leaves[weakest] - 1
        allowance -= added
        split[weakest] = False
        while weakest:
            weakest = parent[weakest]
            below[weakest] += added
            leaves[weakest] -= removed


@kernel
def _smooth(
    parent: np.ndarray, counts: np.ndarray, weight: np.ndarray, split: np.ndarray, proba: np.ndarray
) -> None:
    for node in range(len(parent)):
        split[node] &= split[parent[node]]
        for c in range(counts.shape[1]):
            above = proba[parent[node], c] if node else 1 / counts.shape[1]
            proba[node, c] = (counts[node, c] + above) / (weight[node] + 1)


def prune(
    nodes: Nodes, loss: np.ndarray, confidence_factor: float, globally: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return which nodes keep their test, and every node's class proportions.

    The estimates count one more case, divided as at the parent. So no class is ruled out, a small leaf
    claims less than a large one, and the parent breaks ties. `loss[actual, predicted]` lies in [0, 1].
    """
    n = nodes.used[0]
    parent, counts, split = nodes.parent[:n], nodes.counts[:n], nodes.branches[:n] > 0
    weight, errors = counts.sum(axis=1), (counts @ loss).min(axis=1)
    _prune_locally(parent, pessimistic_errors(weight, errors, confidence_factor), np.zeros(n), split)
    if globally:
        _prune_globally(parent, errors, weight[0], np.zeros(n), np.zeros(n), split)
    proba = np.empty_like(counts)
    _smooth(parent, counts, weight, split, proba)
    return split, proba
