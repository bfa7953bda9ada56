"""Columns that have shifted, and the summaries that a model keeps to find them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_frame

from foldwise.checks.closing import as_features
from foldwise.core.options import Options
from foldwise.core.table import Table
from foldwise.schema.distributions import Distributions, Sample
from foldwise.schema.new_data import DataIssues
from foldwise.schema.schema import type_frame
from foldwise.validation.shift import find_shifts


def frame_of(seed, rows=400):
    rng = np.random.default_rng([seed, 1])
    return mixed_frame(rows=rows, seed=seed).assign(
        y=(rng.random(rows) < 0.9).astype(int),
        note=["word " * k for k in rng.integers(1, 20, rows)],
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(300, size=rows), "D"),
    )


def shifts(training, new, groups=None):
    schema, table, _ = type_frame(training, Options(text="note"))
    kept = Distributions.of(Sample.of(as_features(table), None, groups))
    kept.check()
    now = Sample.of(schema.encode(new, DataIssues()), None, groups)
    return {one.column: one.message for one in find_shifts(kept, now, schema)}


@pytest.mark.parametrize(
    ("column", "change", "phrase"),
    [
        ("age", lambda cells: cells + 6, "is above"),
        ("noise", lambda cells: 2 * cells, "is above"),
        ("dose", lambda cells: cells.mask(cells.index % 3 == 0), "is missing in 3"),
        ("ward", lambda cells: cells.replace("east", "west"), "is 'east' in 0%"),
        ("smoker", lambda cells: cells.replace("no", "never"), "'smoker' is"),
        ("y", lambda cells: cells * (cells.index % 3 > 0), "is above 0"),
        ("note", lambda cells: cells * 2, "characters"),
        ("day", lambda cells: cells + pd.Timedelta(days=200), "is after 2020-"),
    ],
)
def test_the_column_that_changed_is_named_and_no_other(column, change, phrase):
    new = frame_of(1)
    found = shifts(frame_of(0), new.assign(**{column: change(new[column])}))
    assert list(found) == [column]
    assert phrase in found[column]


def test_no_change_is_seldom_named_even_where_rows_are_copies():
    copies = np.repeat(np.arange(60), 8)
    pairs = [[frame_of(seed + k, 60).iloc[copies] for k in (0, 100)] for seed in range(20)]
    assert sum(bool(shifts(*pair, copies)) for pair in pairs) <= 1
    assert sum(bool(shifts(*pair)) for pair in pairs[:5]) == 5


@given(st.lists(st.floats(allow_infinity=False, width=32), min_size=1, max_size=60))
def test_a_summary_singles_out_no_row_and_its_proportions_are_right(cells):
    values = np.array(cells)
    kept = Distributions.of(Sample.of(Table.of_numbers(values[:, None]), None, None))
    kept.check()
    for point, proportion in zip(kept.points[:, 0], kept.proportions[:, 0], strict=False):
        if not np.isnan(point):
            above, below = (values > point).sum(), (values <= point).sum()
            assert min(above, below) >= 5
            assert proportion == pytest.approx(above / (above + below))
