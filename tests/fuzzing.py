"""One seeded round of fuzzing each. Only new input may be refused, and a round says whether it was taken."""

import warnings
from contextlib import suppress

import numpy as np
from odd import odd_cells, odd_file
from tampering import mutated, rewrite

import foldwise
from foldwise.core.options import Options
from foldwise.io.read import read_frame
from foldwise.schema.schema import type_frame

_OPTIONS = ({}, {}, {}, {"missing": "0,x=not:NA"}, {"ordinal": "x"}, {"categorical": "y"}, {"text": "x"})


def _or_refusal(step, *arguments):
    """Run one step that may refuse its input, and then gives None."""
    with suppress(foldwise.InputError):
        return step(*arguments)


def _assert_valid(table, rows):
    assert table.values.shape == (rows, len(table.columns))
    assert not np.isinf(table.values).any()
    for column, values in zip(table.columns, table.values.T, strict=True):
        if column.kind in ("categorical", "ordinal", "text"):
            count = len(table.texts[column.name].strings if column.kind == "text" else column.levels)
            assert np.isin(values[~np.isnan(values)], np.arange(count)).all()


def typing_round(seed, folder):
    """Type odd cells from a frame or a file, and hold them and other cells to the schema."""
    with warnings.catch_warnings(action="ignore"):
        rng = np.random.default_rng(seed)
        options = Options.of(_OPTIONS[rng.integers(len(_OPTIONS))])
        (path := folder / "odd.csv").write_bytes(odd_file(rng))
        frame = _or_refusal(read_frame, path if seed % 2 else odd_cells(rng), ["y"], options)
        if frame is None or (typed := _or_refusal(type_frame, frame, options)) is None:
            return False
        schema, table, _ = typed
        _assert_valid(table, len(frame))
        np.testing.assert_array_equal(schema.encode(frame).values, table.values)
        if (together := _or_refusal(schema.encode, new := odd_cells(rng))) is not None:
            _assert_valid(together, len(new))
            # A row alone may lack the others' evidence of how its cells are written.
            if (alone := _or_refusal(schema.encode, new.tail(1))) is not None:
                settled = [column.kind != "text" for column in schema.columns]
                np.testing.assert_array_equal(alone.values[:, settled], together.values[-1:, settled])
        return True


def loader_round(seed, folder, parts, new):
    """Load a forged model. If it is let in and takes the new rows, it has to predict them."""
    path = rewrite(folder / "forged.foldwise", mutated(parts, np.random.default_rng(seed)))
    with warnings.catch_warnings(action="ignore"):
        if (model := _or_refusal(foldwise.load, path)) is None or (
            table := _or_refusal(model.encode, new)
        ) is None:
            return False
        assert model.apply(table).values.shape == (len(table), len(model.classes_) or 1)
        if model.background and (reasons := _or_refusal(model.reasons, new)) is not None:
            assert len(reasons) == len(table)
            _or_refusal(model.predict_set if model.target.classes else model.predict_interval, new)
    return True
