"""The study that a page is about."""

from collections.abc import Mapping
from dataclasses import dataclass

from foldwise.learners.model import Model
from foldwise.models.trees.forest.forest import Forest
from foldwise.tuning.results import Results

_FEW_CELLS = 25_000


@dataclass(frozen=True)
class ReportContext:
    """A study's results and models, which is all that the figures need of it."""

    results: Results
    models: Mapping[str, Model]

    def affords(self, learner: str) -> bool:
        """Say whether the page may use a learner's final model.

        Where the study fitted each learner only once, fitting it again would double its cost. So would
        fitting one that trailed, which is worth it only on a small table or for a model that can be read.
        """
        results = self.results
        if learner not in results.tunings:
            return False
        if learner == results.selected.learner or results.final_check is not None:
            return True
        cells = results.problem.rows * (len(results.problem.columns) + results.task.n_outputs)
        cheap = results.tunings[learner].spec.learner.readable or cells <= _FEW_CELLS
        return results.design.kind != "single" and (cheap or learner not in results.trailed)

    def has_bags(self, learner: str) -> bool:
        """Say whether a learner's final model is a forest with rows out of bag."""
        forest = self.models[learner].members[0].fitted.predictor
        return isinstance(forest, Forest) and forest.oob_curve is not None

    def title(self, learner: str) -> str:
        """Return a learner's name in words."""
        tuned = self.results.tunings.get(learner)
        return "Blend of learners" if tuned is None else tuned.spec.learner.title_for(self.results.task)
