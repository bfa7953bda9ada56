"""One row as a dict is encoded as the same row in a frame would be."""

import warnings

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import mixed_frame
from studies import shared_study

from foldwise import InputError
from foldwise.learners import model as model_module

CELLS = st.sampled_from(
    [
        None,
        np.nan,
        np.inf,
        3,
        2.5,
        1e9,
        np.int64(40),
        True,
        "",
        "NA",
        "41.5",
        "1.234",
        "north",
        " North",
        "yes",
        10**30,
    ]
)


def outcome_of(model, data):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            return model.encode(data).values, [str(warning.message) for warning in caught]
        except InputError as error:
            return str(error)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(st.sampled_from(["age", "ward", "smoker", "other"]), CELLS, max_size=2))
def test_a_dict_gives_the_values_and_warnings_of_a_frame(changes):
    model, row = shared_study(learners="linear").model, mixed_frame(blanks=0).iloc[0].to_dict() | changes
    np.testing.assert_equal(outcome_of(model, row), outcome_of(model, pd.DataFrame([row])))


def test_an_ordinary_row_needs_no_frame(monkeypatch):
    model, frame = shared_study(learners="linear").model, mixed_frame().head(20)
    expected = model.predict_proba(frame)
    monkeypatch.setattr(model_module, "read_frame", None)
    np.testing.assert_allclose([model.predict_proba(row)[0] for row in frame.to_dict("records")], expected)
