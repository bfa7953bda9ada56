"""What a study claims, chooses and saves."""

import json
import pickle
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import mixed_frame
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import foldwise
from foldwise import FoldwiseError, InputError
from foldwise.cli import main
from foldwise.core.formatting import joined
from foldwise.learners.catalogue import catalogue

QUICK = {"learners": "linear", "folds": 3, "repeats": 1, "jobs": 1}


def run(frame=None, **options):
    return foldwise.compare(mixed_frame() if frame is None else frame, "y", **(QUICK | options))


def one_column(rows, share, shift, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < share
    return pd.DataFrame({"x": rng.normal(size=rows) + shift * y, "y": y.astype(int)})


@pytest.fixture(scope="module")
def study():
    return run(learners="linear,lda,qda", repeats=2)


def test_selected_is_the_score_of_the_out_of_fold_predictions(study):
    results, folds = study.to_dict(), study.predictions.groupby(["repeat", "fold"])
    positive = results["positive"]
    scores = [roc_auc_score(fold.truth == positive, fold[f"p_{positive}"]) for _, fold in folds]
    assert results["selected"]["score"] == pytest.approx(np.mean(scores))
    assert results["selected"]["learner"] == results["leaderboard"][0]["learner"] == study.model.learner
    assert results["selected"]["beats_baseline"] is True


def test_results_are_strict_json_and_say_why_a_score_is_null(study):
    baseline = json.loads(json.dumps(study.to_dict(), allow_nan=False))["leaderboard"][-1]
    assert (baseline["metrics"]["mcc"], "mcc" in baseline["undefined"]) == (None, True)
    assert baseline["metrics"]["no_information_rate"] == 0.5


def test_the_verdict_names_the_best_and_the_other_contenders(study):
    best, *others = study.contenders
    assert best == study.leaderboard.learner[0]
    assert f"best learner is {best}. It cannot be told from {joined(others)}" in study.verdict
    assert "baseline" not in study.contenders == study.to_dict()["contenders"]


def test_every_pair_is_compared_by_any_metric(study):
    pairs, losses = study.differences("log_loss"), study.leaderboard.set_index("learner").log_loss
    assert len(pairs) == 6
    np.testing.assert_allclose(pairs.difference, losses[pairs["first"]].to_numpy() - losses[pairs.second])
    assert (pairs.adjusted_p_value >= pairs.p_value).all()
    assert ((pairs.low > 0) | (pairs.high < 0)).equals(pairs.p_value < 0.05)


def test_results_can_be_pickled(study):
    assert pickle.loads(pickle.dumps(study.results)).paired("f1") == study.results.paired("f1")


@pytest.mark.parametrize("options", [{}, {"metric": "f1"}, {"metric": "sensitivity", "threshold": "youden"}])
def test_noise_shows_no_signal_by_any_metric(options):
    noise = run(mixed_frame().assign(y=one_column(150, 0.4, 0).y), learners="linear,qda", **options)
    assert not noise.results.beats_baseline
    assert "no evidence of signal" in noise.verdict


def test_a_clear_link_too_weak_to_lower_the_error_is_still_signal():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    weak = run(pd.DataFrame({"x": x, "y": 0.5 * x + rng.normal(size=200)}))
    assert (weak.results.signal, weak.results.beats_baseline) == (True, False)
    assert "does not clearly beat" in weak.verdict


def test_the_verdict_does_not_deny_signal_that_the_options_passed_over():
    assert "although linear does" in run(select="baseline").verdict


def test_it_says_when_good_ranking_does_not_beat_the_majority():
    assert "does not beat the no-information rate" in run(one_column(600, 0.08, 1)).verdict


def test_calibration_mends_bayes_on_thirty_copies_of_a_column():
    frame = one_column(600, 0.5, 1)
    copies = frame.assign(**{f"x{n}": frame.x for n in range(29)})
    single, copied = (
        run(f, learners="bayes", select="bayes", keep=list(f.columns.drop("y"))) for f in (frame, copies)
    )
    assert len(copied.model.schema.names) == 30
    assert copied.results.selected.metrics["brier"] == pytest.approx(
        single.results.selected.metrics["brier"], abs=0.01
    )


def test_costs_set_the_threshold_and_lower_the_cost(tmp_path):
    frame = one_column(600, 0.3, 1)
    costly, plain = run(frame, cost="4:1"), run(frame, cost="4:1", threshold=0.5)
    assert costly.results.selected.metrics["cost"] < 0.8 * plain.results.selected.metrics["cost"]
    costly.model.save(tmp_path / "model")
    model = foldwise.load(tmp_path / "model")
    np.testing.assert_array_equal(model.predict(frame), model.predict_proba(frame)[:, 1] >= 0.2)
    assert costly.thresholds.set_index("threshold").cost[0.2] == pytest.approx(
        costly.results.selected.metrics["cost"]
    )


@pytest.mark.filterwarnings("ignore:The saved blend model contains training rows")
def test_a_blend_is_a_row_and_is_saved_like_any_model(tmp_path):
    blended, new = run(learners="linear,qda,svm", select="blend"), mixed_frame(seed=1)
    assert blended.results.row("blend").score == blended.results.selected.score
    blended.model.save(tmp_path / "model")
    weights = blended.to_dict()["selected"]["weights"]
    logs = sum(weight * np.log(blended.models[name].predict_proba(new)) for name, weight in weights.items())
    expected = blended.model.pooling.apply(logs)
    np.testing.assert_allclose(foldwise.load(tmp_path / "model").predict_proba(new), expected)


def test_an_estimator_may_be_named_as_a_built_in_learner_that_is_not_run(tmp_path):
    study = run(learners={"boost": GaussianNB()})
    assert study.results.outside == ["boost"]
    with pytest.warns(foldwise.FoldwiseWarning, match="outside|no model") as caught:
        study.save(tmp_path)
    assert len(caught) == 1
    for both in (["boost", ("boost", GaussianNB())], [("boost", GaussianNB()), "boost"]):
        with pytest.raises(foldwise.InputError, match="is taken"):
            run(learners=both)


def test_the_final_check_scores_the_saved_model_and_changes_no_choice():
    test = mixed_frame(seed=1)
    honest, wrong = (
        run(learners="linear,lda", test=t) for t in (test, test.assign(y=test.y.to_numpy()[::-1]))
    )
    assert honest.leaderboard.equals(wrong.leaderboard)
    np.testing.assert_array_equal(honest.model.predict_proba(test), wrong.model.predict_proba(test))
    expected = roc_auc_score(test.y, honest.model.predict_proba(test)[:, 1])
    assert honest.to_dict()["final_check"]["selected"]["score"] == pytest.approx(expected)
    assert honest.final_check.learner.equals(honest.leaderboard.learner)
    assert "clearly worse than expected" in wrong.verdict


def test_a_holdout_is_in_no_fold():
    checked = run(holdout=0.2)
    assert checked.results.final_check.rows == 150 - checked.predictions.row.nunique() == 30


def test_cut_and_relabel_are_recorded():
    results = run(mixed_frame("regression"), cut="tertiles").to_dict()
    assert (len(results["cut"]), list(results["classes"]), "y" in results["columns"]) == (
        2,
        ["low", "middle", "high"],
        False,
    )
    assert run(mixed_frame("many"), relabel="grave=severe").to_dict()["relabel"] == {"grave": "severe"}


def test_outside_estimators_are_selected_like_any_other_but_have_no_file(tmp_path):
    by_name = make_pipeline(make_column_transformer((OneHotEncoder(), ["ward"])), LogisticRegression())
    tree = ("tree", DecisionTreeClassifier(), {"max_depth": [1, 2]})
    mixed = run(learners=[RidgeClassifier(), tree, {"ward": by_name}, LinearRegression()])
    assert mixed.leaderboard.learner[0] == "RidgeClassifier"
    assert set(mixed.leaderboard.learner) == {"RidgeClassifier", "tree", "ward", "baseline"}
    assert (mixed.model.learner, list(mixed.results.skipped)) == ("RidgeClassifier", ["LinearRegression"])
    assert "best learner is RidgeClassifier" in mixed.verdict
    with pytest.raises(InputError, match="outside estimator"):
        mixed.models["tree"].save(tmp_path / "model")
    assert (mixed.model.predict(mixed_frame()) == mixed_frame().y).mean() > 0.7
    run(learners="linear").save(tmp_path)
    with pytest.warns(foldwise.FoldwiseWarning, match="no model file, because 'RidgeClassifier'"):
        mixed.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "results.json", "predictions.csv"}
    assert "no model file" in mixed.verdict


