"""Trees in SQL, as tables of nodes. No depth or number of trees makes an expression any larger."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foldwise.export.dialects import REAL
from foldwise.export.query import ROWS, Query
from foldwise.models.trees.bins import MISSING, Bins
from foldwise.models.trees.boost.predictor import SymmetricTrees
from foldwise.models.trees.descent import tests_of
from foldwise.models.trees.structure import LEAF, NO_TABLE, SPREAD, UNKNOWN, Trees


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


def _graph(trees: Trees, bins: Bins | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the steps of a descent, and the outputs at which it ends.

    A step takes a row from `node` to `first + stride * branch`, or to `missing`. A missing cell leads through
    the node's surrogates, and from them to a branch or to the node's own twin, `n + node`. A twin ends the
    descent or, if the row is spread, has a step to each child.
    """
    tests, n, inner = tests_of(trees), len(trees.feature), np.flatnonzero(trees.feature != LEAF)
    owners = np.repeat(np.arange(n), np.diff(tests.start))
    nodes, spares = np.append(inner, owners), 2 * n + np.arange(len(owners))
    following = np.append(tests.start[inner], spares - 2 * n + 1)
    fallback = np.where(trees.missing >= 0, trees.child + trees.missing, n + np.arange(n))
    flipped = np.append(np.zeros(len(inner), np.intp), tests.flipped)
    steps = pd.DataFrame(
        {
            "node": np.append(inner, spares),
            "feature": np.append(trees.feature[inner], tests.spare_feature),
            "cut": np.append(trees.threshold[inner], tests.spare_threshold),
            "levels": np.append(trees.table[inner], tests.spare_table),
            "first": trees.child[nodes] + flipped,
            "stride": 1 - 2 * flipped,
            "missing": np.where(following < tests.start[nodes + 1], 2 * n + following, fallback[nodes]),
            "share": 1.0,
        }
    )
    if bins:
        numbers = steps[steps.levels == NO_TABLE]
        steps.loc[numbers.index, "cut"] = _cuts(bins, numbers.feature.to_numpy(), numbers.cut.to_numpy())
    spread = inner[trees.missing[inner] == SPREAD]
    if trees.detail and len(spread):
        children, parents = trees.children(spread)
        weights, forks = trees.detail.weight[children], steps.set_index("node").loc[spread[parents]]
        shares = weights / np.bincount(parents, weights)[parents]
        forks = forks.assign(
            node=n + spread[parents], first=children, stride=0, missing=children, share=shares
        )
        steps = pd.concat([steps, forks])
    ends = np.append(np.flatnonzero(trees.feature == LEAF), n + inner[trees.missing[inner] < SPREAD])
    return steps, pd.DataFrame(trees.outputs[trees.output[ends % n]]).add_prefix("o").assign(node=ends)


def _table(query: Query, frames: list[pd.DataFrame]) -> str:
    return query.constants(**{str(name): own.to_numpy() for name, own in pd.concat(frames).items()})


def tree_sums(query: Query, cells: Sequence[str], parts: Sequence[Trees], bins: Bins | None) -> list[str]:
    """Return the sum of some trees' outputs. With `bins`, their thresholds are bin codes."""
    steps, ends, roots, levels, first_node, first_level = [], [], [], [], 0, 0
    for trees in parts:
        own, outputs = _graph(trees, bins)
        own[["node", "first", "missing"]] += first_node
        steps.append(own.assign(levels=own.levels.where(own.levels != NO_TABLE) + first_level))
        ends.append(outputs.assign(node=outputs.node + first_node))
        roots.append(pd.DataFrame({"node": trees.roots + first_node}))
        known = np.flatnonzero(trees.tables != UNKNOWN)
        levels.append(pd.DataFrame({"place": known + first_level, "entry": trees.tables[known]}))
        first_node += 2 * len(trees.feature) + len(own)
        first_level += len(trees.tables)
    cell = _pick("s.feature", [(j, cells[j]) for j in np.unique(pd.concat(steps).feature)])
    branch = (
        f"CASE WHEN s.levels IS NULL THEN CAST({cell} > s.cut AS INTEGER) WHEN s.cut IS NULL THEN l.entry "
        "ELSE CAST(l.entry > s.cut AS INTEGER) END"
    )
    walk = query.new_name()
    descent = f"""{walk} (r, node, share) AS (
  SELECT x.r, t.node, CAST(1 AS {REAL}) FROM {ROWS} AS x CROSS JOIN {_table(query, roots)} AS t
  UNION ALL
  SELECT w.r, COALESCE(s.first + s.stride * {branch}, s.missing), w.share * s.share
  FROM {walk} AS w CROSS JOIN {_table(query, steps)} AS s CROSS JOIN {ROWS} AS x
  LEFT JOIN {_table(query, levels)} AS l ON l.place = s.levels + {cell}
  WHERE s.node = w.node AND x.r = w.r),
"""
    sums = [f"sum(x.share * e.o{k})" for k in range(parts[0].outputs.shape[1])]
    return query.aggregates(
        sums, f"{walk} AS x CROSS JOIN {_table(query, ends)} AS e WHERE e.node = x.node", descent
    )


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
    leaves = query.constants(leaf=np.arange(n_trees << depth), **values)
    tests = (f"CAST({_pick(f't.feature{d}', columns)} > t.cut{d} AS INTEGER)" for d in range(depth))
    bits = " + ".join(f"{2**d} * COALESCE({test}, t.missing{d})" for d, test in enumerate(tests))
    source = f"{ROWS} AS x CROSS JOIN {trees} AS t CROSS JOIN {leaves} AS e WHERE e.leaf = t.first + {bits}"
    sums = ["0"] * (len(boosted.start) - len(values)) + query.aggregates(
        [f"sum(e.{o})" for o in values], source
    )
    scale = query.number(boosted.scale)
    return [
        query.let(f"{query.number(first)} + {scale} * {own}")
        for first, own in zip(boosted.start, sums, strict=True)
    ]
