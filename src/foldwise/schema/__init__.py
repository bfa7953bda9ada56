"""Cells to columns: kinds, numbers, dates, missing cells, the target, and what new data is held to."""
