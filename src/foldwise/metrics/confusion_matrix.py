"""The confusion matrix, with the figures that R's caret prints."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from foldwise.core import formatting
from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.task import Outcome
from foldwise.limits import MAX_CLASSES
from foldwise.metrics.counts import RATES, Counts, accuracy, kappa, mcc, ratio
from foldwise.metrics.exact import binomial_p_value, weighted_interval
from foldwise.metrics.inputs import read_labels, read_task, read_weights
from foldwise.metrics.scoring import ONE_CLASS
from foldwise.schema.labels import find_label

TITLES = {
    "accuracy": "Accuracy",
    "no_information_rate": "No-information rate",
    "p_value": "p (accuracy > that rate)",
    "kappa": "Kappa",
    "mcnemar_p_value": "McNemar's p",
    "mcc": "MCC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "prevalence": "Prevalence",
    "detection_rate": "Detection rate",
    "detection_prevalence": "Detection prevalence",
    "balanced_accuracy": "Balanced accuracy",
}
_REASONS = {
    "kappa": "truth and prediction are all one class",
    "mcnemar_p_value": "some two classes were never mistaken for each other",
    "mcc": "the truth or the prediction does not vary",
    "sensitivity": "no row is of the class",
    "recall": "no row is of the class",
    "specificity": "every row is of the class",
    "ppv": f"the class was never predicted, or {ONE_CLASS}",
    "npv": f"the class was always predicted, or {ONE_CLASS}",
    "precision": "the class was never predicted",
    "f1": "no row of the class was found",
    "balanced_accuracy": ONE_CLASS,
}


@dataclass(frozen=True, eq=False, repr=False)
class Confusion:
    """A confusion matrix and its figures. An undefined one is NaN, with its reason in `undefined`.

    Attributes
    ----------
    matrix : DataFrame
        Predicted classes down the side, and actual ones along the top. With weights, it holds their sums.
    by_class : DataFrame
        Each class against the rest. The figures from `sensitivity` on are the `positive` class's row.
        With no positive class they are means over the classes that occur, and `balanced_accuracy` is
        the mean sensitivity.
    accuracy_interval, p_value
        Clopper and Pearson's 95% interval, and the exact one-sided test against `no_information_rate`.
    mcnemar_p_value
        With the continuity correction for two classes, and Bowker's test of symmetry for more.
    """

    matrix: pd.DataFrame
    by_class: pd.DataFrame
    positive: Any
    accuracy: float
    accuracy_interval: tuple[float, float]
    no_information_rate: float
    p_value: float
    kappa: float
    mcnemar_p_value: float
    mcc: float
    sensitivity: float
    specificity: float
    ppv: float
    npv: float
    precision: float
    recall: float
    f1: float
    prevalence: float
    detection_rate: float
    detection_prevalence: float
    balanced_accuracy: float

    @property
    def undefined(self) -> dict[str, str]:
        """The reason for each figure that is NaN."""
        return {name: reason for name, reason in _REASONS.items() if np.isnan(getattr(self, name))}

    def figures(self) -> list[tuple[str, str]]:
        """Return each figure's title and its value in words."""
        shown = {
            name: (formatting.p_value if name.endswith("p_value") else formatting.number)(getattr(self, name))
            for name in TITLES
        }
        shown["accuracy"] += f" ({formatting.span(*self.accuracy_interval)})"
        shown |= {name: f"{formatting.NOT_AVAILABLE}: {reason}" for name, reason in self.undefined.items()}
        return [(title, shown[name]) for name, title in TITLES.items()]

    def to_dict(self) -> dict[str, Any]:
        """Return the figures as plain values. The matrix is keyed by actual class, then by predicted."""
        figures = {field.name: getattr(self, field.name) for field in fields(self)}
        tables = {"matrix": {"actual": self.matrix.to_dict()}, "by_class": self.by_class.to_dict("index")}
        return figures | tables | {"undefined": self.undefined}

    def __repr__(self) -> str:
        lines = [f"{title:>25}  {value}" for title, value in self.figures()]
        last = self.by_class.round(3).T if self.positive is None else f"Positive class: {self.positive}"
        return "\n\n".join([self.matrix.to_string(), "\n".join(lines), str(last)])


