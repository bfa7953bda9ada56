"""Faults that users have met in other tools when they predict new data, tried on every learner."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import EVERY_LEARNER_AND_TASK, learner_names, mixed_frame
from studies import finished, outputs, python, quick_study, shared_study

from foldwise import FoldwiseWarning, InputError

NEW = mixed_frame(rows=100, seed=1, blanks=0).drop(columns="y")


@pytest.fixture(params=EVERY_LEARNER_AND_TASK, ids="-".join)
def model(request):
    name, task = request.param
    return shared_study(task).models[name]


def assert_same(found, expected):
    assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def test_a_row_gets_one_prediction_alone_shuffled_or_among_few_levels(model):
    together = outputs(model, NEW)
    order = np.random.default_rng(0).permutation(len(NEW))
    for rows in ([0], [57], order, np.flatnonzero(NEW.ward == "west")):
        assert_same(outputs(model, NEW.iloc[rows]), together[rows])
    assert_same(outputs(model, NEW.astype({"ward": "category"})), together)


def test_an_unseen_category_counts_as_missing_with_one_warning(model):
    with pytest.warns(FoldwiseWarning, match="'ward' has unseen 'attic', 'roof' in 3 rows") as caught:
        found = outputs(model, NEW.head(3).assign(ward=["attic", "roof", "attic"]))
    assert len(caught) == 1
    assert_same(found, outputs(model, NEW.head(3).assign(ward=None)))


def test_columns_match_by_name(model):
    assert_same(outputs(model, NEW.iloc[:, ::-1].assign(extra="x")), outputs(model, NEW))
    with pytest.raises(InputError, match="no column 'dose'"):
        model.predict(NEW.drop(columns="dose"))


def test_blank_rows_and_a_shuffled_index_keep_their_order(model):
    blank = np.arange(100) % 10 == 0
    frame = NEW.mask(np.tile(blank[:, None], 5)).set_axis(np.random.default_rng(0).permutation(100))
    found = outputs(model, frame)
    assert len(found) == 100
    assert np.isfinite(found).all()
    assert_same(found[~blank], outputs(model, NEW)[~blank])


def test_values_beyond_any_in_training_get_finite_predictions(model):
    assert np.isfinite(outputs(model, NEW.head(4).assign(age=[-1e9, 1e9, -1.7e308, 1.7e308]))).all()


@pytest.mark.parametrize("name", [name for name in learner_names("many") if name != "baseline"])
def test_each_probability_belongs_to_its_label(name):
    frame = mixed_frame("many")
    assert list(frame.y.unique()) != sorted(frame.y.unique())
    model = shared_study("many").models[name]
    shares = model.predict_proba(frame)
    for column, label in zip(shares.T, model.classes_, strict=True):
        assert column[frame.y == label].mean() >= column[frame.y != label].mean()
    assert_array_equal(model.predict(frame), model.classes_[shares.argmax(axis=1)])


def test_a_label_agrees_with_its_probability_under_the_threshold():
    study = quick_study(mixed_frame(), threshold=0.3, positive="ill")
    for name, model in study.models.items():
        share = model.predict_proba(NEW)[:, list(model.classes_).index("ill")]
        assert_array_equal(model.predict(NEW) == "ill", share >= 0.3, err_msg=name)


LOAD_ALL = """
import json, sys
import foldwise

models = map(foldwise.load, sys.argv[2:])
print(json.dumps([(m.target.task.name, m.apply(m.encode(sys.argv[1])).values.tolist()) for m in models]))
"""


@pytest.mark.filterwarnings("ignore:.*training rows")
def test_a_new_process_gives_the_same_numbers_and_task(tmp_path):
    NEW.to_csv(tmp_path / "new.csv", index=False)
    models = {tmp_path / f"{n}-{task}": shared_study(task).models[n] for n, task in EVERY_LEARNER_AND_TASK}
    for path, model in models.items():
        model.save(path)
    found = json.loads(finished(python(LOAD_ALL, tmp_path / "new.csv", *models)))
    for (task, values), model in zip(found, models.values(), strict=True):
        assert task == model.target.task.name
        assert_allclose(values, outputs(model, NEW), rtol=1e-12)
