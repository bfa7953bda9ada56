"""What a page is made of. Every text here is plain: the templates escape it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd
import plotly.graph_objects as go

from foldwise.checks.findings import Finding
from foldwise.core.errors import warn
from foldwise.core.formatting import number, significant

MAX_ROWS = 50
_MAX_LETTERS = 600
_LONG_CELL = 40


class Block:
    """A part of a section. `kind` names the macro of `blocks.html` that renders it."""

    kind: ClassVar[str]


@dataclass(frozen=True)
class Chart(Block):
    """A figure, with a sentence or two on how to read it."""

    kind = "chart"
    title: str
    reading: str
    figure: go.Figure


@dataclass(frozen=True)
class Grid(Block):
    """A table. `styles` has a CSS class for each column, and the row at `marked` stands out."""

    kind = "grid"
    title: str
    reading: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    styles: Sequence[str]
    marked: int | None = None
    omitted: int = 0

    @classmethod
    def of(
        cls,
        title: str,
        reading: str,
        columns: dict[str, list[str]],
        numbers: slice = slice(0),
        marked: int | None = None,
    ) -> Grid:
        """Lay out columns of text. Those in the slice `numbers` are set to the right."""
        right = range(len(columns))[numbers]
        styles = [_style(cells, j in right) for j, cells in enumerate(columns.values())]
        return cls(title, reading, list(columns), list(zip(*columns.values(), strict=True)), styles, marked)

    @classmethod
    def of_frame(
        cls,
        title: str,
        reading: str,
        frame: pd.DataFrame,
        most: int = MAX_ROWS,
        like: float | None = None,
        marked: int | None = None,
    ) -> Grid:
        """Lay out the first `most` rows of a frame. Fractions get the decimals of `like`, or four figures."""
        shown = frame.head(most)
        rows = [[_cell(value, like) for value in row] for row in shown.itertuples(index=False)]
        styles = [
            _style([row[j] for row in rows], dtype.kind in "iuf") for j, dtype in enumerate(shown.dtypes)
        ]
        return cls(
            title, reading, list(map(str, frame.columns)), rows, styles, marked, len(frame) - len(shown)
        )


def _style(cells: Sequence[str], numeric: bool) -> str:
    return "number" if numeric else "long" if any(len(cell) > _LONG_CELL for cell in cells) else "text"


def _cell(value: Any, like: float | None) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float) and like is not None:
        return number(value, like)
    if isinstance(value, float | int) and not isinstance(value, bool):
        return significant(value)
    return clipped(str(value))


def clipped(text: str) -> str:
    """Cut a text that would swamp its table, such as a rule that lists a thousand levels."""
    return text if len(text) <= _MAX_LETTERS else f"{text[:_MAX_LETTERS]}…"


@dataclass(frozen=True)
class Prose(Block):
    """Paragraphs."""

    kind = "prose"
    paragraphs: Sequence[str]
    title: str = ""


@dataclass(frozen=True)
class Remarks(Block):
    """A list of short points."""

    kind = "remarks"
    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Printout(Block):
    """Text whose spacing matters."""

    kind = "printout"
    title: str
    reading: str
    text: str


@dataclass(frozen=True)
class Findings(Block):
    """The audit's findings, each with its action."""

    kind = "findings"
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Pairs(Block):
    """Figures that stand two abreast where there is room."""

    kind = "pairs"
    charts: Sequence[Block]


@dataclass(frozen=True)
class Folded(Block):
    """Detail that is hidden until it is opened or printed."""

    kind = "folded"
    title: str
    blocks: Sequence[Block]
    open: bool = False


@dataclass(frozen=True)
class Section:
    """`name` is the one word for the navigation bar, and `lead` the sentences under the title."""

    name: str
    title: str
    lead: str
    blocks: Sequence[Block]


def guarded(subject: str, blocks: Iterable[Block]) -> list[Block]:
    """Gather blocks from a generator. If it fails, keep those before, and say on the page what was lost."""
    gathered = []
    try:
        for block in blocks:
            gathered.append(block)
    except Exception as error:  # an explanation's failure must not cost the user the whole study
        warn(f"The report leaves out part of {subject}: {error}")
        gathered.append(Remarks("Left out", [f"Part of {subject} could not be made: {error}"]))
    return gathered
