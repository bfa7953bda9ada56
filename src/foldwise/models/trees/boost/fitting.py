"""The settings of boosting, and the fit."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from foldwise.core.errors import InputError, check_number, check_whole
from foldwise.core.survival import pooled_hazard
from foldwise.core.task import Outcome, Task
from foldwise.models.link import HazardLink, Link, LogLink
from foldwise.models.trees.bins import Binned
from foldwise.models.trees.boost import losses
from foldwise.models.trees.boost.columns import recode
from foldwise.models.trees.boost.cox import grow_cox
from foldwise.models.trees.boost.growth import grow
from foldwise.models.trees.boost.predictor import MAX_DEPTH, SymmetricTrees
from foldwise.models.trees.boost.state import AHEAD, BLOCK, CELL, COPIES, DRAWS, LANES, NEVER, Shard, Shared

_MAX_CHANNELS = 4
_SHARD_ROWS = 15_000  # two shards need twice this, and each further doubling four times as many rows
_MAX_SHARDS = 8
_SAMPLE_ROWS = 100_000  # enough to choose a split by. A leaf's value comes from all its rows
_MAX_SHARD_BLOCKS = 256  # over all shards, to bound the histograms' memory
_MAX_RATE = 0.5
_MIN_PENALTY = 1e-6


@dataclass(frozen=True)
class Settings:
    """The parameters of boosting, as `BoostRegressor` describes them."""

    n_estimators: int = 600
    learning_rate: float | None = None
    max_depth: int = 6
    subsample: float | None = None
    l2_regularization: float = 1.0
    random_strength: float = 1.0
    loss: str = "squared_error"
    quantile: float = 0.5

    def __post_init__(self) -> None:
        check_whole("n_estimators", self.n_estimators, 1)
        check_whole("max_depth", self.max_depth, 1, MAX_DEPTH)
        check_number("l2_regularization", self.l2_regularization, 0, 1e12)
        check_number("random_strength", self.random_strength, 0, 1e6)
        check_number("quantile", self.quantile, 0.001, 0.999)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 1e-6, 1)
        if self.subsample is not None:
            check_number("subsample", self.subsample, 0.01, 1)
        if self.loss not in ("squared_error", "poisson", "quantile"):
            raise InputError(f"loss must be 'squared_error', 'poisson' or 'quantile'; got {self.loss!r}.")


def default_rate(rows: float, task: Task, rounds: int = Settings.n_estimators, pace: float = 1.0) -> float:
    """Return a learning rate at which so many rounds about suit so many rows, times `pace`."""
    rate = 0.025 * (rows / 3_000) ** 0.4 if task.n_classes else 0.045 * (rows / 3_000) ** 0.27
    return float(f"{min(pace * max(rate, 0.015) * (Settings.n_estimators / rounds) ** 0.85, _MAX_RATE):.2g}")


@dataclass(frozen=True)
class _Target:
    """The outcome as the kernels take it. Their scores begin at `first`, and are in units of `scale`."""

    loss: int
    y: np.ndarray
    start: np.ndarray
    first: Any = 0.0
    scale: float = 1.0
    link: Link = Link()


def _target(outcome: Outcome, settings: Settings) -> _Target:
    """Standardise a number, so that the settings mean the same in any unit."""
    y, start = outcome.y, outcome.task.baseline(outcome)
    if hazard := pooled_hazard(outcome):  # `y` only tells rows apart, until `grow_cox` replaces it
        key = 2 * outcome.life_table.place + y
        return _Target(losses.POISSON, key, np.log([hazard]), link=HazardLink())
    if settings.loss == "poisson":
        link = LogLink.of(outcome)
        return _Target(losses.POISSON, y / start, np.log(start), link=link)
    if outcome.n_classes and settings.loss == "quantile":
        raise InputError("The quantile loss needs a numeric target.")
    if outcome.n_classes not in (0, 2):
        return _Target(losses.SOFTMAX, y, start, start[:, None])
    if outcome.n_classes:
        return _Target(losses.LOGISTIC, y, start, start[1] - start[0])
    if settings.loss == "quantile":
        start = np.quantile(y, [settings.quantile], weights=outcome.row_weights, method="inverted_cdf")
    scale = float(outcome.mean(abs(y - start))) or 1.0
    loss = losses.QUANTILE if settings.loss == "quantile" else losses.SQUARED
    return _Target(loss, (y - start) / scale, start, scale=scale)


def _distinct_rows(codes: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one of each set of equal rows, and the set's weight, in an order that their cells fix."""
    keys = y.view(np.uint32).astype(np.uint64)
    for column in codes:
        keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + column
    _, rows, sets = np.unique(keys, return_index=True, return_inverse=True)
    return rows, np.bincount(sets, weights)


