"""Draw bags and grow trees on binned columns.

A node's random draws depend on its path from the root alone. A tree that stops early is therefore the
top of the tree that goes on, which lets one fit score every node size.
"""

from typing import Any, NamedTuple

import numpy as np

from foldwise._numba.jit import kernel
from foldwise.models.trees.forest.splits import Node, below, best_split, mix

i8: Any = np.int64
u8: Any = np.uint64


class Rows(NamedTuple):
    """The training rows."""

    codes: np.ndarray  # uint8 (n_columns, n_rows); a category's row is rewritten for each tree
    levels: np.ndarray  # uint16 (n_categories, n_rows)
    categories: np.ndarray  # int64: the categories' columns
    table_start: np.ndarray  # int64 (n_columns): where a category's ranks begin in a tree's table, or -1
    y: np.ndarray  # float64: classes, or values less `centre`
    centre: float
    n_classes: int


class Controls(NamedTuple):
    """How to grow. Sizes are weights."""

    n_features: int
    least_split: int
    least_leaf: int
    most_depth: int
    random_cuts: bool
    every_node: bool  # give inner nodes an output too


class Nodes(NamedTuple):
    """Room for the arrays of `Trees`, with each node's weight and each column's gain."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    table: np.ndarray
    child: np.ndarray
    missing: np.ndarray
    output: np.ndarray
    outputs: np.ndarray
    weight: np.ndarray
    gain: np.ndarray


class Scratch(NamedTuple):
    """Working space."""

    rows: np.ndarray  # uint32 (2, n_rows): nodes at even depths, and at odd ones
    loads: np.ndarray  # int64 (2, n_rows): see `splits`
    stack: np.ndarray  # int64 (n_rows + 1, 5)
    classes: np.ndarray  # float64 (n_classes): the node's counts


@kernel(allocates=False)
def hash_rows(codes: np.ndarray, outcomes: np.ndarray, hashes: np.ndarray) -> None:
    """Hash the bits of each row's outcome with its `codes` (n_columns, n_rows)."""
    for row in range(len(hashes)):
        hashes[row] = mix(outcomes[row])
    for column in codes:
        for row in range(len(hashes)):
            hashes[row] = (hashes[row] ^ u8(column[row])) * u8(0x100000001B3)
    for row in range(len(hashes)):
        hashes[row] = mix(hashes[row])


@kernel(allocates=False)
def draw_bags(seeds: np.ndarray, ends: np.ndarray, draws: int, bags: np.ndarray) -> None:
    """Count `draws` rows a tree. `ends` are the rows' cumulative weights, or empty if they are equal."""
    for tree in range(len(seeds)):
        start = mix(~seeds[tree])
        for draw in range(draws):
            state = mix(start + u8(draw) * u8(0x9E3779B97F4A7C15))
            row = i8(below(state, bags.shape[1]))
            if len(ends):
                point, row, span = (state >> u8(32)) / 2**32 * ends[-1], 0, len(ends)
                while span > 1:
                    row += span // 2 * (ends[row + span // 2 - 1] <= point)
                    span -= span // 2
            bags[tree, u8(row)] += 1


@kernel(allocates=False, forceinline=True)
def _partition(
    column: np.ndarray, node: Any, split: int, rows: np.ndarray, loads: np.ndarray
) -> tuple[int, int]:
    """Copy the left rows to the front, and the others to the back. Return the left ones' count and load.

    The others are reversed, which costs nothing: each side still reads a column in one direction.
    """
    turn = split & 1
    cut = np.uint8(((split & 511) >> 1) + turn)
    left, total = u8(0), 0
    for i in range(len(rows)):
        row, load = node.rows[i], node.loads[i]
        stays = u8(np.uint8(column[row] + turn) <= cut)
        right = left + u8(len(rows) - 1 - i)
        rows[left], loads[left], rows[right], loads[right] = row, load, row, load
        left += stays
        total += load * i8(stays)
    return i8(left), total


@kernel(allocates=False)
def _load_bag(bag: np.ndarray, data: Any, s: Any) -> tuple[int, int, int, float]:
    """List a bag's rows with their loads. Return their count, total load, `shift` and the outcome's scale."""
    weight, spread = 0, 0.0
    for row in range(len(bag)):
        weight += bag[row]
        spread += bag[row] * abs(data.y[row])
    shift, scale = 1, 1.0
    while weight >> shift:
        shift += 1
    if not data.n_classes and spread > 0:
        scale = 2.0 ** min(np.floor(min(61 - shift, 50) - np.log2(spread)), 1000.0)
    count = total = 0
    for row in range(len(bag)):
        high = i8(np.rint(data.y[row] * scale)) * (1 if data.n_classes > 2 else bag[row])
        s.rows[0, count], s.loads[0, count] = row, (high << shift) + bag[row]
        total += s.loads[0, count] * (bag[row] > 0)
        count += bag[row] > 0
    return count, total, shift, scale


