import sys
from html import unescape

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import (
    IMAGE,
    SCRIPT,
    TEMPLATE,
    regression_study,
    survival_study,
    text_study,
    two_class_study,
    validation,
)
from samples import mixed_frame
from sklearn.metrics import confusion_matrix, roc_auc_score

from foldwise import FoldwiseError, InputError, explain, plots, simulate
from foldwise.models import CARTClassifier, ForestRegressor
from foldwise.plots import style

PAIR = [IMAGE, TEMPLATE]
FIGURES = [
    *((two_class_study, name, ()) for name in ("intervals", "fold_boxes", "fold_densities", "fold_scatter")),
    *((two_class_study, name, ("sensitivity",)) for name in ("intervals", "fold_boxes", "differences")),
    *((two_class_study, name, ()) for name in ("calibration", "thresholds", "confusion", "class_counts")),
    *((two_class_study, name, (["cart", "knn"],)) for name in ("roc", "precision_recall", "decision_curve")),
    *((two_class_study, name, ()) for name in ("importance", "reasons", "coefficients", "out_of_bag")),
    *((two_class_study, "tuning", (learner,)) for learner in ("knn", "cart", "bayes", "xgboost")),
    *((two_class_study, name, ("ctree",)) for name in ("tree", "sankey")),
    *((two_class_study, name, (PAIR,)) for name in ("posterior", "posterior_surface")),
    *((text_study, name, ()) for name in ("roc", "calibration", "confusion", "terms", "word_cloud")),
    *((regression_study, name, ()) for name in ("predicted_observed", "residuals", "differences")),
    *((two_class_study, "curve", (column,)) for column in (IMAGE, SCRIPT)),
    *(
        (two_class_study, name, ())
        for name in ("gains", "lift", "subgroups", "learning_curve", "instability")
    ),
    *((regression_study, name, ()) for name in ("calibration", "learning_curve", "instability")),
    *((validation, name, ()) for name in ("roc", "calibration", "decision_curve", "confusion", "shift")),
    (validation, "subgroups", ("calibration_slope",)),
    *((survival_study, name, ()) for name in ("kaplan_meier", "proportional_hazards", "roc", "subgroups")),
    (survival_study, "tree", ("cart",)),
    (survival_study, "curve", (SCRIPT,)),
    (two_class_study, "coefficients", ("lasso",)),
    (regression_study, "tree", ("cart",)),
]


def assert_valid(figure):
    """Bars must start at zero, and users' text must be escaped."""
    assert figure.data
    if figure.data[0].type == "bar":
        assert figure.data[0].base is None
        assert figure.layout.xaxis.rangemode == "tozero" or figure.layout.xaxis.range[0] == 0
    assert not any(text in str(figure.to_dict()) for text in (IMAGE, SCRIPT, "%{x}"))


@pytest.mark.parametrize(("study", "name", "arguments"), FIGURES)
def test_every_figure_is_valid_and_holds_no_raw_markup(study, name, arguments):
    assert_valid(getattr(plots, name)(study(), *arguments))


@pytest.mark.parametrize("columns", [IMAGE, SCRIPT, PAIR, [SCRIPT, IMAGE]])
def test_partial_dependence_is_drawn_for_numbers_and_levels(columns):
    assert_valid(plots.dependence(explain.partial_dependence(two_class_study(), columns, points=5, rows=20)))


def test_the_numbers_at_risk_add_up_to_the_rows_still_followed():
    figure, times = plots.kaplan_meier(survival_study()), survival_study().results.data.outcome.times
    counts = [list(map(int, trace.text)) for trace in figure.data if trace.mode == "text"]
    assert np.sum(counts, axis=0).tolist() == [(times >= tick).sum() for tick in figure.layout.xaxis.tickvals]


def test_no_public_figure_goes_untested():
    assert {name for _, name, _ in FIGURES} == set(plots.__all__) - {"dependence", "save"}


def test_a_figure_takes_edits_as_any_plotly_figure_does():
    figure = plots.roc(two_class_study()).update_layout(title="Mine", xaxis_title="Across")
    assert (figure.layout.title.text, figure.layout.xaxis.title.text) == ("Mine", "Across")
    with pytest.raises(ValueError, match="Invalid value"):
        figure.update_traces(mode="sideways")


def test_the_interval_plot_shows_the_leaderboards_numbers():
    study = two_class_study()
    figure = plots.intervals(study)
    drawn = {
        figure.layout.yaxis.ticktext[y]: (x, x - below, x + above)
        for trace in figure.data[1:]
        for y, x, below, above in zip(
            trace.y, trace.x, trace.error_x.arrayminus, trace.error_x.array, strict=True
        )
    }
    for row in study.leaderboard.itertuples():
        assert drawn[row.learner] == pytest.approx((row.score, row.low, row.high))
    assert drawn["whole procedure"][0] == study.results.selected.score


def test_a_lower_loss_counts_as_better_in_the_matrix_of_differences():
    figure = plots.differences(regression_study())
    names, cells = list(figure.layout.yaxis.ticktext), figure.data[0]
    at = names.index("linear"), names.index("baseline")
    assert (cells.z[at], cells.z[at[::-1]]) == (1, -1)
    assert cells.text[at].startswith("<b>-")


