"""The compiled loops that grow a C5.0 tree. `fitting.py` allocates what they work on.

Information is in nats, times weight. The tests follow Quinlan, C4.5 (1993), and Improved use of
continuous attributes in C4.5 (1996).
"""

import math

import numpy as np

from foldwise._numba.jit import kernel, trailing_zeros
from foldwise.models.trees.c50.arrays import Cells, Groups, Nodes, Scan

MAX_LEVELS = 32  # a node with more pools them before it looks for groups
_TIE = 1e-9  # rounding must not decide between equals
_FAINT = 0.01  # the least part of a row that is followed down a branch
_IMPURE = 0.5  # a node with fewer errors is left as it is
_WORK = 20_000_000  # cells a call, so that Ctrl-C is seen
_WHOLE_XLOGX = np.arange(2048) * np.log(np.arange(2048).clip(1))


def _log_partitions() -> np.ndarray:
    """Tabulate the log of the number of ways to put v levels in g groups."""
    ways = np.zeros((MAX_LEVELS + 1, MAX_LEVELS + 1))
    ways[0, 0] = 1
    for v in range(1, MAX_LEVELS + 1):
        ways[v, 1:] = np.arange(1, MAX_LEVELS + 1) * ways[v - 1, 1:] + ways[v - 1, :-1]
    return np.log(ways.clip(1))


_LOG_PARTITIONS = _log_partitions()
_loops = kernel(allocates=False, internal=True)


@_loops
def _xlogx(x: float) -> float:
    if 0 <= x < len(_WHOLE_XLOGX) and x == int(x):
        return _WHOLE_XLOGX[int(x)]
    return x * math.log(x) if x > 0 else 0.0


@_loops
def _gather(cells: Cells, j: int, rows: np.ndarray, weights: np.ndarray, scan: Scan) -> int:
    """List in `scan`, in order, the cells of column j that the rows occupy. Count those not missing."""
    sums, words, pages, found = scan.sums, scan.words, scan.pages, scan.found
    codes, first, count = cells.codes[j], cells.start[j], 0
    n_cells = cells.start[j + 1] - first
    one, six, low_bits = np.uint64(1), np.uint64(6), np.uint64(63)
    if n_cells <= 4 * len(rows):
        for i in range(len(rows)):
            sums[codes[rows[i]]] += weights[i]
        for cell in range(n_cells):
            found[np.uint64(count)] = cell
            count += sums[cell] > 0
    else:  # a bit marks each occupied cell, and a bit of `pages` each word that has any
        for i in range(len(rows)):
            code = np.uint64(codes[rows[i]])
            sums[code] += weights[i]
            words[code >> six] |= one << (code & low_bits)
            pages[code >> six >> six] |= one << (code >> six & low_bits)
        for page in range((n_cells >> 12) + 1):
            while pages[page]:
                word = np.uint64(page << 6) + np.uint64(trailing_zeros(pages[page]))
                pages[page] &= pages[page] - one
                bits, words[word] = words[word], 0
                while bits:
                    found[np.uint64(count)] = (word << six) + np.uint64(trailing_zeros(bits))
                    bits &= bits - one
                    count += 1
    values, labels = cells.value[first:], cells.label[first:]
    for i in range(count):
        at = found[i]
        scan.value[i], scan.label[i], scan.weight[i] = values[at], labels[at], sums[at]
        sums[at] = 0.0
    while count and scan.value[count - 1] == np.inf:
        count -= 1
        scan.known[scan.label[count]] -= scan.weight[count]
    return count


