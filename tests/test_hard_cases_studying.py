"""Faults that users have met in other tools in folds, labels, scores and learners."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import learner_names, mixed_frame
from studies import outputs, quick_study, shared_study

from foldwise import InputError, metrics, models
from foldwise.tuning.refit import refit

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
LEARNERS = learner_names("many")
AGE, LIPID = "age_<30", "Cer(d16:1/20:0) [%]"


@cache
def awkward_frame():
    """Odd names and levels, a lone level and class, blank targets, and columns that one row keeps alive."""
    frame = mixed_frame("many").rename(columns={"age": AGE, "dose": LIPID})
    frame["y"] = frame.y.map({"mild": "None", "grave": "Mild", "severe": "late stage"})
    frame["ward"] = frame.ward.replace({"north": "a,a", "south": '"b" & <c>'})
    frame.loc[0, "ward"], frame.loc[1, "y"], frame.loc[2:6, "y"] = "attic", "alone", ""
    lone = np.arange(len(frame)) == 9
    return frame.assign(constant=lone * 1.0, blank=np.where(lone, 5.0, np.nan))


@cache
def awkward_study():
    return quick_study(awkward_frame(), keep="constant,blank")


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_scores_every_fold_and_an_absent_class_gets_0(name):
    study = awkward_study()
    results = study.results
    [row] = [row for row in study.to_dict()["leaderboard"] if row["learner"] == name]
    assert None not in row["fold_scores"]
    [nest] = [i for i, nest in enumerate(results.design.nests) if 1 in results.data.rows[nest.outer.test]]
    model = refit(results, name, nest)
    shares = model.predict_proba(awkward_frame())
    assert np.isfinite(shares).all()
    assert not shares[:, list(model.classes_).index("alone")].any()


@pytest.mark.parametrize("name", LEARNERS)
def test_names_and_labels_are_shown_as_typed(name):
    model = awkward_study().models[name]
    assert model.schema.names == list(awkward_frame().drop(columns="y"))
    assert "a,a" in model.schema.columns[3].levels
    assert set(model.classes_) == {"None", "Mild", "late stage", "alone"}
    if model.readable is not None and len(model.readable.table()) > 1:
        assert any(column in str(model.readable) for column in model.schema.names)


def test_blank_targets_are_dropped_once_and_counted():
    study = awkward_study()
    assert sorted(study.predictions.row) == [1, 2, *range(8, 151)]
    assert any("5 rows" in note for note in study.to_dict()["notes"])


@pytest.mark.parametrize(
    "labels", [("0", "1"), ("TRUE", "FALSE"), ("None", "Mild"), ("NA", "EU")], ids="/".join
)
def test_labels_in_a_file_come_back_as_typed(labels, tmp_path):
    frame = mixed_frame()
    frame.assign(y=np.where(frame.y == "ill", *labels)).to_csv(tmp_path / "table.csv", index=False)
    study = quick_study(tmp_path / "table.csv", learners="bayes")
    assert study.to_dict()["rows"] == len(frame)
    assert set(map(str, study.model.predict(frame))) == set(labels)


def test_a_label_that_is_read_as_missing_is_named_and_can_be_kept():
    frame = mixed_frame("many").replace({"y": {"mild": "n/a"}})
    study = quick_study(frame, learners="bayes")
    assert any("'n/a'" in note and "not:n/a" in note for note in study.to_dict()["notes"])
    assert "n/a" in quick_study(frame, learners="bayes", missing="y=not:n/a").model.classes_


@pytest.mark.parametrize("counts", [(10_000, 7), (7, 7, 6)])
def test_folds_are_stratified_however_few_the_rows(counts):
    y = np.repeat(np.arange(len(counts)), counts)
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(y), "y": y}).sample(frac=1, random_state=0)
    found = quick_study(frame, learners="bayes", folds=None).predictions
    table = pd.crosstab(found.fold, found.truth)
    assert (table.min() >= 1).all()
    assert (table.max() - table.min() <= 1).all()


def test_too_few_rows_to_stratify_get_a_message():
    with pytest.raises(InputError, match="only 1 row"):
        quick_study(mixed_frame().assign(y=["rare"] + ["usual"] * 149))


def test_random_scores_have_a_mean_auc_of_one_half():
    scores = np.random.default_rng(0).random((200, 20))
    aucs = [metrics.roc(truth=[0, 1] * 10, score=score, positive=1).auc for score in scores]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.03)


def test_the_positive_class_is_the_stated_one():
    found = metrics.confusion(truth=[0, 0, 1], predicted=[1, 0, 1], positive=1)
    assert (found.sensitivity, found.specificity) == (1, 0.5)


def test_an_undefined_metric_is_not_0_and_has_a_reason():
    found = metrics.confusion(truth=[0, 0, 1], predicted=[0, 0, 0], positive=1)
    assert np.isnan(found.ppv)
    assert found.undefined["ppv"] in str(found)


def test_a_setting_that_fails_never_wins():
    study = quick_study(mixed_frame(), learners="knn", grids={"knn": {"metric": ["nonsense", "manhattan"]}})
    assert study.models["knn"].members[0].fitted.settings["metric"] == "manhattan"
    assert any("nonsense" in note for note in study.to_dict()["notes"])


def test_a_constant_prediction_can_have_a_negative_r2():
    assert metrics.regression(truth=[1, 2, 3], predicted=[5, 5, 5]).r2 == 1 - 29 / 2
    assert shared_study("regression").leaderboard.set_index("learner").r2["baseline"] < 0


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (2000, {}),
        (2000, {"screen": 10}),
        (200, {"components": 5, "select": "blend"}),
        (0, {"threshold": "youden"}),
    ],
    ids=["wide", "screen", "components and blend", "31 levels"],
)
def test_a_random_target_scores_at_chance(columns, options):
    rng = np.random.default_rng(0)
    rows = 120 if columns else 400
    frame = pd.DataFrame(
        rng.normal(size=(rows, columns)) if columns else rng.integers(31, size=rows).astype(str)
    )
    frame = frame if columns else "level " + frame
    found = quick_study(frame.assign(y=rng.permutation(rows) % 2), **options).to_dict()
    error = np.sqrt((rows + 1) / 3) / rows  # of an AUC, where there is no signal
    scores = {row["learner"]: row["score"] for row in found["leaderboard"]}
    assert max(scores.values()) < 0.5 + 4 * error, scores  # one of some 60 scores may well pass 3 errors
    assert np.mean(list(scores.values())) < 0.5 + 1.5 * error
    assert found["selected"]["low"] < 0.5
    assert not found["selected"]["beats_baseline"]


def test_all_neighbours_tied_at_the_kth_distance_vote():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [10, 90])
    for order in (np.arange(100), rng.permutation(100)):
        fitted = models.KNNClassifier(n_neighbors=5).fit(np.ones((100, 2)), y[order])
        assert fitted.predict_proba([[1, 1]])[0, 1] == pytest.approx(0.9)
    x, y = rng.integers(2, size=(3000, 2)), rng.integers(2, size=3000)
    share = models.KNNClassifier(n_neighbors=5).fit(x, y).predict_proba([[0, 1]])[0, 1]
    assert share == pytest.approx(y[(x == [0, 1]).all(axis=1)].mean())


def test_rescaling_a_column_changes_nothing_for_naive_bayes():
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    x = np.column_stack([rng.normal(y * 0.01, 0.001), rng.normal(0, 1e6, 100)])
    shares = [models.NaiveBayes().fit(x * scale, y).predict_proba(x * scale) for scale in (1, [1e3, 1e-6])]
    assert_allclose(*shares, atol=1e-9)
    assert_array_equal(shares[0].argmax(axis=1), y)


@pytest.mark.parametrize("name", ["lda", "qda"])
def test_discriminants_take_collinear_columns_and_one_that_is_constant_in_a_class(name):
    frame = mixed_frame(blanks=0)
    frame = frame.assign(sum=frame.age + frame.dose, flat=frame.noise.abs().where(frame.y == "ill", 1.0))
    study = quick_study(frame, learners=name, keep="sum,flat")
    assert study.leaderboard.score[0] > 0.8
    assert "Aliased, because earlier columns determine them: 'sum'" in str(study.models[name].readable)


@pytest.mark.parametrize("values", [(1700000000, 1700000030), (0, 1e-7)])
@pytest.mark.parametrize(
    "name",
    [
        "CARTClassifier",
        "ConditionalTreeClassifier",
        "C50Classifier",
        "ForestClassifier",
        "OneRClassifier",
        "RipperClassifier",
    ],
)
def test_close_values_split_and_the_printed_threshold_parts_them(name, values):
    x, y = pd.DataFrame({"x": np.tile(values, 30)}), np.tile([0, 1], 30)
    fitted = getattr(models, name)().fit(x, y)
    assert_array_equal(fitted.predict(x), y)
    assert_array_equal(fitted.predict(pd.DataFrame({"x": [-1e12, 1e12]})), [0, 1])
    if name != "ForestClassifier":
        conditions = re.findall(
            r"x (?:<=|>=|<|>) [-+\de.]+", str(getattr(fitted, "tree_", None) or fitted.rules_)
        )
        assert conditions
        assert all(
            abs(np.corrcoef(x.eval(condition), y)[0, 1]) == pytest.approx(1) for condition in conditions
        )


@pytest.mark.parametrize("name", ["OneRClassifier", "RipperClassifier", "C50Classifier"])
def test_with_no_rule_for_the_positives_the_default_predicts(name):
    x, y = np.arange(60)[:, None] % 2, np.arange(60) < 4
    fitted = getattr(models, name)().fit(x, y)
    assert_allclose(fitted.predict_proba([[5], [np.nan]])[:, 1], 4 / 60, atol=0.05)


def test_an_svm_does_not_mind_badly_scaled_columns():
    frame = mixed_frame()
    scaled = frame.assign(age=frame.age * 1e-8, noise=frame.noise * 1e9 + 1e12)
    found = quick_study(scaled, learners="svm").models["svm"]
    assert_allclose(outputs(found, scaled), outputs(shared_study().models["svm"], frame), atol=0.01)


def test_a_number_column_with_stray_text_is_numeric_and_the_strays_are_named():
    frame = mixed_frame().astype({"dose": object})
    frame.loc[[3, 8], "dose"] = ["pending", "see notes"]
    found = quick_study(frame, learners="bayes").to_dict()
    assert found["columns"]["dose"] == "numeric"
    assert any("'pending', 'see notes'" in note for note in found["notes"])
