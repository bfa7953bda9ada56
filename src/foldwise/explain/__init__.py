"""What a fitted model relies on: importance, partial dependence, telling terms, and enough rows."""

from foldwise.explain.built_in import built_in_importance
from foldwise.explain.dependence import Dependence, partial_dependence
from foldwise.explain.hazards import proportional_hazards
from foldwise.explain.held_out import study_importance
from foldwise.explain.importance import Importance, permutation_importance
from foldwise.explain.refits import Instability, instability, learning_curve
from foldwise.explain.terms import telling_terms

__all__ = [
    "Dependence",
    "Importance",
    "Instability",
    "built_in_importance",
    "instability",
    "learning_curve",
    "partial_dependence",
    "permutation_importance",
    "proportional_hazards",
    "study_importance",
    "telling_terms",
]
