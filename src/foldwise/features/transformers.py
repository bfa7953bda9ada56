"""What a transformer is, and the pipelines of them that learners share within a fold."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.core.threads import Memo
from foldwise.stored import Stored


class FittedTransformer(Stored):
    """A transformation that has been learned. It treats each row alone."""

    def transform(self, x: Any) -> Any:
        """Transform a table, or the output of the step before."""
        raise NotImplementedError

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        """Describe the output's columns in the user's words, given the input's."""
        raise NotImplementedError


class Transformer(Hashable, Protocol):
    """How to fit a step. Transformers are frozen dataclasses, and equal ones are fitted once a fold."""

    def fit(self, x: Any, outcome: Outcome) -> FittedTransformer:
        """Fit the step on training rows."""
        ...


@dataclass(frozen=True)
class Features:
    """A fitted pipeline, with its output for the training rows and for the new ones."""

    steps: tuple[FittedTransformer, ...]
    train: Any
    new: Any


@dataclass(frozen=True, eq=False)
class Fold:
    """All that a fit may see: training rows with their outcome, and new rows without theirs."""

    train: Table
    outcome: Outcome
    new: Table | None = None
    _cache: Memo = field(default_factory=Memo)

    def features(self, pipeline: tuple[Transformer, ...]) -> Features:
        """Fit a pipeline. The result is shared, so nobody may write to it."""
        if not pipeline:
            return Features((), self.train, self.new)
        return self._cache.get(pipeline, lambda: self._extend(self.features(pipeline[:-1]), pipeline[-1]))

    def _extend(self, before: Features, transformer: Transformer) -> Features:
        step = transformer.fit(
            before.train, replace(self.outcome.scored, weights=None)
        )  # it describes the rows
        new = None if before.new is None else step.transform(before.new)
        return Features((*before.steps, step), step.transform(before.train), new)
