"""A points score, worked out from its tables, is as near to its model as it says."""

import numpy as np
import pytest
from samples import mixed_frame
from sklearn.metrics import roc_auc_score
from studies import other_study, outputs, quick_study, shared_study

from foldwise import InputError

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
FRAME = mixed_frame()


def by_hand(score, frame):
    totals = np.zeros(len(frame), int)
    for line in score.points.itertuples():
        cells = frame[line.column]
        if line.value == "(missing)":
            applies = cells.isna()
        else:
            applies = (
                cells == line.value if np.isnan(line.low) else cells.between(line.low, line.high, "left")
            )
        totals += line.points * applies.to_numpy()
    return score.lookup.set_index("points").loc[totals]


@pytest.mark.parametrize("name", ["linear", "lasso", "additive"])
@pytest.mark.parametrize("kind", ["binary", "regression", "skewed", "survival", "ordinal"])
@pytest.mark.parametrize("max_points", [None, 4])
def test_the_stated_cost_holds(kind, name, max_points):
    model = (shared_study if kind in ("binary", "regression") else other_study)(kind).models[name]
    score, names = model.to_points(max_points=max_points), model.target.task.output_names
    found = by_hand(score, FRAME)[names].to_numpy()
    changes = np.abs(found - outputs(model, FRAME)).max(axis=1)
    assert changes.max() <= score.cost["largest_change"]
    assert 0.4 < changes.mean() / score.cost["typical_change"] < 2
    assert score.points.points.dtype.kind == "i"
    assert score.points.points.max() in ([3, 4] if max_points else range(101))
    np.testing.assert_array_equal(score.apply(FRAME)[names], found)


def test_points_rise_with_the_positive_class_and_cost_about_the_auc_that_is_stated():
    model, new = (
        quick_study(mixed_frame(rows=1_000), learners="linear", positive="ill").model,
        mixed_frame(rows=30_000, seed=1),
    )
    score, ill = model.to_points(max_points=5), new.y == "ill"
    assert score.lookup.p_ill.is_monotonic_increasing
    loss = roc_auc_score(ill, model.predict_proba(new)[:, model.target.positive]) - roc_auc_score(
        ill, score.apply(new).points
    )
    assert 0.4 < loss / score.cost["auc_loss"] < 2.5


def test_whole_numbers_get_whole_bands_and_the_printed_form_has_every_line():
    frame = FRAME.assign(smoker=(FRAME.smoker == "yes") * 1, age=FRAME.age.round())
    score = quick_study(frame, learners="linear").model.to_points(max_points=6)
    values = score.points.groupby("column").value.agg(list)
    assert values["smoker"] == ["0 or less", "1 or more", "(missing)"]
    assert not any("." in value or "under" in value for value in values["age"])
    assert all(
        text in str(score) for text in (*score.points.value, "Rounding typically changes a probability by")
    )


def test_what_is_no_single_sum_is_refused():
    for model, message in (
        (shared_study().models["forest"], "it is 'forest'"),
        (shared_study("many").models["linear"], "each of its 3 classes"),
        (other_study("survival").models["blend"], "a blend"),
        (quick_study(FRAME.assign(dose=FRAME.dose * 1e300), learners="linear").model, "'dose' exceeds"),
        (other_study("text").models["linear"], "free text"),
    ):
        with pytest.raises(InputError, match=message):
            model.to_points()
