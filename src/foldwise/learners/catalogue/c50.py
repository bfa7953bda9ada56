"""C5.0 as a tree, as rules, and boosted."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np

from foldwise.core.task import Classification, Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner
from foldwise.models.trees.c50.fitting import Settings, fit_c50, tree_builder
from foldwise.models.trees.c50.predictor import Committee


class C50(Learner):
    """One tree, grown once and pruned at every confidence factor."""

    name = "c50"
    title = "C5.0 tree"
    complexity = 8
    weighting = "balanced"
    verbatim = readable = True
    task = Classification
    parameters: tuple[str, ...] = ("confidence_factor", "min_cases", "winnow", "global_pruning")
    along: tuple[str, ...] = ("confidence_factor",)
    defaults: ClassVar[Settings] = Settings()
    max_rows = 250_000
    pipeline = staticmethod(pipelines.readable)

    def candidates(self, problem: Problem) -> list[Candidate]:
        return [{"confidence_factor": cf, **pipelines.shortlist(problem)} for cf in (0.05, 0.25, 0.75)]

    def calibrations(self, candidate: Candidate) -> tuple[str, ...]:
        """A row may draw on several leaves or rules, so a calibration could not be printed on each."""
        return ("none",) if self.verbatim else super().calibrations(candidate)

    def settings(self, candidate: Candidate) -> Settings:
        """Return the learner's defaults with a candidate's values in their place."""
        stated = {field.name: candidate[field.name] for field in fields(Settings) if field.name in candidate}
        return replace(self.defaults, **stated)

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> Committee:
        settings = self.settings(candidate)
        return fit_c50(tree_builder(x, outcome, settings, context.seed), settings)

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        each = [self.settings(candidate) for candidate in candidates]
        if each[0].winnow:  # which columns stay depends on the pruning, so no tree is shared
            return super().path(x, outcome, new, candidates, context)
        builder = tree_builder(x, outcome, each[0])
        nodes = builder.grow(each[0])
        members = [builder.member(nodes, settings) for settings in each]
        return np.stack([Committee((member,), builder.costs).scores(new) for member in members])


class C50Rules(C50):
    """A tree's paths, simplified and thinned into voting rules."""

    name = "c50_rules"
    title = "C5.0 rules"
    complexity = 9
    defaults = Settings(rules=True)
    max_rows = 100_000

    def candidates(self, problem: Problem) -> list[Candidate]:
        return [pipelines.shortlist(problem)]


class C50Boost(C50):
    """Boosted trees. The longest run scores every number of trials."""

    name = "c50_boost"
    title = "Boosted C5.0"
    complexity = 13
    verbatim = readable = False
    parameters = (*C50.parameters, "trials", "rules", "early_stopping")
    along = ("trials",)
    defaults = Settings(trials=10)
    max_rows = 100_000
    pipeline = staticmethod(pipelines.native)

    def candidates(self, problem: Problem) -> list[Candidate]:
        return [{"trials": trials, **pipelines.shortlist(problem)} for trials in (5, 10)]

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        trials = [self.settings(candidate).trials for candidate in candidates]
        longest = self.fit(x, outcome, {**candidates[0], "trials": max(trials)}, context)
        return longest.staged_scores(new, trials)


LEARNERS = [C50(), C50Rules(), C50Boost()]
