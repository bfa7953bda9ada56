"""The settings that CART and ctree share, and their checks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from foldwise.core.errors import check_whole

_MAX_EXACT_LEVELS = 24
_STUDY_EXACT_LEVELS = 10  # a study fits dozens of trees


@dataclass(frozen=True)
class TreeSettings:
    """Limits on growth. The estimators describe them."""

    min_samples_split: int = 20
    min_samples_leaf: int | None = None
    max_depth: int | None = None
    max_surrogates: int = 0
    exact_levels: int = 16

    def __post_init__(self) -> None:
        check_whole("min_samples_split", self.min_samples_split, 1)
        check_whole("max_surrogates", self.max_surrogates, 0)
        check_whole("exact_levels", self.exact_levels, 0, _MAX_EXACT_LEVELS)
        if self.min_samples_leaf is not None:
            check_whole("min_samples_leaf", self.min_samples_leaf, 1)
        if self.max_depth is not None:
            check_whole("max_depth", self.max_depth, 0)

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        """Take the settings out of an estimator's parameters, or a candidate, which may hold others too."""
        return cls(**{f.name: parameters[f.name] for f in fields(cls) if f.name in parameters})

    @classmethod
    def in_study(cls, candidate: Mapping[str, Any]) -> Self:
        """Return the settings of a study's candidate."""
        return cls.of({"exact_levels": _STUDY_EXACT_LEVELS, **candidate})

    @staticmethod
    def tunable(*own: str) -> tuple[str, ...]:
        """Return the names that `grids` may use: a learner's own, and those that all share."""
        return (*own, *(f.name for f in fields(TreeSettings)))

    @property
    def least_leaf(self) -> int:
        """The fewest rows in a leaf: by default, a third of the fewest that may be split."""
        return self.min_samples_leaf or max(1, round(self.min_samples_split / 3))

    @property
    def deepest(self) -> float:
        """The greatest depth of a leaf."""
        return math.inf if self.max_depth is None else self.max_depth
