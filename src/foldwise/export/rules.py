"""Rule sets in SQL."""

from collections.abc import Sequence

import numpy as np

from foldwise.export.query import Query
from foldwise.models.rules.conditions import AMONG, AT_MOST, MISSING, Condition
from foldwise.models.rules.ruleset import MIN_LEAD, NUDGE, RuleSet, confidence_bounds


def _condition(query: Query, cells: Sequence[str], condition: Condition) -> str:
    cell = cells[condition.feature]
    if condition.test == MISSING:
        return f"{cell} IS NULL"
    if condition.test == AMONG:
        test = f"{cell} IN ({', '.join(map(str, condition.levels or [-1]))})"
    else:
        test = f"{cell} {'<=' if condition.test == AT_MOST else '>'} {query.number(condition.threshold)}"
    return f"({test} OR {cell} IS NULL)" if condition.or_missing else test


def _first_match(query: Query, met: Sequence[str], rules: RuleSet) -> list[str]:
    cases = " ".join(f"WHEN {test} THEN {number}" for number, test in enumerate([*met, "TRUE"]))
    first = query.let(f"CASE {cases} END")
    return [query.let(query.look_up(first, dict(enumerate(scores)))) for scores in rules.scores_alone().T]


def _vote(query: Query, met: Sequence[str], rules: RuleSet) -> list[str]:
    """Do as `RuleSet._vote`."""
    n_classes, number = len(rules.prior), query.number

    def tally(votes: np.ndarray) -> list[str]:
        terms = [
            f"CASE WHEN {test} THEN {number(vote)} ELSE 0 END" for test, vote in zip(met, votes, strict=False)
        ]
        return [
            query.total(terms[i] for i in np.flatnonzero(rules.label[:-1] == k)) for k in range(n_classes)
        ]

    votes, voters, default = tally(rules.votes), tally(np.ones(len(met))), rules.label[-1]
    votes[default] = query.let(
        f"CASE WHEN {query.total(voters)} = 0 THEN {number(rules.votes[-1])} ELSE {votes[default]} END"
    )
    means = [f"{total} / {query.greatest(count, '1')}" for total, count in zip(votes, voters, strict=True)]
    sure = query.let(query.clip(query.first_of(votes, means), *confidence_bounds(n_classes)))
    doubt = query.let(
        f"(1 - {sure}) * {sure} / {query.greatest(f'{n_classes} * {sure} - 1', number(MIN_LEAD))}"
    )
    nudges = np.linspace(NUDGE, 0, n_classes)
    parts = [
        query.let(f"{own} + {doubt} + {number(nudge)}") for own, nudge in zip(votes, nudges, strict=True)
    ]
    whole = query.total(parts)
    return [query.let(f"ln({part} / {whole})") for part in parts]


def rule_scores(query: Query, cells: Sequence[str], rules: RuleSet) -> list[str]:
    """Return the scores of a decision list, or of rules that vote."""
    met = [
        " AND ".join(_condition(query, cells, one) for one in rules.conditions[rule]) or "TRUE"
        for rule in range(len(rules))
    ]
    return (_vote if rules.voting else _first_match)(query, met, rules)
