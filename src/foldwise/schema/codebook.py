"""What an SPSS, Stata or SAS file says of its columns: their labels, and those of their values."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foldwise.schema.text import cell_text

CODEBOOK = "foldwise_codebook"  # its key in a frame's `attrs`


@dataclass(frozen=True)
class Codebook:
    """The label of each column, and the label of each code in the columns that were read as labels."""

    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)

    def __deepcopy__(self, memo: Any) -> Codebook:
        return self  # pandas copies `attrs` each time that a column is taken


def codebook_of(data: pd.DataFrame | pd.Series) -> Codebook:
    """Return the codebook of the file that a frame or a column came from, or an empty one."""
    return data.attrs.get(CODEBOOK) or Codebook()


def value_labels(cells: pd.Series) -> dict[str, str]:
    """Return the label of each of a column's codes, in the order of the codes."""
    return codebook_of(cells).value_labels.get(str(cells.name), {})


def as_codes(cells: pd.Series, unless: Collection[str] = ()) -> pd.Series:
    """Put a column's codes in place of their labels, `unless` one of the labels is among the given texts."""
    codes = {label: code for code, label in value_labels(cells).items()}
    if not codes or not codes.keys().isdisjoint(unless):
        return cells
    return cells.map(lambda label: codes.get(label, cell_text(label)), na_action="ignore").astype("str")
