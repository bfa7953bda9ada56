"""A set of rules, as flat arrays. Every rule learner produces this, and so do a tree's leaves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldwise.jit import kernel
from foldwise.models.predictor import Inputs, Predictor, log_shares
from foldwise.stored import Stored, require, require_array
from foldwise.tables.table import Table
lazy from foldwise.models.rules.reading import ReadableRules

AT_MOST, ABOVE, AMONG, MISSING = range(4)
VOTE_DIGITS = 3  # votes are printed in full, so that a reader's sums are the model's
_NUDGE = 1e-9  # settles a tie as the printed rules do, whoever turns the scores into a label
_BLOCK = 2048  # rows that go through all the rules together, while they are in the cache


class Condition(NamedTuple):
    """A test of one column. A missing value fails it, unless it is `MISSING` or has `or_missing`.

    `AT_MOST` and `ABOVE` compare a number, or an ordinal level's place, with `threshold`. `AMONG` looks
    an unordered category up in `levels`.
    """

    feature: int
    test: int
    threshold: float = np.nan
    levels: tuple[int, ...] = ()
    or_missing: bool = False


class Rule(NamedTuple):
    """Conditions that must all hold, with the training weight that they cover and what they predict.

    `output` is the class shares of that weight, or one amount. `label` is by default the likeliest
    class, and `confidence` that class's share.
    """

    conditions: Sequence[Condition]
    coverage: float
    output: Sequence[float] | np.ndarray
    label: int | None = None
    confidence: float | None = None


def merged(conditions: Iterable[Condition]) -> list[Condition]:
    """Fold together the conditions that make the same kind of test of the same column."""
    kept: dict[tuple[int, int], Condition] = {}
    for new in conditions:
        if (old := kept.get(new[:2])) is not None:
            new = new._replace(
                threshold=(min if new.test == AT_MOST else max)(old.threshold, new.threshold),
                levels=tuple(sorted(set(old.levels).intersection(new.levels))),
                or_missing=old.or_missing and new.or_missing,
            )
        kept[new[:2]] = new
    return list(kept.values())


@kernel
def _tally(
    columns: np.ndarray,
    start: np.ndarray,
    feature: np.ndarray,
    test: np.ndarray,
    threshold: np.ndarray,
    table: np.ndarray,
    or_missing: np.ndarray,
    members: np.ndarray,
    slot: np.ndarray,
    vote: np.ndarray,
    rows: np.ndarray,
    low: int,
    high: int,
    totals: np.ndarray,
    first: np.ndarray,
) -> None:
    n_rules = len(start) - 1
    for rule in range(n_rules):
        count = 0
        for row in range(low, high):
            rows[count] = row
            count += (totals.shape[1] > 0) | (first[row] == n_rules)
        for c in range(start[rule], start[rule + 1]):
            column, kind, cut, kept = columns[feature[c]], test[c], threshold[c], 0
            for i in range(count):
                value = column[rows[i]]
                if np.isnan(value):
                    holds = or_missing[c] or kind == MISSING
                elif kind == AMONG:
                    holds = members[table[c] + int(value)]
                else:
                    holds = (kind != MISSING) & ((value <= cut) == (kind == AT_MOST))
                rows[kept] = rows[i]
                kept += holds
            count = kept
        for i in range(count):
            first[rows[i]] = min(first[rows[i]], rule)
            if totals.shape[1]:
                totals[rows[i], slot[rule]] += vote[rule]


@dataclass(frozen=True, eq=False)
class Conjunctions(Stored, tag="conjunctions"):
    """The conditions of some rules. Rule i has conditions `start[i]` to `start[i + 1]`."""

    widths: np.ndarray  # int32 (n_columns): `Table.level_counts`
    start: np.ndarray  # int32 (n_rules + 1)
    feature: np.ndarray  # int32 (n_conditions)
    test: np.ndarray  # int32
    threshold: np.ndarray  # float64
    table: np.ndarray  # int32: `AMONG` holds where `members[table + level]`
    or_missing: np.ndarray  # bool
    members: np.ndarray  # bool

    @classmethod
    def of(cls, rules: Sequence[Sequence[Condition]], widths: np.ndarray) -> Conjunctions:
        """Pack a list of conditions for each rule."""
        flat = [condition for conditions in rules for condition in conditions]
        feature = np.array([c.feature for c in flat], np.int32)
        test = np.array([c.test for c in flat], np.int32)
        sizes = np.where(test == AMONG, widths[feature], 0)
        table = (np.cumsum(sizes) - sizes).astype(np.int32)
        members = np.zeros(sizes.sum(), bool)
        members[[at + level for at, c in zip(table.tolist(), flat, strict=True) for level in c.levels]] = True
        start = np.cumsum([0, *map(len, rules)], dtype=np.int32)
        threshold = np.array([c.threshold for c in flat], np.float64)
        or_missing = np.array([c.or_missing for c in flat], bool)
        return cls(widths, start, feature, test, threshold, table, or_missing, members)

    def __len__(self) -> int:
        return len(self.start) - 1

    def __getitem__(self, rule: int) -> list[Condition]:
        return [self._condition(c) for c in range(self.start[rule], self.start[rule + 1])]

    def _condition(self, c: int) -> Condition:
        feature, test, at = int(self.feature[c]), int(self.test[c]), self.table[c]
        levels = np.flatnonzero(self.members[at : at + self.widths[feature] * (test == AMONG)]).tolist()
        return Condition(feature, test, float(self.threshold[c]), tuple(levels), bool(self.or_missing[c]))

    def first(self, x: Table) -> np.ndarray:
        """Return the first rule that each row meets, or the number of rules if it meets none."""
        return self.tally(x, np.zeros(0, np.int32), np.zeros(0), 0)[1]

    def met(self, x: Table) -> np.ndarray:
        """Return whether each row meets each rule, as bools (n_rows, n_rules)."""
        return self.tally(x, np.arange(len(self), dtype=np.int32), np.ones(len(self)), len(self))[0] > 0

    def tally(
        self, x: Table, slot: np.ndarray, vote: np.ndarray, n_slots: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add `vote[rule]` to column `slot[rule]` of the rows that meet it. Return the sums, and `first`."""
        require(np.array_equal(x.level_counts, self.widths), "the rules were made for other columns")
        columns = np.require(x.values.T, np.float64, ["C", "W"])
        tests = self.start, self.feature, self.test, self.threshold, self.table, self.or_missing, self.members
        totals, first = np.zeros((len(x), n_slots)), np.full(len(x), len(self))
        rows = np.empty(_BLOCK, np.uint32)
        for low in range(0, len(x), _BLOCK):
            _tally(columns, *tests, slot, vote, rows, low, min(low + _BLOCK, len(x)), totals, first)
        return totals, first

    def check(self) -> None:
        n = len(self.feature)
        require_array(self.widths, np.int32, (None,), (0, 2**31))
        require_array(self.start, np.int32, (None,), (0, n + 1))
        require_array(self.feature, np.int32, (n,), (0, len(self.widths)))
        require_array(self.test, np.int32, (n,), (0, MISSING + 1))
        require_array(self.threshold, np.float64, (n,))
        require_array(self.table, np.int32, (n,), (0, 2**31))
        require_array(self.or_missing, np.bool_, (n,))
        require_array(self.members, np.bool_, (None,))
        require(len(self.start) and (np.diff(self.start) >= 0).all(), "the rules are out of order")
        width = self.widths[self.feature].astype(np.int64)
        suits = (self.test == MISSING) | ((self.test == AMONG) == (width > 0))
        require(suits.all(), "a test does not suit its column")
        inside = self.table + width <= len(self.members)
        require(inside[self.test == AMONG].all(), "a table is out of range")


