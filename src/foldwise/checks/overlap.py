"""Rows and subjects that a test table shares with the data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from foldwise.checks.case import Case, Inapplicable, Link
from foldwise.checks.duplicates import equal_rows
from foldwise.checks.findings import Finding
from foldwise.checks.profile import Profile
from foldwise.checks.run import COPY_CHECKS
from foldwise.checks.sets import codes_of, looked_up, merged, sets_of
from foldwise.core.formatting import quoted
from foldwise.core.table import Table, Texts
from foldwise.core.threads import serial_blas

_LEVEL = 1e-3
_MIN_ROWS = 200  # with fewer, that none repeat does not show that none would by chance


@dataclass(frozen=True, eq=False)
class Overlap:
    """The test rows that are new, their groups if any repeat, and the finding about the others."""

    fresh: np.ndarray
    groups: np.ndarray | None
    finding: Finding | None


def _stacked(first: Table, second: Table) -> Table:
    """Put one table below another with the same columns, with equal texts at equal places."""
    values, texts = np.asfortranarray(np.vstack([first.values, second.values])), {}
    for name, known in first.texts.items():
        places, strings = pd.factorize(np.concatenate([known.strings, second.texts[name].strings]))
        cells = values[len(first) :, first.names.index(name)]
        cells[:] = looked_up(places[len(known.strings) :], cells)
        texts[name] = Texts(strings)
    return Table(first.columns, values, texts)


def _copies(case: Case) -> list[np.ndarray]:
    found = []
    for check in COPY_CHECKS.values():
        with suppress(Inapplicable):
            found += [result.sets for result in check(case) if isinstance(result, Link)]
    return found


def _recurring(table: Table, among: np.ndarray, rows: int) -> list[np.ndarray]:
    """Return the sets of equal rows, if test rows match the data more often than its own rows do."""
    sets = equal_rows(table.values, np.flatnonzero(among))
    sizes = np.bincount(sets[:rows], minlength=sets.max() + 1)
    usual, found = (sizes[sets[:rows]] > 1).mean(), (sizes[sets[rows:]] > 0).sum()
    usual = usual if rows >= _MIN_ROWS else max(usual, 1 / rows)
    return [sets] if found and bdtrc(found - 1, len(table) - rows, usual) < _LEVEL else []


def find_overlap(
    data: Table, test: Table, subjects: Sequence[str], keys: Sequence[str], traits: Sequence[str], seed: int
) -> Overlap:
    """Find the test rows that copy a row of the data, or belong to one of its subjects.

    Both tables hold the features, the `subjects` columns and the `keys`, which identify rows. In `test`, a
    level that the data lacks has a code of its own. `traits` are features that identify a subject together.
    """
    table = _stacked(data, test)
    naming, features = np.isin(table.names, subjects), ~np.isin(table.names, [*subjects, *keys])
    with serial_blas:
        copies = _copies(Case(table, Profile.of(table), features, np.zeros_like(naming), seed=seed))
    for among in (features, ~naming) if keys else (features,):
        copies += _recurring(table, among, len(data)) if among.any() else []
    people = [sets_of(table.values[:, j]) for j in np.flatnonzero(naming)]
    people += [equal_rows(table.values, np.flatnonzero(np.isin(table.names, traits)))] if traits else []

    def shared(found: list[np.ndarray]) -> np.ndarray:
        marks = [np.isin(sets[len(data) :], sets[: len(data)]) for sets in found]
        return np.any([np.zeros(len(test), dtype=bool), *marks], axis=0)

    copied, known = shared(copies), shared(people)
    fresh, groups = np.flatnonzero(~(copied | known)), None
    for sets in (*people, *copies) if len(fresh) else ():
        groups = merged(groups, codes_of(sets[len(data) :][fresh]))
    if len(fresh) == len(test):
        return Overlap(fresh, groups, None)
    counts = {"copied_rows": int(copied.sum()), "rows_of_known_subjects": int(known.sum())}
    reasons = [f"{copied.sum():,} copy a row of the data"] * bool(copied.any())
    reasons += [f"{known.sum():,} share {quoted([*subjects, *traits])} with it"] * bool(known.any())
    left_out = len(test) - len(fresh)
    message = f"The test score leaves out {left_out:,} of {len(test):,} test rows: {' and '.join(reasons)}."
    evidence = {"rows": left_out, "test_rows": len(test), **counts}
    return Overlap(fresh, groups, Finding("test-overlap", (), "excluded", message, evidence, "--group none"))
