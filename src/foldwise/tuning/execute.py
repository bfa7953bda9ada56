"""Run the plan of fits, and reduce each learner's predictions to its trial."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np

from foldwise.core.progress import Progress
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.core.threads import map_threads, serial_blas, stream_threads, thread_count
from foldwise.features.pipelines import Problem
from foldwise.learners.specs import LearnerSpec
from foldwise.splits.design import Design
from foldwise.tuning.cluster import Cluster, connected
from foldwise.tuning.plan import FitJob, Plan, plan_jobs, waves
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import PathScores, TuningResult, tune
from foldwise.tuning.worker import JobResult, Workspace, run_job

_PREDICTION_BYTES = 400_000_000


def _gather(plan: Plan, spec: LearnerSpec, answers: dict[FitJob, JobResult | str]) -> PathScores:
    """Arrange one entrant's answers by split. A candidate that failed on a fit has no scores there."""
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
    """Return each entrant's trial, and the reason for each entrant that failed."""
    workspace = Workspace(table, outcome, problem, policy, tuple(specs), plan.fits)
    runs = waves(plan, specs, outcome.n_outputs, _PREDICTION_BYTES)
    queues = [plan_jobs(plan, specs, wave, problem) for wave in runs]
    progress.stage("Fitting", sum(map(len, queues)))
    jobs, cluster = thread_count(problem.options.jobs), problem.options.cluster
    finished: dict[int, TuningResult | str] = {}
    with serial_blas, nullcontext() if cluster is None else connected(cluster) as client:
        local = partial(stream_threads, partial(run_job, workspace), jobs=jobs)
        run = local if client is None else Cluster(client, workspace).run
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
