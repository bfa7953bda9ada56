"""Learners that trail are scored on fewer rows, and no fold's labels reach its own choices."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from samples import mixed_frame

import foldwise
from foldwise.core.options import Options
from foldwise.core.progress import Progress
from foldwise.learners import specs
from foldwise.learners.catalogue import catalogue
from foldwise.learners.catalogue.linear import Linear
from foldwise.report.page import render_page
from foldwise.splits.design import draw_design
from foldwise.study.prepare import prepare
from foldwise.tuning import racing
from foldwise.tuning.ranking import resample
from foldwise.tuning.refit import refit

ROWS, FOLD = 1_500, 2
FEW = ("baseline", "oner", "linear", "lda", "bayes", "cart", "knn")


@pytest.fixture(autouse=True)
def few_learners(monkeypatch):
    """A race needs the default learners, so make those few."""
    monkeypatch.setattr(specs, "catalogue", lambda: {name: catalogue()[name] for name in FEW})


@pytest.fixture
def small_sample(monkeypatch):
    for name in ("_ROW_BUDGET", "_MIN_INFORMATIVE"):
        monkeypatch.setattr(racing, name, 0)
    monkeypatch.setattr(racing, "_MIN_SAMPLE", 1_000)


@cache
def raced():
    return foldwise.compare(mixed_frame(rows=ROWS), "y")


def test_a_weak_learner_trails_and_is_marked_everywhere():
    study = raced()
    assert study.results.trailed["oner"] == 0.6 * ROWS
    assert {"linear", "baseline", *study.results.picks}.isdisjoint(study.results.trailed)
    assert set(study.leaderboard.query("trailed").learner) == set(study.results.trailed)
    assert {row["learner"] for row in study.to_dict()["leaderboard"] if row["trailed"]} == set(
        study.results.trailed
    )
    page = render_page(study.results, study.models)
    assert ">oner*<" in page
    assert ">linear<" in page


def test_a_finalist_scores_as_if_there_were_no_race():
    named = foldwise.compare(mixed_frame(rows=ROWS), "y", learners=FEW)
    assert not named.results.trailed
    for name in FEW:
        same = raced().results.row(name).score == named.results.row(name).score
        assert same == (name not in raced().results.trailed)


def test_a_trailing_learner_is_scored_by_a_fit_that_saw_neither_fold():
    results = raced().results
    nest = results.design.nests[FOLD]
    assert not set(nest.inner[0].train) & {*nest.outer.test, *nest.inner[0].test}
    again = refit(results, "oner", FOLD, nest.inner[0].train).apply(results.data.table.take(nest.outer.test))
    np.testing.assert_allclose(again.values, results.row("oner").predictions[FOLD].values)


@pytest.mark.usefixtures("small_sample")
def test_a_long_table_gives_all_its_rows_to_the_finalists_alone():
    results = foldwise.compare(mixed_frame(rows=4_000), "y").results
    assert results.trailed["oner"] == results.max_rows("oner") == 1_000
    assert results.max_rows("linear") is None
    again = refit(results, results.picks[FOLD], FOLD)
    rows = results.data.table.take(results.design.nests[FOLD].outer.test)
    np.testing.assert_allclose(again.apply(rows).values, results.selected.predictions[FOLD].values, atol=1e-6)


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("rows", [ROWS, 4_000])
def test_scrambling_a_folds_labels_changes_nothing_for_it(rows):
    data = prepare(mixed_frame(rows=rows), "y", Options())
    design, y = draw_design(data.outcome), data.outcome.y.copy()
    tested = design.nests[FOLD].outer.test
    y[tested] = np.random.default_rng(0).permutation(y[tested])
    scrambled = replace(data, outcome=replace(data.outcome, y=y))
    before, after = (resample(own, design, Options(), Progress()) for own in (data, scrambled))
    assert before.trailed
    assert before.picks[FOLD] == after.picks[FOLD]
    np.testing.assert_array_equal(*(own.selected.predictions[FOLD].values for own in (before, after)))


def test_an_outer_fit_that_fails_leaves_the_inner_fits_prediction(monkeypatch):
    path = Linear.path

    def fragile(self, x, outcome, *more):
        if len(outcome) > 0.7 * ROWS:
            raise ValueError("too many rows")
        return path(self, x, outcome, *more)

    monkeypatch.setattr(Linear, "path", fragile)
    results = foldwise.compare(mixed_frame(rows=ROWS), "y", learners="linear").results
    assert results.row("linear").score > 0.8
    assert any("too many rows" in note for note in results.notes)
