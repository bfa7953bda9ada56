"""Audit a table for leakage, tune every classical learner on the same folds, and say which is best."""

from foldwise.core.errors import FoldwiseError, FoldwiseWarning, InputError
from foldwise.version import __version__

# Imported on first use, so that `--help` and `predict` start quickly.
lazy from foldwise import explain, metrics, models, plots, simulate  # noqa: F401
lazy from foldwise.learners.load import load
lazy from foldwise.learners.model import Model
lazy from foldwise.study.audit import audit
lazy from foldwise.study.compare import compare
lazy from foldwise.study.evaluate import evaluate
lazy from foldwise.study.study import Study
lazy from foldwise.study.validate import validate
lazy from foldwise.study.validation import Validation

__all__ = [
    "FoldwiseError",
    "FoldwiseWarning",
    "InputError",
    "Model",
    "Study",
    "Validation",
    "__version__",
    "audit",
    "compare",
    "evaluate",
    "load",
    "validate",
]
