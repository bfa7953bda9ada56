"""A long table's columns are typed on threads."""

import numpy as np
from samples import mixed_frame

from foldwise.core.options import Options
from foldwise.schema import schema


def test_threads_change_no_column(monkeypatch):
    monkeypatch.setattr(schema, "_BLOCK_CELLS", 1)
    frame = mixed_frame(blanks=0.1).astype("str")
    (one, table, notes), (two, again, more) = (schema.type_frame(frame, Options(jobs=n)) for n in (1, 2))
    assert (one, notes) == (two, more)
    np.testing.assert_array_equal(table.values, again.values)
