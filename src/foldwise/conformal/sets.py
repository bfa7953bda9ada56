"""Sets of classes, which cover each class by a threshold of its own (Sadinle, Lei and Wasserman, 2019)."""

from dataclasses import dataclass

import numpy as np

from foldwise.conformal.quantiles import HeldOut, Quantiles
from foldwise.core.prediction import Prediction
from foldwise.core.table import Table
from foldwise.core.task import Ordinal, Task
from foldwise.stored import Stored

_MARGIN = 1.28  # standard errors, so that nine samples in ten give a class a threshold that is low enough


def _by_class(rows: HeldOut) -> tuple[Quantiles, ...]:
    parts = (rows.take(np.flatnonzero(rows.truth.y == k)) for k in range(rows.truth.n_classes))
    return tuple(Quantiles.of(-part.predicted, part) for part in parts)


def _threshold(scores: Quantiles, level: float) -> float:
    if not scores.reaches(level):
        return 0.0
    return -scores.bound(level + _MARGIN * np.sqrt(level * (1 - level) / scores.worth))


@dataclass(frozen=True, eq=False)
class ClassSets(Stored, tag="class_sets"):
    """For each class, the quantiles of minus the probability that its own held-out rows were given.

    `trained` has the same for the model's own training rows. A tree gives few distinct probabilities, and
    others than those of the folds' trees, so a large leaf can fall just short of a held-out threshold.
    """

    classes: tuple[Quantiles, ...]
    trained: tuple[Quantiles, ...] = ()

    @classmethod
    def of(cls, held_out: HeldOut) -> ClassSets:
        return cls(_by_class(held_out))

    def covering(self, trained: HeldOut) -> ClassSets:
        """Return the sets that also cover the training rows."""
        return ClassSets(self.classes, _by_class(trained))

    def renewed(self, table: Table, held_out: HeldOut) -> ClassSets:
        """Return the sets that suit other rows."""
        return self.of(held_out)

    def thresholds(self, level: float) -> np.ndarray:
        """Return the probability from which each class is in a set. One with too few rows always is."""
        pairs = zip(self.classes, self.trained or self.classes, strict=True)
        return np.array([min(_threshold(own, level) for own in pair) for pair in pairs])

    def sets(self, prediction: Prediction, task: Task, level: float) -> np.ndarray:
        """Mark each row's classes. They include its label and, if they are ordered, leave no gap."""
        inside = prediction.values >= self.thresholds(level) * (1 - 1e-9)  # a tie may differ by rounding
        inside[np.arange(len(inside)), prediction.point] = True
        if isinstance(task, Ordinal):
            return inside.cumsum(axis=1).astype(bool) & inside[:, ::-1].cumsum(axis=1)[:, ::-1].astype(bool)
        return inside

    def suits(self, n_columns: int, task: Task) -> bool:
        """Say whether it can belong to a model of this task."""
        return len(self.classes) == len(self.trained or self.classes) == task.n_classes > 0
