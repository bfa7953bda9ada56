"""The parts of a study's model: each learner with its feature steps, its calibration and its weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Protocol

import numpy as np

from foldwise.core.prediction import Calibration, Decision
from foldwise.core.survival import Survival
from foldwise.core.table import Table
from foldwise.features.transformers import FittedTransformer
from foldwise.models.link import Link
from foldwise.models.output import widen
from foldwise.models.predictor import Inputs, Predictor
from foldwise.schema.schema import Schema
from foldwise.schema.target import Target
from foldwise.stored import Stored, require, require_array


def floored(scores: np.ndarray, non_negative: bool) -> np.ndarray:
    """Raise a prediction below 0 to 0, if the target is `non_negative`."""
    return np.maximum(scores, 0) if non_negative else scores


@dataclass(frozen=True, eq=False)
class Fitted(Stored, tag="fitted"):
    """One learner with its feature steps. `present` marks the classes that it was trained on.

    If it is `non_negative`, a prediction below 0 is raised to 0. Its `link` turns a predicted class number
    into scores of the classes.
    """

    learner: str
    settings: dict[str, Any]
    steps: tuple[FittedTransformer, ...]
    predictor: Predictor
    present: np.ndarray
    non_negative: bool = False
    link: Link = Link()

    def features(self, table: Table) -> Any:
        """Return what the predictor sees of a table."""
        x: Any = table
        for step in self.steps:
            x = step.transform(x)
        return x

    def inputs(self, schema: Schema, target: Target) -> Inputs:
        """Describe the predictor's inputs and outputs."""
        return Inputs(
            schema,
            tuple(compress(target.classes, self.present)),
            self.steps,
            target.task.positive_label,
            studied=True,
            non_negative=self.non_negative,
            by_horizon=target.task.by_horizon if isinstance(target.task, Survival) else "",
        )

    def scores(self, table: Table) -> np.ndarray:
        """Return raw scores (n_rows, n_outputs)."""
        return self.finish(self.predictor.scores(self.features(table)))

    def finish(self, scores: np.ndarray) -> np.ndarray:
        """Turn the predictor's scores into the learner's."""
        return floored(widen(self.link.inverse(scores), self.present), self.non_negative)

    def check(self) -> None:
        require_array(self.present, np.bool_, (None,))
        require(self.present.any(), "the model knows no class")


@dataclass(frozen=True, eq=False)
class Member(Stored, tag="member"):
    """A fitted learner, its calibration, and its weight in the model's average."""

    fitted: Fitted
    calibration: Calibration
    weight: float = 1.0

    def check(self) -> None:
        require(0 < self.weight <= 1, "a member has a bad weight")
        require(self.calibration.suits(len(self.fitted.present)), "a calibration is for other classes")


def known_classes(members: Sequence[Member]) -> np.ndarray:
    """Mark the classes that any member was trained on."""
    return np.array([member.fitted.present for member in members]).any(axis=0)


class ModelLike(Protocol):
    """What takes a model from cells to a prediction."""

    @property
    def schema(self) -> Schema: ...

    @property
    def target(self) -> Target: ...

    @property
    def members(self) -> tuple[Member, ...]: ...

    @property
    def pooling(self) -> Calibration | None: ...

    @property
    def decision(self) -> Decision: ...
