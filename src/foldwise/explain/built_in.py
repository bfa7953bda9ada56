"""The importances that forests and boosting keep for themselves, each with its bias."""

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.explain.importance import Importance
from foldwise.explain.probe import StudyLike, learner_in
from foldwise.learners.catalogue.forest import RandomForest
from foldwise.learners.fitting import Training
from foldwise.metrics.inference import defined_mean
from foldwise.models.fitted import Fitted
from foldwise.models.trees.boost.predictor import SymmetricTrees
from foldwise.models.trees.forest.forest import Forest, permutation_rises
from foldwise.models.trees.forest.growth import Grower
from foldwise.models.trees.forest.xgboost import Boosted
from foldwise.tuning.results import Results

_SPLIT_BIAS = (
    "It favours columns with many distinct values or levels, and gives even pure noise some, so a "
    "long bar is no evidence that a column helps on new rows."
)
_BAG_BIAS = (
    "It overrates correlated columns, and judges single trees, not the whole forest. Bags ignore groups "
    "and time, so a column that marks a subject or a period can look useful."
)


def _out_of_bag(results: Results, fitted: Fitted, forest: Forest) -> np.ndarray:
    data, problem, learner = results.data, results.problem, results.tunings[fitted.learner].spec.learner
    if forest.hazard is not None:
        raise InputError("A survival forest has no out-of-bag error. Use study_importance.")
    if forest.oob_curve is None or not isinstance(learner, RandomForest):
        raise InputError(f"{fitted.learner} grows each tree on all the rows, so none is out of bag.")
    rows, seed = np.arange(len(data.table)), problem.options.seed
    fold = Training.of(
        data.table, data.outcome, rows, None, problem, learner, results.max_rows(fitted.learner)
    ).fold
    grower = Grower(fitted.features(fold.train), fold.outcome, learner.settings(fitted.settings), seed)
    return defined_mean(permutation_rises(forest.packed, grower, seed))


def built_in_importance(study: StudyLike, learner: str = "forest", *, out_of_bag: bool = False) -> Importance:
    """Return each column's proportion of the impurity that a forest removed, or of boosting's gain.

    With `out_of_bag`, return the forest's out-of-bag permutation importance, as ranger defines it.
    Prefer `study_importance` to all three: each one's `caveat` says why.

    Parameters
    ----------
    study : Study
        What `foldwise.compare` returned.
    learner : str
        A learner of the study.
    out_of_bag : bool
        Whether to shuffle each column among a tree's out-of-bag rows.

    Returns
    -------
    Importance

    Examples
    --------
    >>> frame = foldwise.simulate.two_gaussians().sample(200)
    >>> study = foldwise.compare(frame, "y", learners="forest", repeats=1)
    >>> sorted(foldwise.explain.built_in_importance(study).table().column)
    ['x1', 'x2']
    """
    results = study.results
    data, members = results.data, study.models[learner_in(results, learner)].members
    fitted, predictor = members[0].fitted, members[0].fitted.predictor
    if len(members) > 1 or not isinstance(
        predictor, Forest if out_of_bag else Forest | Boosted | SymmetricTrees
    ):
        able = "forest" if out_of_bag else "forest, extra_trees, boost or xgboost"
        raise InputError(
            f"{learner} has no such importance of its own. Name {able}, or use study_importance."
        )
    if isinstance(predictor, Forest) and out_of_bag:
        values = _out_of_bag(results, fitted, predictor)
        words = (
            f"Rise in a tree's {results.task.error_name} when shuffled",
            "Measured on each tree's out-of-bag rows.",
            _BAG_BIAS,
        )
    else:
        falls, measure = (
            (predictor.impurity_importance, "Proportion of the impurity removed")
            if isinstance(predictor, Forest)
            else (predictor.gain, "Proportion of the gain")
        )
        values = falls / (falls.sum() or 1)
        words = measure, "Measured on the training rows.", _SPLIT_BIAS
    names = [column.name for column in fitted.inputs(data.schema, data.target).columns]
    return Importance.ranked(pd.DataFrame({"column": names, "importance": values}), *words)