def test_the_verdict_says_whose_each_number_is():
    study = run(learners="linear,lda,bayes", repeats=2)
    commonest, folds = Counter(study.results.picks).most_common(1)[0]
    assert (
        f"whole procedure, which tuned the learners and chose {commonest} in {folds}"
        in study.verdict.replace("every fold", "6")
    )
    assert "The procedure's accuracy" in study.verdict


def test_without_xgboost_it_is_skipped_with_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    assert "pip install xgboost" in run(learners="linear,xgboost").results.skipped["xgboost"]


def test_a_studys_predictions_are_kept_once_a_column_was_added(tmp_path):
    study = run(learners="linear")
    study.save(tmp_path)
    study.predictions.assign(notes="mine").to_csv(tmp_path / "predictions.csv", index=False)
    with pytest.raises(InputError, match=r"predictions\.csv"):
        study.save(tmp_path)


def test_an_outside_estimator_gets_the_same_folds_and_the_numbers_as_they_are():
    frame = one_column(120, 0.5, 1).assign(z=np.random.default_rng(1).normal(0, 100, 120))
    result = run(frame, learners=[LogisticRegression(alpha=100)])
    fold, x, scores = result.predictions.fold, frame[["x", "z"]], []
    for k in (1, 2, 3):
        fitted = LogisticRegression(alpha=100).fit(x[fold != k], frame.y[fold != k])
        scores.append(roc_auc_score(frame.y[fold == k], fitted.decision_function(x[fold == k])))
    assert result.results.row("LogisticRegression").score == pytest.approx(np.mean(scores))


