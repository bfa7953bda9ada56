"""RIPPER, after Cohen, Fast effective rule induction (1995)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.core.errors import check_whole
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.rules.cases import Cases, deal
from foldwise.models.rules.conditions import ABOVE, AMONG, AT_MOST, MISSING, Condition, merged
from foldwise.models.rules.growing import LARGEST, Sorted, grow_rule, prune_rule
from foldwise.models.rules.lists import decision_list, round_between
from foldwise.models.rules.ruleset import RuleSet

_PATIENCE = 64  # bits past the shortest description, at which no more rules are added
_REDUNDANCY = 0.5  # columns overlap, so a rule is charged half of its bits


class _Draft(NamedTuple):
    """A rule's spans, the rows that it covers, and the bits that it takes to state."""

    spans: np.ndarray
    rows: np.ndarray
    bits: float


def _subset_bits(size: float, chosen: float, rate: float | None = None) -> float:
    """Return the bits that name `chosen` of `size` things, when each is expected with that `rate`."""
    if size < 1e-9:
        return 0.0
    rate = min(max(chosen / size if rate is None else rate, 1e-12), 1 - 1e-12)
    return -chosen * math.log2(rate) - (size - chosen) * math.log2(1 - rate)


@dataclass(frozen=True, eq=False)
class _Setup:
    """What the searches for every class have in common. `choices` is the number of possible conditions."""

    data: Sorted
    choices: float
    folds: int
    min_cases: int
    rng: np.random.Generator


class _Search:
    """The rules for one class against the rest, and how many of them cover each row."""

    def __init__(self, setup: _Setup, signed: np.ndarray) -> None:
        self.setup, self.signed = setup, signed
        self.sides = np.column_stack(
            [signed.clip(min=0), (-signed).clip(min=0)]
        )  # weight in and out of the class
        self.totals = self.sides.sum(axis=0)
        self.rules: list[_Draft] = []
        self.covers = np.zeros(len(signed), np.int32)
        self.covered = np.zeros(2)
        self.theory = 0.0

    def bits(self, covered: np.ndarray | None = None, extra: float = 0.0) -> float:
        """Return the description length: the rules, and then their errors in Quinlan's code (1995)."""
        hits, alarms = (self.covered if covered is None else covered).tolist()
        positives, negatives = self.totals.tolist()
        inside, misses = hits + alarms, positives - hits
        outside, errors = positives + negatives - inside, alarms + misses
        if inside > outside:  # the larger side is expected to hold half of the errors
            exceptions = _subset_bits(inside, alarms, errors / 2 / inside) + _subset_bits(outside, misses)
        else:
            exceptions = _subset_bits(outside, misses, errors / 2 / outside) + _subset_bits(inside, alarms)
        return self.theory + extra + exceptions

    def alone(self, rule: _Draft, covers: int = 0) -> np.ndarray:
        """Return the weight, in and out of the class, of a rule's rows that `covers` rules cover."""
        return (self.covers[rule.rows] == covers) @ self.sides.take(rule.rows, axis=0)

    def insert(self, place: int, rule: _Draft) -> None:
        self.covered, self.theory = self.covered + self.alone(rule), self.theory + rule.bits
        self.covers[rule.rows] += 1
        self.rules.insert(place, rule)

    def remove(self, place: int) -> _Draft:
        rule = self.rules.pop(place)
        self.covers[rule.rows] -= 1
        self.covered, self.theory = self.covered - self.alone(rule), self.theory - rule.bits
        return rule

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """Divide the rows that no rule covers into signed weights to grow on, and to prune on."""
        rows = ((self.covers == 0) & (self.signed != 0)).nonzero()[0]
        signed = self.signed[rows]
        held = np.copysign(deal(signed > 0, np.abs(signed), self.setup.folds, self.setup.rng)[-1], signed)
        growing, pruning = np.zeros((2, len(self.signed)))
        growing[rows], pruning[rows] = signed - held, held
        return growing, pruning

    def draft(
        self, growing: np.ndarray, pruning: np.ndarray, whole: bool, start: np.ndarray | None = None
    ) -> _Draft | None:
        """Grow a rule and prune it. Return None if no condition gains anything."""
        spans = grow_rule(self.setup.data, growing, self.setup.min_cases, start)
        if not len(spans):
            return None
        spans, rows = prune_rule(self.setup.data, spans, pruning, whole)
        length = len(spans)
        stating = math.log2(length + 1) + _subset_bits(max(self.setup.choices, length + 1), length)
        return _Draft(spans, rows, _REDUNDANCY * stating)

    def cover(self) -> None:
        """Add rules until the class is covered, a rule is mostly wrong, or the description grows long."""
        shortest = self.bits()
        while self.totals[0] - self.covered[0] > 1e-9 * self.totals[0]:
            rule = self.draft(*self.split(), whole=False)
            if rule is None:
                break
            gained = self.alone(rule)
            bits = self.bits(self.covered + gained, rule.bits)
            if gained[0] <= gained[1] or bits > shortest + _PATIENCE:
                break
            self.insert(len(self.rules), rule)
            shortest = min(shortest, bits)

    def thin(self) -> None:
        """Delete, from the last, each rule without which the description is no longer."""
        for place in reversed(range(len(self.rules))):
            rule = self.rules[place]
            gained = self.alone(rule, covers=1)
            if gained[0] <= gained[1] or self.bits(self.covered - gained, -rule.bits) <= self.bits():
                self.remove(place)

    def optimise(self) -> None:
        """Set each rule against a replacement and a revision, and keep the shortest description."""
        for place in range(len(self.rules)):
            old = self.remove(place)
            growing, pruning = self.split()
            rivals = [old, self.draft(growing, pruning, True), self.draft(growing, pruning, True, old.spans)]
            drafts = [rule for rule in rivals if rule is not None]
            self.insert(place, min(drafts, key=lambda r: self.bits(self.covered + self.alone(r), r.bits)))


