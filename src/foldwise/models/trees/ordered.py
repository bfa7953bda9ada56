"""A readable tree of ordered classes or of a time to an event.

It is grown as a regression tree on class numbers or on log-rank scores. Its nodes then predict the outcome.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.formatting import weight_text
from foldwise.core.prediction import hazard_scores, softmax
from foldwise.core.survival import pooled_hazard
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.models.trees.descent import detail_of, end_nodes
from foldwise.models.trees.display import Tree
from foldwise.models.trees.node_sums import node_sums
from foldwise.models.trees.structure import Trees

_PRIOR_EVENTS = 1.0  # which shrink a node's ratio of observed to expected events, as in rpart


def with_predictions(trees: Trees, x: Table, outcome: Outcome) -> Trees:
    """Give each node of a tree that was grown on `outcome.scored` its class proportions, or its risk.

    For a time to an event, a node's `error` is its number of events.
    """
    if outcome.scored is outcome:
        return trees
    values = outcome.weigh(outcome.task.node_values(outcome))
    sums = node_sums(trees, end_nodes(trees, x.values)[None], np.ones((1, len(x))), values)
    if hazard := pooled_hazard(outcome):
        ratios = np.divide(*(sums + _PRIOR_EVENTS).T)
        outputs, error = softmax(hazard_scores(np.log(hazard * ratios))), sums[:, 0].copy()
    else:
        outputs = (sums + 1e-300) / (sums + 1e-300).sum(axis=1, keepdims=True)
        error = sums.sum(axis=1) - sums.max(axis=1)
    detail = replace(detail_of(trees), error=error, label=outputs.argmax(axis=1).astype(np.int32))
    return replace(trees, output=np.arange(len(sums), dtype=np.int32), outputs=outputs, detail=detail)


class SurvivalTree(Tree):
    """A study's tree of a time to an event."""

    def table(self) -> pd.DataFrame:
        """Return the nodes as `Tree.table` does, with their training `events` for the errors and shares."""
        table = super().table()
        table = table.assign(error=self._detail.error[table.node]).rename(columns={"error": "events"})
        return table.drop(columns=[f"share_{label}" for label in self.inputs.classes])

    def _figures(self, line: Mapping[Any, Any]) -> str:
        risk = self._predicted.values[line["node"], 1]
        return f"{weight_text(line['events'])} with the event; risk {risk:.1%}"

    @property
    def _meaning(self) -> str:
        return f"A risk is the model's, {self.inputs.by_horizon}. Events are counted over all the follow-up."