def _mcnemar(cells: np.ndarray, squares: np.ndarray) -> float:
    """Test the matrix's symmetry. `squares` are each cell's sum of squared weights."""
    upper = np.triu_indices(len(cells), 1)
    gaps, variances = np.abs(cells - cells.T)[upper], (squares + squares.T)[upper]
    if not gaps.size:
        return np.nan
    if len(cells) == 2:  # the continuity correction takes one row off
        gaps = np.maximum(gaps - ratio(variances, (cells + cells.T)[upper]), 0)
    return float(chdtrc(len(gaps), ratio(gaps**2, variances).sum()))


def _by_class(counts: Counts) -> dict[str, np.ndarray]:
    rates = {name: ratio(*parts(counts)) for name, parts in RATES.items()}
    mixed = (counts.actual > 0) & (np.count_nonzero(counts.actual) > 1)  # else a predictive value is trivial
    return {
        "sensitivity": rates["sensitivity"],
        "specificity": rates["specificity"],
        "ppv": np.where(mixed, rates["ppv"], np.nan),
        "npv": np.where(mixed, rates["npv"], np.nan),
        "precision": rates["ppv"],
        "recall": rates["sensitivity"],
        "f1": np.where(counts.hits > 0, rates["f1"], np.nan),
        "prevalence": counts.actual / counts.total,
        "detection_rate": rates["detection_rate"],
        "detection_prevalence": counts.called / counts.total,
        "balanced_accuracy": (rates["sensitivity"] + rates["specificity"]) / 2,
    }


def confusion_of(truth: Outcome, called: np.ndarray, classes: Sequence[Any]) -> Confusion:
    """Do the work of `confusion` on class numbers."""
    size, actual, positive = len(classes), truth.y, truth.task.positive
    place = called * size + actual
    cells, squares = (
        np.bincount(place, w, size**2).reshape(size, size) for w in (truth.weights, truth.row_weights**2)
    )
    tally = cells.astype(np.float64)
    counts = Counts(tally.diagonal(), tally.sum(axis=0), tally.sum(axis=1), truth.task)
    by_class = _by_class(counts)
    figures = {name: float(counts.overall(values)) for name, values in by_class.items()}
    label = None
    if positive is not None:
        label = classes[positive]
    elif not np.isnan(figures["balanced_accuracy"]):
        figures["balanced_accuracy"] = figures["sensitivity"]
    right, trials, majority = called == actual, truth.effective_rows, float(by_class["prevalence"].max())
    return Confusion(
        matrix=pd.DataFrame(cells, pd.Index(classes, name="predicted"), pd.Index(classes, name="actual")),
        by_class=pd.DataFrame(by_class, pd.Index(classes, name="class")),
        positive=label,
        accuracy=float(accuracy(counts)),
        accuracy_interval=weighted_interval(right, truth.weights),
        no_information_rate=majority,
        p_value=binomial_p_value(trials * min(truth.mean(right), 1), trials, majority),
        kappa=float(kappa(counts)),
        mcnemar_p_value=_mcnemar(tally, squares),
        mcc=float(mcc(counts)),
        **figures,
    )


def confusion(
    *,
    truth: Any,
    predicted: Any,
    positive: Any = None,
    classes: Sequence[Any] = (),
    weights: ArrayLike | None = None,
) -> Confusion:
    """Cross predicted labels with true ones.

    Parameters
    ----------
    truth : array-like of shape (n_rows,)
        The true labels.
    predicted : array-like of shape (n_rows,)
        The predicted labels, matched by position.
    positive : label, optional
        Of two classes the default is 1, true or yes where they are such a pair, else the rarer. Of many,
        it is set against the rest.
    classes : sequence, optional
        The order of the classes, with any that have no rows.
    weights : array-like of shape (n_rows,), optional
        Sampling weights: how many cases of the population each row stands for.

    Returns
    -------
    Confusion
        The `matrix`, and the figures that R's caret prints.

    Examples
    --------
    >>> foldwise.metrics.confusion(truth=[0, 0, 1, 1], predicted=[0, 1, 1, 1]).specificity
    0.5
    """
    actual, known = read_labels(truth, "truth", list(classes))
    called, every = read_labels(predicted, "predicted", known, len(actual))
    if len(every) > MAX_CLASSES or (len(known) > 1 and called.min() >= len(known)):
        raise InputError(
            f"truth and predicted must be labels of the same few classes. truth has {quoted(known, 4)}; "
            f"predicted has {quoted((every[k] for k in np.unique(called)), 4)}."
        )
    if len(every) == 1 and positive is not None and find_label(positive, every) is None:
        every.append(positive)
    task = read_task(every, positive, actual)
    mass, actual, called = read_weights(weights, actual, called)
    return confusion_of(Outcome(actual, task, mass), called, every)
