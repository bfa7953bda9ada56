"""Shapley values of a model's output, on the user's own columns."""
