"""`compare`: the whole job."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.options import Options
from foldwise.core.progress import Progress
from foldwise.learners.specs import read_request
from foldwise.splits.design import draw_design
from foldwise.study.final_check import with_final_check
from foldwise.study.prepare import prepare
from foldwise.study.quick_fit import add_claims
from foldwise.study.study import Study
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.ranking import resample
from foldwise.tuning.refit import Models
from foldwise.tuning.results import Dataset, Results


def _resample(dataset: Dataset, options: Options, progress: Progress) -> Results:
    audit = dataset.audit
    design = draw_design(
        dataset.outcome, audit.groups, audit.times, options.folds, options.repeats, options.seed
    )
    return resample(dataset, design, options, progress)


def compare(data: Any, target: str, *, progress: Progress | None = None, **options: Any) -> Study:
    """Audit a table, tune every learner on the same folds, and say which is best.

    Parameters
    ----------
    data : path, or pandas or polars frame
    target : str
        The column to predict.
    **options
        Those of `foldwise compare --help`, under the same names. `learners` also takes
        scikit-learn estimators, each alone, as `(estimator, grid)` or as `(name, estimator, grid)`.
    """
    stated, progress = Options.of(options), progress or Progress()
    read_request(stated)  # a misspelt learner should not wait for a large file to be read
    progress.stage("Reading and auditing")
    dataset = prepare(data, target, stated)
    SelectionPolicy.of(dataset.target.task, stated)  # nor should a bad metric or cost wait for a fit
    results = _resample(add_claims(dataset, stated), stated, progress)
    if dataset.outliers:  # they spoil the fits too, so leaving them out of the scoring would not do
        others = dataset.take(np.flatnonzero(~np.isin(dataset.rows + 1, dataset.outliers)))
        results = replace(results, without_outliers=_resample(others, stated, progress).selected)
    models = Models(results)
    return Study(with_final_check(results, models, progress), models, [data, stated.test])
