"""The `xgboost` learner in a study."""

import pytest

import foldwise
from foldwise import simulate


@pytest.mark.parametrize(
    ("options", "screens"), [({}, {(2, 200), (6, 200)}), ({"screen": 9}, {(2, None), (6, None)})]
)
def test_on_a_crowded_table_the_trees_are_screened(options, screens):
    frame = simulate.noise_dimensions(510).sample(60)
    study = foldwise.compare(frame, "y", learners=["xgboost"], folds=3, repeats=1, **options)
    candidates = study.results.tunings["xgboost"].spec.candidates
    assert {(c["max_depth"], c.get("screen")) for c in candidates} == screens
    assert study.results.row("xgboost").score > 0.6
