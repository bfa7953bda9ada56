"""Intervals and paired tests that allow for shared training rows, for groups, and for a metric's edges."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations, pairwise
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from foldwise.core.prediction import Prediction
from foldwise.core.task import Binary, Outcome
from foldwise.metrics.exact import Z, binomial_p_value, holm
from foldwise.metrics.scoring import METRICS, HeldOutRows, Metric

# The correction for shared training rows is itself a guess, so however many rows there are, the
# variance of several folds is trusted no further than this.
_MAX_FOLD_FREEDOM = 30
_MIN_MISRANKED = 10  # the rarer class's rows times 1 - AUC, from which DeLong's interval needs no widening


@dataclass(frozen=True)
class Estimate:
    """A score with its 95% interval. All three are NaN where the metric is undefined."""

    score: float
    low: float
    high: float

    @property
    def known(self) -> bool:
        return not np.isnan(self.score)


@dataclass(frozen=True)
class Difference:
    """The `first` score less the `second`, with its own 95% interval and two-sided test.

    `adjusted_p_value` is by Holm's method, over all the pairs that were compared together.
    """

    first: str
    second: str
    difference: float
    low: float
    high: float
    p_value: float
    adjusted_p_value: float

    @property
    def distinct(self) -> bool:
        """Whether the two can be told apart at 5%, after the adjustment."""
        return bool(self.adjusted_p_value < 0.05)


@dataclass(frozen=True, eq=False)
class Measure:
    """One set of predictions, scored.

    Attributes
    ----------
    scores : ndarray of shape (n_folds,)
    influence : ndarray
        Each row's or group's part in the error of its fold's score.
    error : float
        The plain standard error of one repeat's mean, with no correction for shared training rows.
    widening : (float, float)
        What the interval's edges add below and above, as squared distances.
    """

    estimate: Estimate
    scores: np.ndarray
    influence: np.ndarray
    error: float = np.nan
    widening: tuple[float, float] = (0.0, 0.0)


def defined_mean(values: np.ndarray) -> np.ndarray:
    """Average over the first axis, passing over NaN."""
    known = ~np.isnan(values)
    return np.where(known, values, 0).sum(axis=0) / np.where(known.any(axis=0), known.sum(axis=0), np.nan)


def _skewed(metric: Metric, score: float, half: float) -> tuple[float, float]:
    """Lengthen the bad side of an unbounded loss as a log scale would, since large errors are rare."""
    perfect, worst = metric.bounds[:: -metric.sign]
    extra = half**2 / (2 * abs(score - perfect)) if np.isinf(worst) and score != perfect else 0.0
    return (score - half - extra, score + half) if metric.sign > 0 else (score - half, score + half + extra)


@dataclass(frozen=True, eq=False)
class HeldOutFolds:
    """The test rows of one or more folds.

    Attributes
    ----------
    truths, groups
        One entry a fold, repeat after repeat. `groups` is None if rows are independent.
    overlap : float
        Nadeau and Bengio's correction: test rows over training rows. 0 judges a model as it stands.
    """

    truths: tuple[Outcome, ...]
    groups: tuple[np.ndarray, ...] | None = None
    repeats: int = 1
    overlap: float = 0.0

    @property
    def folds(self) -> int:
        """The number of folds in one repeat."""
        return len(self.truths) // self.repeats

    @property
    def is_simple(self) -> bool:
        """Whether the rows are independent, and of equal weight."""
        return self.groups is None and not self.truth.weighted

    @property
    def is_plain(self) -> bool:
        """Whether they are also one set of rows, on which a model is judged as it stands."""
        return len(self.truths) == 1 and self.is_simple and not self.overlap

    @cached_property
    def _units(self) -> np.ndarray | None:
        """Number every tested row by its repeat and its group."""
        if self.groups is None:
            return None
        keys = [group * self.repeats + j // self.folds for j, group in enumerate(self.groups)]
        return np.unique(np.concatenate(keys), return_inverse=True)[1]

    @cached_property
    def truth(self) -> Outcome:
        """The folds' truths, end to end."""
        return Outcome.joined(self.truths)

    @property
    def row_groups(self) -> np.ndarray | None:
        """The folds' groups, end to end."""
        return None if self.groups is None else np.concatenate(self.groups)

    def by_fold(self, rows: np.ndarray) -> list[np.ndarray]:
        """Part an array that runs along `truth` into its folds."""
        ends = accumulate(map(len, self.truths), initial=0)
        return [rows[start:stop] for start, stop in pairwise(ends)]

    def where(self, kept: np.ndarray) -> HeldOutFolds:
        """Return the rows that a mask along `truth` marks. Several folds must each keep some."""
        masks = self.by_fold(kept)
        truths = tuple(truth.take(mask) for truth, mask in zip(self.truths, masks, strict=True))
        groups = self.groups and tuple(own[mask] for own, mask in zip(self.groups, masks, strict=True))
        return replace(self, truths=truths, groups=groups)

    def known(self, prediction: Prediction) -> tuple[HeldOutFolds, Prediction]:
        """Return one fold as `Outcome.known` has it, with the prediction of those rows."""
        rows, truth = self.truth.known
        if truth is self.truth:
            return self, prediction
        groups = self.groups and (self.groups[0][rows],)
        return replace(self, truths=(truth,), groups=groups), prediction.take(rows)

    def plain_error(self, influence: np.ndarray) -> tuple[float, float]:
        """Return a standard error from each row's influence on one fold, and its multiple for 95%."""
        units = self._by_unit(influence)[0]
        if len(units) < 2:
            return np.inf, Z
        multiple = Z if self.groups is None else float(stdtrit(len(units) - 1, 0.975))
        return float(np.linalg.norm(units)), multiple

    def scores(self, metric: Metric, predictions: Sequence[Prediction]) -> np.ndarray:
        """Return each fold's score.

        To pass over a fold in which, say, nothing was called positive would flatter. So a metric of
        labels that some fold leaves undefined is taken on all the rows, and shared out by influence.
        So is any under weights, where a fold that happens to lack a heavy false alarm would flatter too.
        """
        scores = np.array([metric.score(*fold) for fold in zip(self.truths, predictions, strict=True)])
        if not self._pools(metric, scores):
            return scores
        fractions = [part.sum() for part in self.by_fold(self._pooled_influence(metric, predictions))]
        return metric.score(self.truth, Prediction.joined(predictions)) + np.array(fractions)

    def _pools(self, metric: Metric, scores: Iterable[Any]) -> bool:
        return metric.reads == "labels" and (self.truth.weighted or any(map(np.isnan, scores)))

    def _pooled_influence(self, metric: Metric, predictions: Sequence[Prediction]) -> np.ndarray:
        return len(self.truths) * metric.influence(self.truth, Prediction.joined(predictions))

    def _row_influence(
        self, metric: Metric, predictions: Sequence[Prediction], scores: np.ndarray
    ) -> np.ndarray:
        folds = list(zip(self.truths, predictions, scores, strict=True))
        if self._pools(metric, (metric.score(y, p) for y, p, _ in folds)):
            return self._pooled_influence(metric, predictions)
        # Influences add up to 0 in a fold. Its own deviation goes back in, or a fold of one group has none.
        mean = defined_mean(scores)
        return np.concatenate(
            [
                np.zeros(len(y)) if np.isnan(s) else metric.influence(y, p) + (s - mean) / len(y)
                for y, p, s in folds
            ]
        )

    def _by_unit(self, rows: np.ndarray) -> tuple[np.ndarray, float]:
        """Add influences up by group, and say what fraction of an independent row each row is worth."""
        if self._units is None:
            return rows, 1.0
        sums = np.bincount(self._units, rows)
        n_groups = len(sums) / self.repeats
        sums *= np.sqrt(n_groups / max(n_groups - 1, 1))
        least = len(sums) / len(rows)
        return sums, float(np.clip((rows**2).sum() / (sums**2).sum(), least, 1)) if sums.any() else least

    def _half_width(self, scores: np.ndarray, influence: np.ndarray) -> tuple[float, float]:
        """Return the half-width of the corrected t interval, and its degrees of freedom.

        The variance of a fold's score is what the rows imply, plus any that the fold scores show beyond it.
        """
        scores = scores[~np.isnan(scores)]
        n_folds, n_units = len(scores), len(influence) / self.repeats
        if n_units < 2:
            return np.inf, 1.0
        squares = (influence / (np.abs(influence).max() or 1)) ** 2
        # Satterthwaite's count: a variance that rests on a few rows has few degrees of freedom. Normal
        # influences would call for a factor of 3, but those of ranks have lighter tails.
        freedom = min(n_units - 1, 2 * squares.sum() ** 2 / ((squares**2).sum() or 1) / self.repeats)
        freedom, variance = max(freedom, 1.0), (influence**2).sum() / n_folds
        if n_folds > 1:
            if (observed := scores.var(ddof=1)) > variance:
                fraction, variance = variance / observed, observed
                freedom = 1 / (fraction**2 / freedom + (1 - fraction) ** 2 / (n_folds - 1))
            freedom = min(freedom, _MAX_FOLD_FREEDOM)
        error = np.sqrt(variance * (1 / n_folds + self.overlap))
        return float(stdtrit(freedom, 0.975) * error), float(freedom)

    def _suits_delong(self, metric: Metric, score: float) -> bool:
        if metric.name != "auc" or not isinstance(self.truth.task, Binary):
            return False
        return bool(self.truth.class_counts().min() * min(score, 1 - score) >= _MIN_MISRANKED)

    def measure(self, metric: Metric, predictions: Sequence[Prediction]) -> Measure:
        """Score the predictions of each fold, and put an interval on the mean."""
        scores = self.scores(metric, predictions)
        score = float(np.clip(defined_mean(scores), *metric.bounds))  # rounding can pass a bound
        if np.isnan(score):
            return Measure(Estimate(np.nan, np.nan, np.nan), scores, np.zeros(0))
        influence, worth = self._by_unit(self._row_influence(metric, predictions, scores))
        half = self._half_width(scores, influence)[0]
        low, high = _skewed(metric, score, half)
        widening = 0.0, 0.0
        certain = metric.ordinal and all((p.values == p.values[0]).all() for p in predictions)
        if metric.limits and not certain:
            tested = HeldOutRows(self.truth, Prediction.joined(predictions), worth / self.repeats, self.folds)
            least, most = metric.limits(score, tested)
            exact = self.is_plain and metric.name in self.truth.task.proportions
            low, high = (least, most) if exact else (min(low, least), max(high, most))
            if self.is_plain and self._suits_delong(metric, score):
                low, high = score + Z * np.linalg.norm(influence) * np.array([-1, 1])
            widening = max((score - least) ** 2 - half**2, 0), max((most - score) ** 2 - half**2, 0)
        estimate = Estimate(score, float(max(low, metric.bounds[0])), float(min(high, metric.bounds[1])))
        known = scores[~np.isnan(scores)]
        variance = max((influence**2).sum() / len(known), known.var(ddof=int(len(known) > 1)))
        error = float(np.sqrt(variance * self.repeats / len(known)))
        return Measure(estimate, scores, influence, error, widening)

    def difference(
        self, metric: Metric, measures: Mapping[str, Measure], first: str, second: str
    ) -> Difference:
        """Compare two measures fold by fold and row by row. Each one's widening at an edge carries over."""
        a, b = measures[first], measures[second]
        gaps = a.scores - b.scores
        gap = float(defined_mean(gaps))
        if np.isnan(gap):
            return Difference(first, second, *[np.nan] * 5)
        half, freedom = self._half_width(gaps, a.influence - b.influence)
        below, above = np.sqrt(half**2 + np.add(a.widening, b.widening[::-1]))
        rounding = max(1e-9 * abs(a.estimate.score), 1e-150)  # a gap this small is no evidence
        reach = max(below if gap > 0 else above, rounding)
        p_value = float(2 * stdtr(freedom, -abs(gap) / reach * stdtrit(freedom, 0.975)))
        span = metric.bounds[1] - metric.bounds[0]
        low, high = float(max(gap - below, -span)), float(min(gap + above, span))
        return Difference(first, second, gap, low, high, p_value, p_value)

    def differences(self, metric: Metric, measures: Mapping[str, Measure]) -> tuple[Difference, ...]:
        """Compare every pair, in the order given, and adjust the tests together."""
        return adjusted([self.difference(metric, measures, *pair) for pair in combinations(measures, 2)])

    def against_majority(self, predictions: Sequence[Prediction]) -> tuple[float, float]:
        """Return the no-information rate, and the exact one-sided p-value of the accuracy against it.

        A row counts once however many repeats tested it, and for less where its group's rows agree.
        """
        joined, worth = Prediction.joined(predictions), 1.0
        if self.groups is not None:
            worth = self._by_unit(METRICS["accuracy"].influence(self.truth, joined))[1]
        truth, trials = self.truth, self.truth.effective_rows * worth / self.repeats
        rate = float(np.bincount(truth.y, truth.weights).max() / truth.row_weights.sum())
        return rate, binomial_p_value(trials * min(truth.mean(joined.point == truth.y), 1), trials, rate)


def adjusted(differences: Sequence[Difference]) -> tuple[Difference, ...]:
    """Adjust a family of tests by Holm's method."""
    p_values = holm(np.array([difference.p_value for difference in differences]))
    return tuple(replace(d, adjusted_p_value=float(p)) for d, p in zip(differences, p_values, strict=True))
