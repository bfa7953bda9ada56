"""Gradient boosting of symmetric trees, in which all the nodes of a level share one split."""
