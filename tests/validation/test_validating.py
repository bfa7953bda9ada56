"""A saved model on new rows: its figures, its files, its recalibration and its errors."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import mixed_frame
from scipy import stats
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from studies import outputs, quick_study

import foldwise
from foldwise import InputError, metrics, plots, validate
from foldwise.cli import main
from foldwise.core.prediction import Isotonic, Platt

pytestmark = pytest.mark.filterwarnings("error:The report leaves out")
TASKS = ["binary", "many", "regression"]


@cache
def model_of(task="binary", **options):
    return quick_study(mixed_frame(task, 300), **{"learners": "linear"} | options).model


def new_rows(task="binary", rows=500):
    return mixed_frame(task, rows, seed=1)


def drifted(task):
    """Rows whose outcome is that of people ten years older."""
    return new_rows(task, 1_500).assign(age=lambda frame: frame.age - 10)


def test_two_classes_agree_with_outside_fits_and_delong():
    model, new = model_of(), new_rows()
    found, k = validate(model, new).metrics, model.target.positive
    risk, hit = model.predict_proba(new)[:, k], (new.y == model.classes_[k]).to_numpy()
    fitted = LogisticRegression(alpha=0, tol=1e-10).fit(logit(risk)[:, None], hit)
    assert found.score["auc"] == pytest.approx(roc_auc_score(hit, risk))
    assert found.loc["auc", ["low", "high"]].tolist() == pytest.approx(
        metrics.roc(truth=hit, score=risk).auc_interval
    )
    assert found.score["calibration_slope"] == pytest.approx(fitted.coef_.item(), abs=1e-4)
    moved = stats.logistic.cdf(logit(risk) + found.score["calibration_intercept"])
    assert moved.sum() == pytest.approx(hit.sum())
    assert found.score["observed_expected"] == pytest.approx(hit.sum() / risk.sum())


def test_a_number_gets_the_slope_of_least_squares():
    model, new = model_of("regression"), new_rows("regression")
    found, predicted = validate(model, new).metrics, model.predict(new)
    line = stats.linregress(predicted, new.y)
    assert found.score["calibration_slope"] == pytest.approx(line.slope)
    assert np.ptp(found.loc["calibration_slope", ["low", "high"]]) == pytest.approx(
        3.92 * line.stderr, rel=0.15
    )
    assert found.score["calibration_intercept"] == pytest.approx((new.y - predicted).mean())


def test_a_final_check_is_the_validation_of_its_rows():
    new = new_rows().assign(old=lambda frame: frame.age.fillna(50))
    study = quick_study(
        mixed_frame(rows=300).assign(old=lambda f: f.age.fillna(50)),
        learners="linear",
        test=new,
        by="ward",
        against="old",
    )
    checked, validated = (
        study.validation.to_dict(),
        validate(study.model, new, by="ward", against="old").to_dict(),
    )
    assert checked | {"notes": []} == validated | {"notes": []}
    assert checked["intervals"]["auc"] == study.to_dict()["final_check"]["selected"]["intervals"]["auc"]


def test_a_final_check_accounts_for_the_rows_that_it_leaves_out(tmp_path):
    frame, new = mixed_frame(rows=200), new_rows(rows=100)
    new.loc[:9, "y"] = None
    quick_study(
        frame, learners="linear", test=pd.concat([new, frame[:30]], ignore_index=True)
    ).validation.save(tmp_path)
    page = (tmp_path / "validation.html").read_text()
    assert "We left out 10 rows with no outcome and 30 rows that the training table shares." in page


def test_evaluate_gives_a_validations_figures_and_page(tmp_path):
    model, new = model_of(), new_rows()
    validation, label = validate(model, new, by="ward"), model.target.task.positive_label
    new = new.assign(risk=model.predict_proba(new)[:, model.target.positive], called=model.predict(new))
    evaluation = foldwise.evaluate(
        new, "y", score=["risk", "noise"], predicted="called", positive=label, by="ward"
    )
    whole = foldwise.evaluate(new, "y", score="risk", positive=label, by="ward")
    pd.testing.assert_frame_equal(whole.subgroups.drop(columns="predictions"), validation.subgroups)
    for _ in range(2):
        evaluation.save(tmp_path)
    page = (tmp_path / "validation.html").read_text()
    assert all(title in page for title in ("Calibration plot", "Decision curve", "Paired differences in AUC"))
    foldwise.evaluate(new, "y", score="risk", threshold="specificity=0.8").save(tmp_path)
    assert "optimistic" in (tmp_path / "validation.html").read_text().partition("</header>")[0]
    with pytest.raises(InputError, match="needs probabilities, which 'noise' does not give"):
        plots.calibration(evaluation, "noise")


@pytest.mark.parametrize("task", TASKS)
def test_the_command_writes_a_page_and_a_model_that_is_calibrated_there(task, tmp_path, capsys):
    model, data, fixed = (str(tmp_path / name) for name in ("model.foldwise", "new.csv", "fixed.foldwise"))
    model_of(task).save(model)
    drifted(task).to_csv(data, index=False)
    command = ["validate", model, data, "--by", "smoker", "--out", str(tmp_path)]
    assert main([*command, "--recalibrate", fixed, "--json"]) == 0
    before = json.loads(capsys.readouterr().out)
    assert before == json.loads((tmp_path / "validation.json").read_text())
    assert [one["column"] for one in before["shifted"]] == ["age"]
    assert [(one["value"], one["rows"]) for one in before["subgroups"]][:2] == [
        *drifted(task).smoker.value_counts().sort_index().items()
    ]
    assert "Calibration plot" in (tmp_path / "validation.html").read_text()
    after, loss = validate(fixed, data).to_dict(), "rmse" if task == "regression" else "log_loss"
    assert after["metrics"][loss] < 0.9 * before["metrics"][loss]
    assert after["verdict"][0].startswith("These are the rows that the model was fitted or recalibrated on")
    if task != "many":
        assert "too low" in " ".join(before["failures"]) or "too high" in " ".join(before["failures"])
        assert after["metrics"]["calibration_slope"] == pytest.approx(1, abs=0.02)
        assert after["metrics"]["calibration_intercept"] == pytest.approx(0, abs=0.02)
    assert main([*command, "--recalibrate", model]) == 2
    assert main(command) == 0
    assert "'age' is above" in capsys.readouterr().out


def test_recalibration_keeps_a_blends_order_and_can_keep_the_slope():
    model, new = model_of(learners="linear,bayes,forest", select="blend"), drifted("binary")
    before, after = (
        logit(outputs(one, new)[:, 0]) for one in (model, validate(model, new).recalibrated(slope=False))
    )
    assert len(model.members) > 1
    assert np.ptp(after - before) < 1e-6 < abs((after - before)[0])


@pytest.mark.parametrize(
    "first", [Platt(0.5, np.array([0.0, 1.0])), Isotonic(np.array([-2.0, 2]), np.array([-1.0, 3]))]
)
def test_two_calibrations_in_turn_are_one(first):
    scores, second = np.random.default_rng(0).normal(size=(50, 2)), Platt(1.5, np.array([0.3, -0.4]))
    np.testing.assert_allclose(
        first.then(second).apply(scores), second.apply(np.log(first.apply(scores))), atol=1e-3
    )


@pytest.mark.parametrize("blank", [lambda frame: frame.drop(columns="y"), lambda frame: frame.assign(y=None)])
def test_without_labels_there_is_the_shift_alone(blank, tmp_path):
    found = validate(model_of(), blank(drifted("binary")))
    found.save(tmp_path)
    assert (found.to_dict()["metrics"], list(found.shifted)) == ({}, ["age"])
    assert "Shifted columns" in (tmp_path / "validation.html").read_text()
    with pytest.raises(InputError, match="needs the outcome"):
        found.recalibrated()


def test_numbered_classes_may_be_written_with_a_decimal_comma():
    frame, new = (rows.assign(y=(rows.y == "ill").astype(int)) for rows in (mixed_frame(), new_rows()))
    model = quick_study(frame, learners="linear").model
    assert validate(model, new.assign(y=new.y.astype(str) + ",0")).to_dict() == validate(model, new).to_dict()


def test_the_training_rows_are_known_in_any_order():
    frame = mixed_frame(rows=300)
    assert not validate(model_of(), frame.assign(y=frame.y.to_numpy()[::-1])).to_dict()["training_rows"]
    assert [validate(model_of(), rows).to_dict()["training_rows"] for rows in (frame[::-1], frame[1:])] == [
        True,
        False,
    ]


def test_the_studys_groups_and_weights_are_used_where_the_rows_have_them():
    def sampled(seed):
        frame = mixed_frame(rows=300, seed=seed).assign(
            person=np.arange(300), w=lambda f: 1 + 3 * (f.y == "well")
        )
        return frame.loc[frame.index.repeat(4)].reset_index(drop=True)

    model, new = quick_study(sampled(0), learners="linear", group="person", weights="w").model, sampled(1)
    found, alone = validate(model, new).metrics, validate(model, new, group=False).metrics
    right = model.predict(new) == new.y
    assert found.score["accuracy"] == pytest.approx(np.average(right, weights=new.w))
    assert ((found.high - found.low) / (alone.high - alone.low))["calibration_slope"] > 1.6


def test_a_model_of_an_earlier_release_is_validated_without_its_shift(tmp_path):
    folder = Path(__file__).parents[1] / "fixtures" / "format1"
    model, new = foldwise.load(folder / "binary-linear.foldwise"), pd.read_csv(folder / "new.csv")
    found = validate(model, new.assign(outcome=np.resize(model.classes_, len(new))), truth="outcome")
    found.save(tmp_path)
    assert "kept no summary" in found.verdict
    assert 0 <= found.metrics.score["auc"] <= 1


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f.drop(columns="dose"), {}, "no column 'dose'"),
        (lambda f: f.assign(ward="elsewhere"), {}, "validate without it with --drop 'ward'"),
        (lambda f: f.replace({"ill": "dead"}), {}, "holds 'dead'"),
        (lambda f: f[:0], {}, "no rows"),
        (lambda f: f, {"by": "wards"}, "Did you mean 'ward'"),
        (lambda f: f, {"by": "y"}, "is the target"),
        (lambda f: f, {"against": "ward"}, "holds no numbers"),
        (
            lambda f: f.assign(name=[f"n{k}" for k in f.index]),
            {"by": "name"},
            "no value of 'name' has 5 rows",
        ),
        (lambda f: f.drop(columns="y"), {"by": "ward"}, "need the outcome"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(change, options, message):
    with pytest.raises(InputError, match=message):
        validate(model_of(), change(new_rows()), **options)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("rows", [1, 7])
def test_a_few_rows_get_a_whole_page(task, rows, tmp_path):
    found = validate(model_of(task), new_rows(task)[:rows])
    found.save(tmp_path)
    assert (found.to_dict()["rows"], found.shifted) == (rows, {})
