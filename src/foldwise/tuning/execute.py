"""Run the plan of fits, on threads or on a cluster, and tune each learner on its predictions."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.progress import Progress
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.core.threads import Memo, map_threads, serial_blas, stream_threads, thread_count
from foldwise.features.pipelines import Problem
from foldwise.learners.fitting import Training
from foldwise.learners.specs import LearnerSpec
from foldwise.splits.design import Design
from foldwise.tuning.cluster import Cluster, connected
from foldwise.tuning.plan import Fit, FitJob, Plan, plan_jobs, waves
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import PathScores, TuningResult, tune

_PREDICTION_BYTES = 400_000_000


@dataclass(frozen=True, eq=False)
class Workspace:
    """All that jobs read. A worker gets it once; `folds` holds the features of the fits in hand."""

    table: Table
    outcome: Outcome
    problem: Problem
    policy: SelectionPolicy
    specs: tuple[LearnerSpec, ...]
    fits: tuple[Fit, ...]
    folds: Memo = field(default_factory=lambda: Memo(2))


@dataclass(frozen=True, eq=False)
class JobResult:
    """For each of a fit's tests: raw scores (n_candidates, n_rows, n_outputs), and their merits."""

    scores: list[np.ndarray]
    merits: list[np.ndarray]


def run_job(workspace: Workspace, job: FitJob) -> JobResult | str:
    """Run a job, on any thread or worker. A failure comes back as its reason."""
    fit, spec = workspace.fits[job.fit], workspace.specs[job.spec]
    table, outcome, problem = workspace.table, workspace.outcome, workspace.problem
    shared = workspace.folds.get(job.fit, Memo)
    new = shared.get("new", lambda: table.take(np.concatenate(fit.tests)))
    limit = spec.learner.row_limit(problem)
    limit = None if limit is None or limit >= len(fit.train) else limit
    alike = limit, outcome.weights is None or spec.learner.weighting  # such learners share their features
    training = shared.get(alike, lambda: Training.of(table, outcome, fit.train, new, problem, spec.learner))
    with serial_blas:
        try:
            path = training.path(spec.learner, [spec.candidates[c] for c in job.candidates])
        except Exception as error:  # one learner's failure must not cost the user the whole study
            return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        scores = np.split(path, np.cumsum([len(test) for test in fit.tests[:-1]], dtype=np.intp), axis=1)
        parts = zip(fit.tests, scores, strict=True)
        return JobResult(
            scores, [workspace.policy.merits(spec.learner, outcome.take(t), s) for t, s in parts]
        )


def _gather(plan: Plan, spec: LearnerSpec, answers: dict[FitJob, JobResult | str]) -> PathScores:
    """Arrange one learner's answers by split. A candidate that failed on a fit has no scores there."""
    scores: dict[tuple[int, int], dict[int, np.ndarray]] = {place: {} for place in plan.places.values()}
    merits = {place: np.full((len(spec.candidates), 2), np.nan) for place in scores}
    failures: dict[int, str] = {}
    for job, answer in answers.items():
        if isinstance(answer, str):
            failures |= dict.fromkeys(job.candidates, answer)
            continue
        for test, (path, merit) in enumerate(zip(answer.scores, answer.merits, strict=True)):
            merits[job.fit, test][list(job.candidates)] = merit
            for candidate, raw in zip(job.candidates, path, strict=True):
                if np.isnan(raw[0]).any():
                    failures[candidate] = "it gave no finite prediction"
                else:
                    scores[job.fit, test][candidate] = raw
    return PathScores(
        {s: scores[at] for s, at in plan.places.items()},
        {s: merits[at] for s, at in plan.places.items()},
        failures,
    )


def tune_learners(
    table: Table,
    outcome: Outcome,
    design: Design,
    plan: Plan,
    specs: Sequence[LearnerSpec],
    problem: Problem,
    policy: SelectionPolicy,
    progress: Progress,
) -> tuple[dict[str, TuningResult], dict[str, str]]:
    """Return each learner's tuning result, and the reason for each learner that failed."""
    sent = replace(problem, options=replace(problem.options, cluster=None, test=None))
    workspace = Workspace(table, outcome, sent, policy, tuple(specs), plan.fits)
    runs = waves(plan, specs, outcome.n_outputs, _PREDICTION_BYTES)
    queues = [plan_jobs(plan, specs, wave, problem) for wave in runs]
    progress.stage("Fitting", sum(map(len, queues)))
    jobs, cluster = thread_count(problem.options.jobs), problem.options.cluster
    finished: dict[int, TuningResult | str] = {}
    with serial_blas, nullcontext() if cluster is None else connected(cluster) as client:
        local = partial(stream_threads, partial(run_job, workspace), jobs=jobs)
        run = local if client is None else Cluster(client, run_job, workspace).run
        for wave, queue in zip(runs, queues, strict=True):
            answers: dict[int, dict[FitJob, JobResult | str]] = {number: {} for number in wave}
            for job, answer in zip(queue, run(queue), strict=True):
                answers[job.spec][job] = answer
                progress.advance()
            scored = [(specs[n], _gather(plan, specs[n], answers.pop(n))) for n in wave]
            tunings = map_threads(lambda pair: tune(pair[0], pair[1], design, outcome, policy), scored, jobs)
            finished |= zip(wave, tunings, strict=True)
            del scored  # the next wave needs the memory
    named = {spec.learner.name: finished[number] for number, spec in enumerate(specs)}
    failed = {name: reason for name, reason in named.items() if isinstance(reason, str)}
    return {name: tuned for name, tuned in named.items() if not isinstance(tuned, str)}, failed
