"""Rows that are equal, or equal but for a few cells, more often than chance would make them."""

from collections.abc import Iterator

import numpy as np
from scipy.special import pdtrc

from foldwise.checks.case import Case, Inapplicable, Link, Results
from foldwise.checks.findings import Finding
from foldwise.checks.profile import blocks, standardised
from foldwise.checks.sets import codes_of, first_rows, linked, mixed, repeats, without_large
from foldwise.checks.strength import independent
from foldwise.core.formatting import counted

_MAX_PARTS = 16
_SAMPLE, _MAX_REDUCED = 1_000, 60
_MARGIN = 4  # columns depend on each other, so chance gives more repeats than is estimated
_LEVEL = 1e-3
_ANCHORS = 4
_COMPARED = 32
_MIN_TELLING = 4
_AGREEMENT = 0.75
_PROBES = 1_000
_CHUNK = 100_000


def _part_hashes(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Hash each row within runs of columns (n_parts, n_rows). Parts add up to the hash of their union."""
    parts = np.array_split(columns, min(len(columns), _MAX_PARTS))
    hashes = np.zeros((len(parts), len(values)), dtype=np.uint64)
    for hashed, part in zip(hashes, parts, strict=True):
        for block in blocks(part, len(values)):
            cells = values.T[block] + 0.0  # so that -0.0 is 0.0
            cells[np.isnan(cells)] = np.inf
            salts = mixed(block.astype(np.uint64) + np.uint64(1))
            hashed += mixed(cells.view(np.uint64) ^ salts[:, None]).sum(axis=0)
    return hashes


def equal_rows(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the sets of rows that are equal in the given columns, by chance or not."""
    return codes_of(_part_hashes(values, columns).sum(axis=0))


def _equal_pairs(hashes: np.ndarray) -> float:
    sizes = np.unique(hashes, return_counts=True)[1].astype(float)
    return float(sizes @ (sizes - 1) / 2)


def _chance_repeats(hashes: np.ndarray) -> float:
    """Estimate from distinct rows how many would repeat by chance.

    Take the pairs that agree outside some columns: by chance, they would agree inside them as often as any
    two rows do. Runs of columns are tried as well as single ones, since indicators change together.
    """
    whole, pairs = hashes.sum(axis=0), hashes.shape[1] * (hashes.shape[1] - 1) / 2
    estimates = []
    for pieces in {min(pieces, len(hashes)) for pieces in (2, 3, 5, _MAX_PARTS)}:
        for piece in np.array_split(hashes, pieces):
            inside = piece.sum(axis=0)
            agree = _equal_pairs(inside) + 0.5
            estimates.append((_equal_pairs(whole - inside) + 0.5) * agree / max(pairs - agree, 1))
    return max(estimates)


def _copies(case: Case, among: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Return the sets of rows that are equal in some columns, if beyond chance, and what chance gives."""
    columns = np.flatnonzero(among)
    if len(columns) < 2 or (case.profile.distinct[columns] == len(case)).any():
        return None
    hashes = _part_hashes(case.table.values, columns)
    sets = codes_of(hashes.sum(axis=0))
    patterns = sets.max() + 1
    coarse = patterns < 20 or (patterns < len(case) / 10 and case.fine.sum() < 3)
    if coarse or patterns == len(case):
        return None
    rows = first_rows(sets)
    sample = rows[:: len(rows) // _SAMPLE + 1]
    if len(columns) < min(len(sample) / 2, _MAX_REDUCED):  # a column that others give is no new evidence
        columns = columns[independent(case.table.values[np.ix_(sample, columns)])]
        if len(columns) < 2:
            return None
        hashes = _part_hashes(case.table.values, columns)
    expected = _chance_repeats(hashes[:, rows])
    sets = without_large(sets, len(case) / 5)
    found = repeats(sets)["sets"]
    return (sets, expected) if found and pdtrc(found - 1, _MARGIN * expected) < _LEVEL else None


def _are_close(case: Case, sets: np.ndarray) -> bool:
    """Whether the measurements of a set's rows typically differ by under a quarter of a deviation."""
    leader = first_rows(sets)[sets]
    rows = np.flatnonzero(leader != np.arange(len(sets)))
    rows = rows[:: len(rows) // 500 + 1]
    scaled = standardised(case.table.values[np.ix_(np.append(rows, leader[rows]), np.flatnonzero(case.fine))])
    return bool(np.median(np.abs(scaled[: len(rows)] - scaled[len(rows) :]).mean(axis=1)) < 0.25)


def _trials(case: Case) -> Iterator[tuple[str, str, tuple[np.ndarray, float] | None]]:
    """Yield a code, what is equal, and the copies: in all features, the measurements, and the others."""
    yield "duplicate-rows", "every feature", _copies(case, case.varied)
    coarse = case.varied & ~case.fine & ~case.of_kind("text")
    if case.fine.sum() >= 3 and (case.varied & ~case.fine).any():
        yield "duplicate-rows", "every measurement", _copies(case, case.fine)
    if case.fine.any() and (copies := _copies(case, coarse)) and _are_close(case, copies[0]):
        yield "near-duplicate-rows", "every category, and close in the measurements", copies


def check_duplicates(case: Case) -> Results:
    """Find rows that are equal in every feature, or many more that are equal in one sort of feature."""
    if case.varied.sum() < 2:
        raise Inapplicable("it takes two features")
    link, least = None, 0.0
    for code, what, copies in _trials(case):
        if copies is not None and (count := repeats(copies[0]))["rows"] > least:
            message = (
                f"{count['rows']:,} rows fall in {counted(count['sets'], 'set')} of rows that are equal in "
                f"{what}, where chance would give about {counted(round(copies[1]), 'set')}."
            )
            link = Link(Finding(code, (), "grouped", message, count | {"by_chance": copies[1]}), copies[0])
            least = 1.2 * count["rows"]
        # Some of the columns may collapse in a corner, as a total does after one month: ask for many rows.
        least = max(least, len(case) / 5)
    if link is not None:
        yield link


def _tied_pairs(values: np.ndarray) -> np.ndarray:
    """Pair each row with the next that has its value: (2, n_pairs)."""
    order = np.argsort(values)
    return np.stack([order[:-1], order[1:]])[:, np.diff(values[order]) == 0]


def check_partial_copies(case: Case) -> Results:
    """Find rows that agree in most cells, among them several measurements in which rows seldom tie."""
    rng, profile = case.rng(), case.profile
    columns = np.flatnonzero(case.varied)
    columns = columns[np.argsort(-profile.distinct[columns], kind="stable")[:_COMPARED]]

    def cells(pairs: np.ndarray) -> list[np.ndarray]:
        return [case.table.values[np.ix_(rows, columns)] for rows in pairs]

    tie_rate = np.equal(*cells(rng.integers(len(case), size=(2, _PROBES)))).mean(axis=0)
    surprise = -np.log(np.maximum(tie_rate, 1 / np.maximum(profile.distinct[columns], 1)))
    telling = case.fine[columns] & (surprise > np.log(20))
    if telling.sum() < _MIN_TELLING:
        raise Inapplicable(f"it takes {_MIN_TELLING} measurements with many values")

    def copies(pairs: np.ndarray) -> np.ndarray:
        left, right = cells(pairs)
        agree, comparable = left == right, ~(np.isnan(left) | np.isnan(right))
        most = agree.sum(axis=1) >= _AGREEMENT * comparable.sum(axis=1)
        agree &= (left != 0) & (left > profile.low[columns]) & (left < profile.high[columns])  # these pile up
        beyond_chance = agree @ surprise > 2 * np.log(len(case)) + 5
        return pairs[:, most & beyond_chance & ((agree & telling).sum(axis=1) >= _MIN_TELLING)]

    found = [np.empty((2, 0), dtype=np.intp)]
    for j in columns[telling & (profile.distinct < profile.filled)[columns]][:_ANCHORS]:
        pairs = _tied_pairs(case.column(j))
        if copies(pairs[:, :: pairs.shape[1] // _PROBES + 1]).size:
            found += map(copies, np.array_split(pairs, pairs.shape[1] // _CHUNK + 1, axis=1))
    sets = without_large(linked(len(case), *np.hstack(found)), len(case) / 5)
    if (count := repeats(sets))["rows"] >= max(10, len(case) / 50):
        message = f"{count['rows']:,} rows fall in {counted(count['sets'], 'set')} that differ in few cells."
        yield Link(Finding("near-duplicate-rows", (), "grouped", message, count), sets)
