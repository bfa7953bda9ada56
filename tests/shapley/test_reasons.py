"""Reasons add up to a model's output, and are the Shapley values that enumeration gives."""

import pickle
from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import EVERY_LEARNER_AND_TASK, mixed_frame
from studies import OTHER_STUDIES, other_study, outputs, quick_study, shared_study

import foldwise
from foldwise import FoldwiseWarning, InputError
from foldwise.core.prediction import Calibration
from foldwise.core.table import Table
from foldwise.models.trees.descent import branch_of, gather_tests
from foldwise.models.trees.shapley import TreeGame
from foldwise.models.trees.structure import SPREAD, STOP
from foldwise.shapley.chain import Scores

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
NEW = mixed_frame(rows=30, seed=1, blanks=0.25).drop(columns="y")
NEW.loc[0, "ward"] = "unseen"


def enumerated(worth, n_players):
    """Shapley's formula. `worth` takes a mask of the players that are present."""
    worths = {mask: worth(np.array(mask)) for mask in product([False, True], repeat=n_players)}
    return [
        sum(
            (worths[(*mask[:j], True, *mask[j + 1 :])] - own) / (n_players * comb(n_players - 1, sum(mask)))
            for mask, own in worths.items()
            if not mask[j]
        )
        for j in range(n_players)
    ]


def link_scale(model, data):
    values, task = outputs(model, data), model.target.task
    if not task.classes:
        return values[:, 0]
    if task.name == "survival":
        return np.log(-np.log(values[:, 0]))
    if task.name == "ordinal":
        return np.log(values[:, 2:].sum(axis=1) / values[:, :2].sum(axis=1))
    if task.positive is not None:
        return np.log(values[:, task.positive] / values[:, 1 - task.positive])
    return np.log(values[range(len(values)), model.apply(model.encode(data)).labels]) - np.log(values).mean(1)


@pytest.mark.parametrize(("name", "task"), EVERY_LEARNER_AND_TASK)
def test_reasons_add_up_from_a_saved_model_whatever_the_batch(name, task, tmp_path):
    shared_study(task).models[name].save(tmp_path / "model")
    found = (model := foldwise.load(tmp_path / "model")).reasons(NEW)
    assert list(found) == [*NEW, "baseline"]
    np.testing.assert_allclose(found.sum(axis=1), link_scale(model, NEW), atol=1e-9)
    np.testing.assert_allclose(model.reasons(NEW[7:8]), found[7:8], atol=1e-7)
    sampled = name in ("oner", "ripper", "c50_rules", "qda", "knn", "kernel", "svm")
    assert found.attrs["sampled"] == [name] * sampled


@pytest.mark.parametrize("kind", OTHER_STUDIES)
def test_links_calibrations_and_blends_carry_through(kind):
    for name, model in other_study(kind).models.items():
        new = NEW.assign(note="the fever is worse", other="a mild night") if kind == "text" else NEW
        np.testing.assert_allclose(
            model.reasons(new).sum(axis=1), link_scale(model, new), rtol=1e-12, atol=1e-7, err_msg=name
        )


def mixed_rows(model, row, others, mask):
    table = model.encode(row)
    return Table(table.columns, np.asfortranarray(np.where(mask, table.values, others)))


@pytest.mark.parametrize("name", ["linear", "lasso", "additive", "lda", "bayes"])
@pytest.mark.parametrize("components", [None, 3])
def test_values_are_those_of_replacing_columns_by_the_other_rows(name, components):
    calm = {"bayes": {"var_smoothing": [0.01]}} if name == "bayes" else None
    study = quick_study(mixed_frame(), learners=name, components=components, grids=calm)
    [member] = (model := study.models[name]).members
    model = replace(model, members=(replace(member, calibration=Calibration()),))
    found = model.reasons(NEW[:1])
    others = model.background.rows if found.attrs["sampled"] else study.results.data.table.values

    def worth(mask):
        scores = member.fitted.scores(mixed_rows(model, NEW[:1], others, mask))
        return (scores[:, model.target.positive] - scores[:, 1 - model.target.positive]).mean()

    np.testing.assert_allclose(found.iloc[0, :-1], enumerated(worth, 5), atol=1e-9)