@_loops
def _best_cut(scan: Scan, count: int, total: float, least: float) -> tuple[float, float, int]:
    """Return the best threshold's gain less its penalty, the sum of w log w of its sides, and its cell.

    Gain never exceeds Pearson's chi-square, which takes no logarithm, so few cuts are worked out in full.
    """
    value, label, weight, known, left, term = (
        scan.value,
        scan.label,
        scan.weight,
        scan.known,
        scan.left,
        scan.term,
    )
    cuts = 0
    for i in range(count - 1):
        cuts += value[i] < value[i + 1]
    if not cuts:
        return 0.0, 0.0, -1
    for c in range(len(known)):
        left[c], term[c], scan.inverse[c] = 0.0, 0.0, 1 / max(known[c], _TIE)
    penalty = max(math.log(cuts), scan.least_penalty)
    best, sides, place, done = penalty, 0.0, -1, 0
    below = squares = terms = 0.0
    for i in range(count - 1):
        k, w = label[i], weight[i]
        squares += w * (2 * left[k] + w) * scan.inverse[k]
        left[k] += w
        below += w
        above = total - below
        promising = (squares * total - below * below) * total > best * below * above
        if not (promising & (value[i] < value[i + 1]) & (below >= least) & (above >= least)):
            continue
        inside = (
            k == label[i + 1] and 0 < i < count - 2 and below - w >= least and above - weight[i + 1] >= least
        )
        if inside and value[i - 1] < value[i] and value[i + 1] < value[i + 2]:
            continue  # the best cut is never inside a run of one class
        stale = min(i + 1 - done, len(known))
        for s in range(stale):
            c = s if stale == len(known) else int(np.int64(label[done + s]))
            fresh = _xlogx(left[c]) + _xlogx(known[c] - left[c]) - _xlogx(known[c])
            terms += fresh - term[c]
            term[c] = fresh
        done, parts = i + 1, _xlogx(below) + _xlogx(above)
        gain = terms + _xlogx(total) - parts
        if gain > best + _TIE * total:
            best, sides, place = gain, parts, i
    return best - penalty, sides, place


