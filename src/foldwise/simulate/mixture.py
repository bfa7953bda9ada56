"""Classes drawn from Gaussians, so that the best possible classifier is known."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from foldwise.core.errors import InputError, check_whole
from foldwise.core.formatting import quoted

_NODES = 2**16  # for each Gaussian; in a few dimensions the integrals are then good to about 1e-5


def _numbers(name: str, given: ArrayLike) -> np.ndarray:
    try:
        values = np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from error
    if not np.isfinite(values).all():
        raise InputError(f"{name} must have no missing or infinite value.")
    return values


def _roots(covariances: ArrayLike | None, n_parts: int, n_columns: int) -> np.ndarray:
    """Return a Cholesky factor for each Gaussian."""
    square = (n_columns, n_columns)
    given = np.eye(n_columns) if covariances is None else _numbers("covariances", covariances)
    if given.shape not in (square, (n_parts, *square)):
        raise InputError(f"covariances must have shape {square} or {(n_parts, *square)}; got {given.shape}.")
    if not np.allclose(given, given.swapaxes(-1, -2), atol=0) or np.linalg.eigvalsh(given).min() <= 0:
        raise InputError("Each covariance must be symmetric and positive definite.")
    return np.broadcast_to(np.linalg.cholesky(given), (n_parts, *square))


class Mixture:
    """A classification problem with a known posterior. It predicts too, as the Bayes classifier.

    Parameters
    ----------
    means : array of shape (n_gaussians, n_columns)
        Each Gaussian's centre.
    covariances : array of shape (n_columns, n_columns), or one for each Gaussian
        The default is the identity.
    weights : array of shape (n_gaussians,)
        Each Gaussian's proportion of the rows, in any unit. The default is equal parts.
    labels : sequence of length n_gaussians
        Each Gaussian's class; several may share one. The default is 0, 1, 2 and so on.
    noise : int
        The number of further standard normal columns, which say nothing of the class.

    Attributes
    ----------
    classes_ : ndarray
        The distinct labels, sorted.
    columns : list of str
        `x1`, `x2` and so on, and then `noise1`, `noise2` and so on.

    Examples
    --------
    >>> foldwise.simulate.Mixture([[0, 0], [2, 2]], noise=1).sample(5).columns.tolist()
    ['x1', 'x2', 'noise1', 'y']
    """

    def __init__(
        self,
        means: ArrayLike,
        covariances: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        labels: Sequence[Any] | None = None,
        noise: int = 0,
    ) -> None:
        self._means = _numbers("means", means)
        if self._means.ndim != 2 or not self._means.size:
            raise InputError(f"means must have a row for each Gaussian; got shape {self._means.shape}.")
        n_parts, n_columns = self._means.shape
        self._roots = _roots(covariances, n_parts, n_columns)
        proba = np.ones(n_parts) if weights is None else _numbers("weights", weights)
        if proba.shape != (n_parts,) or proba.min() <= 0:
            raise InputError(f"weights must be {n_parts} positive numbers; got {weights!r}.")
        self._weights = proba / proba.sum()
        self.classes_, self._classes = np.unique(
            range(n_parts) if labels is None else labels, return_inverse=True
        )
        if self._classes.shape != (n_parts,) or len(self.classes_) < 2:
            raise InputError(f"Give one label for each mean, and at least two classes; got {labels!r}.")
        self._informative = [f"x{j + 1}" for j in range(n_columns)]
        self.columns = self._informative + [f"noise{j + 1}" for j in range(check_whole("noise", noise, 0))]

    def sample(self, rows: int, seed: int = 0) -> pd.DataFrame:
        """Draw rows, with their class in `y`. The number of noise columns changes no other column."""
        rng = np.random.default_rng(check_whole("seed", seed, 0))
        parts = rng.choice(len(self._weights), check_whole("rows", rows, 1), p=self._weights)
        x = rng.normal(size=(len(self.columns), rows)).T
        signal = x[:, : len(self._informative)]
        for part, (mean, root) in enumerate(zip(self._means, self._roots, strict=True)):
            signal[parts == part] = mean + signal[parts == part] @ root.T
        return pd.DataFrame(x, columns=self.columns).assign(y=self.classes_[self._classes[parts]])

    def predict_proba(self, data: Any) -> np.ndarray:
        """Return the true posterior of `classes_`, for a frame or for an array in the order of `columns`."""
        if hasattr(data, "columns"):
            if absent := [name for name in self._informative if name not in data.columns]:
                raise InputError(f"The data has no column {quoted(absent)}.")
            return self._posterior(_numbers("The data", data[self._informative]))
        x = _numbers("The data", data)
        if x.shape[1:] != (len(self.columns),):
            raise InputError(f"The data must have shape (rows, {len(self.columns)}); got {x.shape}.")
        return self._posterior(x[:, : len(self._informative)])

    def predict(self, data: Any) -> np.ndarray:
        """Return the most probable class."""
        return self.classes_[self.predict_proba(data).argmax(axis=1)]

    def _posterior(self, x: np.ndarray) -> np.ndarray:
        logs = [
            np.log(weight)
            - np.log(root.diagonal()).sum()
            - (solve_triangular(root, (x - mean).T, lower=True) ** 2).sum(axis=0) / 2
            for weight, mean, root in zip(self._weights, self._means, self._roots, strict=True)
        ]
        return softmax(logs, axis=0).T @ np.eye(len(self.classes_))[self._classes]

    @cached_property
    def _errors(self) -> np.ndarray:
        """Integrate the Bayes error and the limiting error of 1-NN over a fixed Sobol sequence."""
        sobol = qmc.Sobol(len(self._informative), rng=0)
        nodes = ndtri(sobol.random(_NODES) + 0.5**31)  # no node may be 0
        proba = (
            self._posterior(m + nodes @ root.T) for m, root in zip(self._means, self._roots, strict=True)
        )
        return 1 - self._weights @ [[p.max(axis=1).mean(), (p**2).sum(axis=1).mean()] for p in proba]

    @property
    def bayes_error(self) -> float:
        """The lowest error rate that any classifier can have."""
        return float(self._errors[0])

    @property
    def nearest_neighbor_error(self) -> float:
        """The error rate that 1-NN tends to as its training rows grow without end."""
        return float(self._errors[1])

    @property
    def cover_hart_band(self) -> tuple[float, float]:
        """Cover and Hart's bounds on `nearest_neighbor_error`, from the Bayes error alone."""
        best, n_classes = self.bayes_error, len(self.classes_)
        return best, best * (2 - best * n_classes / (n_classes - 1))

    def error(self, model: Any, rows: int = 20_000, seed: int = 2**32) -> float:
        """Return the error rate on new rows of anything whose `predict` takes a frame of `columns`.

        It is the Bayes error plus the posterior that the model's labels give up, averaged over `rows`.
        That is far steadier than counting mistakes, and never below the Bayes error. The default seed is
        not one that a training sample is likely to have.
        """
        new = self.sample(rows, seed)[self.columns]
        predicted = np.asarray(model.predict(new))
        places = pd.Index(self.classes_).get_indexer(predicted)
        if (places < 0).any():
            raise InputError(
                f"The model predicts {quoted(pd.unique(predicted[places < 0]))}, but the classes are "
                f"{quoted(self.classes_)}."
            )
        proba = self.predict_proba(new)
        return self.bayes_error + float((proba.max(axis=1) - proba[np.arange(rows), places]).mean())


