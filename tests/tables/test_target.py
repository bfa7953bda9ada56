"""Reading the target, and building the outcome from it."""

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.core.options import Options
from foldwise.schema.infer_target import infer_target

AMOUNTS = [str(value / 2) for value in range(40)]


def read(values, typed=False, **options):
    cells = pd.Series(values)
    target, notes = infer_target("y", cells, Options.of(options), typed)
    target.check()
    outcome, rows = target.encode(cells)
    return target, outcome.y, rows, " ".join(notes)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ([1, 1, 0], 1),
        ([True, True, False], True),
        ([1.0, 1.0, 0.0], 1.0),
        (["TRUE", "TRUE", "FALSE"], "TRUE"),
        (["Yes", "Yes", "No"], "Yes"),
        ([2, 2, 1], 1),
        (["NA", "EU", "EU"], "NA"),
        (["None", "Mild", "Severe"], None),
        (["late stage", "01", "1"], None),
        ([0.5, 1.5, 2.5], None),
    ],
)
def test_labels_come_back_as_typed(labels, positive):
    target, y, _, _ = read(labels * 5)
    assert [(type(label), label) for label in target.task.labels[y[:3]].tolist()] == [
        (type(v), v) for v in labels
    ]
    assert positive == (None if target.positive is None else target.task.labels[target.positive])


def test_digits_are_numbers_from_a_file_and_text_from_a_frame():
    assert read(["10", "9", "2"] * 5)[0].task.labels.tolist() == [2, 9, 10]
    assert read(["10", "9", "2"] * 5, typed=True)[0].task.labels.tolist() == ["2", "9", "10"]
    assert len(read(["1", "1.0", "0"] * 5)[0].classes) == 2


def test_marks_and_strays_in_an_amount_are_missing_and_named():
    target, y, rows, notes = read(["NA", "pending", "-9", "", *AMOUNTS], missing="y=-9")
    assert (target.task.name, rows[0], y.min()) == ("regression", 4, 0)
    assert "'pending'" in notes


def test_marks_among_labels_are_missing_unless_the_user_objects():
    labels = ["yes", "no", "NA", "9"] * 5
    target, _, rows, notes = read(labels, missing="9")
    assert (target.classes, len(rows)) == (("no", "yes"), 10)
    assert "'NA'" in notes
    assert "NA" in read(labels, missing="y=not:NA")[0].classes


@pytest.mark.parametrize(
    ("cut", "counts"), [("median", [20, 20]), ("tertiles", [14, 13, 13]), ("5,1,9", [3, 8, 8, 21])]
)
def test_cut_makes_classes(cut, counts):
    target, y, _, notes = read(AMOUNTS, cut=cut)
    assert np.bincount(y).tolist() == counts
    assert f"{target.cuts[0]:g}" in notes


@pytest.mark.parametrize("relabel", ["2=1,3=2, 99=", {2: 1, 3: 2, 99: None}])
def test_relabel_merges_and_drops_all_at_once(relabel):
    target, y, rows, _ = read([1, 2, 3, 99] * 5, relabel=relabel)
    assert (target.task.labels[y[:3]].tolist(), len(rows)) == ([1, 1, 2], 15)


def test_relabel_takes_labels_with_signs_and_commas():
    assert read(["<=50K", ">50K", "a,b"] * 5, relabel="<=50K=low,a,b=low")[0].classes == (">50K", "low")


def test_codes_are_dropped_before_the_median_is_taken():
    assert read([*AMOUNTS, *["999"] * 30], relabel="999=", cut="median")[0].cuts == (9.75,)


def test_a_second_table_may_spell_labels_otherwise_but_may_not_add_one():
    target = read([True, False] * 5)[0]
    assert target.encode(pd.Series(["TRUE", "", "FALSE"]))[0].y.tolist() == [1, 0]
    with pytest.raises(InputError, match="'maybe'"):
        target.encode(pd.Series(["True", "maybe"]))


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a"] * 9, {}, "only the value 'a'"),
        ([np.nan] * 9, {}, "no values"),
        ([f"id{n}" for n in range(40)], {}, "too many for classes"),
        (["a", "b"] * 5, {"task": "regression"}, "needs a target of numbers"),
        (["a", "b"] * 5, {"task": "ranking"}, "task must be"),
        (["a", "b"] * 5, {"positive": "c"}, "not one of"),
        (["a", "b"] * 5, {"relabel": "c=a"}, "no label 'c'"),
        (["a", "b"] * 5, {"relabel": "a"}, "OLD=NEW"),
        (AMOUNTS, {"cut": 100}, "no rows"),
        (AMOUNTS, {"cut": "mean"}, "cut must be"),
        (AMOUNTS, {"positive": 1}, "is numeric"),
    ],
)
def test_bad_targets_are_refused(values, options, message):
    with pytest.raises(InputError, match=message):
        read(values, **options)