def _shard(
    number: int, codes: np.ndarray, y: np.ndarray, weights: np.ndarray, first: Any, shared: Shared, rng: Any
) -> Shard:
    padded = np.zeros((len(shared.n_bins), len(y)), np.uint8)
    padded[: len(codes)] = codes
    scores, gradients, hessians = np.zeros((3, len(shared.values), len(y)), np.float32)
    scores += first
    pairs = np.zeros((len(shared.cumulative), len(y), 2), np.float32)
    pairs[..., 1] = weights
    return Shard(
        by_column=padded[: len(codes)],
        by_row=np.ascontiguousarray(padded.reshape(-1, BLOCK, len(y)).transpose(0, 2, 1)).view(np.uint64),
        y=y,
        weights=weights.astype(np.float32),
        draws=rng.integers(256, size=len(y) + LANES + DRAWS, dtype=np.uint8),
        scores=scores,
        gradients=gradients,
        hessians=hessians,
        pairs=pairs,
        leaves=np.full(len(y) + LANES, NEVER, np.uint8),
        picked=np.zeros(len(y) + AHEAD, np.uint32),
        number=number,
    )


def _aligned(*shape: int) -> np.ndarray:
    """Return float32 zeros that start on a cache line, so that no vector straddles two."""
    cells = np.zeros(np.prod(shape) + BLOCK, np.float32)
    skip = -cells.ctypes.data % 64 // 4
    return cells[skip : skip + np.prod(shape)].reshape(shape)


def _shared(
    n_bins: np.ndarray, weights: np.ndarray, task: Task, target: _Target, settings: Settings, rng: Any
) -> Shared:
    padded = np.append(n_bins, np.zeros(-len(n_bins) % BLOCK)).astype(np.float32)
    starts = np.append(0, np.cumsum(padded[::BLOCK], dtype=np.int64))
    outputs = len(target.start) if target.loss == losses.SOFTMAX else 1
    channels, depth, rounds = min(outputs, _MAX_CHANNELS), settings.max_depth, settings.n_estimators
    most = min(
        np.sqrt(2 * len(weights) / _SHARD_ROWS), _MAX_SHARDS, _MAX_SHARD_BLOCKS // (channels * len(starts))
    )
    shards = 2 ** int(np.log2(max(most, 1)))
    rows = weights.sum()
    subsample = settings.subsample or float(np.clip(_SAMPLE_ROWS / len(weights), 0.1, 0.8))
    return Shared(
        n_bins=padded,
        starts=starts,
        histograms=_aligned(shards, channels, starts[-1] * CELL * max(2**depth // 4, 1)),
        cumulative=_aligned(channels, starts[-1] * CELL * 2**depth // 2),
        merits=_aligned(256 * BLOCK),
        lighter=np.zeros(2**MAX_DEPTH, np.uint8),
        sums=np.zeros((shards, outputs, COPIES, 2**depth, 2), np.float32),
        squares=np.zeros(shards),
        normals=rng.standard_normal(DRAWS + 257 * BLOCK + outputs, np.float32),
        columns=np.zeros((rounds, depth), np.int32),
        thresholds=np.zeros((rounds, depth), np.uint8),
        values=np.zeros((outputs, rounds, 2**depth), np.float32),
        gain=np.zeros(len(n_bins)),
        loss=target.loss,
        quantile=np.float32(settings.quantile),
        rate=float(settings.learning_rate or default_rate(rows, task, rounds)),
        penalty=np.float32(max(settings.l2_regularization * len(weights) / rows, _MIN_PENALTY)),
        unsampled=np.uint8(round(256 * (1 - subsample))),
        noise=settings.random_strength / rows,
    )


def fit_boost(x: Binned, outcome: Outcome, settings: Settings, seed: int, jobs: int = 1) -> SymmetricTrees:
    """Grow the trees. Weights count as rows, and must be positive. The threads do not change the result.

    At a stated `learning_rate`, the first trees do not depend on how many follow.
    """
    rng, target = np.random.default_rng(seed), _target(outcome, settings)
    # Columns with few bins share blocks, whose histograms are then short.
    columns = sorted(recode(x, outcome.scored, rng), key=lambda column: -int(column.codes.max()))
    codes, y = np.stack([column.codes for column in columns]), target.y.astype(np.float32)
    rows, weights = _distinct_rows(codes, y, outcome.row_weights)
    shared = _shared(codes.max(axis=1) + 1.0, weights, outcome.task, target, settings, rng)
    weights /= weights.mean()
    bounds = np.linspace(0, len(rows), len(shared.sums) + 1).astype(np.intp)
    shards = [
        _shard(number, codes.take(rows[a:b], axis=1), y[rows[a:b]], weights[a:b], target.first, shared, rng)
        for number, (a, b) in enumerate(pairwise(bounds))
    ]
    if outcome.times is None:
        grow(shards, shared, jobs, range(settings.n_estimators))
    else:
        grow_cox(shards, shared, jobs, replace(outcome.take(rows), weights=weights), target.start)
    sources = np.array([column.source for column in columns], np.int32)
    return SymmetricTrees(
        widths=x.widths,
        sources=sources,
        tables=np.concatenate([column.table for column in columns]),
        columns=shared.columns,
        thresholds=shared.thresholds,
        values=shared.values,
        start=target.start,
        scale=target.scale,
        gain=np.bincount(sources, shared.gain, len(x.widths)),
        link=target.link,
    )
