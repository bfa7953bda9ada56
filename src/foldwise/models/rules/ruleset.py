"""A set of rules, and its printed form. Every rule learner produces this, and so do a tree's leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foldwise.core.formatting import counted, name_text, significant, weight_text
from foldwise.core.table import Table
from foldwise.models.predictor import Inputs, Predictor, log_proba
from foldwise.models.rules.conditions import BLOCK_ROWS, Condition, Conjunctions, condition_text
from foldwise.stored import require, require_array

VOTE_DIGITS = 3  # votes are printed in full, so that a reader's sums are the model's
NUDGE = 1e-9  # settles a tie as the printed rules do, whoever turns the scores into a label
MIN_LEAD = 0.02  # by which a confidence is taken to exceed a guess, as a proportion of that
_FIRST_MATCH = "The first rule that a row meets decides."
_VOTING = (
    "Each rule that a row meets adds its confidence to its class. The largest sum wins, and a tie goes to "
    "the earlier rule."
)
_VOTING_MOVED = (
    "Each rule that a row meets adds its confidence to the class that it votes for. After 'then' stands the "
    "model's label for a row that meets that rule alone."
)


class Rule(NamedTuple):
    """Conditions that must all hold, with the training weight that they cover and what they predict.

    `output` is the class proportions of that weight, or one value. `label` is by default the likeliest
    class, and `confidence` that class's proportion.
    """

    conditions: Sequence[Condition]
    coverage: float
    output: Sequence[float] | np.ndarray
    label: int | None = None
    confidence: float | None = None


def confidence_bounds(n_classes: int) -> tuple[float, float]:
    """Return the least and the most that the winning rules' mean confidence counts as."""
    return min((1 + MIN_LEAD) / n_classes, 0.999), 0.999


