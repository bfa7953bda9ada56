"""Judging predictions that were made elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from foldwise import InputError, evaluate, metrics
from foldwise.cli import main
from foldwise.core.prediction import softmax


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    ill = rng.random(120) < 0.3
    margin = rng.normal(size=120) + 2 * ill - 1
    columns = {"y": np.where(ill, "ill", "well"), "said": np.where(margin > 0, "ill", "well")}
    return pd.DataFrame(
        columns | {"p": 1 / (1 + np.exp(-margin)), "marker": rng.normal(50, 9, 120) + 5 * ill}
    )


def test_scores_are_judged_and_compared_by_delong(frame):
    judged = evaluate(frame, "y", score=["p", "marker"], predicted="said")
    estimate = judged.judgements["p"].estimates["auc"]
    assert (estimate.low, estimate.high) == metrics.roc(truth=frame.y, score=frame.p).auc_interval
    assert (
        judged.differences[0].p_value
        == metrics.roc_test(truth=frame.y, score=frame.p, other=frame.marker).p_value
    )
    assert judged.table.p.accuracy == judged.table.said.accuracy == (frame.y == frame.said).mean()
    assert list(judged.judgements["marker"].estimates) == ["auc", "average_precision"]


def test_a_marker_is_cut_where_the_user_says(frame):
    confusion = evaluate(frame, "y", score="marker", threshold=55).judgements["marker"].confusion
    assert confusion.sensitivity == (frame.marker[frame.y == "ill"] >= 55).mean()
    assert "optimistic" in evaluate(frame, "y", score="marker", threshold="youden").notes[-1]


def test_incomplete_rows_are_left_out_of_every_column(frame):
    judged = evaluate(frame.assign(marker=frame.marker.mask(frame.index < 20)), "y", score="p,marker")
    assert judged.table.p.auc == pytest.approx(roc_auc_score(frame.y[20:] == "ill", frame.p[20:]))
    assert "20 rows" in judged.notes[0]


def test_groups_keep_copies_from_narrowing_the_interval(frame):
    copies = pd.concat([frame] * 9).reset_index(names="patient")
    plain, grouped = (
        evaluate(copies, "y", score="p", group=g).judgements["p"].estimates["auc"] for g in (None, "patient")
    )
    assert grouped.high - grouped.low > 2.8 * (plain.high - plain.low)


def test_many_classes_match_their_columns_by_name():
    rng = np.random.default_rng(1)
    codes = np.arange(90) % 3
    y, shares = np.array(["a", "b", "c_a"])[codes], softmax(rng.normal(size=(90, 3)) + np.eye(3)[codes])
    frame = pd.DataFrame(shares, columns=["p_a", "p_b", "p_c_a"]).assign(y=y)
    assert evaluate(frame, "y", score="p_c_a,p_a,p_b").table.scores.log_loss == pytest.approx(
        log_loss(y, shares)
    )
    alone = evaluate(frame, "y", score="p_b", positive="b")
    assert alone.table.p_b.auc == pytest.approx(roc_auc_score(y == "b", frame.p_b))


def test_amounts_are_compared_by_rmse(frame):
    judged = evaluate(
        frame.assign(a=frame.marker + 1, b=frame.marker - 3), "marker", predicted="a", score="b"
    )
    assert judged.differences[0].difference == pytest.approx(-2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to judge"),
        ({"score": "said"}, "holds no numbers"),
        ({"predicted": "p"}, "Give scores as score"),
        ({"score": "q"}, "no column 'q'"),
        ({"predicted": "said", "threshold": 0.3}, "needs a score column"),
        ({"score": "p", "folds": 3}, "no option 'folds'"),
    ],
)
def test_bad_input_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(frame, "y", **options)


def test_the_command_shows_an_undefined_figure_with_its_reason(frame, tmp_path, capsys):
    frame.assign(said="well").to_csv(tmp_path / "table.csv", index=False)
    command = [
        "evaluate",
        str(tmp_path / "table.csv"),
        "--truth=y",
        "--predicted=said",
        "--score",
        "p",
        "marker",
    ]
    assert main([*command, "--cost=4:1"]) == 0
    assert "never predicted" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["predictions"][-1]["confusion"]["ppv"] is None


@pytest.mark.parametrize("positive", [None, "a", "b"])
def test_a_score_column_is_for_the_class_that_it_is_named_for(positive):
    frame = pd.DataFrame({"y": list("aaaaabbb"), "p_a": [0.9, 0.8, 0.7, 0.6, 0.3, 0.4, 0.2, 0.1]})
    for score in ("p_a", "p_b", ["p_a", "p_b"]):
        table = evaluate(frame.assign(p_b=1 - frame.p_a), "y", score=score, positive=positive).table
        assert table.loc["auc"].tolist() == pytest.approx([14 / 15] * np.size(score))
