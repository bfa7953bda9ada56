"""An outer fold's labels reach nothing that is fitted or chosen for that fold."""

from dataclasses import fields, replace

import numpy as np
import pytest
from samples import mixed_frame

from foldwise.core.options import Options
from foldwise.core.progress import Progress
from foldwise.splits.design import draw_design
from foldwise.study.prepare import prepare
from foldwise.tuning.ranking import resample
from foldwise.tuning.refit import refit

FOLD = 1


def choices(results):
    """Return everything that was settled for the fold, as plain values."""
    settled = {"pick": results.picks[FOLD]}
    for name, tuned in results.tunings.items():
        choice = tuned.choices[FOLD]
        calibration = [getattr(choice.calibration, field.name) for field in fields(choice.calibration)]
        settled[name, "choice"] = choice.candidate, choice.calibration.method, calibration
    for name, row in [*((row.learner, row) for row in results.leaderboard), (None, results.selected)]:
        settled[name, "prediction"] = row.predictions[FOLD].values, row.predictions[FOLD].labels
        if name:
            settled[name, "rule"] = results.weights(name, FOLD), results.decision(name, FOLD).threshold
    return settled


@pytest.mark.parametrize(
    ("task", "kind", "stated"),
    [
        ("binary", "plain", {"threshold": "youden", "select": "blend", "learners": "linear,svm,xgboost"}),
        ("binary", "groups", {"cost": "4:1", "metric": "cost", "screen": 3}),
        ("binary", "times", {"threshold": "youden", "metric": "mcc"}),
        ("binary", "plain", {"threshold": "sensitivity=0.9"}),
        ("many", "plain", {"select": "simplest", "learners": "linear,svm,knn"}),
        ("regression", "plain", {"select": "blend"}),
        ("binary", "groups", {"select": "blend", "learners": "lasso,additive,kernel,boost"}),
        ("regression", "times", {"select": "blend", "learners": "lasso,additive,kernel,boost"}),
    ],
)
def test_scrambling_a_folds_labels_changes_nothing_for_it(task, kind, stated):
    options = Options.of({"learners": "linear,svm", "jobs": 1} | stated)
    data = prepare(mixed_frame(task), "y", options)
    held = {"groups": np.arange(150) // 3, "times": np.arange(150)}
    design = draw_design(data.outcome, **{key: held[key] for key in held if key == kind}, folds=3, repeats=1)
    rows, y = design.nests[FOLD].outer.test, data.outcome.y.copy()
    y[rows] = np.random.default_rng(0).choice(y, len(rows))
    scrambled = replace(data, outcome=replace(data.outcome, y=y))
    before, after = (resample(dataset, design, options, Progress()) for dataset in (data, scrambled))

    np.testing.assert_equal(choices(before), choices(after))
    assert before.selected.measure.scores[FOLD] != after.selected.measure.scores[FOLD]
    again = refit(after, after.picks[FOLD], FOLD).apply(data.table.take(rows))
    np.testing.assert_allclose(again.values, before.selected.predictions[FOLD].values, atol=1e-4)
