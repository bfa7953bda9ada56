"""The learners whose Shapley values are exact, and what each keeps of its training rows to work them out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.table import Column, Table
from foldwise.models.fitted import Fitted
from foldwise.models.link import Link
from foldwise.models.terms import Terms, origins
from foldwise.models.trees.boost.predictor import SymmetricTrees
from foldwise.models.trees.boost.shapley import SymmetricGame
from foldwise.models.trees.descent import end_nodes, row_outputs
from foldwise.models.trees.forest.ensemble import Ensemble, Tiles
from foldwise.models.trees.forest.forest import MIN_EVENTS, Forest, risk_scores
from foldwise.models.trees.shapley import TreeGame
from foldwise.models.trees.structure import Trees
from foldwise.models.trees.summed import TreeSum
from foldwise.shapley.chain import Scores
from foldwise.stored import require_array

Explainer = Callable[[Table], Scores]


class Method(Protocol):
    """A way to explain one learner. A player is one of the user's columns."""

    def summary(self, table: Table, weights: np.ndarray) -> list[np.ndarray]:
        """Return weighted sums over some training rows. Their mean over all the rows is kept."""
        ...

    def explainer(self, summary: Sequence[np.ndarray]) -> Explainer:
        """Return a function that gives the predictor's scores."""
        ...


@dataclass(frozen=True, eq=False)
class _Sum:
    """A column's value is its term, less the mean of that term."""

    terms: Terms
    players: np.ndarray

    def summary(self, table: Table, weights: np.ndarray) -> list[np.ndarray]:
        return [weights @ self.terms.at(table)]

    def explainer(self, summary: Sequence[np.ndarray]) -> Explainer:
        [means], intercept = summary, self.terms.intercept
        require_array(means, np.float64, (len(self.players), len(intercept)))
        owned = csr_array((np.ones(len(means)), (self.players, np.arange(len(means)))))

        def explain(table: Table) -> Scores:
            terms = self.terms.at(table)

            def shapley(directions: np.ndarray) -> np.ndarray:
                return (owned @ np.einsum("jik,ik->ji", terms - means[:, None], directions)).T

            scores = Scores.of(means.sum(axis=0) + intercept, terms.sum(axis=0) + intercept, shapley)
            return scores.through(self.terms.link.inverse)

        return explain


@dataclass(frozen=True, eq=False)
class _Symmetric:
    fitted: Fitted
    boosted: SymmetricTrees
    owners: np.ndarray
    n_players: int

    def summary(self, table: Table, weights: np.ndarray) -> list[np.ndarray]:
        leaves, count = self.boosted.leaves(self.fitted.features(table)), self.boosted.values.shape[2]
        return [np.concatenate([np.bincount(own, weights, count) for own in leaves])]

    def explainer(self, summary: Sequence[np.ndarray]) -> Explainer:
        [cover] = summary
        require_array(cover, np.float64, (self.boosted.values[0].size,), (0, 2))
        game, plain = SymmetricGame.of(self.boosted, self.owners, cover), replace(self.boosted, link=Link())

        def explain(table: Table) -> Scores:
            x = self.fitted.features(table)
            scores = Scores.of(
                game.expected, plain.scores(x), lambda own: game.values(x, own, self.n_players)
            )
            return scores.through(self.boosted.link.inverse)

        return explain


@dataclass(frozen=True, eq=False)
class _Trees:
    fitted: Fitted
    parts: list[Trees]
    owners: np.ndarray
    n_players: int

    def summary(self, table: Table, weights: np.ndarray) -> list[np.ndarray]:
        x, predictor = self.fitted.features(table), self.fitted.predictor
        if not isinstance(predictor, Ensemble):
            return [np.bincount(end_nodes(part, x.values), weights, len(part.feature)) for part in self.parts]
        leaves = predictor.packed.leaves(Tiles.of(x))[:, : len(x)]
        return [np.bincount(leaves.ravel(), np.tile(weights, len(leaves)), len(predictor.trees.feature))]

    def explainer(self, summary: Sequence[np.ndarray]) -> Explainer:
        games = []
        for part, ends in zip(self.parts, summary, strict=True):
            require_array(ends, np.float64, part.feature.shape, (0, 2))
            games.append(TreeGame.of(part, self.owners[part.feature], ends))
        expected = np.sum([game.reach @ game.trees.outputs for game in games], axis=0)

        def explain(table: Table) -> Scores:
            x, predictor = self.fitted.features(table), self.fitted.predictor
            if isinstance(predictor, Ensemble):
                cells, sums = x.floats(), predictor.packed.sums(x)
            else:
                cells, sums = x.values, np.sum([row_outputs(part, x.values) for part in self.parts], axis=0)

            def shapley(directions: np.ndarray) -> np.ndarray:
                return np.sum([game.values(cells, directions, self.n_players) for game in games], axis=0)

            return _from_sums(predictor, Scores.of(expected, sums, shapley))

        return explain


def _from_sums(predictor: Any, sums: Scores) -> Scores:
    """Turn the sum of a predictor's trees into its scores."""
    if not (isinstance(predictor, Forest) and (hazard := predictor.hazard)):
        return sums.through(predictor.from_sums)
    n_trees = len(predictor.trees.roots)
    logs = sums.through(lambda events: np.log(events / n_trees + MIN_EVENTS)).linear(
        np.array([[1.0], [-1.0]])
    )
    return logs.through(lambda own: risk_scores(np.exp(own[:, 0]), n_trees, hazard))


def exact_method(fitted: Fitted, columns: tuple[Column, ...], players: np.ndarray) -> Method | None:
    """Return the way that suits a learner, if one does. `players` has the number of each column's."""
    if terms := Terms.of(fitted, columns):
        return _Sum(terms, players)
    if (places := origins(fitted.steps, columns)) is None:
        return None
    if isinstance(fitted.predictor, SymmetricTrees):
        return _Symmetric(fitted, fitted.predictor, players[places], players.max() + 1)
    parts = fitted.predictor.summed_trees if isinstance(fitted.predictor, TreeSum) else []
    return _Trees(fitted, parts, players[places], players.max() + 1) if parts else None
