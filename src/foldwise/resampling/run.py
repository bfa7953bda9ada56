"""Run the plan of fits, and reduce each learner's predictions to its trial."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np

from foldwise.features.chains import Problem
from foldwise.learners.lineup import Entrant
from foldwise.progress import Progress
from foldwise.resampling.cluster import Cluster, connected
from foldwise.resampling.plan import Plan, Task, plan_tasks, waves
from foldwise.resampling.rules import Rules
from foldwise.resampling.selection import PathScores, Trial, tune
from foldwise.resampling.work import Answer, Workspace, run_task
from foldwise.splits.design import Design
from foldwise.tables.table import Outcome, Table
from foldwise.threads import map_threads, serial_blas, stream_threads, thread_count

_PREDICTION_BYTES = 400_000_000


def _gather(plan: Plan, entrant: Entrant, answers: dict[Task, Answer | str]) -> PathScores:
    """Arrange one entrant's answers by split. A candidate that failed on a fit has no scores there."""
    scores: dict[tuple[int, int], dict[int, np.ndarray]] = {place: {} for place in plan.places.values()}
    merits = {place: np.full((len(entrant.candidates), 2), np.nan) for place in scores}
    failures: dict[int, str] = {}
    for task, answer in answers.items():
        if isinstance(answer, str):
            failures |= dict.fromkeys(task.candidates, answer)
            continue
        for test, (path, merit) in enumerate(zip(answer.scores, answer.merits, strict=True)):
            merits[task.fit, test][list(task.candidates)] = merit
            for candidate, raw in zip(task.candidates, path, strict=True):
                if np.isnan(raw[0]).any():
                    failures[candidate] = "it gave no finite prediction"
                else:
                    scores[task.fit, test][candidate] = raw
    return PathScores(
        {s: scores[at] for s, at in plan.places.items()},
        {s: merits[at] for s, at in plan.places.items()},
        failures,
    )


def run_trials(
    table: Table,
    outcome: Outcome,
    design: Design,
    plan: Plan,
    entrants: Sequence[Entrant],
    problem: Problem,
    rules: Rules,
    progress: Progress,
) -> tuple[dict[str, Trial], dict[str, str]]:
    """Return each entrant's trial, and the reason for each entrant that failed."""
    workspace = Workspace(table, outcome, problem, rules, tuple(entrants), plan.fits)
    runs = waves(plan, entrants, outcome.n_outputs, _PREDICTION_BYTES)
    queues = [plan_tasks(plan, entrants, wave, problem) for wave in runs]
    progress.stage("Fitting", sum(map(len, queues)))
    jobs, cluster = thread_count(problem.options.jobs), problem.options.cluster
    tuned: dict[int, Trial | str] = {}
    with serial_blas, nullcontext() if cluster is None else connected(cluster) as client:
        local = partial(stream_threads, partial(run_task, workspace), jobs=jobs)
        run = local if client is None else Cluster(client, workspace).run
        for wave, tasks in zip(runs, queues, strict=True):
            answers: dict[int, dict[Task, Answer | str]] = {number: {} for number in wave}
            for task, answer in zip(tasks, run(tasks), strict=True):
                answers[task.entrant][task] = answer
                progress.advance()
            scored = [(entrants[n], _gather(plan, entrants[n], answers.pop(n))) for n in wave]
            trials = map_threads(lambda pair: tune(pair[0], pair[1], design, outcome, rules), scored, jobs)
            tuned |= zip(wave, trials, strict=True)
            del scored  # the next wave needs the room
    named = {entrant.learner.name: tuned[number] for number, entrant in enumerate(entrants)}
    failed = {name: reason for name, reason in named.items() if isinstance(reason, str)}
    return {name: trial for name, trial in named.items() if not isinstance(trial, str)}, failed
