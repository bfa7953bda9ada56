"""Scores, intervals, curves, calibration and thresholds: arrays in, numbers out.

The functions take keywords only, so truth and prediction cannot be swapped.
"""

lazy from foldwise.metrics.censored import survival
lazy from foldwise.metrics.confusion_matrix import confusion
lazy from foldwise.metrics.curves import decision_curve, precision_recall, roc, roc_test, threshold_table
lazy from foldwise.metrics.lift import gains
lazy from foldwise.metrics.reliability import brier, calibration, log_loss, regression
lazy from foldwise.metrics.riley import sample_size

__all__ = [
    "brier",
    "calibration",
    "confusion",
    "decision_curve",
    "gains",
    "log_loss",
    "precision_recall",
    "regression",
    "roc",
    "roc_test",
    "sample_size",
    "survival",
    "threshold_table",
]
