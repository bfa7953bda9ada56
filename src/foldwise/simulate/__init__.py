"""Problems whose truth is known: Gaussian classes, censored times, and noise with a leak in it."""

from foldwise.simulate.leaks import (
    LEAKS,
    copied_rows,
    cut_target,
    filled_for_positives,
    label_in_text,
    pure_noise,
    repeated_subjects,
    two_cohorts,
)
from foldwise.simulate.mixture import (
    Mixture,
    dependent_features,
    noise_dimensions,
    one_dimension,
    two_gaussians,
)
from foldwise.simulate.times import censored_times

__all__ = [
    "LEAKS",
    "Mixture",
    "censored_times",
    "copied_rows",
    "cut_target",
    "dependent_features",
    "filled_for_positives",
    "label_in_text",
    "noise_dimensions",
    "one_dimension",
    "pure_noise",
    "repeated_subjects",
    "two_cohorts",
    "two_gaussians",
]