def _condition(data: Sorted, feature: int, low: float, high: float) -> Condition:
    """Turn a span into a condition, with a round threshold that parts the training values in the same way."""
    if high == np.inf:
        return Condition(feature, MISSING)
    if data.widths[feature]:
        return Condition(feature, AMONG, levels=(int(high),))
    test, cut = (ABOVE, low) if high == LARGEST else (AT_MOST, high)
    column = data.columns[feature]
    return Condition(feature, test, round_between(column[column <= cut].max(), column[column > cut].min()))


def fit_ripper(
    x: Table, outcome: Outcome, seed: int = 0, optimizations: int = 2, folds: int = 3, min_cases: int = 2
) -> RuleSet:
    """Learn rules for each class in turn, from the rarest. The commonest is left to the default."""
    check_whole("optimizations", optimizations, 0)
    check_whole("folds", folds, 2)
    check_whole("min_cases", min_cases, 1)
    cases = Cases.of(x, outcome)
    cases = cases.distinct().without(cases.identifiers())
    if not x.columns:
        return decision_list([], cases)
    data = Sorted.of(cases)
    changes = np.count_nonzero(np.diff(data.entries >> 32), axis=1)
    choices = float((changes + 1) @ np.where(data.widths, 1, 2))
    setup = _Setup(data, choices, folds, min_cases, np.random.default_rng(seed))
    weights, rules = cases.weights.copy(), []
    for label in cases.class_weights().argsort(kind="stable")[:-1]:
        search = _Search(setup, np.where(cases.y == label, weights, -weights))
        if not search.totals.all():
            continue
        search.cover()
        search.thin()
        for _ in range(optimizations):
            search.optimise()
            search.cover()
            search.thin()
        weights[search.covers > 0] = 0
        rules += [
            merged(_condition(data, int(j), *span) for j, *span in r.spans.tolist()) for r in search.rules
        ]
    return decision_list(rules, cases)
