"""The additive model."""

from foldwise.core.table import Table
from foldwise.core.task import Outcome
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.learner import Context, Learner
from foldwise.models.linear.additive import fit_additive
from foldwise.models.linear.curves import Additive
from foldwise.models.linear.profile import likelihood_of
from foldwise.models.link import named_link

_MAX_COLUMNS = 100
_MAX_CELLS = 30_000_000


class AdditiveModel(Learner):
    """Penalised splines. Each fit sets their smoothness for itself, so there is nothing to tune."""

    name = "additive"
    title = "Additive model"
    survival_title, ordinal_title = "Cox regression with splines", "Proportional odds with splines"
    ordering = "cumulative"
    own_hazard = True
    readable = True
    complexity = 9.5
    weighting = "direct"
    class_limit = 12, "each class needs curves of its own"
    parameters = ("link",)
    pipeline = staticmethod(pipelines.readable)

    def row_limit(self, problem: Problem) -> int:
        return max(20_000, round(_MAX_CELLS // (problem.width + min(12 * len(problem.columns), 400) + 1), -3))

    def candidates(self, problem: Problem) -> list[Candidate]:
        most = min(_MAX_COLUMNS, max(problem.rows // 10, 30))
        wide = len(problem.columns) > most and not (problem.options.screen or problem.options.components)
        return [{"screen": most} if wide else {}]

    def log_candidates(self, problem: Problem) -> list[Candidate]:
        return [{**candidate, "link": "log"} for candidate in self.candidates(problem)]

    def calibrations(self, candidate: Candidate) -> tuple[str, ...]:
        return ("none", "platt")  # which folds into the curves

    def fit(self, x: Table, outcome: Outcome, candidate: Candidate, context: Context) -> Additive:
        return fit_additive(x, likelihood_of(outcome, named_link(candidate.get("link"), outcome)))


LEARNERS = [AdditiveModel()]
