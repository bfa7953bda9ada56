"""Scores, intervals, curves, calibration and thresholds: arrays in, numbers out.

The functions take keywords only, so truth and prediction cannot be swapped.
"""

lazy from foldwise.metrics.confusion_matrix import confusion
lazy from foldwise.metrics.curves import precision_recall, roc, roc_test
lazy from foldwise.metrics.reliability import brier, calibration, log_loss, regression
lazy from foldwise.metrics.thresholds import decision_curve, threshold_table

__all__ = [
    "brier",
    "calibration",
    "confusion",
    "decision_curve",
    "log_loss",
    "precision_recall",
    "regression",
    "roc",
    "roc_test",
    "threshold_table",
]
