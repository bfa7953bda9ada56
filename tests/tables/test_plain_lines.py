"""The quick ways through plain text give what the careful ways do."""

import csv
import io
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.core.errors import InputError
from foldwise.core.options import Options
from foldwise.io import delimited, layout
from foldwise.io.plain_lines import parse_plain
from foldwise.io.read import read_frame
from foldwise.io.write import delimited_text
from foldwise.schema import kinds, parse
from foldwise.schema.schema import type_frame

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
PIECES = st.sampled_from(
    ["a", "7", "é", " ", "\t", '"', '""', '"x"', ",", '"a,b"', "\xa0", "\0", "\ufeff", "\n"]
)
NUMERALS = [
    "1.234",
    "12.5",
    "0.125",
    "-3",
    "007",
    "1e3",
    "1e999",
    "+2",
    ".5",
    "5.",
    "",
    " 4",
    "NA",
    "inf",
    "1,5",
    "x",
]


@quick
@given(st.lists(st.tuples(*[st.lists(PIECES, max_size=2).map("".join)] * 2), min_size=1, max_size=3))
def test_arrow_parses_lines_as_python_does_or_declines(rows):
    lines = list(io.StringIO("".join(f"{first},{second}\n" for first, second in rows)))
    if (table := parse_plain(lines, ",", ["p", "q"], ["a", "7"])) is not None:
        expected = list(csv.reader(lines, skipinitialspace=True, strict=True))
        assert [list(row.values()) for row in table.to_pylist()] == expected
        assert not any(layout.is_blank(row) or row == ["a", "7"] for row in expected)


def outcome_of(path):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            return read_frame(path, ["y"], Options()).to_dict("list"), [str(w.message) for w in caught]
        except InputError as error:
            return str(error)


@pytest.mark.parametrize(
    "odd", ['5,"a, b",1', "", ",,", "x,name,y", '5,"two\nlines",1', "5, a,1", "5,a", '5,"a,1']
)
@pytest.mark.parametrize("place", [1_000, 1_990])
def test_a_long_file_reads_the_same_with_and_without_arrow(tmp_path, monkeypatch, odd, place):
    lines = [f"{k},ward {k % 7},{k % 2}" for k in range(2_000)]
    lines.insert(place, odd)
    (path := tmp_path / "rows.csv").write_text("\n".join(["A title", "x,name,y", *lines, "1999000,Total,"]))
    monkeypatch.setattr(layout, "_BATCH_ROWS", (50, 50))
    blocks = []
    monkeypatch.setattr(delimited, "parse_plain", lambda *given: blocks.append(1) or parse_plain(*given))
    quickly = outcome_of(path)
    monkeypatch.setattr(delimited, "parse_plain", lambda *_: None)
    assert quickly == outcome_of(path)
    assert len(blocks) > 5


def typed_and_encoded(training, new):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            schema, table, notes = type_frame(training, Options())
            values = table.values, schema.encode(new).values
        except InputError as error:
            return str(error)
    return schema, schema.readings, table.merged, notes, values, [str(w.message) for w in caught]


@quick
@given(st.integers(0, 6), *[st.lists(st.sampled_from(NUMERALS), max_size=3)] * 2, st.booleans())
def test_plain_numbers_are_typed_and_read_as_any_others(digits, trained, seen, alone):
    usual = [f"{value:.{digits}f}" for value in np.random.default_rng(0).normal(0, 300, 70)]
    frames = [
        pd.DataFrame({"x": cells}, dtype="str") for cells in (usual + trained, usual * (not alone) + seen)
    ]
    quickly = typed_and_encoded(*frames)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kinds, "type_decimals", lambda *_: None)
        patch.setattr(parse, "plain_numbers", lambda _: None)
        np.testing.assert_equal(quickly, typed_and_encoded(*frames))


@quick
@given(st.lists(st.text("-+=@./1e \t,＝", max_size=4), min_size=1, max_size=4))
def test_a_cell_is_written_the_same_whatever_lies_beside_it(cells):
    def written(cells):
        return "".join(list(delimited_text([pa.table({"x": cells})]))[1:])

    assert written(cells) == "".join(written([cell, "=1"]).removesuffix("'=1\n") for cell in cells)
