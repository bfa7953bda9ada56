"""Whether a study has enough rows: Riley's criteria, and what refits on other rows would predict."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError, check_whole
from foldwise.core.prediction import Prediction
from foldwise.core.survival import Survival
from foldwise.core.table import spread
from foldwise.core.task import Multiclass, Outcome
from foldwise.core.threads import map_threads, serial_blas, thread_count
from foldwise.explain.probe import StudyLike
from foldwise.metrics.riley import SampleSize, sample_size
from foldwise.tuning.refit import refit
from foldwise.tuning.results import Results
from foldwise.tuning.selection import sample_of

_MIN_TRAINING = 20
_FOLLOWED_ROWS = 2_000
_MAX_PAIRS = 200
_BANDS = 8


def rows_needed(results: Results) -> SampleSize | None:
    """Apply Riley's criteria at the study's own AUC or R². They are for two classes or a number."""
    task, columns, scores = results.task, results.data.table.columns, results.selected.metrics
    if isinstance(task, Multiclass | Survival) or results.problem.has_text:
        return None
    parameters = sum(max(len(column.levels) - 1, 1) for column in columns)
    if task.positive is None:
        r2 = float(np.clip(scores["r2"], 0.01, 0.99)) if results.signal and scores["r2"] > 0 else None
        return sample_size(parameters=parameters, r2=r2)
    auc = float(np.clip(scores["auc"], 0.51, 0.999)) if results.signal else None
    return sample_size(
        parameters=parameters, prevalence=np.mean(results.data.outcome.y == task.positive), auc=auc
    )


def _predict(results: Results, jobs: list[tuple[int, np.ndarray, np.ndarray]]) -> list[Prediction]:
    """For each outer fold, training rows and new rows: fit what that fold chose, and predict."""

    def one(job: tuple[int, np.ndarray, np.ndarray]) -> Prediction:
        nest, train, new = job
        return refit(results, results.picks[nest], nest, train).apply(results.data.table.take(new))

    with serial_blas:
        return map_threads(one, jobs, thread_count(results.problem.options.jobs))


def _turns(outcome: Outcome, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Give each row a turn from 0 to 1, so that those below any fraction are whole groups, or stratified."""
    if groups is not None:
        units = np.unique(groups, return_inverse=True)[1]
        return rng.permutation(units.max() + 1)[units] / (units.max() + 1)
    by_stratum = pd.Series(rng.random(len(outcome))).groupby(outcome.strata(1))
    return ((by_stratum.rank() - 1) / by_stratum.transform("size")).to_numpy()


def learning_curve(study: StudyLike, *, steps: int = 4) -> pd.DataFrame:
    """Score the whole procedure as its training rows are halved, again and again.

    Each outer fold of the first repeat keeps its learner and settings, and is scored on its own test rows.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    steps : int
        The most sizes to try. None has under 20 rows.

    Returns
    -------
    DataFrame
        By the mean number of training `rows`: the `score` by the study's metric, from `low` to `high`.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> foldwise.explain.learning_curve(study, steps=3).rows.tolist()[-1]
    160
    """
    results = study.results
    design, outcome, rng = (
        results.design,
        results.data.outcome,
        np.random.default_rng(results.problem.options.seed),
    )
    splits = [nest.outer for nest in design.nests[: design.folds]]
    groups = [None if design.groups is None else design.groups[split.train] for split in splits]
    turns = [_turns(outcome.take(split.train), own, rng) for split, own in zip(splits, groups, strict=True)]
    sample, lines = sample_of(splits, outcome, design.groups), []
    for step in range(check_whole("steps", steps, 1)):
        trains = [split.train[own < 0.5**step] for split, own in zip(splits, turns, strict=True)]
        if step and min(map(len, trains)) < _MIN_TRAINING:
            break
        jobs = [(nest, train, splits[nest].test) for nest, train in enumerate(trains)]
        predictions = _predict(results, jobs) if step else results.selected.predictions[: design.folds]
        found = sample.measure(results.metric, predictions).estimate
        lines.append((round(np.mean(list(map(len, trains)))), found.score, found.low, found.high))
    return pd.DataFrame(lines[::-1], columns=["rows", "score", "low", "high"])


