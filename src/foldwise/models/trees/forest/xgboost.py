"""Gradient boosting by XGBoost, whose trees are then kept in foldwise's own structure."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.task import Outcome
from foldwise.core.threads import importing
from foldwise.models.trees.bins import Binned
from foldwise.models.trees.forest.ensemble import Ensemble, join
from foldwise.models.trees.structure import LEAF, NO_TABLE, UNKNOWN, Trees
from foldwise.stored import require_array


@dataclass(frozen=True, eq=False)
class Boosted(Ensemble, tag="boosted"):
    """Trees whose outputs add up, from `start`. `gain` is each column's total fall in the training loss."""

    start: np.ndarray
    gain: np.ndarray

    def from_sums(self, sums: np.ndarray) -> np.ndarray:
        return self.start + sums

    def scores(self, x: Binned) -> np.ndarray:
        return self.from_sums(self.packed.sums(x))

    def check(self) -> None:
        super().check()
        require_array(self.start, np.float64, self.trees.outputs.shape[1:])
        require_array(self.gain, np.float64, self.trees.widths.shape)


def _floats(x: Binned) -> np.ndarray:
    """XGBoost gets bin codes, since its float32 would merge close values such as timestamps."""
    return x.floats(np.float32)


class Boosting:
    """One booster, trained for `rounds` with XGBoost's own `parameters`."""

    def __init__(self, x: Binned, outcome: Outcome, rounds: int, parameters: Mapping[str, Any]) -> None:
        with importing:
            import xgboost

        self._widths, self._n_classes = x.widths, outcome.n_classes
        task: dict[str, Any]
        if outcome.n_classes:
            self._start, self._scale, labels = outcome.task.baseline(outcome), 1.0, outcome.y
            margin = self._start if outcome.n_classes > 2 else np.diff(self._start)
            many = {"objective": "multi:softprob", "num_class": outcome.n_classes, "base_score": 0.0}
            task = many if outcome.n_classes > 2 else {"objective": "binary:logistic", "base_score": 0.5}
        else:  # standardised, so that the penalties mean the same in any unit
            self._start, self._scale = outcome.task.baseline(outcome), outcome.y.std() or 1.0
            labels, margin = (outcome.y - self._start) / self._scale, np.zeros(1)
            task = {"objective": "reg:squarederror", "base_score": 0.0}
        rows = xgboost.QuantileDMatrix(
            _floats(x),
            labels,
            weight=outcome.weights,
            base_margin=np.tile(margin, (len(x), 1)),
            feature_types=["c" if width else "q" for width in x.widths],
            enable_categorical=True,
            max_bin=parameters["max_bin"],
            nthread=1,
        )
        # One thread: XGBoost's sums, and so its trees, depend on how many it has.
        self._booster = xgboost.Booster({**parameters, **task, "tree_method": "hist", "nthread": 1}, [rows])
        for number in range(rounds):
            self._booster.update(rows, number)
            # A private method checks the columns' names in every round, for 9% of a small study's time.
            vars(self._booster)["_assign_dmatrix_features"] = lambda _: None

    def staged_scores(self, new: Binned, rounds: Sequence[int]) -> np.ndarray:
        """Return the scores after each number of `rounds`, visiting each tree once."""
        values, scores, done = _floats(new), np.tile(self._start, (len(new), 1)), 0
        stages = {}
        for stop in sorted(set(rounds)):
            margins = self._booster.inplace_predict(
                values, iteration_range=(done, stop), predict_type="margin", validate_features=False
            )
            margins = margins.reshape(len(new), -1).astype(np.float64)
            scores[:, -margins.shape[1] :] += self._scale * margins
            stages[stop], done = scores.copy(), stop
        return np.stack([stages[stop] for stop in rounds])

    def predictor(self) -> Boosted:
        """Return the booster as plain arrays, which load and predict without XGBoost."""
        model = json.loads(self._booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        trees = [self._convert(*pair) for pair in zip(model["trees"], model["tree_info"], strict=True)]
        gain = np.zeros(len(self._widths))
        for name, total in self._booster.get_score(importance_type="total_gain").items():
            gain[int(name[1:])] = total
        return Boosted(join(trees), self._start, gain)

    def _convert(self, tree: dict[str, Any], output: int) -> Trees:
        child = np.array(tree["left_children"], dtype=np.int32)
        leaf, value = child < 0, np.array(tree["split_conditions"], dtype=np.float32).astype(np.float64)
        feature = np.where(leaf, LEAF, tree["split_indices"]).astype(np.int32)
        threshold = np.ceil(np.nan_to_num(value)) - 1  # XGBoost goes left below its value
        table, tables = np.full(len(child), NO_TABLE, dtype=np.int32), [np.empty(0, dtype=np.int32)]
        for node, first, count in zip(
            tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
        ):
            branches = np.zeros(self._widths[feature[node]], dtype=np.int32)
            branches[tree["categories"][first : first + count]], branches[-1] = 1, UNKNOWN
            table[node], threshold[node] = sum(map(len, tables)), 0
            tables.append(branches)
        outputs = np.zeros((leaf.sum(), len(self._start)))
        outputs[:, 1 if self._n_classes == 2 else output] = self._scale * value[leaf]
        return Trees(
            widths=self._widths,
            roots=np.zeros(1, dtype=np.int32),
            feature=feature,
            threshold=threshold,
            table=table,
            child=child,
            missing=1 - np.array(tree["default_left"], dtype=np.int16),
            output=np.where(leaf, np.cumsum(leaf) - 1, 0).astype(np.int32),
            tables=np.concatenate(tables),
            outputs=outputs,
        )
