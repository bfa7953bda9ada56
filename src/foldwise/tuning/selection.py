"""Choices made from inner predictions: the candidate, its calibration, its threshold, and the learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.prediction import Calibration, Decision, Prediction, of_truth
from foldwise.core.task import Outcome
from foldwise.learners.specs import LearnerSpec
from foldwise.metrics.inference import HeldOutFolds, defined_mean
from foldwise.metrics.recalibration import choose_calibration, rarer_units
from foldwise.metrics.scoring import Metric
from foldwise.splits.design import FEW_ROWS, Design, Split
from foldwise.tuning.policy import SelectionPolicy

_TIE_DIGITS = 12


@dataclass(frozen=True, eq=False)
class PathScores:
    """One learner's raw scores by split and candidate, their merits, and why any candidate failed."""

    scores: dict[Split, dict[int, np.ndarray]]
    merits: dict[Split, np.ndarray]
    failures: dict[int, str]


@dataclass(frozen=True)
class InnerScore:
    """How a tuned learner did on folds that did not tune it: its score, and its tie-breaking loss.

    `error` is the score's standard error. It is only worked out where a race or the rule of choice needs it.
    """

    score: float
    loss: float
    error: float = np.nan

    def rank(self, metric: Metric) -> tuple[float, float]:
        """Return a key that sorts the best first, and an undefined score last."""
        score = np.inf if np.isnan(self.score) else float(f"{-metric.sign * self.score:.{_TIE_DIGITS}g}")
        return score, self.loss


@dataclass(frozen=True, eq=False)
class Choice:
    """What a set of splits chose for one learner.

    `values` are its calibrated predictions of those splits' test rows, end to end, kept only for a blend.
    `held_out` is always kept: each of those rows' predicted number, or the probability of its own class.
    """

    candidate: int
    calibration: Calibration
    decision: Decision
    inner: InnerScore
    held_out: np.ndarray
    values: np.ndarray | None = None

    def predict(self, scores: np.ndarray) -> Prediction:
        """Calibrate the candidate's raw scores, and decide."""
        # A copy, since a view would keep every candidate's scores alive.
        return self.decision.decide(self.calibration.apply(scores).copy())


@dataclass(frozen=True, eq=False)
class TuningResult:
    """One learner, tuned.

    Attributes
    ----------
    choices, predictions
        For each outer fold, what its inner folds chose, and the prediction of its test rows.
    final
        What the final splits chose for the model on all rows.
    curve : ndarray of shape (n_final_splits, n_candidates)
        Scores by the metric that `criterion` names, NaN where a candidate failed.
    """

    spec: LearnerSpec
    choices: tuple[Choice, ...]
    predictions: tuple[Prediction, ...]
    final: Choice
    curve: np.ndarray
    failures: dict[int, str]
    criterion: str

    def choice(self, nest: int | None) -> Choice:
        """Return the choice for one outer fold, or for the model on all rows."""
        return self.final if nest is None else self.choices[nest]


def sample_of(
    splits: Sequence[Split], outcome: Outcome, groups: np.ndarray | None, repeats: int = 1
) -> HeldOutFolds:
    """Gather the test rows of some splits for scoring."""
    return HeldOutFolds(
        tuple(outcome.take(split.test) for split in splits),
        None if groups is None else tuple(groups[split.test] for split in splits),
        repeats,
        float(np.mean([len(split.test) / len(split.train) for split in splits])),
    )


def best_candidate(merits: np.ndarray, slack: float = 0.0) -> int:
    """Pick from (n_splits, n_candidates, 2): defined most often, then the best, then the first.

    Candidates whose mean is within `slack` of the best are tied, and the second merit decides among them.
    """
    known = ~np.isnan(merits)
    totals, defined = np.where(known, merits, 0).sum(axis=0), known[..., 0].sum(axis=0)
    enough = totals[defined == defined.max(), 0].max() - slack * defined.max()
    # Sums that differ by rounding alone are ties.
    rounded = np.round(np.minimum(totals[:, 0], enough) / (np.abs(totals[:, 0]).min() or 1), _TIE_DIGITS)
    return int(np.lexsort((-totals[:, 1], -rounded, -defined))[0])


def _slack(merits: np.ndarray, events: int) -> float:
    """Return about half a standard error of the best area under a curve, from the number of events."""
    area = np.fmax.reduce(defined_mean(merits[..., 0]), initial=0.0)
    return float(np.sqrt(max(area * (1 - area), 0) / max(events, 1))) / 2


