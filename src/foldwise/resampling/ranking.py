"""Score the trials on the outer folds, and score the choice among them."""

from collections.abc import Mapping, Sequence

import numpy as np

from foldwise.errors import FoldwiseError, InputError, counted
from foldwise.features.chains import Problem
from foldwise.learners.lineup import line_up
from foldwise.metrics.decision import Prediction
from foldwise.metrics.inference import Difference, Sample
from foldwise.metrics.scoring import Metric
from foldwise.options import Options
from foldwise.progress import Progress
from foldwise.resampling.blending import blend
from foldwise.resampling.plan import plan_fits
from foldwise.resampling.results import Dataset, Results
from foldwise.resampling.rules import Rules
from foldwise.resampling.run import run_trials
from foldwise.resampling.selection import Trial, pick, sample_of
from foldwise.resampling.standing import Standing, stand
from foldwise.splits.design import Design
from foldwise.tables.table import Outcome
from foldwise.threads import serial_blas


def resample(data: Dataset, design: Design, options: Options, progress: Progress) -> Results:
    """Run the whole protocol on given folds."""
    rules, plan = Rules.of(data.target, options), plan_fits(design)
    problem = Problem(len(data.table), data.table.columns, data.outcome.n_classes, len(plan.fits), options)
    entrants, skipped = line_up(problem)
    _require_scorable(data.outcome, design, rules)
    trials, failed = run_trials(data.table, data.outcome, design, plan, entrants, problem, rules, progress)
    if failed and (len(trials) <= 1 or not failed.keys().isdisjoint({"baseline", rules.select})):
        reasons = " ".join(f"{name}: {reason.rstrip('.')}." for name, reason in failed.items())
        headline = "No learner could run." if len(trials) <= 1 else "A learner that the study needs failed."
        raise FoldwiseError(f"{headline} {reasons}")
    progress.stage("Scoring and comparing")
    with serial_blas:
        return rank(data, problem, design, rules, trials, skipped | failed)


def _require_scorable(outcome: Outcome, design: Design, rules: Rules) -> None:
    """Refuse folds on which even perfect predictions would have no score."""
    metric = rules.find("auc") if rules.n_classes else rules.metric
    for nest in design.nests:
        held_out = outcome.take(nest.outer.test)
        if not np.isnan(metric.score(held_out.y, rules.decision.decide(held_out.targets()))):
            return
    raise InputError(
        f"No fold can be scored, because in each one {metric.undefined}. The target seems to change only "
        "between groups or periods that are too large. Use fewer folds, or another group or time column."
    )


def against_baseline(
    sample: Sample, rules: Rules, own: Sequence[Prediction], baseline: Sequence[Prediction]
) -> tuple[Difference, bool, bool]:
    """Return the gain by the study's metric, whether there is signal, and whether the baseline is beaten.

    Noise can gain on F1, say, just by calling some rows positive. So to beat the baseline takes signal
    too: a gain by AUC, or for amounts by rank correlation or RMSE. Where the baseline alone has no score,
    as by MCC, signal is enough.
    """
    signs, gains, better = (rules.signal_metric, rules.find(None)), {}, {}
    for metric in dict.fromkeys((*signs, rules.metric)):
        measures = {"selected": sample.measure(metric, own), "baseline": sample.measure(metric, baseline)}
        gain = gains[metric] = sample.difference(metric, measures, "selected", "baseline")
        unopposed = [np.isnan(measure.estimate.score) for measure in measures.values()] == [False, True]
        better[metric] = unopposed or (gain.distinct and metric.sign * gain.difference > 0)
    signal = any(better[metric] for metric in signs)
    return gains[rules.metric], signal, signal and better[rules.metric]


def rank(
    data: Dataset,
    problem: Problem,
    design: Design,
    rules: Rules,
    trials: dict[str, Trial],
    skipped: dict[str, str],
) -> Results:
    """Turn trials into a leaderboard, pick a learner in each outer fold, and pick the one to save.

    Both picks go by one rule, on scores from folds that did not choose the learner's candidate: inner
    folds for an outer fold's pick, and the leaderboard for the saved model's.
    """
    metric = rules.metric
    sample = sample_of([nest.outer for nest in design.nests], data.outcome, design.groups, design.repeats)
    own = {name: trial for name, trial in trials.items() if trial.entrant.selectable}
    predictions = {name: trial.predictions for name, trial in trials.items()}
    blended = blend(own, design, data.outcome, rules) if rules.select == "blend" else None
    if blended:
        predictions["blend"] = blended.predictions
    rows = {name: stand(name, folds, sample, rules) for name, folds in predictions.items()}
    leaderboard = tuple(sorted(rows.values(), key=lambda row: row.showing(rules).rank(metric)))

    picks = tuple(
        pick({name: trial.choices[i].showing for name, trial in own.items()}, rules)
        for i in range(len(design.nests))
    )
    picked = [predictions[name][i] for i, name in enumerate(picks)]
    saved = pick({name: rows[name].showing(rules) for name in own}, rules)
    selected = stand(saved, picked, sample, rules, intervals=rules.reported)

    gain, signal, beats = against_baseline(sample, rules, picked, predictions["baseline"])
    return Results(
        data=data,
        problem=problem,
        design=design,
        trials=trials,
        leaderboard=leaderboard,
        selected=selected,
        beats_baseline=beats,
        skipped=skipped,
        notes=(*design.notes, *_fold_notes(selected, metric), *_learner_notes(trials, problem)),
        rules=rules,
        sample=sample,
        picks=picks,
        gain=gain,
        signal=signal,
        differences=sample.differences(metric, {row.learner: row.measure for row in leaderboard}),
        blend=blended,
    )


def _fold_notes(selected: Standing, metric: Metric) -> list[str]:
    unscored = np.isnan(selected.measure.scores)
    if not unscored.any():
        return []
    folds = f"{unscored.sum()} of {counted(len(unscored), 'fold')}"
    return [f"The {metric.title} is not available in {folds}, where {metric.undefined}."]


def _learner_notes(trials: Mapping[str, Trial], problem: Problem) -> list[str]:
    notes = []
    for name, trial in trials.items():
        learner, candidates = trial.entrant.learner, trial.entrant.candidates
        notes += learner.remarks(candidates[trial.final.candidate], candidates)
        if (limit := learner.row_limit(problem)) and limit < problem.rows:
            notes.append(f"To bound its cost, {name} trains on a random sample of at most {limit:,} rows.")
        if trial.failures:
            share = f"{len(trial.failures)} of the {len(candidates)} settings of {name}"
            notes.append(f"{share} failed in some fold: {next(iter(trial.failures.values())).rstrip('.')}.")
    return notes
