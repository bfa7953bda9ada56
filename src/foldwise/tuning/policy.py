"""How the user wants choices made: the metric, the threshold or costs, and which learner to keep."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.core.options import Options
from foldwise.core.prediction import Calibration, Decision
from foldwise.core.survival import Survival
from foldwise.core.task import Binary, Ordinal, Outcome, Task
from foldwise.features.pipelines import Candidate
from foldwise.learners.learner import Learner
from foldwise.metrics.costs import task_costs
from foldwise.metrics.scoring import Metric, find_metric, metrics_for
from foldwise.metrics.thresholds import ThresholdRule, read_threshold

_TEMPERINGS = (1.0, 0.4, 0.1, 0.02)  # factors on the log scores, of which a calibration would find the best


@dataclass(frozen=True, eq=False)
class SelectionPolicy:
    """The options that concern selection, checked. With a `rule`, each choice finds its own threshold."""

    metric_name: str
    task: Task
    decision: Decision
    rule: ThresholdRule | None = None
    select: str = "best"

    @classmethod
    def of(cls, task: Task, options: Options) -> SelectionPolicy:
        """Read and check the options. A stated threshold overrides the one that costs imply."""
        costs, threshold, rule = task_costs(options.cost, task), None, None
        if options.threshold is not None:
            task.require(Binary, "threshold")
            stated = read_threshold(options.threshold)
            threshold, rule = (0.5, stated) if isinstance(stated, ThresholdRule) else (stated, None)
        decision = Decision.of(task, costs, threshold)
        return cls(find_metric(options.metric, task, costs).name, task, decision, rule, options.select)

    @cached_property
    def _suited(self) -> dict[str, Metric]:
        return metrics_for(self.task, self.decision.costs, self.decision.threshold)

    def __getstate__(self) -> dict[str, object]:
        """Leave out the metrics, whose closures cannot be pickled. A worker makes them again."""
        return {name: value for name, value in vars(self).items() if name != "_suited"}

    def find(self, name: str | None) -> Metric:
        """Return any metric that suits the task, or its default, under these costs and this threshold."""
        if name in self._suited:
            return self._suited[name]
        return find_metric(name, self.task, self.decision.costs, self.decision.threshold)

    @property
    def metric(self) -> Metric:
        """The metric that the study ranks by."""
        return self.find(self.metric_name)

    @property
    def tie_breaker(self) -> Metric:
        """A smooth loss, which tells apart what the metric cannot."""
        return self.find(self.task.loss)

    @property
    def signal_metric(self) -> Metric:
        """How well the rows are ranked: the plainest sign of signal, on which noise cannot gain."""
        return self.find(self.task.rank_metric)

    @property
    def reported(self) -> dict[str, Metric]:
        """The metrics that every leaderboard row gives."""
        return {name: m for name, m in self._suited.items() if m.routine or name == self.metric_name}

    @property
    def takes_likeliest(self) -> bool:
        """Whether a label is simply the likeliest class, with no threshold or cost to move it."""
        return self.decision.takes_likeliest and not self.rule

    def calibrations(self, learner: Learner, candidate: Candidate, weighted: bool) -> list[str]:
        """Name those that a candidate may get, the simplest first.

        A threshold or a cost needs true probabilities. So do weights, under which a few heavy rows decide
        the mean risk: its level is then always taken from held-out rows, by at least a new intercept.
        """
        own = learner.calibrations(candidate)
        if learner.takes_numbers(self.task) or (isinstance(self.task, Survival) and not learner.own_hazard):
            return ["platt"]  # its scores order the rows, and only held-out rows can give their scale
        if isinstance(self.task, Ordinal) and learner.ordering == "cumulative":
            return []
        if weighted and learner.weighting != "direct":
            own = (*own, "platt")
        elif learner.verbatim and self.takes_likeliest:
            own = ()
        methods = [method for method in self.task.calibrations if method in own]
        return [
            "intercept" if method == "none" and weighted and len(methods) > 1 else method
            for method in methods
        ]

    def criterion(self, learner: Learner) -> Metric:
        """Return the metric that picks a learner's candidate.

        Candidates are judged before calibration and before any threshold is found. Where that would
        make the metric meaningless, their ranking of the rows is judged instead.
        """
        metric, raw = (
            self.find(learner.criterion(self.metric, self.task)),
            not learner.gives_probabilities(self.task),
        )
        premature = {"probabilities": raw, "labels": bool(self.rule) or (raw and not self.takes_likeliest)}
        return self.signal_metric if premature.get(metric.reads) else metric

    def blind_to_scale(self, learner: Learner) -> bool:
        """Say whether a learner's criterion cannot see that a candidate flattens its probabilities."""
        return learner.gives_probabilities(self.task) and self.criterion(learner).reads == "ranks"

    def merits(self, learner: Learner, truth: Outcome, scores: np.ndarray) -> np.ndarray:
        """Return (n_candidates, 2), higher being better: the learner's criterion, and a tie-breaker."""
        scales = _TEMPERINGS if learner.overconfident else (1.0,)
        return np.max([self._merits(learner, truth, scale * scores) for scale in scales], axis=0)

    def _merits(self, learner: Learner, truth: Outcome, scores: np.ndarray) -> np.ndarray:
        prediction = self.decision.decide(Calibration().apply(scores))
        metrics = self.criterion(learner), self.tie_breaker
        merits = np.stack([metric.sign * metric.score(truth, prediction) for metric in metrics], axis=1)
        merits[np.isnan(merits[:, 1])] = np.nan  # a failed candidate has labels, but they mean nothing
        return merits

    def decision_for(self, truth: Outcome, values: np.ndarray) -> Decision:
        """Return the decision rule, given calibrated predictions of rows that were held out."""
        if not self.rule:
            return self.decision
        positive = self.decision.positive
        rows, known = truth.known
        best = self.rule.find(known.y == positive, values[rows, positive], known.weights)
        return self.decision if best is None else replace(self.decision, threshold=min(best, 1.0))
