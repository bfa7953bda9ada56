"""An additive model as plain arrays, and as a table that a person can read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise._numba.jit import kernel
from foldwise.core.formatting import name_text, number_text
from foldwise.core.table import Column, Table
from foldwise.models.linear.coefficients import Summary
from foldwise.models.link import CumulativeLink, Link
from foldwise.models.predictor import Inputs, Predictor
from foldwise.stored import Stored, require, require_array

INTERCEPT, MISSING = "(intercept)", "(missing)"


@kernel(allocates=False)
def _add_effects(knots: np.ndarray, table: np.ndarray, cells: np.ndarray, sums: np.ndarray) -> None:
    """Interpolate each cell's effects. The row of `table` after the knots' is for a missing cell."""
    count = len(knots)
    for row in range(len(cells)):
        cell, below, span, fraction = cells[row], 0, count, 0.0
        while span > 1:
            half = span >> 1
            below += half * (knots[np.uint64(below + half)] <= cell)
            span -= half
        if np.isnan(cell) or not count:
            below = count
        elif below < count - 1 and cell > knots[below]:
            fraction = (cell / 2 - knots[below] / 2) / (knots[below + 1] / 2 - knots[below] / 2)
        above = min(below + 1, count)
        for k in range(sums.shape[1]):
            sums[row, k] += table[below, k] + fraction * (table[above, k] - table[below, k])


@dataclass(frozen=True, eq=False)
class Curve(Stored, tag="curve"):
    """`effects` (n_knots, n_outputs) at rising `knots`: straight between them, and level beyond them.

    A category's knots are its levels' places. A missing cell has the effects `missing`.
    """

    knots: np.ndarray
    effects: np.ndarray
    missing: np.ndarray

    def at(self, cells: np.ndarray) -> np.ndarray:
        """Return the effects (n_cells, n_outputs)."""
        effects = np.zeros((len(cells), len(self.missing)))
        self.add(cells, effects)
        return effects

    def add(self, cells: np.ndarray, sums: np.ndarray) -> None:
        """Add the effects to `sums`, which is row-major."""
        require(sums.shape == (len(cells), len(self.missing)), "a curve has the wrong number of outputs")
        table = np.ascontiguousarray(np.vstack([self.effects, self.missing]))
        _add_effects(np.array(self.knots, np.float64), table, np.array(cells, np.float64), sums)

    def check(self) -> None:
        require_array(self.missing, np.float64, (None,))
        require_array(self.knots, np.float64, (None,))
        require_array(self.effects, np.float64, (len(self.knots), len(self.missing)))
        require(np.isfinite(self.knots).all() and (np.diff(self.knots) > 0).all(), "the knots do not rise")


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Summary):
    """An additive model's table, with each of its `columns`' curves, from the one that moves most.

    `outputs` name the effects: they are a class's log-odds, or for regression there is one.
    """

    columns: tuple[Column, ...] = ()
    curves: tuple[Curve, ...] = ()
    outputs: tuple[str, ...] = ()
    scale: str = ""


@dataclass(frozen=True, eq=False)
class Additive(Predictor, tag="additive"):
    """`intercept` plus a curve of each column, under a `link`. `spreads` are the curves' deviations."""

    curves: tuple[Curve, ...]
    intercept: np.ndarray
    spreads: np.ndarray
    link: Link

    def scores(self, x: Table) -> np.ndarray:
        scores = np.tile(self.intercept, (len(x), 1))
        for curve, cells in zip(self.curves, x.values.T, strict=True):
            curve.add(cells, scores)
        return self.link.inverse(scores)

    def readable(self, inputs: Inputs) -> Curves:
        intercept, contrasts, last_steps = self.intercept, np.eye(len(self.intercept)), inputs.last_steps
        outputs: tuple[str, ...] = ("effect",)
        scale = f"{self.link.scale} {inputs.by_horizon}".strip()
        if inputs.classes and not self.link.ratio:
            base, others = inputs.contrasts
            contrasts = contrasts[:, others] - contrasts[:, [base]]
            outputs = tuple(f"effect_{inputs.classes[k]}" for k in others) if len(others) > 1 else outputs
            scale = f"the {inputs.log_odds}"
        slope = 1.0
        if scaling := inputs.scaling(self.link):
            slope, last_steps = scaling[0], inputs.decision_notes
            intercept = slope * intercept + scaling[1]
        order = [j for j in np.argsort(-self.spreads, kind="stable") if self.spreads[j]]
        columns = tuple(inputs.columns[j] for j in order)
        curves = tuple(
            Curve(c.knots, slope * c.effects @ contrasts, slope * c.missing @ contrasts)
            for c in (self.curves[j] for j in order)
        )
        records = [(INTERCEPT, "", *intercept @ contrasts)]
        for column, curve in zip(columns, curves, strict=True):
            values = [*values_of(column, curve), MISSING]
            records += [
                (name_text(column.name), name_text(value), *effects)
                for value, effects in zip(values, [*curve.effects, curve.missing], strict=True)
            ]
        reading = (
            f"Add the intercept and one effect for each column, to get {scale}. Between two values of a "
            "column, interpolate; beyond them, take the nearest. An unseen level counts as missing."
        )
        notes = (reading, *inputs.cell_notes, *inputs.link_notes(self.link), *last_steps)
        table = pd.DataFrame(records, columns=["column", "value", *outputs])
        if self.link.ratio:
            table[self.link.ratio] = np.exp(table.effect[1:])
            notes = (reading, _sum_note(self.link, inputs, intercept[0]), *notes[1:])
        return Curves(table, notes, columns=columns, curves=curves, outputs=outputs, scale=scale)

    def check(self) -> None:
        require_array(self.intercept, np.float64, (None,))
        require_array(self.spreads, np.float64, (len(self.curves),))
        require(all(len(c.missing) == len(self.intercept) for c in self.curves), "a curve has other outputs")


def _sum_note(link: Link, inputs: Inputs, intercept: float) -> str:
    """Say how the sum becomes probabilities."""
    if isinstance(link, CumulativeLink):
        cuts = zip(link.cutpoints, inputs.classes, strict=False)
        listed = ", ".join(f"{cut:.7g} for {name_text(label)}" for cut, label in cuts)
        return f"The log-odds of a class or below are its cutpoint less the score: {listed}."
    return (
        "The risk is 1 - exp(-exp(that sum)). Ratios are against a column's average, and the baseline risk, "
        f"with every effect 0, is {-np.expm1(-np.exp(intercept)):.4g}."
    )


def values_of(column: Column, curve: Curve) -> list[str]:
    """Write a curve's knots as the user's cells."""
    return [column.levels[int(knot)] if column.levels else number_text(knot) for knot in curve.knots]
