"""Score the tuned learners on the outer folds, and score the choice among them."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from foldwise.core.errors import FoldwiseError, InputError
from foldwise.core.formatting import counted
from foldwise.core.options import Options
from foldwise.core.prediction import Prediction
from foldwise.core.progress import Progress
from foldwise.core.task import Outcome
from foldwise.core.threads import serial_blas
from foldwise.features.pipelines import Problem
from foldwise.learners.specs import learner_specs
from foldwise.metrics.contenders import against_best
from foldwise.metrics.inference import Difference, HeldOutFolds
from foldwise.metrics.scoring import HEAVY_NEGATIVES, Metric
from foldwise.splits.design import Design
from foldwise.tuning.blending import blend
from foldwise.tuning.cluster import connected
from foldwise.tuning.dataset import Dataset
from foldwise.tuning.execute import Tuner
from foldwise.tuning.plan import plan_fits
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.racing import Race, race
from foldwise.tuning.results import LeaderboardRow, Results, leaderboard_row
from foldwise.tuning.selection import TuningResult, pick, sample_of


def resample(data: Dataset, design: Design, options: Options, progress: Progress) -> Results:
    """Run the whole protocol on given folds."""
    policy, plan = SelectionPolicy.of(data.target.task, options), plan_fits(design)
    problem = Problem(len(data.table), data.table.columns, data.outcome.task, len(plan.fits), options)
    trainings = chain([data.outcome], (data.outcome.take(nest.outer.train) for nest in design.nests))
    variants = any(map(problem.task.suits_variants, trainings))
    specs, skipped = learner_specs(problem, variants)
    _require_scorable(data.outcome, design, policy)
    with serial_blas, connected(options.cluster) as client:
        raced = race(
            Tuner(data.table, data.outcome, problem, policy, progress, client), design, specs, variants
        )
    tunings, failed = raced.tunings, raced.failed
    if failed and (len(tunings) <= 1 or specs[0].learner.name in failed or policy.select in failed):
        reasons = " ".join(f"{name}: {reason.rstrip('.')}." for name, reason in failed.items())
        headline = "No learner could run." if len(tunings) <= 1 else "A learner that the study needs failed."
        raise FoldwiseError(f"{headline} {reasons}")
    progress.stage("Scoring and comparing")
    with serial_blas:
        return rank(data, problem, design, policy, raced, skipped | failed)


def _require_scorable(outcome: Outcome, design: Design, policy: SelectionPolicy) -> None:
    """Refuse folds on which even perfect predictions would have no score."""

    def unscorable(metric: Metric) -> bool:
        folds = (outcome.take(nest.outer.test) for nest in design.nests)
        return all(np.isnan(metric.score(fold, policy.decision.decide(fold.targets()))) for fold in folds)

    if unscorable(default := policy.find(None)):
        raise InputError(
            f"No fold can be scored, because in each one {default.undefined}. The target seems to change "
            "only between groups or periods that are too large. Use fewer folds, or another group or time "
            "column."
        )
    if policy.metric.name == "average_precision" and unscorable(policy.metric):
        raise InputError(
            f"metric: {policy.metric.title} would come out too high, because {HEAVY_NEGATIVES}. "
            "Use auc or log_loss."
        )


def against_baseline(
    sample: HeldOutFolds, policy: SelectionPolicy, own: Sequence[Prediction], baseline: Sequence[Prediction]
) -> tuple[Difference, bool, bool]:
    """Return the gain by the study's metric, whether there is signal, and whether the baseline is beaten.

    Noise can gain on F1, say, just by calling some rows positive. So to beat the baseline takes signal
    too: a gain by AUC, or for regression by rank correlation or RMSE. Where the baseline alone has no score,
    as by MCC, signal is enough.
    """
    signs, gains, better = (policy.signal_metric, policy.find(None)), {}, {}
    for metric in dict.fromkeys((*signs, policy.metric)):
        measures = {"selected": sample.measure(metric, own), "baseline": sample.measure(metric, baseline)}
        gain = gains[metric] = sample.difference(metric, measures, "selected", "baseline")
        unopposed = [np.isnan(measure.estimate.score) for measure in measures.values()] == [False, True]
        better[metric] = unopposed or (gain.distinct and metric.sign * gain.difference > 0)
    signal = any(better[metric] for metric in signs)
    return gains[policy.metric], signal, signal and better[policy.metric]


def rank(
    data: Dataset,
    problem: Problem,
    design: Design,
    policy: SelectionPolicy,
    raced: Race,
    skipped: dict[str, str],
) -> Results:
    """Make the leaderboard, and pick a learner in each outer fold and one to save. The baseline is first.

    Both picks go by one rule, on scores from folds that did not choose the learner's candidate: inner
    folds for an outer fold's pick, and the leaderboard for the saved model's. Each outer fold picks among its
    own finalists.
    """
    metric, tunings, trailed = policy.metric, raced.tunings, raced.trailed
    sample = sample_of([nest.outer for nest in design.nests], data.outcome, design.groups, design.repeats)
    own = {name: tuned for name, tuned in tunings.items() if tuned.spec.selectable}
    predictions = {name: tuned.predictions for name, tuned in tunings.items()}
    blended = blend(own, design, data.outcome, policy) if policy.select == "blend" else None
    if blended:
        predictions["blend"] = blended.predictions
    rows = {name: leaderboard_row(name, folds, sample, policy) for name, folds in predictions.items()}
    leaderboard = tuple(sorted(rows.values(), key=lambda row: row.inner(policy).rank(metric)))

    picks = tuple(
        pick({name: tuned.choices[i].inner for name, tuned in own.items() if name in names}, policy)
        for i, names in enumerate(raced.finalists)
    )
    picked = [predictions[name][i] for i, name in enumerate(picks)]
    saved = pick({name: rows[name].inner(policy) for name in own}, policy)
    selected = leaderboard_row(saved, picked, sample, policy, intervals=policy.reported)

    gain, signal, beats = against_baseline(sample, policy, picked, predictions[next(iter(tunings))])
    measures = {row.learner: row.measure for row in leaderboard}
    return Results(
        data=data,
        problem=problem,
        design=design,
        tunings=tunings,
        leaderboard=leaderboard,
        selected=selected,
        beats_baseline=beats,
        skipped=skipped,
        notes=(
            *design.notes,
            *_fold_notes(selected, metric),
            *_learner_notes(tunings, trailed, data.outcome),
        ),
        policy=policy,
        sample=sample,
        picks=picks,
        gain=gain,
        signal=signal,
        differences=sample.differences(metric, measures),
        best_p_values=against_best(sample, metric, measures),
        blend=blended,
        trailed=trailed,
    )


def _fold_notes(selected: LeaderboardRow, metric: Metric) -> list[str]:
    unscored = np.isnan(selected.measure.scores)
    if not unscored.any():
        return []
    folds = f"{unscored.sum()} of {counted(len(unscored), 'fold')}"
    return [f"The {metric.title} is not available in {folds}, where {metric.undefined}."]


def _learner_notes(
    tunings: Mapping[str, TuningResult], trailed: Mapping[str, int], outcome: Outcome
) -> list[str]:
    notes = []
    if trailed:
        notes.append(
            "A star marks a learner that trailed on the inner folds. It was scored as it was fitted there, "
            f"on at most {max(trailed.values()):,} rows, so its score may be too low. To fit learners on all "
            "the training rows, name them in learners."
        )
    for name, tuned in tunings.items():
        learner, candidates = tuned.spec.learner, tuned.spec.candidates
        notes += learner.remarks(candidates[tuned.final.candidate], candidates)
        if (limit := tuned.spec.max_rows) and name not in trailed:
            notes.append(f"To bound its cost, {name} trains on a random sample of at most {limit:,} rows.")
        if outcome.weights is not None and learner.weighting == "resampled":
            notes.append(f"{name} takes no weights, so it trains on rows drawn in proportion to theirs.")
        if tuned.failures:
            fraction = f"{len(tuned.failures)} of the {len(candidates)} settings of {name}"
            notes.append(
                f"{fraction} failed in some fold: {next(iter(tuned.failures.values())).rstrip('.')}."
            )
    return notes
