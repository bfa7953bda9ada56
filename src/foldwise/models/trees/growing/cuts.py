"""The best place to cut each number or ordered category.

A gain is the fall in weighted impurity over the rows that have the column, so a column with many missing
values is at a disadvantage. Of tied cuts, the lowest wins.
"""

import numpy as np

from foldwise._numba.jit import kernel
from foldwise._numba.simd import count_true, every, greater, greatest, lane, load, spread, store, where
from foldwise.models.trees.growing.sample import Nodes, Sample

_LANES = 4
_PAIRS = 2 * _LANES
_SLIVER = 1e-9  # a branch lighter than this proportion of its node is lost in the rounding of the sums


@kernel(allocates=False)
def _differ(entry: int, other: int) -> bool:
    return entry >> 32 != other >> 32


@kernel(inline="always")
def _span(stretch: np.ndarray, sizes: np.ndarray, least: float) -> tuple[int, int, int]:
    """Return how many entries have a value, and the first and last after which a cut may fall."""
    present = len(stretch)
    while present and stretch[present - 1] < 0:
        present -= 1
    first, last = int(least) - 1, present - int(least) - 1
    if len(sizes):
        first, last, low, high = -1, present - 1, 0.0, 0.0
        while low < least and first < present - 1:
            first += 1
            low += sizes[stretch[first] & 0xFFFFFFFF]
        while high < least and last >= 0:
            high += sizes[stretch[last] & 0xFFFFFFFF]
            last -= 1
    if not 0 <= first <= last or not _differ(stretch[first], stretch[last + 1]):
        last = -1
    return present, first, last


@kernel(allocates=False)
def _cut_numeric(
    entries: np.ndarray,
    bounds: np.ndarray,
    asked: np.ndarray,
    widths: np.ndarray,
    least: np.ndarray,
    tolerance: np.ndarray,
    sizes: np.ndarray,
    moments: np.ndarray,
    totals: np.ndarray,
    gains: np.ndarray,
    cuts: np.ndarray,
    sums: np.ndarray,
    trail: np.ndarray,
) -> None:
    """Note every cut's running weight and sum, then its gain in `trail`, then find the first of the best."""
    for node in range(len(bounds)):
        for j in range(len(entries)):
            if widths[j] or (asked[node] != j and asked[node] != len(entries)):
                continue
            stretch = entries[j, bounds[node, 0] : bounds[node, 1]]
            present, first, last = _span(stretch, sizes, least[node])
            if last < 0:
                continue
            weight = total = 0.0
            for k in range(totals.shape[1]):
                weight += totals[node, k]
            for entry in stretch[present:]:
                weight -= moments[entry & 0xFFFFFFFF, 0]
                total -= moments[entry & 0xFFFFFFFF, 1]
            running = spread(0.0, 2)
            for i in range(last + 1):
                running += load(moments, 2 * (stretch[i] & 0xFFFFFFFF), 2)
                store(sums, 2 * i, running)
                trail[i] = _differ(stretch[i], stretch[i + 1])
            store(trail, last + 1, spread(0.0, _LANES))
            mean, sliver, best = total / weight, spread(_SLIVER * weight, _LANES), spread(0.0, _LANES)
            for i in range(first, last + 1, _LANES):
                pairs = load(sums, 2 * i, _PAIRS)
                low = every(pairs, 0, 2)
                excess = every(pairs, 1, 2) - low * mean
                gain = excess * excess / (low * greater(spread(weight, _LANES) - low, sliver))
                gain = where(load(trail, i, _LANES) > 0, gain, 0.0)
                store(trail, i, gain)
                best = greater(gain, best)
            bar = lane(greatest(best, 1), 0) - tolerance[node] / weight
            if bar > 0:
                cut = first
                while not count_true(load(trail, cut, _LANES) >= bar):
                    cut += _LANES
                while trail[cut] < bar:
                    cut += 1
                gains[node, j], cuts[node, j] = trail[cut] * weight, cut


