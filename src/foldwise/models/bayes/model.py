"""A naive Bayes model: a likelihood for each column, counted in one pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.features.text.counts import TextTable
from foldwise.models.bayes.frequencies import Frequencies
from foldwise.models.bayes.gaussian import Gaussian, Kernel
from foldwise.models.bayes.likelihood import BayesTables, Likelihood, Strength, require_floats
from foldwise.models.bayes.terms import Bernoulli, Multinomial, Tallies
from foldwise.models.predictor import Inputs, Predictor
from foldwise.stored import Stored, require

_RULED_OUT = -1e300  # the log of a prior of 0: finite, and below any likelihood
_FOR_COLUMNS: dict[str, Callable[[TextTable, Outcome, np.ndarray], Likelihood]] = {
    "gaussian": Gaussian.fit,
    "kernel": Kernel.fit,
    "bernoulli": partial(Frequencies.fit, binary=True),
    "multinomial": Tallies.fit,
    "categorical": Frequencies.fit,
}
_FOR_TEXT: dict[str, Callable[[TextTable, Outcome, int], Likelihood]] = {
    "multinomial": Multinomial.fit,
    "bernoulli": Bernoulli.fit,
}
_FOR_NUMBERS = ("gaussian", "kernel", "bernoulli", "multinomial")
_SUITED = {  # the first is the default
    "numeric": _FOR_NUMBERS,
    "date": _FOR_NUMBERS,
    "categorical": ("categorical",),
    "ordinal": ("categorical", "gaussian", "kernel"),
    "text": tuple(_FOR_TEXT),
}


@dataclass(frozen=True)
class Smoothing(Stored, tag="bayes-smoothing"):
    """The parameters that need no new fit. `alpha=None` is 0 for categories and 1 for terms."""

    alpha: float | None = None
    var_smoothing: float = 1e-9

    def __post_init__(self) -> None:
        for name, value in (
            ("alpha", 0 if self.alpha is None else self.alpha),
            ("var_smoothing", self.var_smoothing),
        ):
            if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise InputError(f"{name} must be a number, at least 0; got {value!r}.")


@dataclass(frozen=True, eq=False)
class BayesModel(Predictor, tag="bayes"):
    """Class priors, and likelihoods that between them cover the columns of a `Table` or a `TextTable`."""

    priors: np.ndarray
    likelihoods: tuple[Likelihood, ...]
    smoothing: Smoothing

    @property
    def log_priors(self) -> np.ndarray:
        return np.log(self.priors, out=np.full(len(self.priors), _RULED_OUT), where=self.priors > 0)

    def strength(self, likelihood: Likelihood) -> Strength:
        """Return how much one of the likelihoods is smoothed."""
        return getattr(self.smoothing, likelihood.smoothed_by)

    def scores(self, x: Table | TextTable) -> np.ndarray:
        return self.path(x, [self.smoothing])[0]

    def path(self, x: Table | TextTable, smoothings: Sequence[Smoothing]) -> np.ndarray:
        """Return scores (n_smoothings, n_rows, n_classes). The best class of each row scores 0."""
        scores = np.tile(self.log_priors, (len(smoothings), len(x), 1))
        for likelihood in self.likelihoods:
            wanted = [getattr(smoothing, likelihood.smoothed_by) for smoothing in smoothings]
            distinct = list(dict.fromkeys(wanted))
            logs = likelihood.log_likelihoods(TextTable.of(x), distinct)
            for total, strength in zip(scores, wanted, strict=True):
                total += logs[:, distinct.index(strength)]
        scores -= scores.max(axis=-1, keepdims=True)
        return scores

    def readable(self, inputs: Inputs) -> BayesTables:
        order = {column.name: j for j, column in enumerate(inputs.columns)}
        conditionals = [
            conditional
            for likelihood in self.likelihoods
            for conditional in likelihood.conditionals(inputs.columns, self.strength(likelihood))
        ]
        return BayesTables(
            inputs.classes,
            self.priors,
            tuple(sorted(conditionals, key=lambda c: order[c.column])),
            (*inputs.cell_notes, *inputs.last_steps),
        )

    def check(self) -> None:
        require_floats(self.priors, (None,))
        require(
            all(part.n_classes == len(self.priors) for part in self.likelihoods),
            "a likelihood does not fit the classes",
        )


def stated_likelihood(column: Column, likelihood: Any, text_likelihood: Any = None) -> Any:
    """Return what the user asked for a column, if anything. A bare `likelihood` is for the numbers."""
    if isinstance(likelihood, Mapping):
        if column.name in likelihood:
            return likelihood[column.name]
    elif column.kind == "numeric":
        return likelihood
    return text_likelihood if column.kind == "text" else None


def _choose(column: Column, likelihood: Any, text_likelihood: Any) -> str:
    suited, stated = _SUITED[column.kind], stated_likelihood(column, likelihood, text_likelihood)
    if stated is not None and stated not in suited:
        raise InputError(
            f"The {column.kind} column '{column.name}' cannot take the likelihood {stated!r}. "
            f"Choose from {quoted(suited)}."
        )
    return stated or suited[0]


def _priors(stated: Any, outcome: Outcome) -> np.ndarray:
    if stated is None or (isinstance(stated, str) and stated in ("empirical", "uniform")):
        sizes = np.bincount(outcome.y, outcome.weights, outcome.n_classes)
        return (sizes > 0) / np.count_nonzero(sizes) if stated == "uniform" else sizes / sizes.sum()
    proba = np.asarray(stated)
    fits = proba.shape == (outcome.n_classes,) and proba.dtype.kind in "iuf"
    if not (fits and (proba >= 0).all() and abs(proba.sum() - 1) < 1e-6):
        raise InputError(
            f"priors must be 'empirical', 'uniform', or a probability for each of the {outcome.n_classes} "
            f"classes, summing to 1; got {stated!r}."
        )
    return proba.astype(np.float64)


def fit_bayes(
    x: Table | TextTable,
    outcome: Outcome,
    *,
    priors: Any = None,
    likelihood: Any = None,
    text_likelihood: str | None = None,
    **smoothing: Any,
) -> BayesModel:
    """Fit a model in one pass over the rows. The parameters are those of `NaiveBayes`."""
    worded, outcome = outcome.nonzero(TextTable.of(x))
    chosen = np.array([_choose(column, likelihood, None) for column in worded.table.columns], dtype=str)
    parts = [
        learn(worded, outcome, np.flatnonzero(chosen == name))
        for name, learn in _FOR_COLUMNS.items()
        if name in chosen
    ]
    for number, text in enumerate(worded.texts):
        parts.append(_FOR_TEXT[_choose(text.column, likelihood, text_likelihood)](worded, outcome, number))
    return BayesModel(_priors(priors, outcome), tuple(parts), Smoothing(**smoothing))