@dataclass(frozen=True, eq=False)
class Instability:
    """How far two refits differ on one row that neither was trained on.

    Attributes
    ----------
    typical, large
        The mean absolute difference, and its 95th percentile: in the risk, or in the predicted number. Of
        many classes, the risk is that of the class that the first refit finds likeliest.
    relabelled
        The proportion of rows whose label differs. NaN for regression.
    bands : DataFrame
        By the mean of what one refit `predicted`: the 2.5th, 50th and 97.5th percentiles of the other's
        prediction less its own (`low`, `middle` and `high`).
    """

    refits: int
    typical: float
    large: float
    relabelled: float
    bands: pd.DataFrame = field(repr=False)


def _bootstrap(units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw whole units with replacement, and return their rows."""
    count = units.max() + 1
    return np.repeat(
        np.arange(len(units)), np.bincount(rng.integers(count, size=count), minlength=count)[units]
    )


def instability(study: StudyLike, *, refits: int = 50) -> Instability:
    """Measure how much one row's prediction moves when the model is fitted to another sample of this size.

    Each refit is to a bootstrap sample of the rows, or of the groups, with the learner and settings of one
    outer fold after another. It is asked only of rows that it left out.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    refits : int
        The number of bootstrap samples.

    Returns
    -------
    Instability
        The `typical` and the `large` difference between two refits, and the proportion `relabelled`.

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> foldwise.explain.instability(study, refits=10).typical < 0.1
    True
    """
    results, outcome, groups = study.results, study.results.data.outcome, study.results.design.groups
    rng = np.random.default_rng(results.problem.options.seed)
    units = np.arange(len(outcome)) if groups is None else np.unique(groups, return_inverse=True)[1]
    followed = spread(len(outcome), _FOLLOWED_ROWS)
    trains = [_bootstrap(units, rng) for _ in range(check_whole("refits", refits, 2))]
    jobs = [(i % len(results.picks), train, np.setdiff1d(followed, train)) for i, train in enumerate(trains)]
    predictions, pairs, parts = _predict(results, jobs), list(combinations(range(refits), 2)), []
    for i, j in (rng.permutation(pairs[k]) for k in spread(len(pairs), _MAX_PAIRS)):
        _, mine, theirs = np.intersect1d(jobs[i][2], jobs[j][2], return_indices=True)
        first, second = predictions[i].take(mine), predictions[j].take(theirs)
        shown = first.values.argmax(axis=1) if outcome.task.positive is None else outcome.task.positive
        cells = np.arange(len(mine)), shown
        weights = outcome.row_weights[jobs[i][2][mine]]
        parts.append([first.values[cells], second.values[cells], first.point != second.point, weights])
    own, other, relabelled, weights = np.concatenate(parts, axis=1)
    if len(own) < _BANDS:
        raise InputError("Too few rows are left out of two refits at once. Ask for more refits.")

    def quantiles(values: np.ndarray, at: list[float], rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.quantile(values[rows], at, weights=weights[rows], method="inverted_cdf")

    bands = [
        (np.average(own[rows], weights=weights[rows]), *quantiles(other - own, [0.025, 0.5, 0.975], rows))
        for rows in np.array_split(np.argsort(own, kind="stable"), _BANDS)
    ]
    return Instability(
        refits,
        float(np.average(np.abs(other - own), weights=weights)),
        float(quantiles(np.abs(other - own), [0.95])[0]),
        float(np.average(relabelled, weights=weights)) if outcome.n_classes else np.nan,
        pd.DataFrame(bands, columns=["predicted", "low", "middle", "high"]),
    )
