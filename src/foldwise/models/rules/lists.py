"""What RIPPER and OneR share: round thresholds, and the figures of an ordered list of rules."""

from collections.abc import Sequence

import numpy as np

from foldwise.models.rules.cases import Cases
from foldwise.models.rules.conditions import Condition, Conjunctions
from foldwise.models.rules.ruleset import RuleSet


def round_between(low: float, high: float) -> float:
    """Return a threshold that parts `low` from `high`: the shortest number in the middle half of the gap."""
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    for digits in range(18):
        candidate = float(f"{middle:.{digits}g}") if digits else 0.0
        if low <= candidate < high and abs(candidate - middle) <= reach:
            return candidate
    return low


def decision_list(rules: Sequence[Sequence[Condition]], cases: Cases) -> RuleSet:
    """Make a first-match rule set. Each rule predicts the commonest class of the cases that it decides.

    A rule that decides no case is left out, and a default that decides none predicts as all cases do.
    """
    conditions, k = Conjunctions.of(rules, cases.x.level_counts), cases.n_classes
    cells = conditions.first(cases.x) * k + cases.y
    counts = np.bincount(cells, cases.weights, (len(rules) + 1) * k).reshape(-1, k)
    useful = np.flatnonzero(counts[:-1].any(axis=1)).tolist()
    if len(useful) < len(rules):
        conditions = Conjunctions.of([rules[rule] for rule in useful], conditions.widths)
        counts = counts[[*useful, -1]]
    coverage, prior = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    proba = np.divide(
        counts, coverage[:, None], out=np.tile(prior, (len(counts), 1)), where=coverage[:, None] > 0
    )
    label = proba.argmax(axis=1).astype(np.int32)
    return RuleSet(conditions, coverage, proba, label, proba.max(axis=1), prior)
