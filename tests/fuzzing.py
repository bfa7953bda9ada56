"""One seeded round of fuzzing each. A round passes if it ends in valid output or in an InputError."""

import warnings
from contextlib import contextmanager, suppress

import numpy as np
from odd import odd_cells, odd_file
from tampering import mutated, rewrite

import foldwise
from foldwise.core.options import Options
from foldwise.io.read import read_frame
from foldwise.schema.schema import type_frame

_OPTIONS = ({}, {}, {}, {"missing": "0,x=not:NA"}, {"ordinal": "x"}, {"categorical": "y"}, {"text": "x"})


@contextmanager
def _tolerating():
    with warnings.catch_warnings(action="ignore"), suppress(foldwise.InputError):
        yield


def _assert_valid(table, rows):
    assert table.values.shape == (rows, len(table.columns))
    assert not np.isinf(table.values).any()
    for column, values in zip(table.columns, table.values.T, strict=True):
        if column.kind in ("categorical", "ordinal", "text"):
            count = len(table.texts[column.name].strings if column.kind == "text" else column.levels)
            assert np.isin(values[~np.isnan(values)], np.arange(count)).all()


def typing_round(seed, folder):
    """Type odd cells from a frame or a file, and hold them and other cells to the schema."""
    rng = np.random.default_rng(seed)
    options = Options.of(_OPTIONS[rng.integers(len(_OPTIONS))])
    (path := folder / "odd.csv").write_bytes(odd_file(rng))
    with _tolerating():
        frame = read_frame(path if seed % 2 else odd_cells(rng), ["y"], options)
        schema, table, _ = type_frame(frame, options)
        _assert_valid(table, len(frame))
        np.testing.assert_array_equal(schema.encode(frame).values, table.values)
        together = schema.encode(new := odd_cells(rng))
        _assert_valid(together, len(new))
        settled = [column.kind != "text" for column in schema.columns]
        alone = schema.encode(new.tail(1))
        np.testing.assert_array_equal(alone.values[:, settled], together.values[-1:, settled])


def loader_round(seed, folder, parts, new):
    """Load a forged model. If it is let in, it has to predict."""
    path = rewrite(folder / "forged.foldwise", mutated(parts, np.random.default_rng(seed)))
    with _tolerating():
        model = foldwise.load(path)
        table = model.encode(new)
        assert model.apply(table).values.shape == (len(table), len(model.classes_) or 1)
