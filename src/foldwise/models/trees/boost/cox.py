"""Boosting of Cox's model. Given the baseline hazard, its loss is Poisson's with that hazard as exposure."""

import numpy as np

from foldwise.core.survival import horizon_of
from foldwise.core.task import Outcome
from foldwise.models.trees.boost.growth import grow
from foldwise.models.trees.boost.state import Shard, Shared

_ROUNDS = 20  # between two estimates of the baseline hazard, which moves slowly


def grow_cox(shards: list[Shard], shared: Shared, jobs: int, outcome: Outcome, start: np.ndarray) -> None:
    """Grow every tree, for the shards' rows end to end. A score plus `start` is a log cumulative hazard."""
    table, rounds, scores = outcome.life_table, len(shared.columns), np.zeros(len(outcome))
    ends = np.cumsum([len(shard.y) for shard in shards[:-1]], dtype=np.intp)
    for first in range(0, rounds, _ROUNDS):
        at_risk = np.cumsum(np.bincount(table.place, outcome.row_weights * np.exp(scores))[::-1])[::-1]
        hazard = np.cumsum(table.events / at_risk)  # Breslow's
        exposure = hazard[table.place] * np.exp(start) / table.at(hazard, horizon_of(outcome), 0)
        rates, weights = outcome.y / np.maximum(exposure, 1e-30), outcome.row_weights * exposure
        for shard, rate, weight in zip(shards, np.split(rates, ends), np.split(weights, ends), strict=True):
            shard.y[:], shard.weights[:] = rate, weight
        grow(shards, shared, jobs, range(first, min(first + _ROUNDS, rounds)))
        scores = np.concatenate([shard.scores[0] for shard in shards], dtype=np.float64)