@_loops
def _seat_levels(scan: Scan, count: int, least: float, groups: Groups) -> tuple[int, int]:
    """Give each level a group of its own or, if there are many, pool those of like class proportions.

    Return the numbers of levels and of groups.
    """
    value, n_classes = scan.value, len(scan.known)
    levels = 1
    for i in range(count - 1):
        levels += value[i] < value[i + 1]
    grades = max(1, MAX_LEVELS // n_classes)
    groups.seat[:] = -1
    n_groups = low = 0
    for level in range(levels):
        high, top, size = low, low, 0.0
        while high < count and value[high] == value[low]:
            lead = scan.weight[high] - scan.weight[top]
            if lead > _TIE or (lead > -_TIE and scan.label[high] < scan.label[top]):
                top = high
            size += scan.weight[high]
            high += 1
        pool = level
        if levels > MAX_LEVELS:
            pool = scan.label[top] * grades + min(int(grades * scan.weight[top] / size + _TIE), grades - 1)
            pool = pool if size >= least else n_classes * grades
        if groups.seat[pool] < 0:
            groups.seat[pool], groups.owner[n_groups], groups.size[n_groups] = n_groups, n_groups, 0.0
            groups.counts[n_groups, :] = 0.0
            n_groups += 1
        group = groups.of_level[int(value[low])] = groups.seat[pool]
        groups.size[group] += size
        for i in range(low, high):
            groups.counts[group, scan.label[i]] += scan.weight[i]
        low = high
    return levels, n_groups


@_loops
def _joint_information(groups: Groups, g: int, h: int) -> float:
    information = _xlogx(groups.size[g] + groups.size[h])
    for c in range(groups.counts.shape[1]):
        information -= _xlogx(groups.counts[g, c] + groups.counts[h, c])
    return information


@_loops
def _merge_closest(groups: Groups, n_groups: int, changed: int) -> int:
    """Merge the two groups that lose least by it, and return the merged one.

    `changed` is the group whose pairs are out of date, or -1 for all.
    """
    owner, own, loss = groups.owner, groups.information, groups.loss
    lowest, first, second = np.inf, 0, 0
    for g in range(n_groups):
        if owner[g] == g:
            for h in range(g + 1, n_groups):
                if owner[h] == h:
                    if changed < 0 or changed == g or changed == h:  # noqa: SIM109
                        loss[g, h] = _joint_information(groups, g, h) - own[g] - own[h]
                    if loss[g, h] < lowest - 1e3 * _TIE:
                        lowest, first, second = loss[g, h], g, h
    own[first] += own[second] + lowest
    groups.size[first] += groups.size[second]
    for c in range(groups.counts.shape[1]):
        groups.counts[first, c] += groups.counts[second, c]
    for g in range(n_groups):
        if owner[g] == second:
            owner[g] = first
    return first


@_loops
def _best_groups(
    scan: Scan, count: int, total: float, spread: float, least: float, groups: Groups
) -> tuple[float, float, int]:
    """Merge levels pair by pair, and leave the grouping of best gain ratio in `groups.branch`.

    Return its gain less a penalty for the groupings of its size, its sum of w log w, and its branches.
    `spread` less that sum is the information of the split itself.
    """
    levels, n_groups = _seat_levels(scan, count, least, groups)
    before = _xlogx(total)
    for c in range(len(scan.known)):
        before -= _xlogx(scan.known[c])
    for g in range(n_groups):
        groups.information[g] = _xlogx(groups.size[g])
        for c in range(len(scan.known)):
            groups.information[g] -= _xlogx(groups.counts[g, c])
    best = best_gain = best_sides = 0.0
    branches, changed = 0, np.int64(-1)
    for alive in range(n_groups, 1, -1):
        if alive < n_groups:
            changed = _merge_closest(groups, n_groups, changed)
        gain, sides, large = before, 0.0, 0
        for g in range(n_groups):
            if groups.owner[g] == g:
                gain -= groups.information[g]
                sides += _xlogx(groups.size[g])
                large += groups.size[g] >= least
        if gain <= _TIE * total:
            break
        if levels <= MAX_LEVELS:
            gain -= max(_LOG_PARTITIONS[levels, alive], scan.least_penalty)
        else:
            gain -= levels * math.log(alive) - math.lgamma(alive + 1.0)
        if large >= 2 and gain / (spread - sides) > max(best - _TIE, _TIE):
            best, best_gain, best_sides, branches = gain / (spread - sides), gain, sides, 0
            for g in range(n_groups):
                groups.branch[g] = branches if groups.owner[g] == g else groups.branch[groups.owner[g]]
                branches += groups.owner[g] == g
    return best_gain, best_sides, branches


@_loops
def _examine(
    cells: Cells, j: int, nodes: Nodes, node: int, min_cases: float, scan: Scan, groups: Groups
) -> tuple[int, int]:
    """Put the gain and gain ratio of column j's best test in `scan`.

    Return the number of known cells, and the test's cell or its number of branches.
    """
    whole = total = 0.0
    for c in range(len(scan.known)):
        scan.known[c] = nodes.counts[node, c]
        whole += scan.known[c]
    low, high = nodes.low[node], nodes.high[node]
    count = _gather(cells, j, nodes.rows[low:high], nodes.weights[low:high], scan)
    for c in range(len(scan.known)):
        total += scan.known[c]
    scan.gain[j] = 0.0
    if count < 2 or scan.value[0] == scan.value[count - 1]:
        return count, 0
    spread = _xlogx(whole) - _xlogx(whole - total)
    if cells.widths[j]:
        gain, sides, choice = _best_groups(scan, count, total, spread, min_cases - _TIE, groups)
    else:
        least = max(min_cases, min(25.0, 0.1 * total / len(scan.known)))
        gain, sides, choice = _best_cut(scan, count, total, least - _TIE)
    scan.gain[j], scan.ratio[j] = gain, gain / (spread - sides)
    return count, choice


@_loops
def _best_column(scan: Scan) -> int:
    """Return the column of best gain ratio among those of at least average gain, or -1."""
    gains, useful = 0.0, 0
    for gain in scan.gain:
        gains += gain
        useful += gain > 0
    best, column = 0.0, -1
    for j in range(len(scan.gain)):
        enough = scan.gain[j] > 0 and scan.gain[j] * useful >= gains * (1 - _TIE)
        if enough and scan.ratio[j] > best + _TIE:
            best, column = scan.ratio[j], j
    return column


@_loops
def _set_test(
    cells: Cells, j: int, count: int, choice: int, nodes: Nodes, node: int, scan: Scan, groups: Groups
) -> int:
    """Record the test just examined, put each cell's branch in `scan.branch`, and count the branches."""
    values = cells.value[cells.start[j] : cells.start[j + 1]]
    n_branches = choice if cells.widths[j] else 2
    if cells.widths[j]:
        nodes.table[node] = nodes.used[1]
        nodes.tables[nodes.used[1] : nodes.used[1] + cells.widths[j]] = -1
    else:  # the threshold is the largest training value that does not pass the middle of the gap
        cell, middle = np.int64(scan.found[choice]), scan.value[choice] / 2 + scan.value[choice + 1] / 2
        while values[cell + 1] <= middle and values[cell + 1] < scan.value[choice + 1]:
            cell += 1
        nodes.threshold[node] = values[cell]
    groups.size[:n_branches] = 0.0
    for i in range(count):
        branch = np.int64(i > choice)
        if cells.widths[j]:
            level = int(scan.value[i])
            branch = nodes.tables[nodes.used[1] + level] = groups.branch[groups.of_level[level]]
        scan.branch[scan.found[i]] = branch
        groups.size[branch] += scan.weight[i]
    return n_branches


@_loops
def _divide(
    cells: Cells, j: int, nodes: Nodes, node: int, n_branches: int, scan: Scan, groups: Groups
) -> bool:
    """Make the node's children. A row of missing value goes to each, in proportion to the known rows.

    The node's rows are the last in use, so its children's take their place. Return whether there was room.
    """
    rows, weights, codes, values = nodes.rows, nodes.weights, cells.codes[j], cells.value[cells.start[j] :]
    low, high, known = nodes.low[node], nodes.high[node], 0.0
    for branch in range(n_branches):
        known += groups.size[branch]
    end = high
    for branch in range(n_branches):
        if end + high - low >= len(rows):
            return False
        child, fraction, begin = nodes.used[0] + branch, groups.size[branch] / known, end
        for i in range(low, high):
            cell = codes[rows[i]]
            rows[end], weights[end] = rows[i], weights[i]
            if values[cell] == np.inf:
                weights[end] *= fraction
                end += weights[end] >= _FAINT * scan.first_weights[rows[i]]
            else:
                end += scan.branch[cell] == branch
        nodes.counts[child, :] = 0.0
        for i in range(begin, end):
            nodes.counts[child, cells.y[rows[i]]] += weights[i]
        nodes.low[child], nodes.high[child] = begin - high + low, end - high + low
        nodes.parent[child], nodes.feature[child], nodes.branches[child] = node, -1, 0
    for i in range(end - high):
        rows[low + i], weights[low + i] = rows[high + i], weights[high + i]
    return True


@kernel(allocates=False)
def grow_nodes(cells: Cells, nodes: Nodes, min_cases: float, scan: Scan, groups: Groups) -> bool:
    """Split waiting nodes, depth first, for a short while. Return False if an array of `nodes` is full."""
    used, work = nodes.used, 0
    while used[2] and work < _WORK:
        node, j = nodes.waiting[used[2] - 1], np.int64(-1)
        total = largest = 0.0
        for weight in nodes.counts[node]:
            total, largest = total + weight, max(largest, weight)
        if total >= 2 * min_cases - _TIE and total - largest >= _IMPURE - _TIE:
            for column in range(len(cells.widths)):
                _examine(cells, column, nodes, node, min_cases, scan, groups)
            work += len(cells.widths) * (nodes.high[node] - nodes.low[node] + 20)
            j = _best_column(scan)
        if j < 0:
            used[2] -= 1
            continue
        if used[0] + len(groups.size) > len(nodes.feature) or used[1] + cells.widths[j] > len(nodes.tables):
            return False
        count, choice = _examine(cells, j, nodes, node, min_cases, scan, groups)
        n_branches = _set_test(cells, j, count, choice, nodes, node, scan, groups)
        if not _divide(cells, j, nodes, node, n_branches, scan, groups):
            return False
        nodes.feature[node], nodes.child[node], nodes.branches[node] = j, used[0], n_branches
        for branch in range(n_branches):
            nodes.waiting[used[2] - 1 + branch] = used[0] + branch
        used[0] += n_branches
        used[1] += cells.widths[j]
        used[2] += n_branches - 1
    return True
