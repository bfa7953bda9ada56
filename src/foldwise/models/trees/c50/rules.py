"""Turn a tree's paths into rules, simplify each, and keep those that are worth their length."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from foldwise._numba.jit import kernel, trailing_zeros
from foldwise.models.rules.cases import Cases
from foldwise.models.rules.conditions import Condition, merged
from foldwise.models.rules.ruleset import VOTE_DIGITS, Rule, RuleSet
from foldwise.models.trees.c50.predictor import ClassCosts, PrunedTree
from foldwise.models.trees.descent import detail_of
from foldwise.models.trees.display import branch_condition
from foldwise.models.trees.structure import LEAF

_TIE = 1e-9
_SWEEPS = 10
_PRICE = 0.5  # bits for a rule, and for each of its conditions. An error takes the bits that name a class.


class Draft(NamedTuple):
    """A rule as the nodes whose conditions it keeps, with its class and the training rows that meet it."""

    nodes: list[int]
    label: int
    rows: np.ndarray


@kernel
def _mark(column: np.ndarray, threshold: float, entries: np.ndarray, branch: int, bits: np.ndarray) -> None:
    """Set the bits of the rows that take a branch. `column` is padded with NaN to whole words."""
    low, high = (threshold, np.inf) if branch else (-np.inf, threshold)
    for word in range(len(bits)):
        marks, first = np.uint64(0), np.uint64(word * 64)
        if len(entries):
            for i in range(64):
                value = column[first + np.uint64(i)]
                marks |= np.uint64(value >= 0 and entries[int(value)] == branch) << np.uint64(i)
        else:
            for i in range(64):
                value = column[first + np.uint64(i)]
                marks |= np.uint64((value > low) & (value <= high)) << np.uint64(i)
        bits[word] = marks


@kernel(inline="always")
def _add_up(bits: np.uint64, word: int, weights: np.ndarray, losses: np.ndarray) -> tuple[float, float]:
    weight = loss = 0.0
    while bits:
        row = np.uint64(word * 64) + np.uint64(trailing_zeros(bits))
        weight += weights[row]
        loss += losses[row]
        bits &= bits - np.uint64(1)
    return weight, loss


@kernel
def _generalise(
    meets: np.ndarray,
    weights: np.ndarray,
    losses: np.ndarray,
    failures: np.ndarray,
    kept: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Drop conditions from `kept`, best first, while Laplace's error rate does not rise.

    List the rows that meet the rest in `rows`, and return their number.
    """
    once, twice = failures[0], failures[1]
    weight, loss, left = -1.0, 0.0, len(kept)
    while True:
        once[:], twice[:] = 0, 0
        for c in range(len(kept)):
            if kept[c]:
                bits = meets[c]
                for word in range(len(bits)):
                    twice[word] |= once[word] & ~bits[word]
                    once[word] |= ~bits[word]
        if weight < 0:
            weight = 0.0
            for word in range(len(once)):
                more_weight, more_loss = _add_up(~once[word], word, weights, losses)
                weight, loss = weight + more_weight, loss + more_loss
        near, n_near = failures[2], 0
        for word in range(len(once)):
            near[n_near] = word
            n_near += once[word] != twice[word]
        lowest, drop, new_weight, new_loss = (loss + 1) / (weight + 2) + 2 * _TIE, -1, 0.0, 0.0
        for c in range(len(kept) if left > 1 else 0):
            if kept[c]:
                wider_weight, wider_loss = weight, loss
                for at in near[:n_near]:
                    more_weight, more_loss = _add_up(
                        ~(meets[c, at] | twice[at]), np.int64(at), weights, losses
                    )
                    wider_weight, wider_loss = wider_weight + more_weight, wider_loss + more_loss
                rate = (wider_loss + 1) / (wider_weight + 2)
                if rate < lowest - _TIE:
                    lowest, drop, new_weight, new_loss = rate, c, wider_weight, wider_loss
        if drop < 0:
            break
        kept[drop], weight, loss, left = False, new_weight, new_loss, left - 1
    count = 0
    for word in range(len(once)):
        marks = ~once[word]
        while marks:
            rows[count] = word * 64 + np.int64(trailing_zeros(marks))
            marks &= marks - np.uint64(1)
            count += 1
    return count