def _vote_proba(votes: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Return class proportions in the order of the votes. A lone rule gives its class its confidence."""
    n_classes, winner = votes.shape[1], (np.arange(len(votes)), votes.argmax(axis=1))
    # Every class gets the same allowance for doubt, set by the mean confidence of the winner's rules.
    sure = np.clip(votes[winner] / voters[winner].clip(min=1), *confidence_bounds(n_classes))[:, None]
    doubt = (1 - sure) * sure / np.maximum(n_classes * sure - 1, MIN_LEAD)
    proba = votes + doubt + np.linspace(NUDGE, 0, n_classes)
    return proba / proba.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class RuleSet(Predictor, tag="rules"):
    """Rules and a default, which is the last entry of each array and answers where no rule is met.

    The first rule that a row meets decides or, with `voting`, each one adds its confidence to its class
    and the largest sum wins. Voting rules are in class order, and a tie goes to the earlier class.
    """

    conditions: Conjunctions
    coverage: np.ndarray  # float64 (n_rules + 1): training weight
    outputs: np.ndarray  # float64 (n_rules + 1, n_outputs): class proportions, or a mean
    label: np.ndarray  # int32 (n_rules + 1): 0 for regression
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
        blocks = np.array_split(np.arange(len(x)), len(x) // BLOCK_ROWS + 1)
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
            return np.log(_vote_proba(voters * self.votes[:, None], voters))
        scores = log_proba(self.outputs, np.maximum(self.coverage, 1.0)[:, None])
        scores[np.arange(len(scores)), self.label] += NUDGE
        return scores

    @property
    def votes(self) -> np.ndarray:
        """What each rule adds to its class, and last the default."""
        return np.append(self.confidence[:-1], max(self.confidence[-1], 10.0**-VOTE_DIGITS))

    def _vote(self, x: Table) -> np.ndarray:
        n_classes = len(self.prior)
        votes, first = self.conditions.tally(x, self.label, self.confidence, n_classes)
        voters = self.conditions.tally(x, self.label, np.ones(len(self)), n_classes)[0]
        votes[first == len(self), self.label[-1]] = self.votes[-1]
        return _vote_proba(votes, voters)

    def readable(self, inputs: Inputs) -> ReadableRules:
        return ReadableRules(self, inputs, self.scores_alone())

    def check(self) -> None:
        n = len(self) + 1
        require_array(self.prior, np.float64, (None,))
        require_array(self.coverage, np.float64, (n,))
        require_array(self.outputs, np.float64, (n, len(self.prior)))
        require_array(self.label, np.int32, (n,), (0, len(self.prior)))
        require_array(self.confidence, np.float64, (n,))
        numbers = self.prior, self.coverage, self.outputs, self.confidence
        require(all(np.isfinite(array).all() for array in numbers), "a rule has no finite output")
        if self.voting or len(self.prior) > 1:
            require(all(array.min() >= 0 for array in numbers), "a class proportion is negative")


@dataclass(frozen=True, eq=False, repr=False)
class ReadableRules:
    """Rules that print, give a table, and say which of them fired for a row.

    `scores` are the log scores of each rule alone, from which `inputs.output` makes the model's labels.
    """

    rules: RuleSet
    inputs: Inputs
    scores: np.ndarray | None

    def __len__(self) -> int:
        return len(self.rules)

    def table(self) -> pd.DataFrame:
        """Return one row for each rule, and a last one for the default.

        The columns are `rule`, `conditions`, `prediction` and `coverage` (training rows) and, for classes,
        `confidence` and `lift`, which is the confidence over the class's proportion of all rows.

        A study's rules also have `p_<label>`: the model's probabilities where that rule decides alone. Then
        `prediction` is the model's label, and a rule that votes names its class under `vote`.
        """
        rules = self.rules
        columns: dict[str, Any] = {
            "rule": [*map(str, range(1, len(rules) + 1)), "default"],
            "conditions": [*map(self._conditions, range(len(rules))), "otherwise"],
            "prediction": rules.outputs[:, 0],
            "coverage": rules.coverage,
        }
        if not self.inputs.classes:
            return pd.DataFrame(columns)
        labels, confidence = [self.inputs.classes[label] for label in rules.label], rules.confidence
        columns["prediction"], extra = labels, {}
        priors = dict(zip(self.inputs.classes, rules.prior.tolist(), strict=True))
        if (output := self.inputs.output) and self.scores is not None:
            predicted = output.predict(self.scores)
            assert predicted.labels is not None
            columns["prediction"] = [output.classes[label] for label in predicted.labels]
            extra = {f"p_{label}": predicted.values[:, k] for k, label in enumerate(output.classes)}
            if rules.voting:
                columns["vote"] = labels
            else:
                if output.priors is not None:
                    priors = dict(zip(output.classes, output.priors.tolist(), strict=True))
                labels, confidence = (
                    columns["prediction"],
                    predicted.values[range(len(labels)), predicted.labels],
                )
        lift = confidence / np.array([priors.get(label) or np.nan for label in labels])
        return pd.DataFrame(columns | {"confidence": confidence, "lift": lift} | extra)

    @property
    def notes(self) -> tuple[str, ...]:
        """For a study's rules: how they give the model's probabilities, and those its label."""
        if self.inputs.output is None:
            return self.inputs.cell_notes
        if not self.rules.voting:
            return (
                "Confidence is the model's probability of the class shown.",
                *self.inputs.cell_notes,
                *self.inputs.decision_notes,
            )
        k = len(self.inputs.classes)
        least, most = confidence_bounds(k)
        proba = (
            f"For probabilities, add c (1 - c) / ({k} c - 1) to each class's sum and scale them to add up "
            "to 1, where c is the mean confidence of the rules for the largest sum, kept from "
            f"{least:.4g} to {most:g}."
        )
        return (proba, *self.inputs.cell_notes, *self.inputs.last_steps)

    def fired(self, rows: Any) -> pd.DataFrame:
        """Return the lines of `table` that decide each of some rows, with the row's place as `row`.

        `rows` is a frame, or one row as a dict or a series, with the columns that the rules name. An
        array or a list needs every column, in order.
        """
        places, numbers = np.nonzero(
            self.rules.fired(self.inputs.encode(rows, self.rules.conditions.feature))
        )
        lines = self.table().iloc[numbers].reset_index(drop=True)
        lines.insert(0, "row", places)
        return lines

    def __repr__(self) -> str:
        table = self.table()
        moved = "vote" in table and (table.vote != table.prediction).any()
        how = _FIRST_MATCH if not self.rules.voting else _VOTING_MOVED if moved else _VOTING
        lines = [self._line(line, moved) for line in table.to_dict("records")]
        return "\n".join([f"{counted(len(self), 'rule')}. {how}", *lines, *self.notes])

    def _conditions(self, rule: int) -> str:
        texts = [condition_text(condition, self.inputs.columns) for condition in self.rules.conditions[rule]]
        return " and ".join(texts) or "always"

    def _line(self, line: Mapping[Any, Any], moved: bool) -> str:
        outcome = (
            name_text(line["prediction"])
            if self.inputs.classes
            else significant(line["prediction"], 6, grouped=False)
        )
        figures = f"covers {weight_text(line['coverage'])}"
        if moved:
            figures += f", votes for {name_text(line['vote'])}"
        if self.inputs.classes:
            figures += f", confidence {line['confidence']:.{VOTE_DIGITS}f}, lift {line['lift']:.2f}"
        if (output := self.inputs.output) and len(output.classes) > 2 and not self.rules.voting:
            figures += f"; {output.probabilities_text(np.array([line[f'p_{c}'] for c in output.classes]))}"
        lead = "Otherwise" if line["rule"] == "default" else f"{line['rule']}. If {line['conditions']} then"
        return f"{lead} {outcome}  [{figures}]"