@pytest.mark.parametrize(("name", "enumerates"), [("knn", 5), ("qda", 0)])
def test_sampled_values_are_those_of_enumeration_for_few_columns_or_pairs(name, enumerates, monkeypatch):
    monkeypatch.setattr("foldwise.shapley.sampled._MAX_ENUMERATED", enumerates)
    [member] = (model := shared_study().models[name]).members
    model = replace(model, members=(replace(member, calibration=Calibration()),))

    def worth(mask):
        return np.diff(member.fitted.scores(mixed_rows(model, NEW[1:2], model.background.rows, mask))).mean()

    with pytest.warns(FoldwiseWarning, match=f"reasons of {name} are sampled"):
        found = model.reasons(NEW[1:2], label=model.classes_[1])
    np.testing.assert_allclose(found.iloc[0, :-1], enumerated(worth, 5), atol=1e-9)


def expected_output(trees, ends, cells, mask):
    """Follow the splits of the columns that are present, and at the others the training rows."""
    tests = gather_tests(trees)

    def cover(node):
        return ends[node] + sum(map(cover, trees.children(np.array([node]))[0]))

    def value(node):
        children, own = trees.children(np.array([node]))[0], trees.outputs[trees.output[node]]
        if not len(children):
            return own
        if not mask[trees.feature[node]]:
            weights = np.array([cover(child) for child in children])
        elif (branch := branch_of.py_func(tests, cells, 1, 0, node)) == STOP:
            return own
        elif branch == SPREAD:
            weights = trees.detail.weight[children]
        else:
            return value(children[branch])
        return np.average(
            [value(child) for child in children], axis=0, weights=weights if weights.any() else None
        )

    return sum(map(value, trees.roots))


SMALL = {
    "forest": {"n_estimators": [2], "min_samples_split": [25]},
    "xgboost": {"n_estimators": [2]},
    "cart": {"cp": [0.005]},
    "c50": {},
}


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("stops", [False, True])
def test_a_trees_values_are_those_of_enumeration(name, stops):
    model = quick_study(mixed_frame("many", blanks=0.1), learners=name, grids={name: SMALL[name]}).models[
        name
    ]
    fitted, [ends] = model.members[0].fitted, model.background.summaries[0]
    [trees], x = fitted.predictor.summed_trees, fitted.features(model.encode(NEW[:3]))
    if stops and trees.detail:
        trees = replace(
            trees, missing=np.full_like(trees.missing, STOP), detail=replace(trees.detail, surrogates=None)
        )
    cells, directions = x.values if trees.detail else x.floats(), np.arange(9.0).reshape(3, 3) ** 2
    found = TreeGame.of(trees, trees.feature.clip(0), ends).values(cells, directions, 5)
    assert np.abs(found).max() > 0.01
    for row, weights, values in zip(cells, directions, found, strict=True):
        wanted = enumerated(
            lambda mask, r=row, w=weights: expected_output(trees, ends, r.copy(), mask) @ w, 5
        )
        np.testing.assert_allclose(values, wanted, atol=1e-10)


def test_boostings_values_are_those_of_enumeration():
    grids = {"boost": {"n_estimators": [6], "max_depth": [4]}}
    study = quick_study(mixed_frame("regression").assign(y=lambda f: f.y - 9), learners="boost", grids=grids)
    model, fitted = study.models["boost"], study.models["boost"].members[0].fitted
    boosted, trained = fitted.predictor, fitted.predictor.leaves(fitted.features(study.results.data.table))

    def value(tree, leaf, mask, level=0, bits=0):
        if level == 4:
            return boosted.scale * float(boosted.values[0, tree, bits])
        if mask[boosted.sources[boosted.columns[tree, level]]]:
            return value(tree, leaf, mask, level + 1, bits | leaf & 1 << level)
        here = trained[tree][trained[tree] % 2**level == bits]
        up = (here >> level & 1).mean() if len(here) else 0.5
        return up * value(tree, leaf, mask, level + 1, bits | 1 << level) + (1 - up) * value(
            tree, leaf, mask, level + 1, bits
        )

    for row, leaves in enumerate(boosted.leaves(fitted.features(model.encode(NEW[:3]))).T.tolist()):
        wanted = enumerated(
            lambda mask, own=leaves: sum(value(t, leaf, mask) for t, leaf in enumerate(own)), 5
        )
        np.testing.assert_allclose(model.reasons(NEW[:3]).iloc[row, :-1], wanted, atol=1e-12)


