"""What the predictors that add up trees have in common."""

import numpy as np

from foldwise.models.predictor import Predictor
from foldwise.models.trees.structure import Trees


class TreeSum(Predictor):
    """A predictor whose scores follow from the sum of some trees' outputs."""

    @property
    def summed_trees(self) -> list[Trees]:
        """The trees, with the outputs that are added up. A committee of rule sets has none."""
        raise NotImplementedError

    def from_sums(self, sums: np.ndarray) -> np.ndarray:
        """Return the scores, given the sums (n_rows, n_outputs)."""
        raise NotImplementedError
