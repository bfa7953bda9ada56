"""What a catalogue entry says about its learner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, Literal

import numpy as np

from foldwise.core.survival import Survival
from foldwise.core.task import Ordinal, Outcome, Task
from foldwise.features import pipelines
from foldwise.features.pipelines import Candidate, Problem
from foldwise.features.transformers import Transformer
from foldwise.models.predictor import Predictor
lazy from foldwise.metrics.scoring import Metric

# How a learner takes sampling weights. "direct" and "balanced" ones read `outcome.weights` as counts of rows.
# "balanced" scales them within each class, so that a class that was oversampled keeps its evidence, and the
# scores are then corrected to the population's priors. "resampled" draws rows in proportion to those.
Weighting = Literal["direct", "balanced", "resampled"]
# How it takes ordered classes: as "classes", whose order it may use; as "numbers", by its regression and
# then a calibration; or by "cumulative" logits, which a calibration would spoil.
Ordering = Literal["classes", "numbers", "cumulative"]


@dataclass(frozen=True, eq=False)
class Context:
    """The seed of a fit, and the threads that it may use. The threads must not change its result.

    `no_inference` says why textbook standard errors would be too small for these rows, if they would.
    `subjects` are the rows', where several rows may have one.
    """

    seed: int = 0
    jobs: int = 1
    no_inference: str | None = None
    subjects: np.ndarray | None = None


class Learner:
    """A learner's features, candidates and path.

    A candidate is a dict of JSON values under the estimator's parameter names; a name that is left out
    takes the learner's default. `fit` and `path` see only classes that are present, and at least two.
    """

    name: str
    title: str
    survival_title: ClassVar[str | None] = None  # its title for a time to an event, if it models censoring
    ordinal_title: ClassVar[str | None] = None  # its title for ordered classes, if it has another
    own_hazard: ClassVar[bool] = False  # True if its training rows give a true scale and baseline hazard
    tries_horizon: bool = False  # True if it is also tried with follow-up that ends at the horizon
    ordering: Ordering = "classes"
    complexity: float  # `select="simplest"` prefers the lower
    task: type[Task] = Task  # the kind that it takes
    weighting: Weighting = "resampled"
    is_baseline: ClassVar[bool] = False  # True for the one that every study runs, and sets the others against
    always_finalist: bool = False  # True if it gets all the rows of a long table, however it did on a sample
    readable: bool = False  # True if the report shows its model, though it is not selected
    parameters: tuple[str, ...] = ()  # the names that `grids` may use
    max_rows: ClassVar[int | None] = None  # see `row_limit`
    class_limit: ClassVar[tuple[int, str] | None] = None  # the most that it affords by default, and why
    along: tuple[str, ...] = ()  # the parameters for whose every value one fit answers
    probabilistic: bool = True  # False if the scores mean nothing until they are calibrated
    overconfident: ClassVar[bool] = False  # True if candidates are to be judged as if they were calibrated
    verbatim: ClassVar[bool] = False  # True if calibration must not change the labels that it prints
    holds_rows: ClassVar[bool] = False  # True if training rows can be read back from its model

    def unsuitable(self, problem: Problem) -> str | None:
        """Say why the learner cannot run, if it cannot."""
        if isinstance(problem.task, Survival) and not self.survival_title:
            return "it does not model censoring"
        suits = isinstance(problem.task, self.task) or self.takes_numbers(problem.task)
        return None if suits else f"it needs {self.task.requirement}"

    def title_for(self, task: Task) -> str:
        """Return its name in words."""
        titles: dict[type, str | None] = {Survival: self.survival_title, Ordinal: self.ordinal_title}
        return titles.get(type(task)) or self.title

    def takes_numbers(self, task: Task) -> bool:
        """Say whether it is fitted to class numbers, as if they were a numeric target."""
        return self.ordering == "numbers" and isinstance(task, Ordinal)

    def gives_probabilities(self, task: Task) -> bool:
        """Say whether its scores can be taken at their word, with no calibration."""
        return self.probabilistic and not self.takes_numbers(task)

    def too_costly(self, problem: Problem) -> str | None:
        """Say why the learner would swamp the study, if so. Naming it in `learners` overrides this."""
        classes = problem.task.n_contrasts + 1 if self.ordering == "cumulative" else problem.task.n_classes
        if self.class_limit is None or classes <= self.class_limit[0]:
            return None
        most, reason = self.class_limit
        return (
            f"{reason}, and past {most} classes it would swamp the study. "
            "Name it in learners to run it all the same"
        )

    def row_limit(self, problem: Problem) -> int | None:
        """Return the most training rows that a fit takes. Beyond that it gets a random sample."""
        return self.max_rows

    def candidates(self, problem: Problem) -> list[Candidate]:
        """Return the settings to try, the simplest first."""
        return [{}]

    def log_candidates(self, problem: Problem) -> list[Candidate]:
        """Return more settings, with a log link, for folds whose training rows have a skewed target."""
        return []

    def variants(self, problem: Problem) -> list[Candidate]:
        """Return more settings, for the folds that call for them: see `Task.suits_variants`."""
        if isinstance(problem.task, Survival):
            return [{**own, "until_horizon": True} for own in self.candidates(problem) if self.tries_horizon]
        return self.log_candidates(problem)

    def criterion(self, metric: Metric, task: Task) -> str:
        """Name the metric that chooses among the candidates, given the study's."""
        return metric.name

    def calibrations(self, candidate: Candidate) -> tuple[str, ...]:
        """Name the calibrations that a candidate may get, the simplest first."""
        return ("none", "platt", "isotonic")[not self.probabilistic :]

    def pipeline(self, problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
        """Return the pipeline that makes the `x` of `fit` and `path`."""
        return pipelines.native(problem, candidate)

    def fit(self, x: Any, outcome: Outcome, candidate: Candidate, context: Context) -> Predictor:
        """Fit one candidate."""
        raise NotImplementedError

    def path(
        self, x: Any, outcome: Outcome, new: Any, candidates: Sequence[Candidate], context: Context
    ) -> np.ndarray:
        """Return scores (n_candidates, n_new, n_outputs) for candidates that differ only `along` the path.

        They equal what `fit` would give for each. A candidate that cannot be fitted gets NaN.
        """
        return np.stack([self.fit(x, outcome, candidate, context).scores(new) for candidate in candidates])

    def remarks(self, chosen: Candidate, candidates: Sequence[Candidate]) -> list[str]:
        """Say what the user should know of the final choice, such as that it lies at the grid's edge."""
        return []


def grid(values: Mapping[str, Sequence[Any]]) -> list[Candidate]:
    """Return every combination of the values, with the last name varying fastest."""
    return [dict(zip(values, combination, strict=True)) for combination in product(*values.values())]