def test_one_failure_is_listed_and_all_failing_fails_the_run(monkeypatch):
    monkeypatch.setattr(type(catalogue()["lda"]), "path", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in run(learners="linear,lda").results.skipped["lda"]
    with pytest.raises(FoldwiseError, match="No learner could run") as failure:
        run(learners="lda")
    assert not isinstance(failure.value, InputError)


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("regression", {"learners": "lda"}, "None of the learners suits"),
        ("regression", {"select": "lda"}, "does not suit"),
        ("regression", {"metric": "auc"}, "not a metric for this task"),
        ("many", {"threshold": 0.3}, "two classes"),
        ("many", {"cost": "4:1"}, "two classes"),
        ("binary", {"threshold": 1.5}, "between 0 and 1"),
        ("binary", {"metric": "cost"}, "needs the costs"),
        ("binary", {"select": "fastest"}, "neither a rule"),
        ("binary", {"learners": "lineal"}, "no learner 'lineal'"),
        ("binary", {"learners": [LogisticRegression]}, "an instance"),
        ("binary", {"grids": {"linear": {"depth": [1]}}}, "no parameter 'depth'"),
    ],
)
def test_bad_options_are_refused(task, options, message):
    with pytest.raises(InputError, match=message):
        run(mixed_frame(task), **options)


def test_a_model_says_when_it_holds_rows_and_checks_its_parts(study):
    assert "holds training rows" in repr(run(select="svm").model)
    assert not study.models["linear"].holds_rows
    with pytest.raises(ValueError, match="weights"):
        replace(study.model, members=study.model.members * 2).check()


def test_the_terminal_shows_what_was_inferred(tmp_path, capsys):
    mixed_frame().to_csv(tmp_path / "table.csv", index=False)
    options = [f"--{name}={value}" for name, value in QUICK.items()]
    assert (
        main(["compare", str(tmp_path / "table.csv"), "--target=y", f"--out={tmp_path / 'out'}", *options])
        == 0
    )
    shown = capsys.readouterr().out
    for part in (
        "positive class is 'well'",
        "'ward', 'smoker'",
        "selected",
        "no-information rate",
        "model.foldwise",
    ):
        assert part in shown