def test_cox_reasons_are_its_coefficients_times_the_distance_from_the_mean():
    study = other_study("survival")
    model, rows = study.models["linear"], NEW.dropna()
    slope = model.readable.table().set_index("term").coefficient["age"]
    np.testing.assert_allclose(np.diff(model.reasons(rows).age), slope * np.diff(rows.age), atol=1e-8)


@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from([0, 1e-12, 1, 40]))
def test_values_still_add_up_after_a_softmax_and_a_floor(seed, n_classes, size):
    rng = np.random.default_rng(seed)
    baseline, parts = rng.normal(size=n_classes), size * rng.normal(size=(4, 3, n_classes))
    scores = Scores.of(
        baseline, baseline + parts.sum(axis=1), lambda own: np.einsum("ijk,ik->ij", parts, own)
    )
    scores, directions = (
        scores.log_probabilities().through(lambda own: own.clip(-3)),
        rng.normal(size=(4, n_classes)),
    )
    wanted = ((scores.values[1:] - scores.values[0]) * directions).sum(axis=1)
    np.testing.assert_allclose(scores.shapley(directions).sum(axis=1), wanted, atol=1e-9)


def test_a_text_and_a_date_each_count_once():
    frame = mixed_frame(rows=400).assign(
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(400) * 7 % 401, "D")
    )
    frame["y"] = np.where(frame.day.dt.day_of_week > 3, "ill", frame.y)
    model = quick_study(frame, learners="linear").model
    assert model.schema.date_parts
    found = model.reasons(frame)
    assert found.drop(columns="baseline").abs().mean().idxmax() == "day"
    np.testing.assert_allclose(found.sum(axis=1), link_scale(model, frame), atol=1e-9)
    assert list(other_study("text").models["bayes"].reasons(NEW.assign(note="worse", other="mild")))[-3:] == [
        "note",
        "other",
        "baseline",
    ]


def test_a_label_picks_the_class_and_the_index_is_kept():
    two, many = shared_study().models["forest"], shared_study("many").models["forest"]
    other, new = two.target.classes[1 - two.target.positive], NEW.set_axis(range(30, 0, -1))
    pd.testing.assert_frame_equal(two.reasons(new, label=other), -two.reasons(new))
    assert two.reasons(new).index.equals(new.index)
    totals = np.exp([many.reasons(new, label=label).sum(axis=1) for label in many.classes_]).T
    np.testing.assert_allclose(totals / totals.sum(axis=1, keepdims=True), many.predict_proba(new))
    with pytest.raises(InputError, match="label must be among"):
        two.reasons(new, label="dead")
    assert two.reasons(new[:0]).shape == (0, 6)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(two)).reasons(new, jobs=1), two.reasons(new))


def test_the_baseline_is_the_weighted_mean_of_the_training_predictions():
    frame = mixed_frame("regression").assign(y=lambda f: f.y - 9, w=np.arange(150) % 5 + 1.0)
    for model in quick_study(frame, learners="linear,forest,boost", weights="w").models.values():
        assert model.reasons(NEW).baseline[0] == pytest.approx(
            np.average(model.predict(frame), weights=frame.w)
        )


def test_the_background_holds_no_row_and_no_extreme_value():
    study = shared_study("regression")
    rows, made = study.results.data.table.values, study.model.background.rows
    assert not (rows[:, None, :3] == made[:, :3]).all(axis=2).any()
    assert ((rows[:, 1, None] >= made[:, 1]).sum(axis=0)[~np.isnan(made[:, 1])] >= 5).all()
