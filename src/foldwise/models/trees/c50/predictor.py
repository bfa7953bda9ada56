"""What fitting C5.0 gives: one tree or rule set or, after boosting, several that vote."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.prediction import softmax
from foldwise.core.table import Table
from foldwise.models.predictor import Inputs, Predictor, Readable
from foldwise.models.rules.ruleset import RuleSet
from foldwise.models.trees.descent import detail_of, row_outputs
from foldwise.models.trees.display import Tree
from foldwise.models.trees.structure import LEAF, Trees
from foldwise.models.trees.summed import TreeSum
from foldwise.stored import Stored, require, require_array


@dataclass(frozen=True, eq=False)
class PrunedTree(Predictor, tag="c50-tree"):
    """A tree with the smoothed class proportions that each node predicts."""

    trees: Trees
    shares: np.ndarray  # float64 (n_nodes, n_classes), all above 0

    def __len__(self) -> int:
        """Count the leaves."""
        return int((self.trees.feature == LEAF).sum())

    def scores(self, x: Table) -> np.ndarray:
        return np.log(row_outputs(self.trees, x.values, outputs=self.shares))

    def parents(self) -> np.ndarray:
        """Return each node's parent, and 0 for the root."""
        branches = detail_of(self.trees).branches
        inner = np.flatnonzero(branches)
        inner = inner[self.trees.child[inner].argsort()]
        return np.append(0, np.repeat(inner, branches[inner]))

    def consulted(self, x: Table) -> np.ndarray:
        """Say which columns are tested on each row's way down, as bools (n_rows, n_columns)."""
        feature = self.trees.feature
        used, places = np.unique(feature, return_inverse=True)  # LEAF comes first
        above = np.zeros((len(feature), len(used)))
        for node, parent in enumerate(self.parents()[1:], start=1):
            above[node] = above[parent]
            above[node, places[parent]] = 1
        tested = np.zeros(x.values.shape, bool)
        tested[:, used[1:]] = row_outputs(self.trees, x.values, outputs=above)[:, 1:] > 0
        return tested

    def readable(self, inputs: Inputs) -> Tree:
        return Tree(self.trees, inputs, scores=np.log(self.shares))

    def check(self) -> None:
        require(self.trees.detail, "there is no readable tree")
        require_array(self.shares, np.float64, (len(self.trees.feature), self.trees.outputs.shape[1]))
        require(((self.shares > 0) & (self.shares <= 1)).all(), "a proportion is out of range")


Member = PrunedTree | RuleSet


@dataclass(frozen=True, eq=False)
class ClassCosts(Stored, tag="c50-stakes"):
    """Costs as the learner uses them. The cost of a mistake is `tilt[actual] * loss[actual, predicted]`.

    Each row's weight is multiplied by its class's tilt, so costs move the tests and the pruning as well
    as the labels.
    """

    tilt: np.ndarray  # float64 (n_classes)
    loss: np.ndarray  # float64 (n_classes, n_classes), in [0, 1]

    @classmethod
    def of(cls, costs: np.ndarray | None, class_weights: np.ndarray) -> ClassCosts:
        """Split costs `[actual, predicted]` so that the total weight stays the same. None is equal costs."""
        if costs is None:
            return cls(np.ones(len(class_weights)), 1 - np.eye(len(class_weights)))
        regret = costs - costs.diagonal()[:, None]
        worst = regret.max(axis=1)
        worst = np.where(worst > 0, worst, worst[worst > 0].min())
        return cls(worst * class_weights.sum() / (worst @ class_weights), regret / worst[:, None])

    def cheapest(self, proba: np.ndarray) -> np.ndarray:
        """Return the class of least expected loss for each row of tilted proportions."""
        return (proba @ (1 - self.loss)).argmax(axis=1)

    def check(self) -> None:
        require_array(self.tilt, np.float64, (None,))
        require_array(self.loss, np.float64, (len(self.tilt), len(self.tilt)))
        require((np.isfinite(self.tilt) & (self.tilt > 0)).all(), "a class has no weight")


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """The trees or rule sets of a boosted model, in order. Each one reads as it would alone."""

    members: tuple[Any, ...]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, place: int) -> Any:
        return self.members[place]

    def table(self) -> pd.DataFrame:
        """Return the members' tables one below another, with the number of the `trial`, from 1."""
        tables = {number: member.table() for number, member in enumerate(self.members, start=1)}
        return pd.concat(tables, names=["trial"]).reset_index("trial").reset_index(drop=True)

    def __repr__(self) -> str:
        heading = (
            f"{len(self)} trials, whose class probabilities are averaged. Counts are of reweighted rows."
        )
        return "\n\n".join(
            [heading, *(f"Trial {n}: {m}" for n, m in enumerate(self.members, start=1)), *self.notes]
        )


def read_together(readables: list[Any]) -> Any:
    """Return a lone tree or rule set as it is, and several as `Trials`."""
    return readables[0] if len(readables) == 1 else Trials(tuple(readables))


@dataclass(frozen=True, eq=False)
class Committee(TreeSum, tag="c50"):
    """Trees, or rule sets, whose class proportions are averaged."""

    members: tuple[Member, ...]
    stakes: ClassCosts  # the model format's name for them

    @property
    def summed_trees(self) -> list[Trees]:
        return [own.trees.with_outputs(own.shares) for own in self.members if isinstance(own, PrunedTree)]

    def from_sums(self, sums: np.ndarray, count: int | None = None) -> np.ndarray:
        return np.log(sums / ((count or len(self.members)) * self.stakes.tilt))

    def staged_scores(self, x: Table, trials: list[int]) -> np.ndarray:
        """Return the scores (n_trials, n_rows, n_classes) of the first so many members."""
        wanted = np.minimum(trials, len(self.members))
        staged = np.empty((len(wanted), len(x), len(self.stakes.tilt)))
        total = np.zeros(staged.shape[1:])
        for count, member in enumerate(self.members[: wanted.max()], start=1):
            total += np.exp(member.scores(x))
            if count in wanted:
                staged[wanted == count] = self.from_sums(total, count)
        return staged

    def scores(self, x: Table) -> np.ndarray:
        return self.staged_scores(x, [len(self.members)])[0]

    def labels(self, x: Table) -> np.ndarray:
        """Return each row's class number: the cheapest for trees, and the best supported for rules."""
        return self.decide(softmax(self.scores(x) + np.log(self.stakes.tilt)))

    def decide(self, proba: np.ndarray) -> np.ndarray:
        """Label rows of tilted proportions. Rules hold the costs in their classes and confidences."""
        return proba.argmax(axis=1) if isinstance(self.members[0], RuleSet) else self.stakes.cheapest(proba)

    def usage(self, x: Table) -> np.ndarray:
        """Return, for each column, the proportion of rows in which it is known and some member tests it."""
        tested = reduce(np.logical_or, (member.consulted(x) for member in self.members))
        return (tested & ~np.isnan(x.values)).mean(axis=0)

    def readable(self, inputs: Inputs) -> Readable:
        if len(self.members) == 1:
            return self.members[0].readable(inputs)
        alone = replace(inputs, output=inputs.output and inputs.output.plain())
        notes = ("Average the trials' probabilities.", *inputs.last_steps) if inputs.output else ()
        return Trials(tuple(member.readable(alone) for member in self.members), notes)

    def check(self) -> None:
        require(len(set(map(type, self.members))) == 1, "the committee is empty, or of two kinds")
        for member in self.members:
            proba = member.outputs if isinstance(member, RuleSet) else member.shares
            require(proba.shape[1] == len(self.stakes.tilt), "the members differ in their classes")