@kernel(allocates=False)
def grow_trees(
    seeds: np.ndarray, bags: np.ndarray, ranks: np.ndarray, data: Any, c: Any, s: Any, buffers: Any, out: Any
) -> tuple[int, int]:
    """Grow a tree for each bag, depth first. Return how many nodes and outputs were written.

    `out.outputs` begins with one row for each class, which that class's pure leaves share.
    """
    n_nodes, n_outputs, stack = 0, data.n_classes, s.stack
    for tree in range(len(seeds)):
        count, total, shift, scale = _load_bag(bags[tree], data, s)
        for place in range(len(data.categories)):
            column, levels = data.codes[data.categories[place]], data.levels[place]
            rank = ranks[tree, data.table_start[data.categories[place]] :]
            for row in s.rows[0, :count]:
                column[row] = rank[levels[row]]
        out.roots[tree] = node = n_nodes
        n_nodes += 1
        start, stop, depth, state, waiting = 0, count, 0, mix(seeds[tree]), 0
        while True:
            rows, loads = s.rows[depth & 1, start:stop], s.loads[depth & 1, start:stop]
            weight, high = total & ((1 << shift) - 1), total >> shift
            label = i8(data.y[rows[0]]) if data.n_classes > 2 else i8(high > 0)
            n_present = 0
            if data.n_classes > 2:
                whole = s.classes
                for k in range(len(whole)):
                    whole[k] = 0.0
                for load in loads:
                    whole[u8(load >> shift)] += load & ((1 << shift) - 1)
                for k in range(len(whole)):
                    buffers.slots[k], buffers.whole[n_present] = n_present, whole[k]
                    n_present += whole[k] > 0
                pure = n_present == 1
            elif data.n_classes:
                pure = high == 0 or high == weight
            else:
                same = 1
                while same < len(rows) and data.y[rows[same]] == data.y[rows[0]]:
                    same += 1
                pure = same == len(rows)
            gain, feature, split = 0.0, -1, 0
            here = Node(rows, loads, weight, high, shift, n_present)
            if not pure and weight >= max(c.least_split, 2 * c.least_leaf) and depth < c.most_depth:
                gain, feature, split = best_split(data.codes, here, state, c, buffers)
            out.feature[node], out.weight[node], out.output[node] = feature, weight, 0
            out.threshold[node], out.table[node], out.child[node], out.missing[node] = 0.0, -1, 0, 0
            if pure and data.n_classes:
                out.output[node] = label
            elif feature < 0 or c.every_node:
                out.output[node], values = n_outputs, out.outputs[n_outputs]
                n_outputs += 1
                if data.n_classes > 2:
                    for k in range(len(values)):
                        values[k] = s.classes[k] / weight
                elif data.n_classes:
                    values[0], values[1] = (weight - high) / weight, high / weight
                else:
                    values[0] = data.centre + high / weight / scale
            if feature < 0:
                if not waiting:
                    break
                waiting -= 1
                start, entry = stop, stack[waiting]
                node, stop, depth, total, state = entry[0], entry[1], entry[2], entry[3], u8(entry[4])
                continue
            rows, loads = s.rows[~depth & 1, start:stop], s.loads[~depth & 1, start:stop]
            n_left, left = _partition(data.codes[feature], here, split, rows, loads)
            left_weight = left & ((1 << shift) - 1)
            out.threshold[node], out.child[node] = (split & 511) >> 1, n_nodes
            # With no missing value to learn from, one that comes later follows the majority.
            out.missing[node] = 1 - (split & 1) if split >= 512 else i8(2 * left_weight < weight)
            if data.table_start[feature] >= 0:
                out.table[node] = tree * ranks.shape[1] + data.table_start[feature]
            out.gain[feature] += gain / scale / scale * (2 if data.n_classes == 2 else 1)
            entry = stack[waiting]
            entry[0], entry[1], entry[2], entry[3] = n_nodes + 1, stop, depth + 1, total - left
            entry[4] = i8(mix(state ^ u8(2)))
            node, stop, depth, total, state = n_nodes, start + n_left, depth + 1, left, mix(state ^ u8(1))
            n_nodes, waiting = n_nodes + 2, waiting + 1
    return n_nodes, n_outputs