def two_gaussians() -> Mixture:
    """Two columns with unequal covariances, and so a curved boundary. The Bayes error is 0.100.

    Returns
    -------
    Mixture

    Examples
    --------
    >>> round(foldwise.simulate.two_gaussians().bayes_error, 2)
    0.1
    """
    covariances = [[[1.0, 0.35], [0.35, 0.9]], [[1.2, -0.3], [-0.3, 0.7]]]
    return Mixture([[-1.0, -0.6], [1.1, 0.7]], covariances, [0.45, 0.55])


def one_dimension(shift: float = 1.5) -> Mixture:
    """Two unit normals, `shift` apart. The Bayes error is Φ(-shift / 2), which is 0.2266 by default.

    Parameters
    ----------
    shift : float
        The distance between the classes' means on a column, in standard deviations.

    Returns
    -------
    Mixture

    Examples
    --------
    >>> round(foldwise.simulate.one_dimension().bayes_error, 2)
    0.23
    """
    return Mixture([[0.0], [shift]])


def noise_dimensions(noise: int, shift: float = 1.6) -> Mixture:
    """Two columns on which the classes lie `shift` apart, and `noise` columns on which they do not.

    Parameters
    ----------
    noise : int
        The number of columns that say nothing of the class.
    shift : float
        The distance between the classes' means on a column, in standard deviations.

    Returns
    -------
    Mixture

    Examples
    --------
    >>> round(foldwise.simulate.noise_dimensions(10).bayes_error, 2)
    0.13
    """
    return Mixture([[0.0, 0.0], [shift, shift]], noise=noise)


def dependent_features(correlation: float, columns: int = 2, shift: float = 1.1) -> Mixture:
    """Columns that each part the classes by `shift`, with one `correlation` between them in each class.

    Near 1 they are copies of one measurement, which naive Bayes counts again and again.

    Parameters
    ----------
    correlation : float
        Between any two columns, within a class.
    columns : int
        The number of features.
    shift : float
        The distance between the classes' means on a column, in standard deviations.

    Returns
    -------
    Mixture

    Examples
    --------
    >>> round(foldwise.simulate.dependent_features(0.9).bayes_error, 2)
    0.29
    """
    lowest = -1 / max(check_whole("columns", columns, 1) - 1, 1)
    if not lowest < correlation < 1:
        raise InputError(f"correlation must lie above {lowest:.3g} and below 1; got {correlation!r}.")
    covariance = np.where(np.eye(columns), 1.0, correlation)
    return Mixture([[0.0] * columns, [shift] * columns], covariance)
