"""Standard two-class problems. Their settings follow chapter 5 of Dinov's *Data Science and Predictive
Analytics*."""

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.validation import check_whole
from foldwise.simulate.mixture import Mixture


def two_gaussians() -> Mixture:
    """Two columns with unequal covariances, and so a curved boundary. The Bayes error is 0.100."""
    covariances = [[[1.0, 0.35], [0.35, 0.9]], [[1.2, -0.3], [-0.3, 0.7]]]
    return Mixture([[-1.0, -0.6], [1.1, 0.7]], covariances, [0.45, 0.55])


def one_dimension(shift: float = 1.5) -> Mixture:
    """Two unit normals, `shift` apart. The Bayes error is Φ(-shift / 2), which is 0.2266 by default."""
    return Mixture([[0.0], [shift]])


def noise_dimensions(noise: int, shift: float = 1.6) -> Mixture:
    """Two columns on which the classes lie `shift` apart, and `noise` columns on which they do not."""
    return Mixture([[0.0, 0.0], [shift, shift]], noise=noise)


def dependent_features(correlation: float, columns: int = 2, shift: float = 1.1) -> Mixture:
    """Columns that each part the classes by `shift`, with one `correlation` between them in each class.

    Near 1 they are copies of one measurement, which naive Bayes counts again and again.
    """
    lowest = -1 / max(check_whole("columns", columns, 1) - 1, 1)
    if not lowest < correlation < 1:
        raise InputError(f"correlation must lie above {lowest:.3g} and below 1; got {correlation!r}.")
    covariance = np.where(np.eye(columns), 1.0, correlation)
    return Mixture([[0.0] * columns, [shift] * columns], covariance)
