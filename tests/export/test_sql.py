"""Exported SQL gives what `predict` gives, in real engines."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from databases import DIALECTS, ERRORS, assert_predicts_alike, database, result
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import EVERY_LEARNER_AND_TASK, mixed_frame
from sklearn.linear_model import Ridge
from studies import OTHER_STUDIES, other_study, quick_study, shared_study

import foldwise
from foldwise import InputError
from foldwise.core.prediction import Isotonic, Rescaling
from foldwise.core.table import Column
from foldwise.export.dates import date_parts, seconds_of
from foldwise.export.dialects import DIALECTS as WRITERS
from foldwise.export.query import Query
from foldwise.models.trees.structure import STOP
from foldwise.schema.date_parts import LEVELS, DateCode, DateParts

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
NAMES, LEVEL = {"age": 'a"b', "ward": "select", "dose": "%s ? :x \\"}, "x'); --"
TEXTS = {"east": LEVEL, "west": "back\\'slash", "ill": "il'\"l", "mild": "--"}
NEW = mixed_frame(rows=25, seed=1, blanks=0.25).drop(columns="y")
NEW.loc[:2, ["ward", "dose"]] = [["unseen", 1e9], [" NORTH ", -1e9], ["NA", 0]]


def awkward(frame):
    return frame.replace(TEXTS).rename(columns=NAMES)


def with_member(model, **changes):
    return replace(model, members=(replace(model.members[0], **changes),))


@cache
def renamed(task):
    """The shared study's models, as if its table had had awkward names, levels and labels."""
    study = shared_study(task)
    schema, target = study.model.schema, study.model.target
    columns = (
        Column(NAMES.get(c.name, c.name), c.kind, tuple(TEXTS.get(v, v) for v in c.levels))
        for c in schema.columns
    )
    changes = {
        "schema": replace(schema, columns=tuple(columns)),
        "target": replace(target, classes=tuple(TEXTS.get(label, label) for label in target.classes)),
    }
    return {name: replace(model, **changes) for name, model in study.models.items()}


@pytest.mark.parametrize(("name", "task"), EVERY_LEARNER_AND_TASK)
def test_every_learner_is_exported_unless_it_holds_rows(name, task):
    model = renamed(task)[name]
    if name in ("knn", "svm"):
        with pytest.raises(InputError, match=f"'{name}' holds training rows"):
            model.to_sql()
    else:
        assert_predicts_alike(model, awkward(NEW))


def test_a_study_of_awkward_names_is_exported():
    study = quick_study(awkward(mixed_frame()), learners="linear,cart", select="blend")
    assert LEVEL in study.model.schema.columns[3].levels
    assert_predicts_alike(study.model, awkward(NEW))


@pytest.mark.parametrize("kind", [kind for kind in OTHER_STUDIES if kind != "text"])
def test_links_calibrations_costs_and_blends_are_exported(kind):
    for model in other_study(kind).models.values():
        assert_predicts_alike(model, NEW)


def test_other_calibrations_and_a_class_that_was_never_seen():
    two, many, number = (shared_study(task).models["cart"] for task in ("binary", "many", "regression"))
    assert_predicts_alike(
        with_member(two, calibration=Isotonic(np.array([-1.0, 0, 2]), np.array([-3.0, 0.1, 1]), 0.2)), NEW
    )
    assert_predicts_alike(with_member(number, calibration=Rescaling(2.0, -1.0, True)), NEW)
    unseen = with_member(many, fitted=replace(two.members[0].fitted, present=np.array([True, False, True])))
    assert_predicts_alike(unseen, NEW)


def test_a_tree_of_great_depth_whose_rows_stop_at_a_missing_cell():
    x = np.arange(200.0)
    frame = pd.DataFrame({"x": np.random.default_rng(0).permutation(x)}).assign(
        y=lambda f: f.x % 2 * 1.07**f.x + f.x / 1e3
    )
    grids = {
        "forest": {"n_estimators": [1], "min_samples_split": [2], "bootstrap": [False]},
        "cart": {"cp": [1e-4]},
    }
    study = quick_study(frame, learners="forest,cart", grids=grids, keep="x", time="none")
    assert_predicts_alike(study.models["forest"], frame)
    fitted = (cart := study.models["cart"]).members[0].fitted
    trees = replace(fitted.predictor.trees, missing=np.full_like(fitted.predictor.trees.missing, STOP))
    stopping = with_member(cart, fitted=replace(fitted, predictor=replace(fitted.predictor, trees=trees)))
    assert_predicts_alike(stopping, frame.assign(x=frame.x.mask(frame.x < 9)))


@pytest.mark.parametrize("likelihood", ["kernel", "bernoulli", "multinomial"])
def test_each_likelihood_of_naive_bayes(likelihood):
    grids = {"bayes": {"likelihood": [{"dose": likelihood}]}}
    model = quick_study(mixed_frame("many"), learners="bayes", grids=grids).models["bayes"]
    assert_predicts_alike(model, NEW.assign(dose=NEW.dose.clip(0, 90)))


