"""The random forest, and extra trees."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np

from foldwise.core.survival import Survival
from foldwise.core.task import Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner, grid
from foldwise.models.trees.bins import Bin, Binned
from foldwise.models.trees.forest.forest import Forest, fit_forest, score_node_sizes
from foldwise.models.trees.forest.growth import Settings

_MAX_LEAVES = 20_000  # about, in one tree: this bounds a model's size on a long table
_MAX_OUTPUTS = 170_000  # over all its leaves, which does the same where there are many classes


def _node_sizes(problem: Problem) -> list[int]:
    """Return the sizes to try, the largest first. A hazard takes more rows to estimate than a mean does."""
    least = max(2, problem.rows // min(_MAX_LEAVES, _MAX_OUTPUTS // problem.task.n_outputs))
    larger, smallest = [64 * least, 16 * least, 5 * least], least
    if isinstance(problem.task, Survival):
        larger, smallest = [128 * least, 40 * least], min(16 * least, max(problem.rows // 3, 2))
    return [*(size for size in larger if 5 * size <= problem.rows), smallest]


class RandomForest(Learner):
    """A narrow and a wide `max_features`, each scored at several node sizes from one growth."""

    name = "forest"
    title = "Random forest"
    survival_title = "Survival forest"
    complexity = 14
    weighting = "balanced"
    parameters = tuple(field.name for field in fields(Settings))
    along = ("min_samples_split",)
    defaults: ClassVar[dict[str, Any]] = {"n_estimators": 200}
    wide_fraction = 0.4
    n_widths = 2

    def candidates(self, problem: Problem) -> list[Candidate]:
        columns = problem.width if any(c.kind == "text" for c in problem.columns) else len(problem.columns)
        root = Settings().n_features(columns)
        wide = min(max(round(self.wide_fraction * columns), root + 1), 4 * root)
        features = ["sqrt", wide][-self.n_widths :] if root < wide <= columns else ["sqrt"]
        trees = 128 if problem.rows <= 2_500 else 96
        return grid(
            {"n_estimators": [trees], "max_features": features, "min_samples_split": _node_sizes(problem)}
        )

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        return (*pipelines.native(problem, candidate), Bin())

    def settings(self, candidate: Candidate) -> Settings:
        """Return a candidate's settings, with the defaults filled in."""
        return Settings(**self.defaults | {k: v for k, v in candidate.items() if k in self.parameters})

    def fit(self, x: Binned, outcome: Outcome, candidate: Candidate, context: Context) -> Forest:
        return fit_forest(x, outcome, self.settings(candidate), context.seed, context.jobs)

    def path(
        self, x: Binned, outcome: Outcome, new: Binned, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        sizes = [self.settings(candidate).min_samples_split for candidate in candidates]
        return score_node_sizes(x, outcome, new, self.settings(candidates[0]), sizes, context.seed)


class ExtraTrees(RandomForest):
    """Random cuts, on all the rows (Geurts, Ernst and Wehenkel, 2006)."""

    name = "extra_trees"
    title = "Extra trees"
    survival_title = "Extra survival trees"
    complexity = 15
    defaults: ClassVar[dict[str, Any]] = {"n_estimators": 200, "splitter": "random", "bootstrap": False}
    wide_fraction = 0.5
    n_widths = 1


LEARNERS = [RandomForest(), ExtraTrees()]
