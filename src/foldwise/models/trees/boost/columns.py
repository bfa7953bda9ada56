"""The columns that trees split: each is a look-up from one binned column's codes to ordered bytes.

No row's column holds its own label. A category's levels are put in order of their counts and, if they are
few, in some random orders, so that most sets of them are a split or two away. If they are many or rare, they
are also ordered by their mean outcome. In training, each row then gets the mean of only the rows before it
in a random order (Prokhorenkova and others, 2018).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.core.task import Outcome
from foldwise.models.trees.bins import MISSING, Binned

_FEW_LEVELS = 16
_RANDOM_ORDERS = 3
_RARE_ROWS, _RARE_PROPORTION = 20, 0.05  # means are used if more of the rows than this are in such levels
_PRIOR_ROWS = 2.0
_MEAN_BINS = 16
_MAX_MEANS = 4  # of many classes, the largest


class Recoded(NamedTuple):
    """A column made from column `source`: the `table` for new rows' codes, and the training rows' bytes."""

    source: int
    table: np.ndarray
    codes: np.ndarray


def _number_tables(codes: np.ndarray) -> list[np.ndarray]:
    """Put missing cells below all numbers, and above. If training has none, they go at the median."""
    counts = np.bincount(codes, minlength=MISSING + 1)
    top = np.flatnonzero(counts[:MISSING]).max(initial=0)
    known = np.minimum(np.arange(MISSING), top)
    if counts[MISSING]:
        return [np.append(known + 1, 0), np.append(known, top + 1)]
    return [np.append(known, np.searchsorted(np.cumsum(counts), len(codes) / 2))]


def _level_tables(counts: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Order the levels with no regard to the outcome. One that training lacks counts as the rarest."""
    levels = int(np.count_nonzero(counts))
    ranks = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), min(levels - 1, 2 * _FEW_LEVELS))
    orders = min(_RANDOM_ORDERS, levels - 2) if levels <= 2 * _FEW_LEVELS else 0
    return [ranks, *(rng.permutation(levels)[ranks] for _ in range(orders))]


def _ordered_means(
    codes: np.ndarray, counts: np.ndarray, outcome: Outcome, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each output, yield the levels' binned means, and each row's from the rows before it."""
    shuffled, weights = rng.permutation(len(codes)), outcome.row_weights
    order = shuffled[np.argsort(codes[shuffled], kind="stable")]
    first = np.searchsorted(codes[order], np.arange(len(counts)))[codes[order]]

    def before(values: np.ndarray) -> np.ndarray:
        sums = np.append(0, np.cumsum(values[order][:-1]))
        return sums - sums[first]

    targets, mass = outcome.task.contrasts(outcome.y).T, before(weights) + _PRIOR_ROWS
    centres = outcome.mean(targets)
    for k in np.argsort(-centres, kind="stable")[:_MAX_MEANS]:
        deviations = weights * (targets[k] - centres[k])
        means, own = before(deviations) / mass, np.empty(len(codes), np.uint8)
        low, high = np.quantile(means, [0.002, 0.998])
        edges = np.linspace(low, high, _MEAN_BINS + 1)[1:-1]
        own[order] = np.searchsorted(edges, means)
        yield (
            np.searchsorted(edges, np.bincount(codes, deviations, len(counts)) / (counts + _PRIOR_ROWS)),
            own,
        )


def recode(x: Binned, outcome: Outcome, rng: np.random.Generator) -> list[Recoded]:
    """Return the columns that vary, or else one that does not."""
    found = []
    for source, width in enumerate(x.widths.tolist()):
        codes, tables = x.codes[:, source], []
        if width:
            counts = np.bincount(codes, outcome.weights, width)
            tables, levels = _level_tables(counts, rng), np.count_nonzero(counts)
            rare = counts[counts < _RARE_ROWS].sum() > _RARE_PROPORTION * counts.sum()
            if levels > _FEW_LEVELS or (rare and levels > 2):
                means = _ordered_means(codes, counts, outcome, rng)
                found += [Recoded(source, table.astype(np.uint8), own) for table, own in means]
        for table in tables or _number_tables(codes):
            found.append(Recoded(source, table.astype(np.uint8), table.astype(np.uint8).take(codes)))
    return [column for column in found if np.ptp(column.codes)] or found[:1]
