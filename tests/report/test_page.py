import base64
import json
import re
from html import unescape

import numpy as np
import plotly.graph_objects as go
import pytest
from reports import BOLD, IMAGE, SCRIPT, TAG, marked_up_frame, regression_study, two_class_study
from samples import mixed_frame
from sklearn.naive_bayes import GaussianNB
from studies import quick_study, shared_study

import foldwise
from foldwise import explain
from foldwise.cli import main
from foldwise.report.context import ReportContext
from foldwise.report.methods import methods_paragraph
from foldwise.report.page import render_page
from foldwise.report.sections.record import data_hash
from foldwise.splits import design

pytestmark = pytest.mark.filterwarnings("error:The report leaves out")


def words(study, command=None):
    """Return the text of a study's page."""
    page = render_page(study.results, study.models, command)
    body = page[page.index("<body>") : page.index("</footer>")]
    return unescape(re.sub(r"<[^>]*>", " ", re.sub(r"<script.*?</script>", "", body, flags=re.S)))


def methods(study):
    return methods_paragraph(ReportContext(study.results, study.models))


def test_the_page_opens_with_the_verdict_and_closes_with_the_record():
    study = regression_study()
    text = words(study, "foldwise compare a.csv --target y")
    marks = [*study.verdict.splitlines(), "Leaderboard", methods(study), "foldwise compare a.csv --target y"]
    places = [text.index(mark) for mark in (*marks, "Seed", data_hash(study.results.data))]
    assert places == sorted(places)


def test_a_python_study_records_its_call_and_renders_the_same_twice():
    study = regression_study()
    assert "foldwise.compare(data, target='y', learners='linear,cart', folds=3, repeats=1)" in words(study)
    assert render_page(study.results, study.models) == render_page(study.results, study.models)


def test_the_hash_follows_the_cells_and_not_the_file(tmp_path):
    frame = mixed_frame()
    frame.to_csv(tmp_path / "table.csv", index=False)
    changed = frame.assign(age=frame.age.mask(frame.index == 3, 1.5))
    sources = frame, tmp_path / "table.csv", changed
    first, second, third = (data_hash(quick_study(s, learners="baseline").results.data) for s in sources)
    assert first == second != third


def test_the_methods_say_what_ran():
    text = methods(two_class_study())
    for phrase in (
        "nested 3-fold",
        "10 learners",
        "excluded 'record'",
        "as the costs imply",
        "36 further rows",
    ):
        assert phrase in text
    assert "repeated" not in text


