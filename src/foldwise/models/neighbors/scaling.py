"""A table as coordinates, under a choice of scaling."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.table import Column, Table
from foldwise.core.task import Outcome
from foldwise.features.dense import Encode, Encoded
from foldwise.features.moments import moments, standardise
from foldwise.features.transformers import FittedTransformer
from foldwise.stored import require, require_array

SCALES = ("standard", "minmax", "robust", None)
_MAD_TO_SD = 1.4826  # so that on normal data the robust and the standard scale agree


@dataclass(frozen=True, eq=False)
class Scaled(FittedTransformer, tag="knn-scaled"):
    """The `numbers` columns as `(x - centre) / scale`, with `fill` for a blank, and then `indicators`."""

    numbers: np.ndarray
    fill: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    indicators: Encoded

    def transform(self, x: Table) -> np.ndarray:
        values = x.select(self.numbers.tolist()).values
        if (blank := np.isnan(values)).any():
            values = np.where(blank, self.fill, values)
        if self.centre.any() or (self.scale != 1).any():
            values = standardise(values, self.centre, self.scale)
        if len(self.indicators.source):
            values = np.hstack([values, self.indicators.transform(x)])
        return np.ascontiguousarray(values)

    def columns(self, given: tuple[Column, ...]) -> tuple[Column, ...]:
        return (*(Column(given[j].name) for j in self.numbers), *self.indicators.columns(given))

    def check(self) -> None:
        require_array(self.numbers, np.int64, (None,), (0, 2**31))
        for array in (self.fill, self.centre, self.scale):
            require_array(array, np.float64, self.numbers.shape)
        require((self.scale > 0).all(), "a scale is unusable")


def _indicators(x: Table, outcome: Outcome, places: np.ndarray) -> Encoded:
    """Learn the 0/1 columns for the levels and the blanks of some columns."""
    encoded = Encode().fit(x.select(places.tolist()), outcome)
    kept = encoded.level != Encoded.NUMBER
    return replace(
        encoded,
        source=places[encoded.source[kept]],
        level=encoded.level[kept],
        centre=np.zeros(kept.sum()),
        scale=np.ones(kept.sum()),
        labels=tuple(compress(encoded.labels, kept)),
    )


def _constants(
    values: np.ndarray, mean: np.ndarray, deviation: np.ndarray, method: str | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each column's fill, centre and scale."""
    if method is None:
        return mean, np.zeros_like(mean), np.ones_like(mean)
    if method == "standard":
        return mean, mean, deviation
    if method == "minmax":
        low = np.fmin.reduce(values)
        return mean, low, np.fmax.reduce(values) - low
    median = np.nanmedian(values, axis=0)
    spread = _MAD_TO_SD * np.nanmedian(np.abs(values - median), axis=0)
    return median, median, np.where(spread > 0, spread, deviation)  # the MAD is 0 if most cells are equal


@dataclass(frozen=True)
class Scale:
    """Scale numbers and ordinal ranks by one of `SCALES`, and make a category's levels equidistant."""

    method: str | None

    def fit(self, x: Table, outcome: Outcome) -> Scaled:
        if self.method not in SCALES:
            raise InputError(f"scale must be 'standard', 'minmax', 'robust' or None; got {self.method!r}.")
        known, mean, deviation = moments(x.values)
        nominal = x.level_counts > 0
        numbers = np.flatnonzero(~nominal & ((known if self.method is None else deviation) > 0))
        constants = _constants(
            x.select(numbers.tolist()).values, mean[numbers], deviation[numbers], self.method
        )
        return Scaled(
            numbers, *constants, _indicators(x, outcome, np.flatnonzero(nominal | (known < len(x))))
        )
