"""Plotly figures of a study, a model or an explanation. The report is made of these same figures."""

from foldwise.plots.calibrating import calibration
from foldwise.plots.comparing import differences, fold_boxes, fold_densities, fold_scatter, intervals
from foldwise.plots.curves import curve
from foldwise.plots.effects import coefficients, dependence, importance
from foldwise.plots.outcomes import class_counts, confusion, predicted_observed, residuals
from foldwise.plots.posteriors import posterior, posterior_surface
from foldwise.plots.probabilities import decision_curve, precision_recall, roc, thresholds
from foldwise.plots.reasons import reasons
from foldwise.plots.refits import instability, learning_curve
from foldwise.plots.saving import save
from foldwise.plots.survival import kaplan_meier, proportional_hazards
from foldwise.plots.targeting import gains, lift
from foldwise.plots.trees import sankey, tree
from foldwise.plots.tuning_curves import out_of_bag, tuning
from foldwise.plots.validating import shift, subgroups
from foldwise.plots.words import terms, word_cloud

__all__ = [
    "calibration",
    "class_counts",
    "coefficients",
    "confusion",
    "curve",
    "decision_curve",
    "dependence",
    "differences",
    "fold_boxes",
    "fold_densities",
    "fold_scatter",
    "gains",
    "importance",
    "instability",
    "intervals",
    "kaplan_meier",
    "learning_curve",
    "lift",
    "out_of_bag",
    "posterior",
    "posterior_surface",
    "precision_recall",
    "predicted_observed",
    "proportional_hazards",
    "reasons",
    "residuals",
    "roc",
    "sankey",
    "save",
    "shift",
    "subgroups",
    "terms",
    "thresholds",
    "tree",
    "tuning",
    "word_cloud",
]
