"""Numbered clusters with no clock, such as litters, lots and earthquakes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.checks.case import Case
from foldwise.checks.codes import may_be_id, numbered_as_codes, numbering, repeating, spelled_as_codes
from foldwise.checks.likeness import sampled_pairs
from foldwise.checks.names import names_category, names_treatment
from foldwise.checks.serial import roughness
from foldwise.checks.sets import count_runs, is_balanced, sizes_of

_MIN_CLUSTERS, _MIN_BALANCED = 8, 10
_MAX_CANDIDATES = 10
_MAX_MEASURES = 50
SMOOTH = 0.5  # a lower roughness is a measurement's


class Cluster(NamedTuple):
    """A column of codes, with the signs that they name clusters. Two are `sure`, unless it may be age."""

    column: int
    signs: list[str]
    sure: bool


def _own_measure(case: Case, j: int) -> str | None:
    """Name a measurement that never changes within a code, and that is no smooth function of the code."""
    profile = case.profile
    varied = case.live & case.of_kind("numeric") & (profile.distinct >= max(5, profile.distinct[j] / 4))
    columns = np.flatnonzero(
        varied & (profile.distinct <= profile.distinct[j]) & (profile.filled > 0.9 * len(case))
    )
    columns = columns[columns != j][:_MAX_MEASURES]
    if not len(columns):
        return None
    left, right = (
        case.table.values[np.ix_(rows, columns)] for rows in sampled_pairs(case.column(j), case.rng())[0]
    )
    for k in columns[(left == right).mean(axis=0) >= 0.98].tolist():
        if profile.kinds[j] != "numeric" or roughness(case.column(j), case.column(k)[:, None]) >= SMOOTH:
            return case.table.names[k]
    return None


def _is_ordered(case: Case, j: int) -> bool:
    """Whether numbers are the bands of some feature, as its deciles are."""
    others = np.flatnonzero(case.fine & (np.arange(len(case.live)) != j))[:_MAX_MEASURES]
    rows = slice(None, None, len(case) // 20_000 + 1)
    return (
        bool(case.profile.kinds[j] == "numeric")
        and roughness(case.column(j)[rows], case.table.values[rows, others]) < 0.2
    )


def find_clusters(case: Case) -> Iterator[Cluster]:
    """Yield the columns of codes that come in runs, carry a measurement, or have equal numbers of rows."""
    profile = case.profile
    enough = (profile.distinct >= _MIN_CLUSTERS) & (profile.distinct <= profile.filled / 2.5)
    small = (profile.commonest <= len(case) / 4) & (profile.filled >= 0.9 * len(case))
    columns = np.flatnonzero(repeating(case) & enough & small & ~case.of_kind("ordinal"))
    for j in columns[np.argsort(-profile.distinct[columns], kind="stable")][:_MAX_CANDIDATES].tolist():
        if not may_be_id(case, j) or names_treatment(case.table.names[j]) or not spelled_as_codes(case, j):
            continue
        values, numeric = case.column(j), profile.kinds[j] == "numeric"
        balanced = profile.distinct[j] >= _MIN_BALANCED and is_balanced(sizes_of(values))
        numbers = numbering(values) if numeric else "counted"
        if numbers == "round" or not (numbers == "counted" or balanced or numbered_as_codes(values)[0]):
            continue
        signs = ["their rows lie together"] * bool(count_runs(values) <= 1.1 * profile.distinct[j])
        if measure := _own_measure(case, j):
            signs.append(f"each has one '{measure}'")
        if balanced and not names_category(case.table.names[j]) and not _is_ordered(case, j):
            signs.append("they have about as many rows each")
        if signs:
            yield Cluster(j, signs, len(signs) > 1 and (numbers != "even" or measure is not None))