@kernel(allocates=False)
def _term(count: float, entropy: bool, scale: float, logs: np.ndarray) -> float:
    """Return one class's part of a branch's purity."""
    if not entropy:
        return scale * count * count
    if len(logs):
        return logs[np.uint32(count + 0.5)]
    return count * np.log(count) if count > 0 else 0.0


@kernel(allocates=False)
def _cut_classes(
    entries: np.ndarray,
    bounds: np.ndarray,
    asked: np.ndarray,
    widths: np.ndarray,
    least: np.ndarray,
    tolerance: np.ndarray,
    sizes: np.ndarray,
    moments: np.ndarray,
    totals: np.ndarray,
    gains: np.ndarray,
    cuts: np.ndarray,
    classes: np.ndarray,
    entropy: bool,
    chi_square: bool,
    logs: np.ndarray,
    work: np.ndarray,
) -> None:
    """Move rows across one at a time. Each changes one class's term, so many classes cost nothing more."""
    below, above, scale, below_term, above_term = work[0], work[1], work[2], work[3], work[4]
    for node in range(len(bounds)):
        for j in range(len(entries)):
            if widths[j] or (asked[node] != j and asked[node] != len(entries)):
                continue
            stretch = entries[j, bounds[node, 0] : bounds[node, 1]]
            present, first, last = _span(stretch, sizes, least[node])
            if last < 0:
                continue
            for k in range(len(above)):
                below[k], below_term[k], above[k] = 0.0, 0.0, totals[node, k]
            for entry in stretch[present:]:
                above[classes[entry & 0xFFFFFFFF]] -= moments[entry & 0xFFFFFFFF, 0]
            weight = high_sum = low_sum = low = 0.0
            for k in range(len(above)):
                scale[k] = 1 / above[k] if chi_square and above[k] > 0 else 1.0
                above_term[k] = _term(above[k], entropy, scale[k], logs)
                weight += above[k]
                high_sum += above_term[k]
            unsplit = high_sum - _term(weight, entropy, 1.0, logs) if entropy else high_sum / weight
            bar = unsplit + tolerance[node]
            for i in range(last + 1):
                row = stretch[i] & 0xFFFFFFFF
                c, value = np.uint32(classes[row]), moments[row, 0]
                low += value
                below[c] += value
                above[c] -= value
                new_below = _term(below[c], entropy, scale[c], logs)
                new_above = _term(above[c], entropy, scale[c], logs)
                low_sum += new_below - below_term[c]
                high_sum += new_above - above_term[c]
                below_term[c], above_term[c] = new_below, new_above
                high = weight - low
                if entropy:
                    purity = (
                        low_sum + high_sum - _term(low, entropy, 1.0, logs) - _term(high, entropy, 1.0, logs)
                    )
                else:
                    purity = (low_sum * high + high_sum * low) / (low * high)
                better = purity > bar and i >= first
                if better and _differ(stretch[i], stretch[i + 1]) and high > _SLIVER * weight:
                    gains[node, j], cuts[node, j], bar = purity - unsplit, i, purity + tolerance[node]


def best_cuts(sample: Sample, nodes: Nodes, asked: np.ndarray, gains: np.ndarray, cuts: np.ndarray) -> None:
    """Search the numbers and ordered categories among the columns that are `asked`, as in `search`.

    Where some cut gains, write the gain, and the place in the node of the last entry below the cut.
    """
    totals = nodes.totals * sample.emphasis if len(sample.emphasis) else nodes.totals
    place = sample.entries, nodes.bounds, asked, sample.widths, nodes.least, nodes.tolerance
    search = *place, sample.sizes, sample.moments, totals, gains, cuts
    if sample.by_variance:
        buffers = len(sample.table) + _LANES
        _cut_numeric(*search, np.zeros(2 * buffers), np.empty(buffers))
    else:
        measure = sample.impurity == "entropy", sample.impurity == "chi-square", sample.logs
        _cut_classes(*search, sample.classes, *measure, np.empty((5, totals.shape[1])))
