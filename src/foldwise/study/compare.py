"""`compare`: the whole job."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from foldwise.core.options import Columns, Options, TaskName, checked_keywords
from foldwise.core.progress import Progress
from foldwise.learners.specs import read_request
from foldwise.splits.design import draw_design
from foldwise.study.added_value import added_columns, added_value
from foldwise.study.final_check import with_final_check
from foldwise.study.prepare import prepare
from foldwise.study.quick_fit import add_claims
from foldwise.study.study import Study
from foldwise.tuning.dataset import Dataset
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.ranking import resample
from foldwise.tuning.refit import Models
from foldwise.tuning.results import Results


def _resample(dataset: Dataset, options: Options, progress: Progress) -> Results:
    audit = dataset.audit
    design = draw_design(
        dataset.outcome, audit.groups, audit.times, options.folds, options.repeats, options.seed
    )
    return resample(dataset, design, options, progress)


@checked_keywords
def compare(
    data: Any,
    target: Any,
    *,
    task: TaskName | None = None,
    positive: Any = None,
    cut: str | float | Sequence[float] | None = None,
    relabel: str | Mapping[Any, Any] | None = None,
    followup: str | None = None,
    horizon: float | None = None,
    drop: Columns = (),
    id: Columns = (),
    keep: Columns = (),
    categorical: Columns = (),
    ordinal: Columns | Mapping[str, Sequence[Any]] = (),
    text: Columns = (),
    verbatim: Columns = (),
    missing: Any = (),
    group: Columns | Literal[False] | None = None,
    time: str | Literal[False] | None = None,
    weights: Any = None,
    by: Columns = (),
    against: Columns = (),
    added: Columns = (),
    learners: Any = (),
    grids: str | Mapping[str, Any] | None = None,
    metric: str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    holdout: float | None = None,
    test: Any = None,
    select: str = "best",
    cost: Any = None,
    threshold: float | str | None = None,
    screen: int | None = None,
    components: int | None = None,
    language: str = "english",
    terms: str | Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: Any = None,
    sep: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    names: Columns = (),
    header_rows: int | None = None,
    progress: Progress | None = None,
) -> Study:
    """Audit a table, tune every learner on the same folds, and say which is best.

    Parameters
    ----------
    data : path, pandas or polars frame, or array of shape (n_rows, n_columns)
        The table.
    target : str, or array-like of shape (n_rows,)
        The column to predict, or its values in the order of the rows, as in `compare(X, y)`.
    task : {"classification", "regression", "ordinal", "survival"}, optional
        By default a target of numbers with more than ten distinct values is regression. An order for the
        target in `ordinal` implies "ordinal", and `followup` implies "survival".
    positive : label, optional
        The positive class of two. The default is 1, true or yes, or else the rarer. With `followup`,
        the event.
    cut : str, number or list of numbers, optional
        Make classes of a numeric target: "median", "tertiles", "quartiles", or the values to cut at.
    relabel : str or dict, optional
        Merge labels, as in "OLD=NEW,...". "OLD=" drops its rows.
    followup : str, optional
        The column of the times at which the target, an event, was seen or censored.
    horizon : float, optional
        Predict the risk of the event by this time. The default is about the median follow-up.
    drop : str or list of str
        Columns to leave out.
    id : str or list of str
        Columns that identify a row. They are no features, and are copied to the predictions.
    keep : str or list of str
        Columns to use whatever the audit finds.
    categorical : str or list of str
        Columns to treat as categories.
    ordinal : str, list or dict
        Ordered categories with their order, as in "size=S<M<L". One of them may be the target.
    text : str or list of str
        Columns to treat as free text.
    verbatim : str or list of str
        Columns whose cells are labels, exactly as they are typed.
    missing : str, list or dict
        Codes that mean missing, in all columns or in one, as in "-9,age=0".
    group : str or list of str, optional
        Keep rows that share this column's value in one fold. "none" forbids the audit to group them.
    time : str, optional
        Train on the past and test on the future of this column. "none" forbids the audit to do so.
    weights : str, or array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for. They are no feature.
    by : str or list of str
        Report discrimination and calibration within each level of these columns, and whether they differ.
    against : str or list of str
        Existing scores to compare the model with, on the same rows. They are no features.
    added : str or list of str
        Run the study without these features too, on the same folds, to give their added value.
    learners : str, list or dict
        The learners to compare; by default all. An item is a name or a scikit-learn estimator, alone,
        as `(estimator, grid)` or as `(name, estimator, grid)`.
    grids : dict, optional
        Candidates to try instead, by learner, as in `{"knn": {"n_neighbors": [1, 5]}}`.
    metric : str, optional
        What to rank by. The default is "auc", or "rmse" for regression, or "rps" for ordered classes.
    folds : int, optional
        The number of folds: at least 3, and by default 5.
    repeats : int, optional
        How many times the folds are drawn: by default 3 to 1, by the table's size.
    holdout : float, optional
        The proportion of rows to set aside for a final check.
    test : path or frame, optional
        A second table for a final check.
    select : str
        "best", "simplest", "blend", or a learner's name.
    cost : str, pair, dict or DataFrame, optional
        The cost of a miss against a false alarm, as in "4:1", or a labelled matrix.
    threshold : float or str, optional
        The probability from which the positive class is predicted: 0.5, or the one that `cost` implies.
        "youden", "sensitivity=0.9" or "specificity=0.9" has it chosen inside each fold.
    screen : int, optional
        Keep the best so many columns, chosen in each fold.
    components : int, optional
        Project on so many principal components, fitted in each fold.
    language : str
        The language of free text.
    terms : str or dict, optional
        How free text becomes terms, as in "stem=no".
    seed : int
        Seeds everything random.
    jobs : int, optional
        Threads; every core by default. They do not change the result.
    cluster : str or distributed.Client, optional
        Run the fits on this Dask scheduler.
    sep : str, optional
        A text file's separator. By default it is found from the header.
    encoding : str, optional
        A text file's encoding. The default is UTF-8.
    sheet : str or int, optional
        A workbook's sheet, by name or number.
    names : str or list of str
        Column names for a file with no header.
    header_rows : int, optional
        The rows that the header takes, with any of units or questions. By default they are found.
    progress : Progress, optional
        Is told of each stage and step. The command line's bar is one.

    Returns
    -------
    Study
        The verdict, the leaderboard, the audit's findings and the models.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> study = foldwise.compare(X, y, learners=["linear", "cart"])
    >>> study.leaderboard.learner.tolist()
    ['linear', 'cart', 'baseline']
    """
    stated, progress = Options.of(locals()), progress or Progress()
    read_request(stated)  # a misspelt learner should not wait for a large file to be read
    progress.stage("Reading and auditing")
    dataset = prepare(data, target, stated)
    SelectionPolicy.of(dataset.target.task, stated)  # nor should a bad metric or cost wait for a fit
    extra = added_columns(dataset, stated)
    results = _resample(add_claims(dataset, stated), stated, progress)
    if extra:
        results = replace(results, added_value=added_value(results, extra, progress))
    if dataset.outliers:  # they spoil the fits too, so leaving them out of the scoring would not do
        others = dataset.take(np.flatnonzero(~np.isin(dataset.rows + 1, dataset.outliers)))
        results = replace(results, without_outliers=_resample(others, stated, progress).selected)
    models = Models(results)
    return Study(with_final_check(results, models, progress), models, [data, stated.test])
