"""Conformal intervals and sets, from predictions of rows that a model did not see."""
