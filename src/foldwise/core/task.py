"""The kinds of task, and the outcome that is learned. Other code asks the task what to do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted, quoted
from foldwise.core.life_table import LifeTable

LabelType = Literal["text", "int", "float", "bool"]
_MIN_SKEWNESS = 0.5


@dataclass(frozen=True)
class Task:
    """What the column `target` asks of a learner. `y` holds class numbers (int64), or values (float64).

    Attributes
    ----------
    name, requirement, baseline_name, strata_name, minority_name, error_name : str
        Its words for the task, its target, its baseline, its strata, its scarce rows and its plain error.
    estimator_type, sklearn_scorer : str
        What scikit-learn calls its estimators, and their `score`.
    metrics : tuple of str
        Those that suit it. The default is first.
    loss, rank_metric, beside
        A smooth loss, a metric on which noise cannot gain, and those that are shown beside any other.
    calibrations : tuple of str
        The methods that suit it, the simplest first.
    rates, proportions : tuple of str
        The metrics that a threshold trades off, and those that are plain proportions, with exact intervals.
    """

    target: str = "y"
    classes: tuple[str, ...] = ()
    positive: int | None = None
    label_type: LabelType = "text"

    name: ClassVar[str]
    requirement: ClassVar[str]
    baseline_name: ClassVar[str]
    strata_name: ClassVar[str]
    minority_name: ClassVar[str]
    error_name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]
    estimator_type: ClassVar[str]
    sklearn_scorer: ClassVar[str]
    loss: ClassVar[str]
    rank_metric: ClassVar[str]
    beside: ClassVar[tuple[str, ...]]
    calibrations: ClassVar[tuple[str, ...]]
    positives: ClassVar[tuple[int | None, ...]] = (None,)  # what a study's `positive` may be
    rates: ClassVar[tuple[str, ...]] = ()
    proportions: ClassVar[tuple[str, ...]] = ("accuracy",)

    @staticmethod
    def of(classes: int | tuple[str, ...], positive: int | None = None, **fields: Any) -> Task:
        """Return the task of so many classes, or of these. With none it is regression."""
        classes = tuple(map(str, range(classes))) if isinstance(classes, int) else classes
        if len(classes) == 2:
            return Binary(classes=classes, positive=1 if positive is None else positive, **fields)
        return (Multiclass if classes else Regression)(classes=classes, positive=positive, **fields)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def n_outputs(self) -> int:
        """The number of columns in a prediction."""
        return self.n_classes or 1

    @property
    def n_contrasts(self) -> int:
        """The number of coefficients that a linear model has for each column."""
        return max(self.n_classes - 1, 1)

    @property
    def labels(self) -> np.ndarray:
        """The classes in the type that the user gave them."""
        if self.label_type == "bool":
            return np.array(self.classes) == "True"
        return np.array(self.classes, dtype={"text": object, "int": int, "float": float}[self.label_type])

    @property
    def output_names(self) -> list[str]:
        """The columns of a prediction's values, as files name them."""
        return [f"p_{label}" for label in self.classes] or ["prediction"]

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def positive_note(self) -> str:
        """The sentence that names the positive class, after a space, or nothing."""
        return "" if self.positive is None else f" The positive class is '{self.positive_label}'."

    @property
    def followed(self) -> dict[str, Any]:
        """The follow-up and the horizon, as JSON has them, if there are any."""
        return {}

    @property
    def description(self) -> str:
        """A few words on what is predicted."""
        return f"{self.n_classes:,} classes ({quoted(self.classes)})" if self.classes else "a numeric target"

    def require(self, kind: type[Task], subject: str) -> None:
        """Raise InputError unless the task is of the `kind` that `subject` needs."""
        if not isinstance(self, kind):
            found = f"has {self.n_classes:,} classes" if self.classes else "is numeric"
            raise InputError(f"{subject} needs {kind.requirement}, and '{self.target}' {found}.")

    def shown(self, among: np.ndarray) -> np.ndarray:
        """Return the outputs that a figure or a metric of one class is about: the positive class, if any."""
        return among if self.positive is None else np.array([self.positive])

    def average(self, by_class: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Return the positive class's figure, or else the mean over the classes that are `present`."""
        if self.positive is not None:
            return by_class[..., self.positive]
        return np.where(present, by_class, 0).sum(axis=-1) / np.where(
            present.any(axis=-1), present.sum(axis=-1), np.nan
        )

    def summary(self, outcome: Outcome) -> str:
        """Say in a few words what is predicted in some rows."""
        return f"{self.n_classes:,} classes" if self.classes else "continuous"

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        """Return `targets`, without a column that only mirrors the other."""
        return self.targets(y)

    def decode(self, y: np.ndarray) -> np.ndarray:
        """Return class numbers as the user's labels, and values as they are."""
        return self.labels[y] if self.classes else y

    def targets(self, y: np.ndarray) -> np.ndarray:
        """Return what a perfect learner would predict, as (n_rows, n_outputs)."""
        raise NotImplementedError

    def baseline(self, outcome: Outcome) -> np.ndarray:
        """Return the best constant scores: the link of the mean of `targets`."""
        raise NotImplementedError

    def strata(self, outcome: Outcome, count: int = 10) -> np.ndarray:
        """Return each row's class, or which of `count` quantile bins it lies in."""
        raise NotImplementedError

    def errors(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return each row's part of the error that `error_name` names."""
        return predicted != y if self.classes else (predicted - y) ** 2

    def minority(self, outcome: Outcome, units: np.ndarray) -> int:
        """Count the distinct units that limit what can be scored: the second largest class's, or all."""
        raise NotImplementedError

    def present(self, outcome: Outcome) -> tuple[np.ndarray, Outcome]:
        """Mark the outputs that the rows can teach, and return the outcome with those alone."""
        raise NotImplementedError

    def known(self, outcome: Outcome) -> tuple[Any, Outcome]:
        """Return the rows whose class or value is not hidden by censoring, and their outcome."""
        return slice(None), outcome

    def scored(self, outcome: Outcome) -> Outcome:
        """Return the outcome by which columns and splits are chosen: for an order or a time, a number."""
        return outcome

    def node_values(self, outcome: Outcome) -> np.ndarray:
        """Return the columns whose means in a tree's node give its prediction."""
        return self.targets(outcome.y)

    def suits_variants(self, outcome: Outcome) -> bool:
        """Say whether some training rows call for the learners' `variants` too."""
        return False


class Regression(Task):
    """A number, predicted on the identity link."""

    name, requirement, baseline_name = "regression", "a numeric target", "mean"
    strata_name, minority_name, error_name = "the outcome", "table", "mean squared error"
    estimator_type, sklearn_scorer = "regressor", "r2"
    metrics = ("rmse", "mae", "r2", "rank_correlation")
    loss, rank_metric, beside, calibrations = "rmse", "rank_correlation", metrics[:3], ("none",)

    def targets(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def baseline(self, outcome: Outcome) -> np.ndarray:
        return np.average(outcome.y, weights=outcome.weights, keepdims=True)

    def strata(self, outcome: Outcome, count: int = 10) -> np.ndarray:
        return np.searchsorted(np.quantile(outcome.y, np.arange(1, count) / count), outcome.y)

    def minority(self, outcome: Outcome, units: np.ndarray) -> int:
        return count_distinct(units)

    def suits_variants(self, outcome: Outcome) -> bool:
        return outcome.skewed

    def present(self, outcome: Outcome) -> tuple[np.ndarray, Outcome]:
        return np.ones(1, dtype=bool), outcome


class Classification(Task):
    """Classes, whose probabilities are the softmax of a learner's scores."""

    name, requirement, baseline_name = "classification", "a target with classes", "class proportions"
    strata_name, minority_name, error_name = "class", "second largest class", "error rate"
    estimator_type, sklearn_scorer = "classifier", "accuracy"
    metrics: ClassVar[tuple[str, ...]] = (
        *("auc", "average_precision", "log_loss", "brier", "accuracy", "balanced_accuracy", "kappa", "mcc"),
        *("f1", "sensitivity", "specificity", "ppv", "npv", "detection_rate"),
        *("calibration_slope", "calibration_intercept", "cost"),
    )
    loss, rank_metric = "log_loss", "auc"
    beside: ClassVar[tuple[str, ...]] = ("accuracy",)
    calibrations: ClassVar[tuple[str, ...]] = ("none", "platt")

    def targets(self, y: np.ndarray) -> np.ndarray:
        return (y[:, None] == np.arange(self.n_classes)).astype(np.float64)

    def baseline(self, outcome: Outcome) -> np.ndarray:
        return np.log(np.bincount(outcome.y, outcome.weights) / outcome.row_weights.sum())

    def strata(self, outcome: Outcome, count: int = 10) -> np.ndarray:
        return outcome.y

    def minority(self, outcome: Outcome, units: np.ndarray) -> int:
        pairs = np.sort(units * self.n_classes + outcome.y)
        classes = pairs[np.diff(pairs, prepend=pairs[:1] - 1) != 0] % self.n_classes
        return int(np.sort(np.bincount(classes, minlength=2))[-2])

    def present(self, outcome: Outcome) -> tuple[np.ndarray, Outcome]:
        seen = outcome.class_counts() > 0
        return seen, replace(outcome, y=(np.cumsum(seen) - 1)[outcome.y], task=Task.of(int(seen.sum())))


class Multiclass(Classification):
    """More than two classes. A metric of one class is averaged over them, unless one is `positive`."""

    requirement = "a target with more than two classes"


class Ordinal(Multiclass):
    """More than two classes, from the lowest to the highest."""

    name, requirement, error_name = "ordinal", "ordered classes", "mean squared error of class numbers"
    metrics = ("rps", "weighted_kappa", "rank_correlation", *Classification.metrics)
    rank_metric, beside = "rank_correlation", ("weighted_kappa", "accuracy")

    @property
    def n_contrasts(self) -> int:
        return 1

    @property
    def description(self) -> str:
        return f"{self.n_classes:,} ordered classes ({quoted(self.classes)})"

    def summary(self, outcome: Outcome) -> str:
        return f"{self.n_classes:,} ordered classes"

    def present(self, outcome: Outcome) -> tuple[np.ndarray, Outcome]:
        seen, fewer = super().present(outcome)
        return seen, replace(fewer, task=Ordinal(classes=fewer.task.classes)) if seen.sum() > 2 else fewer

    def scored(self, outcome: Outcome) -> Outcome:
        return Outcome(outcome.y.astype(np.float64), Regression(self.target), outcome.weights)


class Binary(Classification):
    """Two classes, one of which is `positive`."""

    requirement, minority_name = "a target with two classes", "rarer class"
    positives: ClassVar[tuple[int | None, ...]] = (0, 1)
    metrics = (*Classification.metrics[:-1], "net_benefit", "cost")
    calibrations: ClassVar[tuple[str, ...]] = ("none", "platt", "isotonic")
    rates = ("sensitivity", "specificity")
    proportions: ClassVar[tuple[str, ...]] = ("accuracy", *rates, "ppv", "npv", "detection_rate")
    positive: int

    def summary(self, outcome: Outcome) -> str:
        rows = int(outcome.class_counts()[self.positive])
        rate = f"{outcome.class_proportions()[self.positive]:.1%}" + " by weight" * (
            outcome.weights is not None
        )
        return f"positive class '{self.positive_label}', {counted(rows, 'row')}, {rate}"

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        return self.targets(y)[:, 1:]


def count_distinct(units: np.ndarray) -> int:
    """Count them by sorting, which for many is several times as quick as `np.unique`."""
    return int(np.count_nonzero(np.diff(np.sort(units)))) + bool(len(units))


def effective_size(weights: np.ndarray) -> float:
    """Return Kish's effective sample size, (Σw)² / Σw², which is 0 for no rows."""
    scaled = weights / weights.max(initial=1e-300)
    return float(scaled.sum() ** 2 / (scaled @ scaled or 1))


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is to be learned or scored: each row's `y`, and how many cases it stands for, under a task.

    `times` are those of the follow-up, if the task has one.
    """

    y: np.ndarray
    task: Task = Regression()
    weights: np.ndarray | None = None
    times: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence[Outcome]) -> Outcome:
        """Put the rows of several outcomes end to end."""
        weights = None if parts[0].weights is None else np.concatenate([part.row_weights for part in parts])
        times = None if parts[0].times is None else np.concatenate([part.followup for part in parts])
        return cls(np.concatenate([part.y for part in parts]), parts[0].task, weights, times)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        return self.task.n_classes

    @property
    def n_outputs(self) -> int:
        return self.task.n_outputs

    @property
    def row_weights(self) -> np.ndarray:
        """The weights, or ones."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def followup(self) -> np.ndarray:
        """The `times`, of an outcome that has them."""
        assert self.times is not None
        return self.times

    @property
    def weighted(self) -> bool:
        """Whether its rows count unequally in a score, for sampling or for censoring."""
        return self.weights is not None or self.times is not None

    @cached_property
    def life_table(self) -> LifeTable:
        return LifeTable.of(self.followup, self.y, self.weights)

    @property
    def known(self) -> tuple[Any, Outcome]:
        """See `Task.known`."""
        return self.task.known(self)

    @property
    def scored(self) -> Outcome:
        """See `Task.scored`."""
        return self.task.scored(self)

    def strata(self, count: int = 10) -> np.ndarray:
        """See `Task.strata`."""
        return self.task.strata(self, count)

    @property
    def non_negative(self) -> bool:
        """Whether it is a number that is never below 0, so that no prediction should be."""
        return not self.n_classes and bool(self.y.min() >= 0)

    @property
    def skewed(self) -> bool:
        """Whether it is also skewed to the right, so that a log link may suit it."""
        if not self.non_negative:
            return False
        deviations = (self.y - self.y.mean()) / (self.y.max() or 1)
        return bool((deviations**3).mean() > _MIN_SKEWNESS * deviations.var() ** 1.5)

    def take(self, rows: np.ndarray) -> Outcome:
        """Return the given rows."""
        weights, times = (None if own is None else own[rows] for own in (self.weights, self.times))
        return Outcome(self.y[rows], self.task, weights, times)

    def targets(self) -> np.ndarray:
        """Return an (n_rows, n_outputs) matrix: class indicators, or the values."""
        return self.task.targets(self.y)

    def mean(self, values: np.ndarray) -> Any:
        """Average over the rows, which are the last axis, by their weights."""
        return values.mean(axis=-1) if self.weights is None else values @ self.weights / self.weights.sum()

    def weigh(self, values: np.ndarray, power: float = 1) -> np.ndarray:
        """Multiply each row of a matrix by a power of its weight."""
        return values if self.weights is None else values * self.weights[:, None] ** power

    @property
    def relative_weights(self) -> np.ndarray:
        """The weights, scaled to a mean of 1."""
        return self.row_weights if self.weights is None else self.weights / self.weights.mean()

    @property
    def effective_rows(self) -> float:
        """How many rows of equal weight would give as precise a mean."""
        return len(self.y) if self.weights is None else effective_size(self.weights)

    def as_counts(self, by_class: bool) -> tuple[Outcome, np.ndarray]:
        """Scale sampling weights to add up to the effective sample size, of each class or of all rows.

        Also return the log of what each class's weights were divided by, which corrects a learner's scores.
        """
        strata = self.strata(1) * by_class
        weights = self.relative_weights
        sums, squares = (np.bincount(strata, part, self.n_outputs) for part in (weights, weights**2))
        divisors = np.divide(squares, sums, out=np.ones(self.n_outputs), where=sums > 0)
        offset = np.log(divisors / divisors[strata[0]]) * (sums > 0)
        return replace(self, weights=weights / divisors[strata]), offset

    def class_counts(self) -> np.ndarray:
        """Count each class's rows. Regression has none."""
        return np.bincount(self.y, minlength=self.n_classes) if self.n_classes else np.zeros(0, np.intp)

    def class_proportions(self) -> np.ndarray:
        """Return each class's proportion of the weight. Regression has none."""
        return np.array([self.mean(self.y == k) for k in range(self.n_classes)], dtype=np.float64)

    def nonzero(self, x: Any) -> tuple[Any, Outcome]:
        """Leave the rows of weight 0 out of a table and of this outcome."""
        rows = np.flatnonzero(self.row_weights)
        return (x, self) if len(rows) == len(self) else (x.take(rows), self.take(rows))
