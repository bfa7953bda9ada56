"""A rule set in the user's words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.errors import counted
from foldwise.models.display import name_text, weight_text
from foldwise.models.predictor import Inputs
from foldwise.models.rules.ruleset import VOTE_DIGITS, RuleSet
from foldwise.models.rules.wording import condition_text

_FIRST_MATCH = "The first rule that a row meets decides."
_VOTING = (
    "Each rule that a row meets adds its confidence to its class. The largest sum wins, and a tie goes to "
    "the earlier rule."
)
_VOTING_MOVED = (
    "Each rule that a row meets adds its confidence to the class that it votes for. After 'then' stands the "
    "model's label for a row that meets that rule alone."
)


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
        `confidence` and `lift`, which is the confidence over the class's share of all training rows.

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
        if (output := self.inputs.output) and self.scores is not None:
            predicted = output.predict(self.scores)
            assert predicted.labels is not None
            columns["prediction"] = [output.classes[label] for label in predicted.labels]
            extra = {f"p_{label}": predicted.values[:, k] for k, label in enumerate(output.classes)}
            if rules.voting:
                columns["vote"] = labels
            else:
                labels, confidence = (
                    columns["prediction"],
                    predicted.values[range(len(labels)), predicted.labels],
                )
        priors = dict(zip(self.inputs.classes, rules.prior.tolist(), strict=True))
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
        shares = (
            f"For probabilities, add c (1 - c) / ({k} c - 1) to each class's sum and scale them to add up "
            "to 1, where c is the mean confidence of the rules for the largest sum, kept from "
            f"{1.02 / k:.4g} to 0.999."
        )
        return (shares, *self.inputs.cell_notes, *self.inputs.last_steps)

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
        outcome = name_text(line["prediction"]) if self.inputs.classes else f"{line['prediction']:.6g}"
        figures = f"covers {weight_text(line['coverage'])}"
        if moved:
            figures += f", votes for {name_text(line['vote'])}"
        if self.inputs.classes:
            figures += f", confidence {line['confidence']:.{VOTE_DIGITS}f}, lift {line['lift']:.2f}"
        if (output := self.inputs.output) and len(output.classes) > 2 and not self.rules.voting:
            figures += f"; {output.probabilities_text(np.array([line[f'p_{c}'] for c in output.classes]))}"
        lead = "Otherwise" if line["rule"] == "default" else f"{line['rule']}. If {line['conditions']} then"
        return f"{lead} {outcome}  [{figures}]"