def test_cells_are_read_as_predict_reads_them():
    def typed(frame):
        n = np.arange(len(frame))
        return frame.assign(
            age=frame.age.fillna(-9),
            smoker=frame.smoker == "yes",
            grade=n % 3 * 10,
            rate=[f"{k % 40 / 2}%" for k in n],
            town=[f"Örebro {k % 14}" if k % 10 else f"hamlet {k}" for k in n],
            size=np.take(["S", "M", "L"], n % 7 % 3),
            y=frame.y == "ill",
        )

    options = {"missing": "age=-9", "categorical": "grade", "ordinal": "size=S<M<L", "group": "none"}
    study = quick_study(typed(mixed_frame(rows=300)), learners="lda", **options)
    new = typed(mixed_frame(rows=40, seed=1))
    assert study.model.schema.select(["town"]).columns[0].pooled
    assert_predicts_alike(study.model, new)
    texts = new.assign(
        dose=new.dose.astype(str).fillna(" "), grade=new.grade * 1.0, town=new.town.str.upper()
    )
    texts.loc[:2, "dose"] = ["unknown", "#DIV/0!", " 1e-2 "]
    assert_predicts_alike(study.model, texts.assign(noise=new.noise.fillna(np.inf)))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_number_that_sql_cannot_read_or_a_lost_column_stops_the_query(dialect):
    query = shared_study().models["linear"].to_sql(dialect=dialect)
    for frame, message in (
        (NEW.assign(age="1,200"), "column age needs a number, and holds 1,200"),
        (NEW.drop(columns="ward"), "ward"),
    ):
        with database(dialect, frame) as connection, pytest.raises(ERRORS, match=message):
            result(connection, query)


def test_dates_of_each_type():
    frame = mixed_frame(rows=400)
    frame["day"] = pd.Timestamp("2020-01-01 09:30:15.25") + pd.to_timedelta(np.arange(400) * 7 % 401, "D")
    frame["y"] = np.where(frame.day.dt.day_of_week > 3, "ill", frame.y)
    model, new = quick_study(frame, learners="linear").model, frame[:40].assign(day=frame.day[2:40])
    assert model.schema.date_parts
    for days in (new.day, new.day.dt.strftime("%Y-%m-%d"), new.day.dt.strftime("%Y-%m-%dT23:%M:%S-08:00")):
        assert_predicts_alike(model, new.assign(day=days))


@settings(max_examples=4)
@given(st.lists(st.datetimes(pd.Timestamp("1700"), pd.Timestamp("2400")), min_size=30, max_size=60))
def test_the_arithmetic_of_dates(moments):
    digits = np.array([float(moment.strftime("%Y%m%d.%H%M")) for moment in moments] + [20000229, 20001340])
    parts = DateParts(Column("d"), DateCode(digits=True), (*LEVELS, "trend"), 1e9)
    for dialect in DIALECTS:
        query = Query(WRITERS[dialect])
        found = date_parts(query, seconds_of(query, query.read("x.d"), parts.code), parts)
        with database(dialect, pd.DataFrame({"d": digits})) as connection:
            rows = result(connection, query.select(dict(zip(parts.names, found, strict=True)), "data"))
        np.testing.assert_allclose(rows.astype(float), parts.table(parts.code.seconds(digits)).values)


@pytest.mark.parametrize(
    "name", ["format1/blend-blend", "format1/reduced-lda", "format1-0.5.0/binary-recalibrated"]
)
def test_an_older_model_is_exported(name):
    path = Path(__file__).parents[1] / "fixtures" / f"{name}.foldwise"
    assert_predicts_alike(foldwise.load(path), pd.read_csv(path.with_name("new.csv")))


def test_a_query_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr("foldwise.limits.MAX_SQL_NUMBERS", 1_000)
    with pytest.raises(InputError, match="numbers, and the limit is 1,000"):
        shared_study().models["forest"].to_sql()


def test_what_cannot_be_exported_is_refused_with_the_reason():
    model = shared_study().models["linear"]
    outside = quick_study(mixed_frame("regression"), learners=[("mine", Ridge(), {})]).models["mine"]
    for export, message in (
        (other_study("text").models["linear"].to_sql, "free text in 'note', 'other'"),
        (outside.to_sql, "'mine' is not one of"),
        (lambda: model.to_sql(dialect="oracle"), "dialect must be one of"),
        (lambda: model.to_sql(table="a\0b"), "NUL"),
        (lambda: model.to_sql(table=""), "table must be a name"),
        (lambda: model.to_sql(id="prediction"), "gives 'prediction' itself"),
    ):
        with pytest.raises(InputError, match=message):
            export()
