"""Measures of how mixed a node's classes are, and of what a split gains."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.core.errors import InputError


def _counts(counts: Any, dimensions: int) -> np.ndarray:
    wanted = "one count a class" if dimensions == 1 else "one row a branch and one column a class"
    try:
        array = np.asarray(counts, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError(f"Give {wanted}, as numbers; got {counts!r}.") from None
    if array.ndim != dimensions:
        raise InputError(f"Give {wanted}; got an array of shape {array.shape}.")
    if not np.isfinite(array).all() or (array < 0).any() or not array.any():
        raise InputError(f"Counts must be finite, not negative, and not all zero; got {array.tolist()}.")
    return array


def _shares(counts: Any) -> np.ndarray:
    array = _counts(counts, 1)
    return array[array > 0] / array.sum()


def entropy(counts: Any) -> float:
    """Return the entropy in bits of a node with these class counts, or proportions.

    Parameters
    ----------
    counts : array-like of shape (n_classes,)
        The rows of each class, or their proportions.

    Returns
    -------
    float

    Examples
    --------
    >>> foldwise.models.entropy([5, 5])
    1.0
    """
    proba = _shares(counts)
    return float(proba @ np.log2(1 / proba))


def gini(counts: Any) -> float:
    """Return the chance that two rows drawn from a node, with replacement, differ in class.

    Parameters
    ----------
    counts : array-like of shape (n_classes,)
        The rows of each class, or their proportions.

    Returns
    -------
    float

    Examples
    --------
    >>> foldwise.models.gini([5, 5])
    0.5
    """
    proba = _shares(counts)
    return float(proba @ (1 - proba))


def misclassification_error(counts: Any) -> float:
    """Return the proportion of a node's rows that are outside its largest class.

    Parameters
    ----------
    counts : array-like of shape (n_classes,)
        The rows of each class, or their proportions.

    Returns
    -------
    float

    Examples
    --------
    >>> foldwise.models.misclassification_error([3, 1])
    0.25
    """
    return float(1 - _shares(counts).max())


def information_gain(branches: Any, impurity: Callable[[Any], float] = entropy) -> float:
    """Return how much a split lowers the impurity, with each branch weighted by its proportion of the rows.

    Parameters
    ----------
    branches : array-like of shape (n_branches, n_classes)
        Class counts in each branch, such as `pandas.crosstab(column, classes)`.
    impurity : callable
        `entropy`, `gini` or `misclassification_error`.

    Returns
    -------
    float

    Examples
    --------
    >>> foldwise.models.information_gain([[5, 0], [0, 5]])
    1.0
    """
    counts = _counts(branches, 2)
    after = sum(branch.sum() * impurity(branch) for branch in counts if branch.any()) / counts.sum()
    return max(float(impurity(counts.sum(axis=0)) - after), 0.0)


def gain_ratio(branches: Any) -> float:
    """Return the information gain over the entropy of the branch sizes, or 0 if one branch has every row.

    Parameters
    ----------
    branches : array-like of shape (n_branches, n_classes)
        Class counts in each branch.

    Returns
    -------
    float

    Examples
    --------
    >>> foldwise.models.gain_ratio([[2, 0], [2, 0], [0, 2], [0, 2]])
    0.5
    """
    spread = entropy(_counts(branches, 2).sum(axis=1))
    return information_gain(branches) / spread if spread else 0.0
