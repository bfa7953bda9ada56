"""Each class's prior, and the loss matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.task import Outcome
from foldwise.metrics.costs import cost_matrix
from foldwise.models.trees.growing.sample import TIE, Nodes
from foldwise.schema.labels import default_positive, find_label


@dataclass(frozen=True, eq=False)
class CostsAndPriors:
    """How nodes are labelled and what their mistakes cost. For regression there are no classes.

    Attributes
    ----------
    tilt : ndarray of shape (n_classes,)
        What each class's weight is multiplied by, so that its proportion of the table is its prior.
    loss : ndarray of shape (n_classes, n_classes)
        The cost of each `[actual, predicted]` pair, beyond that of the right answer.
    emphasis : ndarray of shape (n_classes,)
        The tilt under the altered priors, by which a loss matrix steers the splits.
    """

    tilt: np.ndarray
    loss: np.ndarray
    emphasis: np.ndarray

    @classmethod
    def of(
        cls, outcome: Outcome, classes: Sequence[Any] = (), priors: Any = None, costs: Any = None
    ) -> CostsAndPriors:
        """Read the user's `priors` and `costs`, which name the `classes`."""
        n = outcome.n_classes
        tilt, loss = np.ones(n), 1 - np.eye(n)
        if priors is None and costs is None:
            return cls(tilt, loss, tilt)
        totals = np.bincount(outcome.y, outcome.weights, n)
        if priors is not None:
            proba = _read_priors(priors, classes) * (totals > 0)
            tilt = np.divide(proba / proba.sum() * totals.sum(), totals, out=tilt, where=totals > 0)
        if costs is None:
            return cls(tilt, loss, tilt)
        loss = cost_matrix(costs, classes, default_positive(classes, totals.tolist()))
        loss = loss - loss.diagonal()[:, None]
        if free := [label for label, row in zip(classes, loss, strict=True) if not row.any()]:
            raise InputError(f"costs: no mistake on {quoted(free)} costs anything. Give one a cost above 0.")
        emphasis = tilt * loss.sum(axis=1)
        return cls(tilt, loss, emphasis * totals.sum() / (emphasis @ totals))

    def risk(self, nodes: Nodes) -> np.ndarray:
        """Return each node's loss as a leaf."""
        return self._losses(nodes).min(axis=1) if len(self.tilt) else nodes.squares

    def outputs(self, nodes: Nodes) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's mean or class proportions, and its cheapest class: the first, if several tie."""
        if not len(self.tilt):
            return nodes.mean[:, None].copy(), np.zeros(len(nodes.mean), np.int32)
        tilted, losses = nodes.totals * self.tilt, self._losses(nodes)
        cheapest = losses <= losses.min(axis=1, keepdims=True) * (1 + TIE)
        return tilted / tilted.sum(axis=1, keepdims=True), cheapest.argmax(axis=1)

    def _losses(self, nodes: Nodes) -> np.ndarray:
        return (nodes.totals * self.tilt) @ self.loss


def _read_priors(priors: Any, classes: Sequence[Any]) -> np.ndarray:
    problem = InputError(
        f"priors must be 'balanced', or a proportion above 0 for each of {quoted(classes)} that add up to 1, "
        f"as a dict or in that order; got {priors!r}."
    )
    if isinstance(priors, str) and priors == "balanced":
        return np.ones(len(classes))
    if isinstance(priors, Mapping | pd.Series):
        by_place = {find_label(label, classes): fraction for label, fraction in priors.items()}
        if set(by_place) != set(range(len(classes))):
            raise problem
        priors = [by_place[place] for place in range(len(classes))]
    try:
        proba = np.array(priors, np.float64)
    except TypeError, ValueError:
        raise problem from None
    if proba.shape != (len(classes),) or not (proba > 0).all() or not np.isclose(proba.sum(), 1):
        raise problem
    return proba
