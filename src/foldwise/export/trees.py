"""Trees in SQL, as tables of nodes. No depth or number of trees makes an expression any larger."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldwise.export.dialects import REAL
from foldwise.export.query import ROWS, Query
from foldwise.models.trees.bins import MISSING, Bins
from foldwise.models.trees.boost.predictor import SymmetricTrees
from foldwise.models.trees.descent import gather_tests
from foldwise.models.trees.structure import LEAF, NO_TABLE, SPREAD, STOP, UNKNOWN, Trees, sibling_proportions


def _pick(index: str, cells: Sequence[tuple[int, str]]) -> str:
    """Choose among numbered cells, by halving them."""
    if len(cells) < 2:
        return cells[0][1] if cells else "0"
    low, high = cells[: len(cells) // 2], cells[len(cells) // 2 :]
    return f"CASE WHEN {index} < {high[0][0]} THEN {_pick(index, low)} ELSE {_pick(index, high)} END"


def _cuts(bins: Bins, feature: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the numbers above which a cell's code is above `codes`."""
    edges = np.pad(bins.edges, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    return edges[feature, np.clip(np.floor(codes) + 1, 0, MISSING + 1).astype(np.intp)]


def _steps(trees: Trees, bins: Bins | None) -> pd.DataFrame:
    """Return the tests, by number. Each takes a row to `first + stride * branch`, or else to `missing`.

    Of n nodes, node i has the number i and a twin n + i, and the surrogates come after those. A missing cell
    leads through the node's surrogates, and then to a branch or, if the row stops or is spread, to the twin.
    """
    tests, n, inner = gather_tests(trees), len(trees.feature), np.flatnonzero(trees.feature != LEAF)
    owners = np.repeat(np.arange(n), np.diff(tests.start))
    nodes, spares = np.append(inner, owners), np.arange(len(owners))
    following = np.append(tests.start[inner], spares + 1)
    fallback = np.where(trees.missing >= 0, trees.child + trees.missing, n + np.arange(n))
    flipped = np.append(np.zeros(len(inner), np.intp), tests.flipped)
    feature, cut = (
        np.append(trees.feature[inner], tests.spare_feature),
        np.append(trees.threshold[inner], tests.spare_threshold),
    )
    table = np.append(trees.table[inner], tests.spare_table)
    columns = {
        "feature": feature,
        "cut": np.where(table == NO_TABLE, _cuts(bins, feature, cut), cut) if bins else cut,
        "levels": np.where(table == NO_TABLE, np.nan, table),
        "first": trees.child[nodes] + flipped,
        "stride": 1 - 2 * flipped,
        "missing": np.where(following < tests.start[nodes + 1], 2 * n + following, fallback[nodes]),
    }
    return pd.DataFrame(columns, np.append(inner, 2 * n + spares))


def _forks(trees: Trees) -> pd.DataFrame:
    """Return the `share` of a spread row that goes from a twin to each child."""
    spread = np.flatnonzero((trees.feature != LEAF) & (trees.missing == SPREAD))
    children, parents = trees.children(spread)
    weights = trees.detail.weight[children] if trees.detail else np.ones(0)
    shares = sibling_proportions(weights, parents)
    return pd.DataFrame({"node": len(trees.feature) + spread[parents], "child": children, "share": shares})


def _ends(trees: Trees) -> pd.DataFrame:
    """Return the outputs of the leaves, and of the twins at which a row stops."""
    leaves, n = trees.feature == LEAF, len(trees.feature)
    ends = np.flatnonzero(np.append(leaves, ~leaves & (trees.missing == STOP)))
    return pd.DataFrame(trees.outputs[trees.output[ends % n]], ends).add_prefix("o")


def _arrays(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    return {str(name): cells.to_numpy() for name, cells in frame.items()}


def tree_sums(query: Query, cells: Sequence[str], parts: Sequence[Trees], bins: Bins | None) -> list[str]:
    """Return the sum of some trees' outputs. With `bins`, their thresholds are bin codes."""
    found, node, level = [], 0, 0
    for trees in parts:
        steps, forks, ends = _steps(trees, bins), _forks(trees), _ends(trees)
        steps[["first", "missing", "levels"]] += np.array([node, node, level])
        forks[["node", "child"]] += node
        steps.index, ends.index = steps.index + node, ends.index + node
        found.append((steps, forks, ends, pd.DataFrame({"node": trees.roots + node})))
        node, level = node + 2 * len(trees.feature) + len(steps), level + len(trees.tables)
    steps, forks, ends, roots = map(pd.concat, zip(*found, strict=True))
    entries = np.concatenate([trees.tables for trees in parts])
    cell, known = _pick("s.feature", [(j, cells[j]) for j in np.unique(steps.feature)]), entries != UNKNOWN
    branch = (
        f"CASE WHEN s.levels IS NULL THEN CAST({cell} > s.cut AS INTEGER) WHEN s.cut IS NULL THEN l.entry "
        "ELSE CAST(l.entry > s.cut AS INTEGER) END"
    )
    walk = query.new_name()
    descent = f"""{walk} (r, node, share) AS (
  SELECT x.r, t.node, CAST(1 AS {REAL}) FROM {ROWS} AS x CROSS JOIN {query.constants(**_arrays(roots))} AS t
  UNION ALL
  SELECT w.r, COALESCE(s.first + s.stride * {branch}, s.missing, f.child), w.share * COALESCE(f.share, 1)
  FROM {walk} AS w CROSS JOIN {ROWS} AS x
  {query.join("s", "w.node", steps.index.to_numpy(), **_arrays(steps))}
  {query.join("l", f"s.levels + {cell}", np.flatnonzero(known), entry=entries[known])}
  LEFT JOIN {query.constants(**_arrays(forks))} AS f ON f.node = w.node
  WHERE x.r = w.r AND COALESCE(s.missing, f.child) IS NOT NULL),
"""
    source = f"{walk} AS x {query.join('e', 'x.node', ends.index.to_numpy(), **_arrays(ends))}"
    return query.aggregates([f"sum(x.share * e.{name})" for name in ends], source, descent)


def symmetric_scores(query: Query, cells: Sequence[str], boosted: SymmetricTrees, bins: Bins) -> list[str]:
    """Return the scores before the link. Each level of a tree gives one bit of a row's leaf."""
    (n_trees, depth), tables = boosted.columns.shape, boosted.column_tables
    cuts, missing, columns = boosted.thresholds.astype(np.float64), np.zeros((n_trees, depth)), []
    for j in np.unique(boosted.columns):
        source, table, own = boosted.sources[j], tables[j], boosted.columns == j
        if boosted.widths[source]:
            columns.append(
                (j, query.let(query.look_up(cells[source], dict(enumerate(table[:-1])), 0, table[-1])))
            )
        else:  # the table rises with the codes of known numbers
            columns.append((j, cells[source]))
            missing[own] = table[MISSING] > cuts[own]
            cuts[own] = _cuts(bins, source, table[:MISSING].searchsorted(cuts[own], "right") - 1)
    arrays = {"feature": boosted.columns, "cut": cuts, "missing": missing}
    levels = {f"{name}{level}": array[:, level] for level in range(depth) for name, array in arrays.items()}
    trees = query.constants(first=np.arange(n_trees) << depth, **levels)
    values = {f"o{k}": own.ravel() for k, own in enumerate(boosted.values)}
    tests = (f"CAST({_pick(f't.feature{d}', columns)} > t.cut{d} AS INTEGER)" for d in range(depth))
    bits = " + ".join(f"{2**d} * COALESCE({test}, t.missing{d})" for d, test in enumerate(tests))
    leaves = query.join("e", f"t.first + {bits}", np.arange(n_trees << depth), **values)
    source = f"{ROWS} AS x CROSS JOIN {trees} AS t {leaves}"
    sums = ["0"] * (len(boosted.start) - len(values)) + query.aggregates(
        [f"sum(e.{o})" for o in values], source
    )
    scale = query.number(boosted.scale)
    return [
        query.let(f"{query.number(first)} + {scale} * {own}")
        for first, own in zip(boosted.start, sums, strict=True)
    ]