def drafts(tree: PrunedTree, cases: Cases, loss: np.ndarray) -> list[Draft]:
    """Return a simplified rule for each leaf, without repeats. `loss` is as in `ClassCosts`."""
    trees, detail, n_words = tree.trees, detail_of(tree.trees), -(-len(cases) // 64)
    used = np.unique(trees.feature)[1:].tolist()
    columns = {j: np.append(cases.x.values[:, j], np.full(-len(cases) % 64, np.nan)) for j in used}
    losses = np.ascontiguousarray(loss[cases.y].T * cases.weights)
    failures, rows = np.empty((3, n_words), np.uint64), np.empty(len(cases), np.uint32)
    meets = np.empty((16, n_words), np.uint64)
    found: dict[tuple[int, bytes], Draft] = {}
    waiting: list[list[int]] = [[0]]
    while waiting:
        path = waiting.pop()
        node, depth = path[-1], len(path) - 1
        if depth > len(meets):
            meets = np.concatenate([meets, meets])
        if depth:
            parent = path[-2]
            j, at = trees.feature[parent], trees.table[parent]
            entries = trees.tables[at : at + trees.widths[j]]
            _mark(
                columns[j],
                trees.threshold[parent],
                entries,
                node - int(trees.child[parent]),
                meets[depth - 1],
            )
        if trees.feature[node] != LEAF:
            first = int(trees.child[node])
            waiting += [[*path, child] for child in range(first, first + detail.branches[node])]
        elif depth:
            label, kept = int(detail.label[node]), np.ones(depth, bool)
            count = _generalise(meets, cases.weights, losses[label], failures, kept, rows)
            draft = Draft([path[c + 1] for c in kept.nonzero()[0]], label, rows[:count].copy())
            if count:
                found.setdefault((label, draft.rows.tobytes()), draft)
    return list(found.values())


@kernel
def _sweep(
    start: np.ndarray,
    rows: np.ndarray,
    label: np.ndarray,
    vote: np.ndarray,
    price: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    loss: np.ndarray,
    votes: np.ndarray,
    winner: np.ndarray,
    chosen: np.ndarray,
) -> bool:
    """Put each rule in or take it out, in turn, if that lowers the loss plus the rules' prices.

    A row's `winner` is the class with most `votes`, or the last column of `loss` if it has none.
    Return whether anything changed.
    """
    changed, n_classes = False, votes.shape[1]
    for rule in range(len(label)):
        k, sign = label[rule], -1 if chosen[rule] else 1
        change = sign * price[rule]
        for commit in range(2):
            for row in rows[start[rule] : start[rule + 1]]:
                if (winner[row] == k) == chosen[rule]:
                    most, best = 0, n_classes
                    for c in range(n_classes):
                        total = votes[row, c] + sign * vote[rule] * (c == k)
                        if total > most:
                            most, best = total, c
                    change += weights[row] * (loss[y[row], best] - loss[y[row], winner[row]])
                    if commit:
                        winner[row] = best
                if commit:
                    votes[row, k] += sign * vote[rule]
            if commit:
                chosen[rule], changed = not chosen[rule], True
            elif change > -1e-9:
                break
    return changed


def _describe(conditions: list[Condition], counts: np.ndarray, label: int, costs: ClassCosts) -> Rule:
    """Make a rule from the tilted weight of each class that it covers. Its confidence is Laplace's."""
    plain, weight = counts / costs.tilt, counts.sum()
    confidence = (weight - counts @ costs.loss[:, label] + 1) / (weight + 2)
    confidence = max(round(float(confidence) + 1e-12, VOTE_DIGITS), 10.0**-VOTE_DIGITS)
    return Rule(conditions, plain.sum(), plain / plain.sum(), label, confidence)


def _default(left: np.ndarray, prior: np.ndarray, costs: ClassCosts) -> Rule:
    """Make the default from the tilted weight that no rule covers, and two cases like the whole table."""
    proba = (left + 2 * prior) / (left.sum() + 2)
    plain, label = proba / costs.tilt, int(costs.cheapest(proba[None])[0])
    return Rule((), (left / costs.tilt).sum(), plain / plain.sum(), label, proba[label])


def _choose(
    rules: list[Rule], covers: list[np.ndarray], cases: Cases, loss: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return which rules to keep, and which rows meet none of them. Such a row counts as an error."""
    start = np.cumsum([0, *map(len, covers)], dtype=np.int64)
    rows = np.concatenate([np.empty(0, np.uint32), *covers])
    label = np.array([rule.label for rule in rules], np.int64)
    vote = np.rint(np.array([rule.confidence for rule in rules]) * 10**VOTE_DIGITS).astype(np.int64)
    prices = (
        np.array([len(rule.conditions) + 1 for rule in rules]) * _PRICE / np.log2(max(cases.n_classes, 2))
    )
    loss = np.column_stack([loss, np.ones(cases.n_classes)])
    votes, winner = np.zeros((len(cases), cases.n_classes), np.int64), np.full(len(cases), cases.n_classes)
    chosen = np.zeros(len(rules), bool)
    for _ in range(_SWEEPS):
        if not _sweep(start, rows, label, vote, prices, cases.y, cases.weights, loss, votes, winner, chosen):
            break
    return chosen, winner == cases.n_classes


def rules_of(tree: PrunedTree, cases: Cases, costs: ClassCosts) -> RuleSet:
    """Make voting rules from a tree and the tilted cases that it was grown on."""
    trees, parents, totals = tree.trees, tree.parents(), cases.class_weights()

    def condition(node: int) -> Condition:
        parent = parents[node]
        test = trees.feature[parent], trees.threshold[parent], trees.table[parent]
        return branch_condition(trees, *test, node - trees.child[parent])

    pairs = []
    for nodes, label, rows in drafts(tree, cases, costs.loss):
        counts = np.bincount(cases.y[rows], cases.weights[rows], cases.n_classes)
        pairs.append((_describe(merged(map(condition, nodes)), counts, label, costs), rows))
    pairs.sort(key=lambda pair: -(pair[0].confidence or 0))
    rules, covers = [rule for rule, _ in pairs], [rows for _, rows in pairs]
    chosen, unmet = _choose(rules, covers, cases, costs.loss)
    kept = sorted(compress(rules, chosen), key=lambda rule: rule.label or 0)
    prior = totals / totals.sum()
    left = np.bincount(cases.y[unmet], cases.weights[unmet], cases.n_classes)
    return RuleSet.of(kept, trees.widths, prior, _default(left, prior, costs), voting=True)