def test_roc_and_confusion_agree_with_scikit_learn_on_the_saved_predictions():
    study = two_class_study()
    rows, target = study.predictions, study.results.data.target
    positive, curve = target.classes[target.positive], plots.roc(study).data[0]
    wanted = roc_auc_score(rows.truth == positive, rows[f"p_{positive}"])
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(wanted)
    shares = confusion_matrix(rows.truth, rows.prediction, labels=target.classes, normalize="true")
    np.testing.assert_allclose(plots.confusion(study).data[0].z, shares)


def test_one_neighbour_is_perfect_on_its_own_rows_and_a_tree_has_its_line():
    lines = {trace.name: trace for trace in plots.tuning(two_class_study(), "knn").data}
    assert lines["training rows"].y[0] == 1 > lines["held-out rows"].y[0]
    curve, line, _ = plots.tuning(two_class_study(), "cart").data
    best = np.argmax(curve.y)
    assert line.y[0] == pytest.approx(curve.y[best] - curve.error_y.array[best])


def test_a_large_tree_is_cut_to_fit_and_its_flows_add_up():
    frame = mixed_frame(rows=600, blanks=0)
    model = CARTClassifier(cp=0, min_samples_split=2, min_samples_leaf=1).fit(
        frame.drop(columns="y"), frame.y
    )
    ends = plots.tree(model, depth=30).data[3].text
    assert len(ends) == 20 < model.n_leaves_
    assert sum(int(text.split("<br>")[1].split()[0]) for text in ends) == 600
    links = plots.sankey(model).data[0].link
    assert np.array(links.value)[np.array(links.source) == 0].sum() == 600


def test_a_forest_estimator_draws_its_out_of_bag_curve():
    frame = mixed_frame("regression")
    forest = ForestRegressor(10, random_state=0).fit(frame.drop(columns="y"), frame.y)
    np.testing.assert_array_equal(plots.out_of_bag(forest).data[0].y, forest.oob_curve_)


def test_the_true_posterior_is_drawn_beside_a_model():
    problem = simulate.two_gaussians()
    sample = problem.sample(80)
    models = {"truth": problem, "tree": CARTClassifier().fit(sample[problem.columns], sample.y)}
    flat = plots.posterior(models, problem.columns, sample, truth="y", points=7)
    assert_valid(flat)
    first = flat.data[0]
    assert first.z[2, 5] == pytest.approx(problem.predict_proba([[first.x[5], first.y[2]]])[0, 1], abs=1e-6)
    low, high = plots.posterior_surface(models, problem.columns, sample, truth="y", points=7).data
    assert low.z.max() < high.z.min()


@given(st.text(alphabet="ab<>&;%{}$#/", min_size=1, max_size=25))
def test_escaping_loses_nothing_and_leaves_no_markup(text):
    assert unescape(style.wrapped(text)) == text
    assert not any(mark in style.wrapped(text) for mark in ("<", ">", "%{", "$"))


def test_a_long_condition_keeps_its_threshold():
    lines = style.wrapped("a column whose name goes on and on and on and on = 48.5", 22).split("<br>")
    assert [len(line) <= 22 for line in lines] == [True, True]
    assert lines[1].endswith("= 48.5")


@given(st.integers(2, 5000))
def test_a_thinned_curve_keeps_its_ends_and_its_area(count):
    x = np.linspace(0, 1, count)
    thin_x, thin_y = style.thinned(x, x**0.1)
    assert len(thin_x) <= style.MAX_POINTS
    assert (thin_x[0], thin_x[-1]) == (0, 1)
    assert np.trapezoid(thin_y, thin_x) == pytest.approx(np.trapezoid(x**0.1, x), abs=1e-3)


@pytest.mark.parametrize(
    ("study", "name", "arguments", "message"),
    [
        (regression_study, "roc", (), "is numeric"),
        (regression_study, "confusion", (), "is numeric"),
        (regression_study, "tree", ("linear",), "not a single tree"),
        (regression_study, "coefficients", ("cart",), "no coefficients"),
        (regression_study, "tuning", ("baseline",), "one setting"),
        (regression_study, "word_cloud", (), "no free text"),
        (two_class_study, "residuals", (), "has 2 classes"),
        (two_class_study, "roc", ("svm",), "no learner 'svm'"),
        (two_class_study, "posterior", ([IMAGE, SCRIPT],), "two columns of numbers"),
        (text_study, "thresholds", (), "label must be"),
    ],
)
def test_a_figure_that_does_not_apply_says_why(study, name, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(plots, name)(study(), *arguments)


def test_saving_names_the_formats_and_the_extra(tmp_path, monkeypatch):
    figure = plots.intervals(regression_study())
    with pytest.raises(InputError, match=r"\.svg"):
        plots.save(figure, tmp_path / "figure.gif")
    monkeypatch.setitem(sys.modules, "kaleido", None)
    with pytest.raises(FoldwiseError, match=r"foldwise\[figures\]"):
        plots.save(figure, tmp_path / "figure.svg")
