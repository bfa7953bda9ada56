"""Sets of rows that belong together, held as one number a row."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtr


def codes_of(values: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0, in order of appearance. Blank is a value."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def sets_of(values: np.ndarray) -> np.ndarray:
    """Put equal values in one set. Each blank is a set of its own, as nothing says where it belongs."""
    sets = pd.factorize(values)[0]
    blank = sets < 0
    sets[blank] = sets.max() + 1 + np.arange(blank.sum())
    return sets


def looked_up(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the value at each of a column's places, and NaN where the cell is blank."""
    return np.append(values, np.nan)[np.nan_to_num(places, nan=-1).astype(np.intp)]


def first_rows(sets: np.ndarray) -> np.ndarray:
    """Return the first row of each set, for sets that are numbered from 0 with no gap."""
    first = np.empty(sets.max(initial=-1) + 1, dtype=np.intp)
    first[sets[::-1]] = np.arange(len(sets))[::-1]
    return first


def count_runs(values: np.ndarray) -> int:
    """Count the stretches of consecutive rows that have one value. Blanks are passed over."""
    values = values[~np.isnan(values)]
    return 1 + int(np.count_nonzero(values[1:] != values[:-1]))


def sizes_of(values: np.ndarray) -> np.ndarray:
    """Count the rows of each value. Blank is none."""
    return np.bincount(codes_of(values[~np.isnan(values)]))


def is_balanced(sizes: np.ndarray) -> bool:
    """Whether sets are of more equal size than those that chance makes, as planned visits are."""
    usual = np.bincount(sizes)[2:].max(initial=0)
    dispersion = sizes.var() / max(sizes.mean() - 1, 1e-9)  # 1 or more by chance
    even = sizes.max() > 1 and dispersion < 0.6 and chdtr(len(sizes) - 1, len(sizes) * dispersion) < 1e-4
    return bool(even or usual > 0.7 * len(sizes))


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether rows that share a value of `inner` always share one of `outer`."""
    inner, outer = codes_of(inner), codes_of(outer)
    return bool((outer[first_rows(inner)][inner] == outer).all())


def linked(rows: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the sets that arise when each row of `left` is joined to its partner in `right`."""
    graph = coo_array((np.ones(len(left), dtype=bool), (left, right)), shape=(rows, rows))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def merged(first: np.ndarray | None, second: np.ndarray) -> np.ndarray:
    """Return the smallest sets that split no set of either."""
    if first is None:
        return second
    leaders = [first_rows(sets)[sets] for sets in (codes_of(first), codes_of(second))]
    return linked(len(second), np.tile(np.arange(len(second)), 2), np.concatenate(leaders))


def without_large(sets: np.ndarray, most: float) -> np.ndarray:
    """Break up the sets of more than `most` rows."""
    return sets_of(np.where(np.bincount(sets)[sets] > most, np.nan, sets))


def repeats(sets: np.ndarray) -> dict[str, int]:
    """Count the sets of more than one row, and their rows."""
    sizes = np.bincount(sets)
    return {"sets": int((sizes > 1).sum()), "rows": int(sizes[sizes > 1].sum())}


def mixed(keys: np.ndarray) -> np.ndarray:
    """Scramble 64-bit words, so that sums of them serve as hashes."""
    keys = (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return keys ^ (keys >> np.uint64(32))
