"""A model beside an existing score, or beside the same study with fewer columns, on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.prediction import Prediction
from foldwise.core.task import Binary, Outcome
from foldwise.metrics.curves import roc_test
from foldwise.metrics.inference import Difference, Estimate, HeldOutFolds
from foldwise.metrics.scoring import METRICS, Metric, metrics_for


@dataclass(frozen=True)
class Paired:
    """By one metric: the model's score, the other's, and the first less the second."""

    metric: str
    title: str
    sign: int  # 1 if higher is better
    model: Estimate
    other: Estimate
    difference: Difference


@dataclass(frozen=True, eq=False)
class Comparison:
    """The model against what `name` names, on so many `rows`. The first metric is the one to quote.

    A score is `reversed` if it falls as the outcome rises, and so was turned round.
    """

    name: str
    rows: int
    paired: tuple[Paired, ...]
    reversed: bool = False


def suits_delong(sample: HeldOutFolds, metric: Metric) -> bool:
    """Say whether DeLong's paired test applies: to the AUC of two classes, in one simple random sample."""
    return sample.is_plain and metric.name == "auc" and isinstance(sample.truth.task, Binary)


def delong_test(truth: Outcome, first: Prediction, second: Prediction) -> Difference:
    """Test the AUC of one prediction less that of another."""
    k = truth.task.positive
    return roc_test(truth=truth.y == k, score=first.values[:, k], other=second.values[:, k], positive=True)


def paired(
    sample: HeldOutFolds, metric: Metric, own: Sequence[Prediction], other: Sequence[Prediction], name: str
) -> Paired:
    """Compare two sets of predictions of the same folds."""
    measures = {"model": sample.measure(metric, own), "other": sample.measure(metric, other)}
    if suits_delong(sample, metric):
        difference = delong_test(sample.truth, own[0], other[0])
    else:
        difference = sample.difference(metric, measures, "model", "other")
    mine, theirs = (measure.estimate for measure in measures.values())
    return Paired(
        metric.name, metric.title, metric.sign, mine, theirs, replace(difference, first="model", second=name)
    )


@dataclass(frozen=True, eq=False)
class ExistingScore:
    """A score that rises with the outcome, and NaN where a row has none.

    If it is `on_scale` it is a risk, or in the outcome's units. If not, only its order means anything.
    """

    values: np.ndarray
    on_scale: bool
    reversed: bool

    @classmethod
    def of(cls, name: str, truth: Outcome, values: np.ndarray) -> ExistingScore:
        """Turn a score round if it runs backwards, since the model would beat it for nothing."""
        known, task = ~np.isnan(values), truth.task
        if not known.any():
            raise InputError(f"against: '{name}' is blank in every row that is scored.")
        truth, score = truth.take(known), values[known]
        ranking = METRICS[task.rank_metric]
        backwards = bool(
            ranking.score(truth, cls(score, False, False).prediction(truth)) < np.mean(ranking.bounds)
        )
        if task.n_classes:
            risk = bool(0 <= score.min() <= score.max() <= 1 and not np.isin(score, (0, 1)).all())
            return cls(1 - values if backwards else values, risk, backwards)
        near = bool(np.sqrt(np.mean((score - truth.y) ** 2)) < 1.5 * truth.y.std())
        return cls(-values if backwards else values, near and not backwards, backwards)

    def prediction(self, truth: Outcome) -> Prediction:
        """Lay the score out as a prediction for a task."""
        if not truth.n_classes:
            return Prediction(self.values[:, None])
        return Prediction(
            np.column_stack([1 - self.values, self.values][:: 1 if truth.task.positive else -1])
        )


def against_score(
    sample: HeldOutFolds, own: Sequence[Prediction], name: str, values: np.ndarray
) -> Comparison:
    """Compare a model with a score that runs along `sample.truth`, on the rows that have it."""
    score, task = ExistingScore.of(name, sample.truth, values), sample.truth.task
    known, folds = ~np.isnan(values), sample.folds
    joined = [Prediction.joined(own), score.prediction(sample.truth)]
    if not all(mask.any() for mask in sample.by_fold(known)):  # so the first repeat serves as one fold
        known &= np.arange(len(known)) < sum(map(len, sample.truths[:folds]))
        sample = HeldOutFolds((sample.truth,), sample.groups and (np.concatenate(sample.groups),))
    sample, joined = sample.where(known), [one.take(known) for one in joined]
    places = sample.by_fold(np.arange(known.sum()))
    mine, theirs = ([one.take(rows) for rows in places] for one in joined)
    loss = "brier" if task.n_classes else task.loss
    wanted = ("auc", task.rank_metric, *[loss] * score.on_scale)
    found = tuple(
        paired(sample, m, mine, theirs, name) for m in metrics_for(task).values() if m.name in wanted
    )
    return Comparison(name, len(sample.truth) // sample.repeats, found, score.reversed)
