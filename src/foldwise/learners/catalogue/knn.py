"""k nearest neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.task import Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.learners.learner import Context, Learner
from foldwise.models.neighbors.predictor import Neighbors
from foldwise.models.neighbors.scaling import Scale
from foldwise.models.neighbors.spaces import TABLE_METRICS

_KS = (301, 201, 135, 91, 61, 41, 29, 21, 15, 11, 7, 5, 3, 1)
_DEFAULT_K = 5
_MAX_TEXTS = 10_000  # past this, comparing every two rows' terms would swamp the study
_CELLS = 3_000_000  # each prediction reads every cell of the training rows
_PAIRS = 6_000_000_000  # and a longer table has more rows to predict


def _k(candidate: Candidate) -> int:
    return candidate.get("n_neighbors", _DEFAULT_K)


class NearestNeighbors(Learner):
    """Euclidean distance on standardised columns, or the cosine of terms, for every k from one search."""

    name = "knn"
    title = "Nearest neighbours"
    complexity = 11
    weighting = "balanced"
    parameters = ("n_neighbors", "weights", "metric", "p", "scale")
    along = ("n_neighbors",)
    holds_rows = True

    def row_limit(self, problem: Problem) -> int:
        return max(10_000, round(min(_CELLS // (problem.width + 20), _PAIRS // problem.rows), -3))

    def candidates(self, problem: Problem) -> list[Candidate]:
        # An inner fit has some 0.6 of the rows, and a vote of over half of those is hardly local.
        ks = [k for k in _KS if k <= max(3, 0.35 * problem.rows)]
        spaces = pipelines.reductions(problem)
        if problem.has_text and problem.rows <= _MAX_TEXTS:
            only_text = all(column.kind == "text" for column in problem.columns)
            spaces = [*([] if only_text else spaces), {"metric": "cosine"}]
        return [{**space, "n_neighbors": k} for space in spaces for k in ks]

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        metric, scale = candidate.get("metric"), candidate.get("scale", "standard")
        if metric in TABLE_METRICS:
            return pipelines.native(problem, candidate)
        if scale != "standard":
            return (*pipelines.native(problem, candidate), Scale(scale))
        return (pipelines.linear if metric == "cosine" else pipelines.dense)(problem, candidate)

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> Neighbors:
        settings = {name: candidate[name] for name in ("weights", "metric", "p") if name in candidate}
        return Neighbors.fit(x, outcome, _k(candidate), **settings)

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        return self.fit(x, outcome, candidates[0], context).path(new, [_k(c) for c in candidates])

    def remarks(self, chosen: Candidate, candidates: Sequence[Candidate]) -> list[str]:
        k, ks = _k(chosen), sorted({_k(candidate) for candidate in candidates})
        if len(ks) == 1 or k == 1 or ks[0] < k < ks[-1]:
            return []
        edge, beyond = ("largest", "larger") if k == ks[-1] else ("smallest", "smaller")
        return [
            f"The best k for nearest neighbours, {k}, is the {edge} that was tried, so a {beyond} one may "
            "do better. Set others with `grids`."
        ]


LEARNERS = [NearestNeighbors()]
