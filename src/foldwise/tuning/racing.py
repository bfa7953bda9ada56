"""Racing: every learner is tuned, but only those that may win are fitted again on more rows.

The fit that leaves out folds i and j is tuned on j and so can be scored on i. That gives every learner a
held-out prediction of each row, with no outer fit at all. On a long table those fits take only a sample.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.task import Outcome
from foldwise.features.pipelines import Problem
from foldwise.learners.specs import LearnerSpec, learner_specs, read_request
from foldwise.splits.design import Design, Split, informative_rows
from foldwise.tuning.execute import Tuner
from foldwise.tuning.policy import SelectionPolicy
from foldwise.tuning.selection import TuningResult

_ROW_BUDGET = 32_000  # over all of one learner's fits on the sample
_MIN_SAMPLE = 6_000
_MIN_INFORMATIVE = 3_000
_MIN_SAVING = 1.5  # training rows over the sample's, below which a sample would not pay
_LEADER_ROWS = 30_000  # the leaders' training rows add up to about so many, or to five samples
_MAX_LEADERS = 4


@dataclass(frozen=True, eq=False)
class Race:
    """Each learner's last tuning result, why any failed, and the names that each outer fold may pick from.

    `trailed` gives the training rows of each learner that was a finalist in no fold.
    """

    tunings: dict[str, TuningResult]
    failed: dict[str, str]
    finalists: list[set[str]]
    trailed: dict[str, int]


def _shortened(design: Design) -> Design:
    """Train each outer split on the rows of an inner one, unless it tunes the final model."""
    nests = (
        nest
        if nest.outer in design.final
        else replace(nest, outer=Split(nest.inner[0].train, nest.outer.test))
        for nest in design.nests
    )
    return replace(design, nests=tuple(nests))


def _training_rows(design: Design) -> int:
    return max(len(nest.outer.train) for nest in design.nests)


def _sample_rows(design: Design, problem: Problem, outcome: Outcome) -> int | None:
    """Return the size of the sample, if one is worth taking. A rare class makes it larger."""
    scarce = _MIN_INFORMATIVE * len(outcome) / informative_rows(outcome, design.groups)
    rows = int(round(max(_ROW_BUDGET / problem.fits, _MIN_SAMPLE, scarce), -3))
    return rows if _training_rows(design) > _MIN_SAVING * rows else None


def _finalists(
    tunings: Mapping[str, TuningResult], nest: int, most: int, policy: SelectionPolicy
) -> set[str]:
    """Name the leaders on one outer fold's inner folds, and the learners that always go on.

    A leader is the best that may be saved, or is among the `most` best and within a standard error of it.
    """
    inner = {name: tuned.choices[nest].inner for name, tuned in tunings.items()}
    ranked = sorted(inner, key=lambda name: inner[name].rank(policy.metric))
    best = next(name for name in ranked if tunings[name].spec.selectable)
    behind = {name: policy.metric.sign * (inner[best].score - inner[name].score) for name in ranked[:most]}
    close = (name for name, gap in behind.items() if not gap > inner[best].error)
    return {best, *close, *(name for name in inner if tunings[name].spec.learner.always_finalist)}


def race(tuner: Tuner, design: Design, specs: Sequence[LearnerSpec], variants: bool) -> Race:
    """Tune every learner, and fit the finalists on all of each outer fold's training rows.

    A finalist of one fold is fitted in all, so that its row of the leaderboard means one thing. Only the
    folds that chose it may pick it, since the others' labels had a part in that. Every learner is a
    finalist if the user named them, or if the `select` rule may save one that trails.
    """
    problem, short, request = tuner.problem, _shortened(design), read_request(tuner.problem.options)
    racing = tuner.policy.select == "best" and request.named.isdisjoint(request.learners)
    sample = _sample_rows(short, problem, tuner.outcome) if racing else None
    tried = learner_specs(problem, variants, sample)[0] if sample else specs
    tunings, failed = tuner.tune(tried, short, "Fitting on a sample of the rows" if sample else "Fitting")
    rows = sample or _training_rows(short)
    finalists = [set(tunings)] * len(design.nests)
    if racing and rows < _training_rows(design) and any(tuned.spec.selectable for tuned in tunings.values()):
        most = int(np.clip(round(max(_LEADER_ROWS, 5 * rows) / _training_rows(short)), 1, _MAX_LEADERS))
        finalists = [_finalists(tunings, nest, most, tuner.policy) for nest in range(len(design.nests))]
    leading = set().union(*finalists)
    if sample:
        again = [spec for spec in specs if spec.learner.name in leading]
        retuned, lost = tuner.tune(again, short, "Fitting the finalists on more rows")
        tunings, failed = (
            {n: tuned for n, tuned in (tunings | retuned).items() if n not in lost},
            failed | lost,
        )
    if _training_rows(short) < _training_rows(design):
        tunings |= tuner.refitted({name: tuned for name, tuned in tunings.items() if name in leading}, design)
    trailed = {n: min(rows, tuned.spec.max_rows or rows) for n, tuned in tunings.items() if n not in leading}
    return Race(tunings, failed, finalists, trailed)