@pytest.mark.parametrize(
    ("task", "options", "phrase"),
    [
        ("many", {"select": "blend", "learners": "linear,cart"}, "weights of a blend"),
        ("binary", {"group": "unit", "threshold": "youden", "metric": "ppv"}, "share 'unit' (30 groups)"),
        ("binary", {"time": "unit", "select": "simplest"}, "forward in time ('unit')"),
        ("binary", {"learners": "baseline"}, "Only a baseline"),
        ("binary", {"learners": [GaussianNB(), "lda"]}, "GaussianNB"),
        (
            "binary",
            {"screen": 2, "learners": "forest", "grids": {"forest": {"n_estimators": 9}}},
            "best 2 predictors",
        ),
        ("regression", {"components": 2, "select": "linear"}, "fixed in advance"),
        ("regression", {"cut": "median"}, "cutting the outcome"),
    ],
)
def test_every_kind_of_study_gets_a_whole_page(task, options, phrase):
    frame = mixed_frame(task).assign(unit=np.arange(150) // 5)
    text = words(quick_study(frame, **{"learners": "linear"} | options))
    assert phrase in text
    assert not re.search(r"\bnan\b", text, re.I)


def test_noise_is_not_offered_as_a_model():
    frame = mixed_frame().assign(y=np.random.default_rng(0).choice(["a", "b"], 150))
    assert re.search(r"Model to use\s+None", words(quick_study(frame, learners="linear,cart")))


def test_a_single_split_fits_no_other_final_model_and_its_page_is_small(monkeypatch):
    monkeypatch.setattr(design, "SINGLE_SPLIT_ROWS", 1_000)
    study = foldwise.compare(mixed_frame("regression", rows=40_000), "y", learners="linear,cart", jobs=1)
    only_saved = {study.results.selected.learner: study.model}
    page = render_page(study.results, only_saved)
    assert "split once" in page
    assert page.index("</footer>") < 400_000


def test_a_failed_explanation_is_reported_and_costs_nothing_else(monkeypatch):
    def fail(*_):
        raise MemoryError("no room")

    monkeypatch.setattr(explain, "study_importance", fail)
    with pytest.warns(foldwise.FoldwiseWarning, match="no room"):
        text = words(regression_study())
    assert "could not be made: no room" in text
    assert "Residuals" in text


def test_a_notebook_shows_the_verdict_and_the_leaderboard_as_text():
    study = two_class_study()
    fragment = study._repr_html_()
    assert TAG not in fragment
    assert all(line in unescape(fragment) for line in study.verdict.splitlines())
    assert fragment.count("<tr") == len(study.leaderboard) + 2
    assert "Whole procedure" in fragment.rpartition("<tr")[2]


def test_the_terminal_shows_names_as_typed(tmp_path, capsys):
    frame = marked_up_frame().replace({TAG: SCRIPT}).assign(**{IMAGE: np.arange(240)})
    frame.to_csv(tmp_path / "table.csv", index=False)
    options = [
        "--target",
        BOLD,
        "--positive",
        SCRIPT,
        "--learners",
        "linear",
        "--repeats",
        "1",
        "--jobs",
        "1",
    ]
    assert main(["compare", str(tmp_path / "table.csv"), *options, "--out", str(tmp_path / "out")]) == 0
    shown = capsys.readouterr().out
    assert all(name in shown for name in (IMAGE, SCRIPT, BOLD))


def test_the_lead_has_one_auc_and_says_what_it_means_under_the_costs():
    frame = mixed_frame(rows=300).assign(record_id=np.arange(300))
    study = quick_study(frame, learners="linear,bayes,knn", cost="4:1", positive="ill", holdout=0.2)
    page = unescape(render_page(study.results, study.models))
    lead, rows = page[page.index("<header") : page.index("</header>")], study.predictions
    assert set(re.findall(r"AUC (0\.\d+)", lead)) == {f"{study.results.selected.score:.3f}"}
    caught, alarms = (
        100 * (rows.prediction[side] == "ill").sum() for side in (rows.truth == "ill", rows.truth != "ill")
    )
    said = re.search(r"catches (\d+) of 100 rows whose 'y' is 'ill', at (\d+) false alarms", lead).groups()
    assert list(map(int, said)) == pytest.approx(
        np.array([caught, alarms]) / (rows.truth == "ill").sum(), abs=1
    )
    assert "A missed 'ill' costs 4, and a false alarm 1." in lead
    assert "no-information" not in lead
    assert all(
        text in page for text in ("threshold in use (0.2)", "positive predictive value", "Partial dependence")
    )


def test_every_rule_and_leaf_is_on_the_page_and_no_number_has_an_exponent():
    frame = mixed_frame("regression", rows=600).assign(y=lambda f: 3e4 * f.y + 2e5, age=lambda f: 1e3 * f.age)
    frame.loc[0, "age"] = 1e9
    study = quick_study(frame, learners="cart", grids={"cart": {"cp": [0]}})
    page, tree = unescape(render_page(study.results, study.models)), study.model.readable
    assert f"The other {len(tree.rules().table()) - 30} rules" in page
    assert str(tree) in page
    shown = re.sub(r"(?s)<script.*?</script>|<meta.*?>|[0-9a-f]{64}", "", page)
    assert re.findall(r"\de[+-]\d", shown) == []


def test_the_methods_account_for_dropped_rows_missing_cells_and_costs():
    frame = mixed_frame(rows=200, blanks=0)
    frame.loc[:6, "y"], frame.loc[50:69, "dose"] = None, np.nan
    text = methods(
        quick_study(frame, learners="linear", cost="3:1", positive="ill", threshold="sensitivity=0.9")
    )
    assert "The table had 200 rows. We left out 7 rows with no outcome." in text
    assert "1 predictor had missing values (most of all 'dose', 10%), in 20 rows" in text
    assert all(
        part in text for part in ("costs 3", "a sensitivity of 90%", "Riley's criteria", "Calibration: slope")
    )


def plain_lists(value):
    """Return a figure's JSON with its packed arrays as lists, and without empty lists, which mean nothing."""
    if isinstance(value, dict) and "bdata" in value:
        numbers = np.frombuffer(base64.b64decode(value["bdata"]), value["dtype"])
        return numbers.reshape(json.loads(f"[{value.get('shape', -1)}]")).tolist()
    if isinstance(value, dict):
        return {key: plain_lists(part) for key, part in value.items() if part != []}
    return list(map(plain_lists, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("task", ["binary", "many", "regression"])
def test_the_pages_figures_are_those_that_plotly_would_accept(task):
    study = shared_study(task)
    page = render_page(study.results, study.models)
    specs = list(map(json.loads, re.findall(r'<script type="application/json">(.*?)</script>', page, re.S)))
    assert len(specs) > 20
    for spec in specs:
        np.testing.assert_equal(plain_lists(json.loads(go.Figure(spec).to_json())), plain_lists(spec))