def _optimism(merits: np.ndarray, best: int, slack: float) -> float:
    """Return how much better the best candidate looks for having been picked on these very splits."""
    if len(merits) == 1 or merits.shape[1] == 1:
        return 0.0
    unseen = [merits[j, best_candidate(np.delete(merits, j, axis=0), slack), 0] for j in range(len(merits))]
    return float(np.nan_to_num(defined_mean(merits[:, best, 0] - unseen)))


def sides(splits: Sequence[Split], groups: np.ndarray | None) -> np.ndarray:
    """Part the splits' test rows in two, by fold where there are several. A row or group has one side."""
    rows = np.concatenate([split.test for split in splits])
    if len(splits) == 1:
        return (
            np.arange(len(rows)) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        ) % 2 == 1
    side = np.empty(rows.max() + 1, dtype=bool)
    for number, split in enumerate(splits):
        side[split.test] = number % 2
    return side[rows]


def _choose(
    spec: LearnerSpec,
    path: PathScores,
    splits: Sequence[Split],
    usable: list[int],
    design: Design,
    outcome: Outcome,
    policy: SelectionPolicy,
) -> Choice:
    """Make every choice for one learner, from the labels of these splits' test rows alone."""
    merits = np.stack([path.merits[split][usable] for split in splits])
    learner, sample = spec.learner, sample_of(splits, outcome, design.groups)
    units = np.concatenate(sample.groups or [split.test for split in splits])
    blind = policy.blind_to_scale(learner)
    slack = _slack(merits, rarer_units(sample.truth.y, units)) if blind else 0.0
    best = best_candidate(merits, slack)
    scores = np.concatenate([path.scores[split][usable[best]] for split in splits])
    calibration = Calibration()
    methods = policy.calibrations(learner, spec.candidates[usable[best]], outcome.weights is not None)
    if methods not in ([], ["none"]):
        calibration = choose_calibration(scores, sample.truth, sides(splits, design.groups), units, methods)
    values = calibration.apply(scores)
    decision = policy.decision_for(sample.truth, values)

    metric, predictions = policy.metric, [decision.decide(part) for part in sample.by_fold(values)]
    score = float(defined_mean(sample.scores(metric, predictions)))
    if policy.criterion(learner).name == metric.name:
        score -= metric.sign * _optimism(merits, best, slack)
    loss = float(policy.tie_breaker.score(sample.truth, Prediction(values)))
    needs_error = policy.select == "simplest" or (policy.select == "best" and len(outcome) >= FEW_ROWS)
    error = sample.measure(metric, predictions).error if needs_error else np.nan
    kept = values if policy.select == "blend" else None
    return Choice(
        usable[best],
        calibration,
        decision,
        InnerScore(score, loss, error),
        of_truth(values, sample.truth),
        kept,
    )


def tune(
    spec: LearnerSpec, path: PathScores, design: Design, outcome: Outcome, policy: SelectionPolicy
) -> TuningResult | str:
    """Tune a learner for each outer fold and for the final model, or say why it cannot be done."""
    choices = []
    for splits, scored in (*((nest.inner, (nest.outer,)) for nest in design.nests), (design.final, ())):
        usable = sorted(set.intersection(*(set(path.scores[split]) for split in (*splits, *scored))))
        if spec.n_variants and not outcome.task.suits_variants(
            outcome.take(scored[0].train) if scored else outcome
        ):
            usable = [number for number in usable if number < len(spec.candidates) - spec.n_variants]
        if not usable:
            return f"it failed: {next(iter(path.failures.values()))}"
        choices.append(_choose(spec, path, splits, usable, design, outcome, policy))
    *made, final = choices
    predictions = tuple(
        choice.predict(path.scores[nest.outer][choice.candidate])
        for nest, choice in zip(design.nests, made, strict=True)
    )
    criterion = policy.criterion(spec.learner)
    curve = criterion.sign * np.stack([path.merits[split][:, 0] for split in design.final])
    return TuningResult(spec, tuple(made), predictions, final, curve, path.failures, criterion.name)


def pick(inner_scores: Mapping[str, InnerScore], policy: SelectionPolicy) -> str:
    """Apply the `select` rule to learners that are listed simplest first."""
    if policy.select not in ("best", "simplest"):
        return policy.select
    best = min(inner_scores, key=lambda name: inner_scores[name].rank(policy.metric))
    if policy.select == "best":
        return best
    top = inner_scores[best]
    return next((name for name, own in inner_scores.items() if abs(own.score - top.score) <= top.error), best)
