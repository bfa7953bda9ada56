"""OneR, after Holte, Very simple classification rules perform well on most commonly used datasets (1993)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from foldwise._numba.jit import kernel
from foldwise.core.errors import check_whole
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.predictor import Inputs, Predictor
from foldwise.models.rules.cases import Cases, deal
from foldwise.models.rules.conditions import ABOVE, AMONG, AT_MOST, MISSING, Condition
from foldwise.models.rules.lists import decision_list, round_between
from foldwise.models.rules.ruleset import ReadableRules, RuleSet
from foldwise.stored import require_array

MIN_BUCKET = 6  # Holte's
_FOLDS = 5
_TIE = 1e-9


@kernel
def _bin(
    values: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    least: float,
    prior: np.ndarray,
    counts: np.ndarray,
    ends: np.ndarray,
    labels: np.ndarray,
) -> int:
    """Cut sorted values into bins, each with its commonest class. Return how many, with their `ends`.

    A bin closes once that class has `least` weight and the next value is of another class; neighbours of
    one class are then joined. With `least` 0 each value is a bin. Missing values have their own, the last.
    """
    n, n_bins, top = len(values), 0, -1
    counts[:] = 0.0
    for i in range(n):
        counts[y[i]] += weights[i]
        if top < 0 or counts[y[i]] + _TIE * prior[y[i]] > counts[top] + _TIE * prior[top]:
            top = y[i]
        if i + 1 < n and values[i] == values[i + 1]:
            continue
        if least and i + 1 < n and values[i + 1] < np.inf:
            if counts[top] < least - _TIE:
                continue
            other, k = False, i + 1
            while k < n and values[k] == values[i + 1] and not other:
                other, k = y[k] != top and weights[k] > 0, k + 1
            if not other:
                continue
        if counts[top] == 0:
            for c in range(len(prior)):
                top = c if prior[c] > prior[top] else top
        if not (least and n_bins and labels[n_bins - 1] == top and values[i] < np.inf):
            n_bins += 1
        ends[n_bins - 1], labels[n_bins - 1], top = i + 1, top, -1
        counts[:] = 0.0
    return n_bins


@kernel
def _score(
    values: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    least: float,
    prior: np.ndarray,
    counts: np.ndarray,
    ends: np.ndarray,
    labels: np.ndarray,
    right: np.ndarray,
) -> int:
    """Bin by each `weights[0, k]`, and put in `right[k]` how much of `weights[1, k]` is classed correctly.

    Return the number of bins for the last k, which stay in `ends`.
    """
    n_bins = 0
    for k in range(len(right)):
        n_bins, low = _bin(values, y, weights[0, k], least, prior, counts, ends, labels), 0
        for b in range(n_bins):
            for i in range(low, ends[b]):
                right[k] += weights[1, k, i] * (y[i] == labels[b])
            low = ends[b]
    return n_bins


@dataclass(frozen=True, eq=False, repr=False)
class ReadableOneRule(ReadableRules):
    """The rules on the best column, and how every column did."""

    model: OneRule

    def ranking(self) -> pd.DataFrame:
        """Return every column, best first.

        `accuracy` is on the training rows, and `validated`, which ranks, is cross-validated. `rules` is the
        number of bins. An `identifier` has a level for nearly every row, and is never chosen.
        """
        model = self.model
        columns = {
            "column": [column.name for column in self.inputs.columns],
            "accuracy": model.accuracy,
            "validated": model.validated,
            "rules": model.sizes,
            "identifier": model.identifier,
        }
        order = _ranked(model.validated, model.sizes, model.identifier)
        return pd.DataFrame(columns).iloc[order].reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class OneRule(Predictor, tag="oner"):
    """Rules on one column, with the figures of every column."""

    rules: RuleSet
    accuracy: np.ndarray  # float64 (n_columns)
    validated: np.ndarray  # float64
    sizes: np.ndarray  # int64
    identifier: np.ndarray  # bool

    def scores(self, x: Table) -> np.ndarray:
        return self.rules.scores(x)

    def readable(self, inputs: Inputs) -> ReadableOneRule:
        return ReadableOneRule(self.rules, inputs, self.rules.scores_alone(), self)

    def check(self) -> None:
        shape = self.rules.conditions.widths.shape
        require_array(self.accuracy, np.float64, shape)
        require_array(self.validated, np.float64, shape)
        require_array(self.sizes, np.int64, shape)
        require_array(self.identifier, np.bool_, shape)


def _ranked(validated: np.ndarray, sizes: np.ndarray, identifier: np.ndarray) -> np.ndarray:
    """Order the columns. Among equals, those that split at all come first, the fewest bins leading."""
    return np.lexsort((sizes, sizes < 2, -validated.round(9), identifier))


def _bin_conditions(
    feature: int, values: np.ndarray, ends: np.ndarray, unordered: bool
) -> list[list[Condition]]:
    """Return each bin's conditions, given the sorted values. The outer intervals are open-ended."""
    rules = [[Condition(feature, MISSING)]] if values[-1] == np.inf else []
    ends = ends[: len(ends) - len(rules)]
    if unordered:
        return [[Condition(feature, AMONG, levels=(int(values[end - 1]),))] for end in ends] + rules
    cuts = [round_between(values[end - 1], values[end]) for end in ends[:-1]]
    if not cuts:
        return rules
    between = [[Condition(feature, ABOVE, a), Condition(feature, AT_MOST, b)] for a, b in pairwise(cuts)]
    return [[Condition(feature, AT_MOST, cuts[0])], *between, [Condition(feature, ABOVE, cuts[-1])], *rules]


def fit_oner(x: Table, outcome: Outcome, seed: int = 0, min_bucket: int = MIN_BUCKET) -> OneRule:
    """Bin every column, and keep the one whose bins class held-out rows best.

    Holte ranks by training accuracy, which a column can win by memorising the rows.
    """
    check_whole("min_bucket", min_bucket, 1)
    cases = Cases.of(x, outcome)
    identifier, cases = cases.identifiers(), cases.distinct()
    columns, order = cases.sorted_columns()
    held = deal(cases.y, cases.weights, _FOLDS, np.random.default_rng(seed))
    weights = np.array([[*(cases.weights - held), cases.weights], [*held, cases.weights]])
    total, unordered = cases.weights.sum(), x.level_counts > 0
    prior = cases.class_weights() / total
    counts, (ends, labels) = np.empty(cases.n_classes), np.empty((2, len(cases)), np.int64)

    def score(j: int, right: np.ndarray) -> int:
        rows, least = order[j], 0.0 if unordered[j] else float(min_bucket)
        return _score(
            columns[j, rows], cases.y[rows], weights.take(rows, 2), least, prior, counts, ends, labels, right
        )

    right = np.zeros((len(columns), _FOLDS + 1))
    sizes = np.array([score(j, right[j]) for j in range(len(columns))], np.int64)
    validated = right[:, :-1].sum(axis=1) / total
    rules: list[list[Condition]] = []
    if not identifier.all():
        best = int(_ranked(validated, sizes, identifier)[0])
        n_bins = score(best, np.zeros(_FOLDS + 1))
        rules = _bin_conditions(best, columns[best, order[best]], ends[:n_bins], unordered[best])
    return OneRule(decision_list(rules, cases), right[:, -1] / total, validated, sizes, identifier)
