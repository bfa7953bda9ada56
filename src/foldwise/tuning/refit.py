"""Fit tuned learners on all rows, or again on one outer fold."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.conformal.intervals import Intervals
from foldwise.conformal.quantiles import HeldOut
from foldwise.conformal.sets import ClassSets
from foldwise.core.errors import FoldwiseError
from foldwise.core.formatting import quoted
from foldwise.core.prediction import Prediction, bounded_log, log_hazards
from foldwise.core.table import spread
from foldwise.core.task import Outcome
from foldwise.core.threads import Memo, serial_blas, thread_count
from foldwise.learners.development import Development, Expected
from foldwise.learners.fitting import Training
from foldwise.learners.model import Model
from foldwise.models.baseline_hazard import BaselineHazard
from foldwise.models.fitted import Member
from foldwise.shapley.background import Background
from foldwise.tuning.coverage import fit_conformal
from foldwise.tuning.results import Results

_MAX_CLASS_ROWS = 5_000


def _member(results: Results, name: str, nest: int | None, rows: np.ndarray | None) -> Member:
    data, problem, tuned = results.data, results.problem, results.tunings[name]
    table, outcome, jobs = data.table, data.outcome, thread_count(problem.options.jobs)
    independent = results.design.groups is None
    if rows is not None:  # they may repeat, and the caller has the threads
        table, outcome, jobs, independent = table.take(rows), outcome.take(rows), 1, False
    rows = (
        results.design.nests[nest].outer.train if rows is None and nest is not None else np.arange(len(table))
    )
    learner, choice = tuned.spec.learner, tuned.choice(nest)
    with serial_blas:
        training = Training.of(table, outcome, rows, None, problem, learner, tuned.spec.max_rows)
        try:
            fitted = training.fit(learner, tuned.spec.candidates[choice.candidate], jobs, independent)
        except (ArithmeticError, RuntimeError, ValueError) as error:
            raise FoldwiseError(f"{name} could not be fitted on {len(rows):,} rows: {error}") from error
    return Member(fitted, choice.calibration.shifted(training.offset))


def _development(results: Results, name: str) -> Development:
    row = results.selected if name == results.selected.learner else results.row(name)
    return replace(
        results.data.development, expected=Expected(results.metric.name, row.score, row.low, row.high)
    )


def _baseline_hazard(results: Results, model: Model) -> BaselineHazard:
    """Estimate it given each row's hazard. Trees fit their own rows too well, so theirs are out of fold."""
    data, row, folds = results.data, results.row(model.learner), results.design.folds
    if all(results.tunings[member.fitted.learner].spec.learner.own_hazard for member in model.members):
        return BaselineHazard.of(data.outcome, model.log_hazards(data.table))
    truth, values = (
        Outcome.joined(results.sample.truths[:folds]),
        Prediction.joined(row.predictions[:folds]).values,
    )
    return BaselineHazard.of(truth, log_hazards(bounded_log(values)))


def _conformal(results: Results, model: Model) -> Intervals | ClassSets | None:
    data, groups = results.data, results.design.groups
    fitted = fit_conformal(data, results.design, None, results.choice(model.learner).held_out)
    if not isinstance(fitted, ClassSets) or model.holds_rows:
        return fitted
    classes = (np.flatnonzero(data.outcome.y == k) for k in range(data.outcome.n_classes))
    rows = np.concatenate([own[spread(len(own), _MAX_CLASS_ROWS)] for own in classes])
    values = model.apply(data.table.take(rows)).values
    return fitted.covering(
        HeldOut.of(data.outcome.take(rows), values, None if groups is None else groups[rows])
    )


def _model(
    results: Results, name: str, nest: int | None, fitted: Memo, rows: np.ndarray | None = None
) -> Model:
    members = tuple(
        replace(fitted.get(learner, partial(_member, results, learner, nest, rows)), weight=weight)
        for learner, weight in results.weights(name, nest).items()
    )
    data, decision = results.data, results.decision(name, nest)
    priors = None if data.outcome.weights is None else data.development.prevalence.proportions
    pooling = results.blend.mix(nest).pooling if name == "blend" and results.blend else None
    return Model(name, data.schema, data.target, members, decision, data.ranges, priors, pooling)


def _with_summaries(results: Results, model: Model) -> Model:
    """Add what a final model needs for validation, survival curves, reasons and intervals."""
    data, name, members = results.data, model.learner, model.members
    with serial_blas:
        return replace(
            model,
            development=_development(results, name),
            baseline_hazard=None if data.outcome.times is None else _baseline_hazard(results, model),
            background=Background.of(data.schema, members, data.table, data.outcome),
            conformal=_conformal(results, model),
        )


def refit(results: Results, name: str, nest: int | None = None, rows: np.ndarray | None = None) -> Model:
    """Fit a leaderboard row as it was tuned: on all rows, or on the training rows of outer fold `nest`.

    The latter gives that fold's stored prediction. `results.picks[nest]` names the procedure's own pick.
    Given `rows`, the fold's choices are fitted on those instead.
    """
    model = _model(results, name, nest, Memo(), rows)
    return _with_summaries(results, model) if nest is None and rows is None else model


class Models(Mapping[str, Model]):
    """Every row of a leaderboard, fitted on all rows on first use. A blend shares its members' fits."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._names = [*results.tunings, *["blend"] * bool(results.blend)]
        self._members, self._models = Memo(), Memo()
        self._bare = False

    def __getitem__(self, name: str) -> Model:
        if name not in self._names:
            reason = self._results.skipped.get(name, "it was not in the study")
            raise KeyError(f"There is no model '{name}': {reason}. There are {quoted(self._names, 30)}.")
        model = partial(_model, self._results, name, None, self._members)
        if self._bare and name != self._results.selected.learner:
            return model()
        return self._models.get(name, lambda: _with_summaries(self._results, model()))

    def bare(self) -> Models:
        """Return the same fits. Only the selected model gets more than it needs to predict."""
        twin = copy(self)
        twin._bare = True
        return twin

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"Models({quoted(self._names, 30)})"
