"""How the estimators read a frame's text and names."""

import warnings

import pandas as pd
import pytest

from foldwise import FoldwiseWarning, models


@pytest.mark.parametrize("levels", [["1.1", "1.10", "1.2"], [*map(str, range(1, 25)), "X", "Y"]])
def test_text_with_few_values_is_a_category_as_typed(levels):
    x = pd.DataFrame({"a": levels * 8})
    y = x.a.isin(["1.10", "X"])
    with warnings.catch_warnings(action="error"):
        model = models.CARTClassifier(cv=0, min_samples_split=2).fit(x, y)
    assert set(model.schema_.columns[0].levels) == set(levels)
    assert (model.predict(x) == y).all()


def test_reading_text_as_numbers_is_announced():
    with pytest.warns(FoldwiseWarning, match="text in 'a' as numbers"):
        models.NaiveBayes().fit(pd.DataFrame({"a": [f"{k / 7:.3f}" for k in range(80)]}), [0, 1] * 40)


def test_they_warn_where_only_one_table_has_names():
    x, y = pd.DataFrame({"a": range(30), "b": range(30)}), [0, 1] * 15
    with pytest.warns(UserWarning, match="X does not have valid feature names, but ForestClassifier was"):
        models.ForestClassifier(3).fit(x, y).predict(x.to_numpy())
    with pytest.warns(UserWarning, match="X has feature names, but CARTClassifier was fitted without"):
        models.CARTClassifier().fit(x.to_numpy(), y).predict(x)
