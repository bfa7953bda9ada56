"""One task: fit a path, and only then look at the labels of the rows that it predicted."""

from dataclasses import dataclass, field

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.core.threads import Memo, serial_blas
from foldwise.features.pipelines import Problem
from foldwise.learners.fitting import Training
from foldwise.learners.specs import LearnerSpec
from foldwise.tuning.plan import Fit, FitJob
from foldwise.tuning.policy import SelectionPolicy


@dataclass(frozen=True, eq=False)
class Workspace:
    """All that tasks read. A worker gets it once; `folds` holds the features of the fits in hand."""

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
    """Run a task, on any thread or worker. A failure comes back as its reason."""
    fit, spec = workspace.fits[job.fit], workspace.specs[job.spec]
    table, outcome, problem = workspace.table, workspace.outcome, workspace.problem
    shared = workspace.folds.get(job.fit, Memo)
    new = shared.get("new", lambda: table.take(np.concatenate(fit.tests)))
    limit = spec.learner.row_limit(problem)
    limit = None if limit is None or limit >= len(fit.train) else limit
    training = shared.get(limit, lambda: Training.of(table, outcome, fit.train, new, problem, limit))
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
