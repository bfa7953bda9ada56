"""Which of the user's columns a learner's inputs come from, and the term that each adds to a sum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import issparse

from foldwise.core.table import Column, Table
from foldwise.features.dense import Encoded
from foldwise.features.project import Projected
from foldwise.features.screen import Screened
from foldwise.features.text.columns import Condensed, Flagged
from foldwise.features.text.counts import Counted, TextTable, Weighted, split_columns
from foldwise.features.transformers import FittedTransformer
from foldwise.models.bayes.model import BayesModel
from foldwise.models.fitted import Fitted
from foldwise.models.linear.curves import Additive
from foldwise.models.linear.regression import Affine
from foldwise.models.link import Link
from foldwise.models.predictor import Constant
from foldwise.models.trees.bins import Bins


def origins(steps: Sequence[FittedTransformer], columns: tuple[Column, ...]) -> np.ndarray | None:
    """Return the place among `columns` that each output of some steps comes from, or None if they mix."""
    places = np.arange(len(columns))
    for step in steps:
        is_text = np.array([column.kind == "text" for column in columns], dtype=bool)
        plain, texts = places[~is_text], places[is_text]
        match step:
            case Counted():
                places = np.append(plain, texts)
            case Screened():
                places = np.append(plain[step.places], texts)
            case Encoded():
                places = places[step.source]
            case Flagged():
                sizes = [len(column.levels) for column in split_columns(columns)[1]]
                places = np.append(plain, texts.repeat(sizes)[step.places])
            case Condensed() if len(texts) == 1:
                places = np.append(plain, texts.repeat(len(step.projected.offset)))
            case _ if not isinstance(step, Weighted | Bins):
                return None
        columns = step.columns(columns)
    return places


def _without_components(fitted: Fitted) -> Fitted:
    """Write a linear model of principal components as one of the columns that they are made of."""
    match fitted.steps, fitted.predictor:
        case (*steps, Projected() as projected, Encoded() as scaled), Affine() as affine:
            weights, used = affine.weights / scaled.scale[:, None], scaled.source
            intercept = affine.intercept - (projected.offset[used] + scaled.centre) @ weights
            plain = Affine(projected.axes[:, used] @ weights, intercept, link=affine.link)
            return replace(fitted, steps=tuple(steps), predictor=plain)
    return fitted


@dataclass(frozen=True, eq=False)
class Terms:
    """A learner whose scores are `intercept` plus a term for each column, through the inverse of `link`."""

    fitted: Fitted
    origins: np.ndarray
    intercept: np.ndarray
    link: Link

    @classmethod
    def of(cls, fitted: Fitted, columns: tuple[Column, ...]) -> Terms | None:
        """Return None for a learner that is no such sum."""
        fitted = _without_components(fitted)
        if (places := origins(fitted.steps, columns)) is None:
            return None
        match fitted.predictor:
            case Affine(intercept=intercept, link=link) | Additive(intercept=intercept, link=link):
                return cls(fitted, places, intercept, link)
            case BayesModel(log_priors=intercept) | Constant(value=intercept):
                return cls(fitted, places, intercept, Link())
        return None

    def at(self, table: Table) -> np.ndarray:
        """Return the terms (n_columns, n_rows, n_scores)."""
        terms = np.zeros((len(table.columns), len(table), len(self.intercept)))
        for place, term in self._parts(table):
            terms[place] += term
        return terms

    def _parts(self, table: Table) -> Iterator[tuple[int, np.ndarray]]:
        x = self.fitted.features(table)
        match predictor := self.fitted.predictor:
            case Affine():
                x = x.tocsc() if issparse(x) else x
                ends = np.flatnonzero(np.diff(self.origins, append=-1)) + 1
                for start, end in zip(np.append(0, ends[:-1]), ends, strict=True):
                    yield self.origins[start], x[:, start:end] @ predictor.weights[start:end]
            case Additive():
                for place, curve, cells in zip(self.origins, predictor.curves, x.values.T, strict=True):
                    yield place, curve.at(cells)
            case BayesModel():
                for likelihood in predictor.likelihoods:
                    for j, logs in likelihood.by_column(TextTable.of(x), predictor.strength(likelihood)):
                        yield self.origins[j], logs
