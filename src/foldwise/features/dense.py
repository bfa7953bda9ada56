"""A table as a matrix of standardised numbers and indicators, with nothing missing."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.features.moments import blocks, moments, standardise
from foldwise.features.text.counts import TextTable, largest
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require, require_array

MAX_INDICATORS = 100

_Output = tuple[int, int, float, float, str]  # one entry of each of `Encoded`'s fields


@dataclass(frozen=True, eq=False)
class Encoded(FittedTransformer, tag="encoded"):
    """Output column k is `(f(x[source[k]]) - centre[k]) / scale[k]`, with 0 for a missing cell.

    `f` is the number itself (or an ordinal level's place) where `level[k]` is NUMBER, whether it is
    missing where it is BLANK, and otherwise whether the category has that level.

    A table gives a row-major array. A `TextTable` gives a CSR array that ends with its terms as they are:
    their level is TERM, their centre 0 and their scale 1.
    """

    NUMBER = -1
    BLANK = -2
    TERM = -3

    source: np.ndarray
    level: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    labels: tuple[str, ...]

    def transform(self, x: Table | TextTable) -> np.ndarray | csr_array:
        if isinstance(x, Table):
            return self._ordinary(x)
        return hstack([csr_array(self._ordinary(x.table)), x.matrix()], format="csr", dtype=np.float64)

    def _ordinary(self, x: Table) -> np.ndarray:
        own = self.level != self.TERM
        source, level, centre, scale = self.source[own], self.level[own], self.centre[own], self.scale[own]
        coded, flags = np.flatnonzero(level >= 0), np.flatnonzero(level == self.BLANK)
        out = np.empty((len(x), len(source)))
        for rows in blocks(len(x), len(source)):
            cells = x.values[rows].T[source]
            blank = np.isnan(cells)
            cells[coded] = cells[coded] == level[coded, None]
            cells[flags], blank[flags] = blank[flags], False
            cells = standardise(cells, centre[:, None], scale[:, None])
            cells[blank] = 0.0
            out[rows] = cells.T
        return out

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(map(Column, self.labels))

    def check(self) -> None:
        shape = (len(self.labels),)
        require_array(self.source, np.int64, shape, (0, 2**31))
        require_array(self.level, np.int64, shape, (self.TERM, 2**31))
        require_array(self.centre, np.float64, shape)
        require_array(self.scale, np.float64, shape)
        require(
            np.isfinite([self.centre, self.scale]).all() and (self.scale > 0).all(), "a scale is unusable"
        )


@dataclass(frozen=True)
class Encode:
    """Standardise numbers, give each common level a centred indicator, and flag missing cells.

    A column that is constant in the training rows gives no output.
    """

    def fit(self, x: Table | TextTable, outcome: Outcome) -> Encoded:
        worded = TextTable.of(x)
        outputs = _ordinary_outputs(worded.table)
        for j, text in enumerate(worded.texts, len(worded.table.columns)):
            name = text.column.name
            outputs += [(j, Encoded.TERM, 0.0, 1.0, f'{name}: "{term}"') for term in text.column.levels]
        source, level, centre, scale, labels = zip(*outputs, strict=True) if outputs else ((),) * 5
        return Encoded(
            np.array(source, np.int64), np.array(level, np.int64), np.array(centre), np.array(scale), labels
        )


def _ordinary_outputs(x: Table) -> list[_Output]:
    outputs: list[_Output] = []
    rows = len(x)
    summaries = zip(x.columns, *(moment.tolist() for moment in moments(x.values)), strict=True)
    for j, (column, known, mean, deviation) in enumerate(summaries):
        if 0 < known < rows:
            outputs.append((j, Encoded.BLANK, 1 - known / rows, 1.0, f"{column.name} is missing"))
        if deviation and column.kind != "categorical":
            outputs.append((j, Encoded.NUMBER, mean, deviation, column.name))
        elif deviation:
            cells = x.values[:, j]
            fractions = np.bincount(cells[~np.isnan(cells)].astype(np.intp)) / known
            common = [k for k in largest(fractions, MAX_INDICATORS).tolist() if fractions[k]]
            outputs += [(j, k, fractions[k], 1.0, f"{column.name} = {column.levels[k]}") for k in common]
    return outputs
