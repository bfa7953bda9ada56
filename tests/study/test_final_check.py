"""A failed final check leads the verdict, and new data that the model cannot use is named or refused."""

import numpy as np
import pandas as pd
import pytest
from samples import mixed_frame
from scipy.special import expit
from studies import quick_study, shared_study

from foldwise import FoldwiseWarning, InputError
from foldwise.cli import main


def cohort(seed, shift=0.0, slope=1.0, rows=800):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "size": rng.choice(["small", "large"], rows)})
    return frame.assign(y=(rng.random(rows) < expit(shift - 1 + slope * 1.5 * frame.a)).astype(int))


@pytest.mark.parametrize(
    ("change", "phrases"),
    [
        ({"shift": 1.2}, ["too low", "calibration intercept", "prevalence has changed"]),
        ({"slope": 0.2}, ["clearly worse", "too extreme", "below the no-information rate"]),
    ],
)
def test_a_failure_leads_the_verdict_and_the_page(change, phrases, tmp_path):
    study = quick_study(cohort(0), learners="linear", test=cohort(1, **change))
    headline = study.verdict.splitlines()[0]
    assert headline.startswith("The model failed its final check")
    assert [phrase for phrase in phrases if phrase not in headline] == []
    assert " ".join(study.to_dict()["final_check"]["failures"]) in headline
    study.save(tmp_path)
    assert "linear failed its final check" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_biased_predictions_of_a_number_fail():
    test = mixed_frame("regression", seed=1)
    study = quick_study(mixed_frame("regression"), learners="linear", test=test.assign(y=test.y + 0.6))
    assert "too low by" in study.verdict.splitlines()[0]


def test_rows_of_the_same_kind_seldom_fail():
    studies = (quick_study(cohort(seed), learners="linear", holdout=0.25) for seed in range(40))
    assert sum(study.results.failed_check for study in studies) <= 3


def test_warnings_about_the_test_table_reach_the_page_and_the_json(tmp_path):
    test = cohort(1)
    test.loc[:9, "size"], test.loc[10, "a"] = "medium", 250
    study = quick_study(cohort(0), learners="linear", test=test)
    study.save(tmp_path)
    for text in (" ".join(study.to_dict()["notes"]), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "in 10 rows. Those cells count as missing" in text
        assert "far outside the training range" in text


@pytest.mark.parametrize("cells", [np.arange(800) % 60, None])
def test_a_column_that_is_unseen_or_blank_throughout_is_refused(cells):
    with pytest.raises(InputError, match=r"'size' is .*blank in 800 of 800 rows.*--drop 'size'"):
        quick_study(cohort(0), learners="linear", test=cohort(1).assign(size=cells))


def test_predict_refuses_such_a_column_unless_it_is_dropped(tmp_path, capsys):
    model, rows = shared_study(learners="linear").models["linear"], mixed_frame(seed=1).assign(ward="attic")
    with pytest.raises(InputError, match=r"'ward'.*'east'.*'attic'"):
        model.predict(rows)
    blank = pd.concat([rows.assign(ward=None), mixed_frame()])
    assert model.predict_proba(rows, drop="ward") == pytest.approx(model.predict_proba(blank)[: len(rows)])
    model.save(tmp_path / "model")
    rows.to_csv(tmp_path / "new.csv", index=False)
    command = ["predict", str(tmp_path / "model"), str(tmp_path / "new.csv")]
    assert (main(command), capsys.readouterr().out) == (2, "")
    assert main([*command, "--drop", "ward"]) == 0


def test_a_column_that_was_mostly_blank_in_training_may_be_blank():
    frame = mixed_frame().assign(noise=lambda f: f.noise.where(f.index % 4 == 0))
    assert len(quick_study(frame, learners="linear").model.predict(frame.assign(noise=np.nan))) == len(frame)


@pytest.mark.parametrize("age", [600, 0.5])
def test_a_value_far_outside_the_training_range_is_named(age):
    model = shared_study(learners="linear").models["linear"]
    with pytest.warns(FoldwiseWarning, match=f"'age' has the value '{age}' in 1 row.*far outside"):
        model.predict(mixed_frame()[:1].assign(age=age))
