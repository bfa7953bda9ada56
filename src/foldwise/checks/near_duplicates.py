"""Rows that are copies of each other but for a little noise."""

import numpy as np
from scipy.spatial import KDTree

from foldwise.checks.case import Case, Inapplicable, Link, Results
from foldwise.checks.findings import Finding
from foldwise.checks.profile import blocks, standardised
from foldwise.checks.sets import codes_of, first_rows, linked, repeats, without_large
from foldwise.core.formatting import counted

_MIN_ROWS = 50
_MEASURED_WIDTH = 32
_SEARCHED_WIDTH = 8
_FEW_POINTS = 1_000
_PROBES = 300
_YARDSTICK = 10  # a distance is small or large beside that to the tenth neighbour
_RATIOS = (0.6, 0.5, 0.4, 0.3, 0.2, 0.14, 0.1, 0.05, 0.02, 0.01, 0.003)
_CHUNK = 20_000


def _projection(width: int, most: int, rng: np.random.Generator) -> np.ndarray:
    return np.eye(width) if width <= most else np.linalg.qr(rng.normal(size=(width, most)))[0]


def _unrounded(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Spread rounded values over their step. On a grid, the next point is near by construction."""
    gaps = np.diff(np.sort(values[:: len(values) // _FEW_POINTS + 1], axis=0), axis=0)
    values = values.astype(np.float32)
    for j in np.flatnonzero((gaps == 0).mean(axis=0) > 0.8).tolist():
        if (steps := gaps[:, j][gaps[:, j] > 0]).size:
            values[:, j] += np.median(steps) * (rng.random(len(values), dtype=np.float32) - 0.5)
    return values


class _Space:
    """The distinct rows of the measurements, as points. Many are searched in a narrow projection."""

    def __init__(self, case: Case) -> None:
        rng, columns = case.rng(), np.flatnonzero(case.fine)
        projection = _projection(len(columns), _MEASURED_WIDTH, rng)
        points = np.zeros((len(case), projection.shape[1]), dtype=np.float32)
        key = np.zeros(len(case))
        for block in blocks(np.arange(len(columns)), min(len(case), 200_000)):
            scaled = standardised(case.table.values[:, columns[block]])
            points += _unrounded(scaled, rng) @ projection[block].astype(np.float32)
            key += (scaled * rng.normal(size=len(block))).sum(axis=1)
        self.point_of_row = codes_of(key)  # rounded measurements tie by chance, so ties are no evidence
        self.points = points[first_rows(self.point_of_row)]
        width = _MEASURED_WIDTH if len(self.points) <= _FEW_POINTS else _SEARCHED_WIDTH
        narrow = self.points @ _projection(points.shape[1], width, rng).astype(np.float32)
        self.tree = KDTree(narrow, leafsize=32, balanced_tree=False, compact_nodes=False)

    def dimension(self, asked: np.ndarray) -> float:
        """Estimate in how many dimensions the points spread, from how far twice as many neighbours reach."""
        near, far = self.tree.query(self.tree.data[asked], [_YARDSTICK + 1, 2 * _YARDSTICK + 1], eps=0.5)[0].T
        return float(max(1.0, np.log(2) / max(np.median(np.log((far + 1e-12) / (near + 1e-12))), 0.01)))

    def neighbours(self, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return about the ten nearest other points, nearest first, and their distances over the tenth's."""
        near = self.tree.query(self.tree.data[asked], _YARDSTICK + 4, eps=2.0)[1]
        distances = np.linalg.norm(self.points[near] - self.points[asked, None], axis=2) + 1e-12
        distances[near == asked[:, None]] = np.inf
        order = distances.argsort(axis=1)[:, :_YARDSTICK]
        distances = np.take_along_axis(distances, order, 1)
        return np.take_along_axis(near, order, 1), distances / distances[:, -1:]


def _copy_ratio(ratios: np.ndarray, dimension: float) -> float | None:
    """Return the ratio to the yardstick under which a neighbour is a copy, if the table has copies.

    In d dimensions, chance puts each of the nine nearer neighbours within ratio r with probability r ** d,
    and leaves no gap beyond r. Copies are far commoner than that, and do leave one.
    """
    passing = {}
    for limit in _RATIOS:
        inside = (ratios <= limit).sum()
        beyond = (ratios <= min(2.5 * limit, limit + 0.1)).sum() - inside
        chance = len(ratios) * (1 - (1 - limit**dimension) ** (_YARDSTICK - 1))
        fraction = 0.5 if limit > 0.2 else 0.15 if limit > 0.1 else 0.02
        least = max(fraction * len(ratios), 8 + (5 if limit < 0.2 else 3) * chance)
        on_a_line = limit > 0.1 and dimension < 2.8  # where a regular grid has a ratio of 0.2
        if inside >= least and beyond <= 0.15 * inside and not on_a_line:
            passing[limit] = inside
    return min((limit for limit in passing if passing[limit] >= 0.995 * max(passing.values())), default=None)


def check_near_duplicates(case: Case) -> Results:
    """Find rows whose measurements lie far closer to another's than to their other neighbours'."""
    if not case.fine.any():
        raise Inapplicable("no feature is a measurement")
    space = _Space(case)
    total = len(space.points)
    if total < _MIN_ROWS:
        raise Inapplicable(f"it takes {_MIN_ROWS} distinct rows")
    probes = case.rng().permutation(total)[:_PROBES]
    limit = _copy_ratio(space.neighbours(probes)[1][:, 0], space.dimension(probes[: _PROBES // 3]))
    if limit is None:
        return
    pairs, ratios = [], []
    for asked in np.array_split(space.tree.indices, total // _CHUNK + 1):
        near, ratio = space.neighbours(asked)
        close = ratio <= min(1.5 * limit, limit + 0.05)
        if limit > 0.2:  # so wide a limit lets strangers in, who would chain the sets together
            close &= ratio <= 1.5 * ratio[:, :1]
        row, rank = np.nonzero(close)
        pairs.append(np.stack([asked[row], near[row, rank]]))
        ratios.append(ratio[row, rank])
    sets = without_large(linked(total, *np.hstack(pairs))[space.point_of_row], len(case) / 5)
    count, typical = repeats(sets), float(np.median(np.concatenate(ratios)))
    message = (
        f"{count['rows']:,} rows fall in {counted(count['sets'], 'set')} of near-copies, which lie "
        f"{typical:.2g} times as far from each other as from their tenth neighbours."
    )
    evidence = count | {"distance_ratio": typical}
    yield Link(Finding("near-duplicate-rows", (), "grouped", message, evidence), sets)
