"""A fitted naive Bayes model."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from foldwise.errors import InputError
from foldwise.features.text.counts import Worded
from foldwise.models.bayes.likelihood import Likelihood, require_amounts
from foldwise.models.bayes.reading import BayesTables
from foldwise.models.predictor import Inputs, Predictor
from foldwise.stored import Stored, require
from foldwise.tables.table import Table

_RULED_OUT = -1e300  # the log of a prior of 0: finite, and below any likelihood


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
    """Class priors, and likelihoods that between them cover the columns of a `Table` or a `Worded`."""

    priors: np.ndarray
    likelihoods: tuple[Likelihood, ...]
    smoothing: Smoothing

    def scores(self, x: Table | Worded) -> np.ndarray:
        return self.path(x, [self.smoothing])[0]

    def path(self, x: Table | Worded, smoothings: Sequence[Smoothing]) -> np.ndarray:
        """Return scores (n_smoothings, n_rows, n_classes). The best class of each row scores 0."""
        log_priors = np.log(self.priors, out=np.full(len(self.priors), _RULED_OUT), where=self.priors > 0)
        scores = np.tile(log_priors, (len(smoothings), len(x), 1))
        for likelihood in self.likelihoods:
            wanted = [getattr(smoothing, likelihood.smoothed_by) for smoothing in smoothings]
            distinct = list(dict.fromkeys(wanted))
            logs = likelihood.log_likelihoods(Worded.of(x), distinct)
            for total, strength in zip(scores, wanted, strict=True):
                total += logs[:, distinct.index(strength)]
        scores -= scores.max(axis=-1, keepdims=True)
        return scores

    def readable(self, inputs: Inputs) -> BayesTables:
        order = {column.name: j for j, column in enumerate(inputs.columns)}
        conditionals = [
            conditional
            for likelihood in self.likelihoods
            for conditional in likelihood.conditionals(
                inputs.columns, getattr(self.smoothing, likelihood.smoothed_by)
            )
        ]
        return BayesTables(
            inputs.classes,
            self.priors,
            tuple(sorted(conditionals, key=lambda c: order[c.column])),
            (*inputs.cell_notes, *inputs.last_steps),
        )

    def check(self) -> None:
        require_amounts(self.priors, (None,))
        require(isinstance(self.smoothing, Smoothing), "the model has no smoothing")
        require(
            all(
                isinstance(part, Likelihood) and part.n_classes == len(self.priors)
                for part in self.likelihoods
            ),
            "a likelihood does not fit the classes",
        )
