"""Permutation importance in a study: each outer fold's model, on the rows that it did not see."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import counted
from foldwise.core.table import spread
from foldwise.explain.importance import Importance, column_sets, shuffle_columns
from foldwise.explain.probe import Probe, StudyLike, learner_in
from foldwise.features.screen import column_evidence
from foldwise.features.text.counts import largest
from foldwise.splits.design import Split
from foldwise.tuning.refit import refit
from foldwise.tuning.results import Results
from foldwise.tuning.selection import sample_of

_MAX_COLUMNS, _SHORTLIST = 100, 40
_PREDICTIONS = 20_000, 300_000  # the least and the most rows to predict, over all columns and shuffles
_ROWS = 300, 10_000
_RARE_ROWS = 40  # of the second largest class, without which a score is mostly luck
_MAX_SHUFFLES = 5
_FITS_A_REFIT = 8
_CHEAP_ROWS = 5_000  # refits cost little until their rows add up to this
_SINGLE_PARTS, _SINGLE_ROWS = 5, 30_000


def _budget(results: Results) -> int:
    """Return how many rows to predict: about as many as the study did for each learner."""
    return int(np.clip(results.problem.rows * results.problem.fits // 3, *_PREDICTIONS))


def _rows_wanted(results: Results, n_columns: int) -> int:
    y, rows = results.data.outcome, int(np.clip(_budget(results) // n_columns, *_ROWS))
    return max(
        rows, min(int(_RARE_ROWS * len(y) / results.task.minority(y, np.arange(len(y)))), 5 * _ROWS[1])
    )


def _splits(results: Results, rows: int, most: int) -> dict[int, Split]:
    """Take outer folds of the first repeat, the last first, until they have `rows` test rows."""
    design, seed, splits = results.design, results.problem.options.seed, {}
    scored = np.flatnonzero(~np.isnan(results.selected.measure.scores[: design.folds]))
    for nest in scored[::-1][:most].tolist() or [0]:
        train, test = design.nests[nest].outer.train, design.nests[nest].outer.test
        if design.kind == "single":  # one more whole fit would double the learner's cost
            train = train[spread(len(train), min(len(train) // _SINGLE_PARTS, _SINGLE_ROWS), seed)]
        splits[nest] = Split(train, test[spread(len(test), rows, seed)])
        if sum(len(split.test) for split in splits.values()) >= rows:
            break
    return splits


def _shortlist(results: Results, split: Split) -> list[int]:
    """Pick the columns of a wide table that go most with the outcome, in the training rows alone."""
    data, rows = results.data, split.train[spread(len(split.train), _ROWS[1])]
    evidence = column_evidence(data.table.take(rows), replace(data.outcome.take(rows).scored, weights=None))
    evidence[[column.kind == "text" for column in data.table.columns]] = np.inf
    return largest(evidence, _SHORTLIST).tolist()


def _probe(results: Results, learner: str, nest: int, split: Split) -> Probe:
    nests = list(results.design.nests)
    nests[nest] = replace(nests[nest], outer=split)
    model = refit(replace(results, design=replace(results.design, nests=tuple(nests))), learner, nest)
    return Probe(results.data.table.take(split.test), results.task, model.apply)


def study_importance(
    study: StudyLike,
    learner: str | None = None,
    *,
    metric: str | None = None,
    together: bool | Mapping[str, Sequence[Any]] = True,
    repeats: int | None = None,
) -> Importance:
    """Return a learner's permutation importance on held-out rows. The default is the selected learner.

    The rows, folds and shuffles are bounded by counts, so that this costs a small part of the study;
    the result's `basis` gives them. The interval allows for groups and for folds sharing training rows.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    learner : str, optional
        A learner of the study. The default is the selected one.
    metric : str, optional
        Any metric that suits the task. The default is the study's.
    together : bool, or mapping of a name to columns
        As for `permutation_importance`.
    repeats : int, optional
        How many times each column is shuffled: by default 1 to 5, by the study's size.

    Returns
    -------
    Importance

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="qda", repeats=1)
    >>> sorted(foldwise.explain.study_importance(study, together=False).table().column)
    ['x1', 'x2']
    """
    results = study.results
    data, learner = results.data, learner_in(results, learner)
    if repeats is not None and repeats < 1:
        raise InputError(f"repeats must be at least 1; got {repeats}.")
    width = len(data.table.columns)
    wide = width > _MAX_COLUMNS
    # One fold's shortlist has read the labels of the other folds' test rows, so those cannot judge it.
    afforded = max(1, results.problem.fits // _FITS_A_REFIT, _CHEAP_ROWS // len(data.table))
    folds = 1 if wide else afforded
    splits = _splits(results, _rows_wanted(results, _SHORTLIST if wide else width), folds)
    first = next(iter(splits.values()))
    probes = [_probe(results, learner, nest, split) for nest, split in splits.items()]
    whole = replace(probes[0], table=data.table)
    sets = column_sets(whole, together, _shortlist(results, first) if wide else None)
    sample = sample_of(list(splits.values()), data.outcome, results.design.groups)
    repeats = repeats or int(np.clip(_budget(results) // (len(sample.truth) * len(sets)), 1, _MAX_SHUFFLES))
    scorer = results.metric if metric is None else results.policy.find(metric)
    found = shuffle_columns(probes, sample, scorer, sets, repeats, results.problem.options.seed)
    basis = (
        f"{found.basis} The rows come from {counted(len(splits), 'fold')}, each predicted by a fit without it"
    )
    if results.design.kind == "single":
        basis += f", made on a sample of {len(first.train):,} training rows"
    if wide:
        basis += f". Of {width:,} columns, the {_SHORTLIST} most tied to the outcome in training were tried"
    return replace(found, basis=f"{basis}.")
