"""Run the plan of fits, here or on a cluster, and tune each learner on its predictions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.processes import in_processes, process_count
from foldwise.core.progress import Progress
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.core.threads import Memo, map_threads, serial_blas, stream_threads, thread_count
from foldwise.features.pipelines import Problem
from foldwise.learners.fitting import Training
from foldwise.learners.specs import LearnerSpec
from foldwise.splits.design import Design
from foldwise.tuning.cluster import Cluster
from foldwise.tuning.plan import Fit, FitJob, Plan, plan_fits, plan_jobs, waves
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import PathScores, TuningResult, tune

_PREDICTION_BYTES = 200_000_000
_PROCESS_CELLS = 10_000_000
_FEW_LEARNERS = 6  # so few are shared out more evenly by threads, fit by fit
_NOT_FINITE = "it gave no finite prediction"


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


Runner = Callable[[Sequence[FitJob]], Iterator[JobResult | str]]


def run_job(workspace: Workspace, job: FitJob) -> JobResult | str:
    """Run a job, on any thread or worker. A failure comes back as its reason."""
    fit, spec = workspace.fits[job.fit], workspace.specs[job.spec]
    table, outcome, problem = workspace.table, workspace.outcome, workspace.problem
    shared = workspace.folds.get(job.fit, Memo)
    new = shared.get("new", lambda: table.take(np.concatenate(fit.tests)))
    limit = min(spec.max_rows or len(fit.train), len(fit.train))
    alike = limit, outcome.weights is None or spec.learner.weighting  # such learners share their features
    training = shared.get(
        alike, lambda: Training.of(table, outcome, fit.train, new, problem, spec.learner, limit)
    )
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
                    failures[candidate] = _NOT_FINITE
                else:
                    scores[job.fit, test][candidate] = raw
    return PathScores(
        {s: scores[at] for s, at in plan.places.items()},
        {s: merits[at] for s, at in plan.places.items()},
        failures,
    )


def _tune_wave(
    workspace: Workspace, design: Design, plan: Plan, run: Runner, wave: Sequence[int], threads: int
) -> list[TuningResult | str]:
    specs, queue = workspace.specs, plan_jobs(plan, workspace.specs, wave, workspace.problem)
    answers: dict[int, dict[FitJob, JobResult | str]] = {number: {} for number in wave}
    for job, answer in zip(queue, run(queue), strict=True):
        answers[job.spec][job] = answer

    def tuned(number: int) -> TuningResult | str:
        path = _gather(plan, specs[number], answers.pop(number))
        return tune(specs[number], path, design, workspace.outcome, workspace.policy)

    return map_threads(tuned, wave, threads)


def _in_processes(
    workspace: Workspace, design: Design, plan: Plan, threads: int
) -> Iterator[tuple[int, TuningResult | str]]:
    """Give whole learners to worker processes, the slowest first. Those that share kernels go together."""
    processes, workspace = process_count(threads), replace(workspace, folds=Memo())
    run = partial(stream_threads, partial(run_job, workspace), jobs=threads // processes)
    families: dict[str, list[int]] = {}
    for number, spec in reversed(list(enumerate(workspace.specs))):
        families.setdefault(type(spec.learner).__module__, []).append(number)
    tune_family, queue = partial(_tune_wave, workspace, design, plan, run, threads=1), list(families.values())
    with in_processes(tune_family, queue, processes) as tuned:
        yield from zip(chain.from_iterable(queue), chain.from_iterable(tuned), strict=True)


@dataclass(frozen=True, eq=False)
class Tuner:
    """Fits and tunes learners on one table: here, or through a Dask `client`."""

    table: Table
    outcome: Outcome
    problem: Problem
    policy: SelectionPolicy
    progress: Progress
    client: Any = None

    @property
    def _threads(self) -> int:
        return thread_count(self.problem.options.jobs)

    def _workspace(self, specs: Iterable[LearnerSpec], plan: Plan) -> Workspace:
        sent = replace(self.problem, options=replace(self.problem.options, cluster=None, test=None))
        return Workspace(self.table, self.outcome, sent, self.policy, tuple(specs), plan.fits)

    def _runner(self, workspace: Workspace) -> Runner:
        local = partial(stream_threads, partial(run_job, workspace), jobs=self._threads)
        run = local if self.client is None else Cluster(self.client, run_job, workspace).run
        return lambda queue: self.progress.counting(run(queue))

    def _suits_processes(self, plan: Plan) -> bool:
        """Say whether each of several can hold the features of every fit, and one learner's scores."""
        cells = len(self.table) * len(plan.fits) * (self.problem.width + 10 * self.outcome.n_outputs)
        return self.client is None and process_count(self._threads) > 1 and cells <= _PROCESS_CELLS

    def tune(
        self, specs: Sequence[LearnerSpec], design: Design, stage: str
    ) -> tuple[dict[str, TuningResult], dict[str, str]]:
        """Return each learner's tuning result, and the reason for each learner that failed."""
        workspace = self._workspace(specs, plan := plan_fits(design))
        finished: dict[int, TuningResult | str] = {}
        if self._suits_processes(plan) and len(specs) > _FEW_LEARNERS:
            self.progress.stage(stage, len(specs))
            finished |= self.progress.counting(_in_processes(workspace, design, plan, self._threads))
        else:
            self.progress.stage(stage, len(plan_jobs(plan, specs, range(len(specs)), self.problem)))
            run = self._runner(workspace)
            for wave in waves(plan, specs, self.outcome.n_outputs, _PREDICTION_BYTES):
                finished |= zip(
                    wave, _tune_wave(workspace, design, plan, run, wave, self._threads), strict=True
                )
        named = {spec.learner.name: finished[number] for number, spec in enumerate(specs)}
        failed = {name: reason for name, reason in named.items() if isinstance(reason, str)}
        return {name: tuned for name, tuned in named.items() if not isinstance(tuned, str)}, failed

    def refitted(self, tunings: Mapping[str, TuningResult], design: Design) -> dict[str, TuningResult]:
        """Predict each outer fold anew, from a fit of its chosen candidate on all its training rows.

        Where that fit fails, the earlier prediction stands.
        """
        plan = Plan(tuple(Fit(nest.outer.train, (nest.outer.test,)) for nest in design.nests), {})
        found = list(tunings.values())
        queue = [
            FitJob(nest, number, (found[number].choices[nest].candidate,))
            for nest in range(len(design.nests))
            for number in reversed(range(len(found)))
        ]
        self.progress.stage("Fitting the finalists on the outer folds", len(queue))
        run = self._runner(self._workspace((tuned.spec for tuned in found), plan))
        for job, answer in zip(queue, run(queue), strict=True):
            tuned, predictions = found[job.spec], list(found[job.spec].predictions)
            if isinstance(answer, str) or np.isnan(scores := answer.scores[0][0]).any():
                failure = answer if isinstance(answer, str) else _NOT_FINITE
                found[job.spec] = replace(tuned, failures=tuned.failures | {job.candidates[0]: failure})
            else:
                predictions[job.fit] = tuned.choices[job.fit].predict(scores)
                found[job.spec] = replace(tuned, predictions=tuple(predictions))
        return dict(zip(tunings, found, strict=True))
