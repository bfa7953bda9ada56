"""One tree in the user's words: as text, a table, rules, or the path of a row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, name_text, significant, weight_text
from foldwise.models.predictor import Inputs
from foldwise.models.rules.conditions import ABOVE, AMONG, AT_MOST, Condition, condition_text, merged
from foldwise.models.rules.ruleset import ReadableRules, Rule, RuleSet
from foldwise.models.trees.descent import detail_of, end_nodes
from foldwise.models.trees.structure import LEAF, NO_TABLE, SPREAD, STOP, UNKNOWN, Detail, Trees

_LISTED_CLASSES = 5  # with more classes than this, a line shows only its likeliest few


def branch_condition(
    trees: Trees, feature: int, threshold: float, table: int, branch: int, unknown: bool = False
) -> Condition:
    """Return the condition for one branch of a test. With `unknown`, levels that it never saw meet it."""
    if table == NO_TABLE:
        return Condition(int(feature), ABOVE if branch else AT_MOST, float(threshold))
    entries = trees.tables[table : table + trees.widths[feature]]
    taken = entries if np.isnan(threshold) else entries > threshold
    levels = np.flatnonzero(np.where(entries == UNKNOWN, unknown, taken == branch))
    return Condition(int(feature), AMONG, levels=tuple(levels.tolist()))


def _p_text(p_value: float) -> str:
    return f"p = {p_value:.3g}" if p_value > 1e-300 else "p < 1e-300"


class LeafRules(ReadableRules):
    """A tree's leaves as rules. They give the tree's prediction for every row that meets one."""

    def __repr__(self) -> str:
        return f"{super().__repr__()}\nA row with a missing value may meet no rule. The tree still places it."


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A tree that prints, and gives its nodes, its rules and the path of a row.

    Attributes
    ----------
    trees : Trees
        With `Detail`. Nodes keep their numbers from it.
    inputs : Inputs
        It has no classes if the tree predicts numbers.
    number : int
        Which of `trees.roots` to read.
    scores : ndarray of shape (n_nodes, n_classes), or None
        Each node's log scores, from which `inputs.output` makes the model's probabilities and label.
    """

    trees: Trees
    inputs: Inputs
    number: int = 0
    scores: np.ndarray | None = None

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int((self.trees.feature[list(self._parents)] == LEAF).sum())

    @property
    def depth(self) -> int:
        """The most splits between the root and a leaf."""
        return max(self._depths.values())

    def table(self) -> pd.DataFrame:
        """Return one row for each node, depth first.

        The columns are `node`, `parent` (-1 for the root), `depth`, `leaf`, `condition` (what leads to
        the node from its parent), `split` (the column that the node tests), `rows` (training weight),
        `prediction`, `error` (weight misclassified, or the sum of squared errors), `p_value` if the
        learner tests its splits, and `share_<label>` (of the training rows) for each class. A study's tree
        also has `p_<label>`, the model's probabilities.
        """
        trees, detail, nodes = self.trees, self._detail, list(self._parents)
        outputs, features = trees.outputs[trees.output[nodes]], trees.feature[nodes]
        columns: dict[str, Any] = {
            "node": nodes,
            "parent": list(self._parents.values()),
            "depth": list(self._depths.values()),
            "leaf": features == LEAF,
            "condition": [
                "all rows",
                *(condition_text(self._condition(n), self.inputs.columns) for n in nodes[1:]),
            ],
            "split": ["" if j == LEAF else self.inputs.columns[j].name for j in features],
            "rows": detail.weight[nodes],
            "prediction": outputs[:, 0],
            "error": detail.error[nodes],
        }
        if self.inputs.classes:
            columns["prediction"] = [self.inputs.classes[label] for label in detail.label[nodes]]
        if detail.p_value is not None:
            columns["p_value"] = np.where(features == LEAF, np.nan, detail.p_value[nodes])
        proba = {f"share_{label}": outputs[:, k] for k, label in enumerate(self.inputs.classes)}
        if (output := self.inputs.output) and (predicted := self._predicted):
            columns["prediction"] = [output.classes[label] for label in predicted.labels[nodes]]
            right = [
                proba.get(f"share_{label}", 0 * features)[k] for k, label in enumerate(columns["prediction"])
            ]
            columns["error"] = columns["rows"] * (1 - np.array(right))
            proba |= {f"p_{label}": predicted.values[nodes, k] for k, label in enumerate(output.classes)}
        return pd.DataFrame(columns | proba)

    def rules(self) -> ReadableRules:
        """Return one rule for each leaf. No row meets two of them."""
        trees, detail = self.trees, self._detail
        outputs = trees.outputs[trees.output]
        root, *below = self._parents
        paths: dict[int, list[Condition]] = {root: []}
        for node in below:
            paths[node] = merged([*paths[self._parents[node]], self._condition(node, complete=True)])
        leaves = [node for node in paths if trees.feature[node] == LEAF]
        rules = [Rule(paths[node], detail.weight[node], outputs[node], detail.label[node]) for node in leaves]
        scores = None if self.scores is None else self.scores[[*leaves, root]]
        default = Rule((), 0.0, outputs[root], detail.label[root])
        return LeafRules(RuleSet.of(rules, trees.widths, outputs[root], default), self.inputs, scores)

    def path(self, row: Any) -> pd.DataFrame:
        """Return the lines of `table` that one row passes through, from the root.

        `row` is a dict, a series, a frame of one row, or a list with a value for each column. The added
        column `value` is the row's cell for the node's `split`, and `note` says what was done without it.
        """
        tested = self.trees.feature[list(self._parents)]
        rows = self.inputs.encode(row, tested[tested != LEAF])
        if len(rows) != 1:
            raise InputError(f"A path is for one row; got {len(rows):,}.")
        values = rows.values[0]
        nodes = [int(end_nodes(self.trees, values[None], self.number)[0])]
        while self._parents[nodes[0]] >= 0:
            nodes.insert(0, self._parents[nodes[0]])
        lines = self.table().set_index("node").loc[nodes].reset_index()
        return lines.assign(
            value=[self._cell(node, values) for node in nodes],
            note=[self._note(node, values) for node in nodes],
        )

    def __repr__(self) -> str:
        lines = self.table()
        heading = f"A tree with {counted(self.n_leaves, 'leaf', 'leaves')}, marked *."
        printed = [heading, *map(self._line, lines.to_dict("records"))]
        return "\n".join([*printed, "", *self.notes] if self.notes else printed)

    @property
    def notes(self) -> tuple[str, ...]:
        """For a study's tree: what its percentages are, and where each split sends a row with no value."""
        if not self.inputs.studied:
            return ()
        meaning = (self._meaning,) * bool(self.inputs.classes)
        routes = [self._route(node) for node in self._parents if self.trees.feature[node] != LEAF]
        heading = ("Where a cell is missing, or has a level that the split does not list:",) * bool(routes)
        steps = self.inputs.output.calibration_notes() if self.inputs.output else ()
        if steps and routes and (self.trees.missing == SPREAD).any():
            routes += [
                "The percentages include this last step. To average, undo it, and then apply it again.",
                *steps,
            ]
        return (*meaning, *self.inputs.cell_notes, *self.inputs.decision_notes, *heading, *routes)

    @property
    def _meaning(self) -> str:
        return "The percentages are the model's probabilities."

    @cached_property
    def _predicted(self) -> Any:
        return self.inputs.output and self.scores is not None and self.inputs.output.predict(self.scores)

    def _route(self, node: int) -> str:
        """Say where a row goes that a node's own test cannot place."""
        trees, spare, first = self.trees, self._detail.surrogates, int(self.trees.child[node])
        steps = []
        for s in range(spare.start[node], spare.start[node + 1]) if spare else ():
            assert spare is not None
            for answer in (0, 1):
                test = branch_condition(trees, spare.feature[s], spare.threshold[s], spare.table[s], answer)
                if test.test != AMONG or test.levels:
                    target = first + (answer != spare.flipped[s])
                    steps.append(f"go to {target} if {condition_text(test, self.inputs.columns)}")
        rule = int(trees.missing[node])
        last = {SPREAD: "average its branches, weighted by their rows", STOP: "stop there"}
        return f"At {node}, {'; else '.join([*steps, last.get(rule, f'go to {first + rule}')])}."

    @property
    def _detail(self) -> Detail:
        return detail_of(self.trees)

    @cached_property
    def _parents(self) -> dict[int, int]:
        """Each node's parent, in depth-first order."""
        parents, waiting = {}, [(int(self.trees.roots[self.number]), -1)]
        while waiting:
            node, parents[node] = waiting.pop()
            if self.trees.feature[node] != LEAF:
                first = int(self.trees.child[node])
                waiting += [(first + b, node) for b in reversed(range(self._detail.branches[node]))]
        return parents

    @cached_property
    def _depths(self) -> dict[int, int]:
        depths: dict[int, int] = {}
        for node, parent in self._parents.items():
            depths[node] = depths.get(parent, -1) + 1
        return depths

    def _surrogates(self, node: int) -> list[tuple[int, int]]:
        """Return the column and the table of each of a node's surrogates."""
        spare = self._detail.surrogates
        if spare is None:
            return []
        return [(spare.feature[s], spare.table[s]) for s in range(spare.start[node], spare.start[node + 1])]

    def _condition(self, node: int, complete: bool = False) -> Condition:
        """Return what leads to a node. If `complete`, add the unseen levels that always go this way."""
        trees, parent = self.trees, self._parents[node]
        branch = node - trees.child[parent]
        unknown = complete and trees.missing[parent] == branch and not self._surrogates(parent)
        test = trees.feature[parent], trees.threshold[parent], trees.table[parent]
        return branch_condition(trees, *test, branch, unknown)

    def _line(self, line: Mapping[Any, Any]) -> str:
        rows = f"{weight_text(line['rows'])} {'row' if line['rows'] == 1 else 'rows'}"
        if self.inputs.classes:
            outcome = name_text(line["prediction"])
            figures = f"{rows}, {self._figures(line)}"
        else:
            outcome = significant(line["prediction"], 6, grouped=False)
            figures = f"{rows}, squared error {significant(line['error'], 6, grouped=False)}"
        ending = " *" if line["leaf"] else ""
        if "p_value" in line and not line["leaf"]:
            ending = f" splits on {name_text(line['split'])}, {_p_text(line['p_value'])}"
        return f"{'|  ' * line['depth']}{line['node']}) {line['condition']}: {outcome} [{figures}]{ending}"

    def _figures(self, line: Mapping[Any, Any]) -> str:
        return f"{weight_text(line['error'])} wrong; {self._shares(line)}"

    def _shares(self, line: Mapping[Any, Any]) -> str:
        if (output := self.inputs.output) and self._predicted:
            return output.probabilities_text(self._predicted.values[line["node"]])
        proba = {label: line[f"share_{label}"] for label in self.inputs.classes}
        shown = list(proba)
        if len(shown) > _LISTED_CLASSES:
            shown = [label for label in sorted(shown, key=lambda c: -proba[c])[:3] if proba[label]]
        return ", ".join(f"{proba[label]:.1%} {name_text(label)}" for label in shown)

    def _cell(self, node: int, values: np.ndarray) -> Any:
        j = self.trees.feature[node]
        if j == LEAF or np.isnan(values[j]):
            return None
        levels = self.inputs.columns[j].levels
        return levels[int(values[j])] if levels else values[j]

    def _note(self, node: int, values: np.ndarray) -> str:
        trees = self.trees

        def known(j: int, table: int) -> bool:
            return not np.isnan(values[j]) and (
                table == NO_TABLE or trees.tables[table + int(values[j])] >= 0
            )

        j = trees.feature[node]
        if j == LEAF or known(j, trees.table[node]):
            return ""
        reason = "missing" if np.isnan(values[j]) else "a level not seen at this node"
        for spare, table in self._surrogates(node):
            if known(spare, table):
                return f"{reason}: {self.inputs.columns[spare].name} stands in"
        if trees.missing[node] >= 0:
            return f"{reason}: takes the default branch"
        return f"{reason}: {'spread over the branches' if trees.missing[node] == SPREAD else 'stops here'}"
