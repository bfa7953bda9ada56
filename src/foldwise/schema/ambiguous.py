"""Cells that two conventions read differently, such as 1,234 and 01/02/2024."""

from dataclasses import dataclass

import numpy as np

USUAL, OTHER = 0, 1


@dataclass(frozen=True, eq=False)
class AmbiguousParse:
    """Each text's value under the usual convention and under the other, NaN where that cannot read it."""

    usual: np.ndarray
    other: np.ndarray

    @property
    def readable(self) -> np.ndarray:
        """Mark the texts that either convention reads."""
        return ~(np.isnan(self.usual) & np.isnan(self.other))

    @property
    def doubtful(self) -> np.ndarray:
        """Mark the texts that both conventions read, as different values."""
        return (self.usual < self.other) | (self.usual > self.other)

    @property
    def shown(self) -> int | None:
        """The convention that reads more of the texts, if one does."""
        lead = np.count_nonzero(np.isnan(self.other)) - np.count_nonzero(np.isnan(self.usual))
        return None if lead == 0 else USUAL if lead > 0 else OTHER

    def settled(self, convention: int | None) -> np.ndarray:
        """Return the values. `convention` decides the doubtful texts alone; None stands for the usual."""
        first, second = (self.other, self.usual) if convention == OTHER else (self.usual, self.other)
        return np.where(np.isnan(first), second, first)
