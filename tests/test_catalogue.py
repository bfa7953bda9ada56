"""The contract that every learner in the catalogue keeps."""

from functools import cache

import numpy as np
import pytest
from samples import EVERY_LEARNER_AND_TASK, mixed_frame
from studies import outputs, quick_study

import foldwise
from foldwise.core.prediction import Calibration
from foldwise.learners.fitting import Training
from foldwise.tuning.plan import paths

pytestmark = pytest.mark.parametrize(("name", "task"), EVERY_LEARNER_AND_TASK)


@cache
def study_of(name, task, jobs=1):
    return foldwise.compare(mixed_frame(task), "y", learners=[name], folds=3, repeats=1, jobs=jobs)


def test_a_path_equals_its_separate_fits(name, task):
    results = study_of(name, task).results
    data, spec = results.data, results.tunings[name].spec
    new = data.table.take(np.arange(110, 150))
    training = Training.of(data.table, data.outcome, np.arange(110), new, results.problem, spec.learner)
    for path in paths(spec, results.problem):
        candidates = [spec.candidates[number] for number in path]
        together = training.path(spec.learner, candidates)
        for candidate, scores in zip(candidates, together, strict=True):
            if not np.isnan(scores).any():
                alone = training.fit(spec.learner, candidate).scores(new)
                np.testing.assert_allclose(Calibration().apply(scores), Calibration().apply(alone), atol=1e-5)


def test_it_learns_without_a_failed_candidate(name, task):
    results = study_of(name, task).results
    assert not results.tunings[name].failures
    assert results.leaderboard[0].learner == name


def test_one_thread_and_two_agree(name, task):
    one, two = study_of(name, task), study_of(name, task, jobs=2)
    assert one.leaderboard.equals(two.leaderboard)
    new = mixed_frame(task, seed=1)
    np.testing.assert_array_equal(*(s.models[name].apply(s.model.encode(new)).values for s in (one, two)))


def test_a_saved_model_predicts_the_same(name, task, tmp_path):
    model, new = study_of(name, task).models[name], mixed_frame(task, seed=1)
    model.save(tmp_path / "model.foldwise")
    loaded = foldwise.load(tmp_path / "model.foldwise")
    np.testing.assert_array_equal(*(m.apply(m.encode(new)).values for m in (model, loaded)))


def test_a_readable_learner_is_not_calibrated_away_from_its_text(name, task):
    tuned = study_of(name, task).results.tunings[name]
    methods = {choice.calibration.method for choice in (*tuned.choices, tuned.final)}
    assert methods == {"none"} or not tuned.spec.learner.verbatim


def test_a_text_with_no_common_word_predicts_as_the_baseline(name, task):
    frame = mixed_frame(task)[["y"]].head(60)
    frame["note"] = [f"a{k}x b{k}x c{k}x d{k}x e{k}x f{k}x" for k in range(60)]
    models = quick_study(frame, learners=[name], text="note").models
    predicted = outputs(models[name], frame)
    assert np.ptp(predicted, axis=0).max() == 0
    np.testing.assert_allclose(predicted, outputs(models["baseline"], frame), atol=0.1)