def _vote_shares(votes: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Return class shares in the order of the votes. A lone rule gives its class its confidence."""
    n_classes, winner = votes.shape[1], (np.arange(len(votes)), votes.argmax(axis=1))
    # Every class gets the same allowance for doubt, set by the mean confidence of the winner's rules.
    sure = np.clip(votes[winner] / voters[winner].clip(min=1), min(1.02 / n_classes, 0.999), 0.999)[:, None]
    doubt = (1 - sure) * sure / np.maximum(n_classes * sure - 1, 0.02)
    shares = votes + doubt + np.linspace(_NUDGE, 0, n_classes)
    return shares / shares.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class RuleSet(Predictor, tag="rules"):
    """Rules and a default, which is the last entry of each array and answers where no rule is met.

    The first rule that a row meets decides or, with `voting`, each one adds its confidence to its class
    and the largest sum wins. Voting rules are in class order, and a tie goes to the earlier class.
    """

    conditions: Conjunctions
    coverage: np.ndarray  # float64 (n_rules + 1): training weight
    outputs: np.ndarray  # float64 (n_rules + 1, n_outputs): class shares, or an amount
    label: np.ndarray  # int32 (n_rules + 1): 0 for amounts
    confidence: np.ndarray  # float64 (n_rules + 1)
    prior: np.ndarray  # float64 (n_outputs): `outputs` for all the training rows
    voting: bool = False

    @classmethod
    def of(
        cls,
        rules: Sequence[Rule],
        widths: np.ndarray,
        prior: np.ndarray,
        default: Rule | None = None,
        voting: bool = False,
    ) -> RuleSet:
        """Pack rules on columns whose `Table.level_counts` are `widths`. The default default is `prior`."""
        entries = [*rules, default or Rule((), 0.0, prior)]
        outputs = np.array([rule.output for rule in entries], np.float64)
        likeliest = outputs.argmax(axis=1)
        label = [likeliest[i] if rule.label is None else rule.label for i, rule in enumerate(entries)]
        sure = [outputs[i, label[i]] if r.confidence is None else r.confidence for i, r in enumerate(entries)]
        return cls(
            Conjunctions.of([rule.conditions for rule in rules], widths),
            np.array([rule.coverage for rule in entries], np.float64),
            outputs,
            np.array(label, np.int32),
            np.round(sure, VOTE_DIGITS) if voting else np.array(sure, np.float64),
            np.array(prior, np.float64),
            voting,
        )

    def __len__(self) -> int:
        return len(self.conditions)

    def fired(self, x: Table) -> np.ndarray:
        """Return which rules decide each row, as bools (n_rows, n_rules + 1). The last is the default."""
        if not self.voting:
            return self.conditions.first(x)[:, None] == np.arange(len(self) + 1)
        met = self.conditions.met(x)
        return np.column_stack([met, ~met.any(axis=1)])

    def consulted(self, x: Table) -> np.ndarray:
        """Say which columns are tested by the rules that decide each row, as bools (n_rows, n_columns)."""
        tests = np.zeros((len(self) + 1, len(x.columns)), np.float32)
        for rule in range(len(self)):
            tests[rule, [condition.feature for condition in self.conditions[rule]]] = 1
        blocks = np.array_split(np.arange(len(x)), len(x) // _BLOCK + 1)
        return np.concatenate([self.fired(x.take(rows)) @ tests > 0 for rows in blocks])

    def labels(self, x: Table) -> np.ndarray:
        """Return each row's class number."""
        return self.scores(x).argmax(axis=1) if self.voting else self.label[self.conditions.first(x)]

    def scores(self, x: Table) -> np.ndarray:
        if self.voting:
            return np.log(self._vote(x))
        return self.scores_alone()[self.conditions.first(x)]

    def scores_alone(self) -> np.ndarray:
        """Return the scores of a row that each rule decides alone, and last the default's."""
        if len(self.prior) == 1:
            return self.outputs
        if self.voting:
            voters = np.eye(len(self.prior))[self.label]
            return np.log(_vote_shares(voters * self._votes[:, None], voters))
        scores = log_shares(self.outputs, np.maximum(self.coverage, 1.0)[:, None])
        scores[np.arange(len(scores)), self.label] += _NUDGE
        return scores

    @property
    def _votes(self) -> np.ndarray:
        return np.append(self.confidence[:-1], max(self.confidence[-1], 10.0**-VOTE_DIGITS))

    def _vote(self, x: Table) -> np.ndarray:
        n_classes = len(self.prior)
        votes, first = self.conditions.tally(x, self.label, self.confidence, n_classes)
        voters = self.conditions.tally(x, self.label, np.ones(len(self)), n_classes)[0]
        votes[first == len(self), self.label[-1]] = self._votes[-1]
        return _vote_shares(votes, voters)

    def readable(self, inputs: Inputs) -> ReadableRules:
        return ReadableRules(self, inputs, self.scores_alone())

    def check(self) -> None:
        require(isinstance(self.conditions, Conjunctions), "the rules have no conditions")
        n = len(self) + 1
        require_array(self.prior, np.float64, (None,))
        require_array(self.coverage, np.float64, (n,))
        require_array(self.outputs, np.float64, (n, len(self.prior)))
        require_array(self.label, np.int32, (n,), (0, len(self.prior)))
        require_array(self.confidence, np.float64, (n,))
        numbers = self.prior, self.coverage, self.outputs, self.confidence
        require(all(np.isfinite(array).all() for array in numbers), "a rule has no finite output")
        if self.voting or len(self.prior) > 1:
            require(all(array.min() >= 0 for array in numbers), "a class share is negative")
