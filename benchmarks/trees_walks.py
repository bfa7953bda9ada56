"""Walk one of our trees beside R's, and trace each difference to an exact tie."""

import sys
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

UNEXPLAINED = "unexplained"


class Test(NamedTuple):
    """A column, and the branch (0, 1, or -1 for none) to which it sends each row of the table."""

    column: int
    sides: np.ndarray

    def turned(self, turn=True):
        return Test(self.column, np.where(self.sides < 0, -1, self.sides ^ turn))

    def equals(self, other):
        return self.column == other.column and np.array_equal(self.sides, other.sides)


class Walk:
    """What both walks keep: the encoded rows, our tree, and the tally."""

    def __init__(self, case, model, answer):
        self.case, self.model, self.answer = case, model, answer
        self.trees, self.values = model.tree_.trees, model.schema_.encode(case.x).values
        self.tally, self.excused = Counter(), set()

    def our_test(self, column, threshold, table):
        cells = self.values[:, column]
        if table >= 0:
            cells = self.trees.tables[table + np.nan_to_num(cells).astype(int)] + 0 * cells
            cells[cells < 0] = np.nan
        return Test(column, np.where(np.isnan(cells), -1, cells > threshold))

    def our_split(self, node):
        return self.our_test(self.trees.feature[node], self.trees.threshold[node], self.trees.table[node])

    def part(self, node, tie, what):
        """Record a difference at a node, with the kind of tie that explains it, if any."""
        self.tally[tie or UNEXPLAINED] += 1
        self.excused.add(node)
        if not tie:
            print(f"{self.case.name}, node {node}: {what}", file=sys.stderr)

    def compare_predictions(self):
        for node, parent in self.model.tree_.table()[["node", "parent"]].to_numpy():
            if parent in self.excused:
                self.excused.add(node)
        x = self.case.x
        clear = ~np.isin(self.model.apply(x), list(self.excused))
        ours = self.model.predict_proba(x) if self.case.classes else self.model.predict(x)[:, None]
        wrong = clear & ~np.isclose(ours, np.array(self.answer["outputs"], float), 1e-9, 1e-12).all(axis=1)
        self.tally.update({"tables": 1, "identical": not self.excused, "same predictions": int(clear.sum())})
        if wrong.any():
            self.part(-1, None, f"{wrong.sum()} predictions differ")
        return self.tally

    def exact_sums(self, rows):
        """Return each row's weight, and its weighted class indicators or amount, as exact fractions."""
        case, y = self.case, self.case.frame.y.to_numpy()[: self.case.train]
        weights = np.array(
            [Fraction(w) for w in (np.ones(len(y)) if case.weights is None else case.weights)[rows]]
        )
        if not case.classes:
            return weights, (weights * [Fraction(str(amount)) for amount in y[rows]])[:, None]
        counts = np.bincount(y)
        emphasis = np.full(len(counts), Fraction(1))
        if "prior" in case.parms:
            emphasis = np.array([Fraction(p).limit_denominator(100) for p in case.parms["prior"]]) / counts
        if "loss" in case.parms:
            emphasis = emphasis * np.sum(case.parms["loss"], axis=1)
        weights = weights * emphasis[y[rows]]
        return weights, weights[:, None] * (y[rows, None] == np.arange(len(counts)))

    def gain(self, test, rows, chi_square=False):
        """Return a split's gain over some rows: exactly or, for entropy, to 10 decimals."""
        if test is None:
            return 0
        rows = rows[test.sides[rows] >= 0]
        weights, sums = self.exact_sums(rows)
        scale = [1 / (total or 1) if chi_square and self.case.classes else 1 for total in sums.sum(axis=0)]

        def purity(part):
            total, weight = sums[part].sum(axis=0), weights[part].sum()
            if self.case.parms["split"] == "information":
                return xlogy(total.astype(float), total.astype(float) / float(weight)).sum()
            return (total * total * scale).sum() / weight

        low = test.sides[rows] == 0
        gain = purity(low) + purity(~low) - purity(low | ~low)
        return round(gain, 10) if isinstance(gain, float) else gain


class CartWalk(Walk):
    def run(self):
        answer = self.answer
        self.places = {number: place for place, number in enumerate(answer["node"])}
        inner = ~np.array(answer["leaf"])
        self.first_test = np.append(0, np.cumsum(inner + np.add(answer["competitors"], answer["surrogates"])))
        self.visit(0, 1)
        self.check_cp_table()
        if not self.excused:
            self.check_importance()
        return self.compare_predictions()

    def their_test(self, line):
        column = int(self.answer["column"][line][1:])
        direction, cut = self.answer["direction"][line], float(self.answer["cut"][line])
        cells = self.case.x.iloc[:, column]
        if abs(direction) == 1:
            return Test(column, np.where(cells.isna(), -1, (cells < cut) == (direction == 1)))
        codes, ways = cells.cat.codes.to_numpy(), np.array(self.answer["levels"][int(cut) - 1])
        return Test(column, np.where(codes < 0, -1, np.array([0, 0, -1, 1])[ways[codes]]))

    def rows_at(self, number):
        where = np.array(self.answer["where"], np.int64)
        below = np.floor(np.log2(where)).astype(int) - (int(number).bit_length() - 1)
        return np.array(self.answer["rows"])[(below >= 0) & (where >> np.maximum(below, 0) == number)]

    def visit(self, node, number):
        place, rows = self.places[number], self.rows_at(number)
        weight = len(rows) if self.case.weights is None else self.case.weights[rows].sum()
        if weight != self.trees.detail.weight[node]:
            return self.part(node, None, "the rows differ")
        ours = None if self.trees.feature[node] < 0 else self.our_split(node)
        theirs = None if self.answer["leaf"][place] else self.their_test(self.first_test[place])
        if ours is None and theirs is None:
            return None
        turn = ours is not None and theirs is not None and not ours.equals(theirs)
        if ours is None or theirs is None or not ours.turned(turn).equals(theirs):
            return self.part(node, self.split_tie(ours, theirs, rows), "the splits differ")
        self.tally["same splits"] += 1
        if self.same_surrogates(node, place, turn, ours, rows):
            for branch in (0, 1):
                self.visit(self.trees.child[node] + branch, 2 * number + (branch ^ turn))
        return None

    def split_tie(self, ours, theirs, rows):
        gains = self.gain(ours, rows), self.gain(theirs, rows)
        if gains[0] == gains[1]:
            return "tied gains"
        # Levels with equal means can be ordered either way, and the least leaf size may then bar a cut.
        column = (ours if gains[0] > gains[1] else theirs).column
        cells = self.values[rows, column]
        if self.trees.widths[column] and self.trees.outputs.shape[1] <= 2:
            weights, sums = self.exact_sums(rows)
            levels = np.unique(cells[~np.isnan(cells)])
            if len({sums[cells == k, 0].sum() / weights[cells == k].sum() for k in levels}) < len(levels):
                return "tied level means"
        return None

    def same_surrogates(self, node, place, turn, split, rows):
        spare, end = self.trees.detail.surrogates, self.first_test[place + 1]
        ours = [
            self.our_test(spare.feature[s], spare.threshold[s], spare.table[s]).turned(spare.flipped[s])
            for s in range(spare.start[node], spare.start[node + 1])
        ]
        lines = range(end - self.answer["surrogates"][place], end)
        theirs = [self.their_test(line).turned(turn) for line in lines]
        if len(ours) == len(theirs) and all(map(Test.equals, ours, theirs, strict=True)):
            self.tally["same surrogates"] += len(ours)
            return True
        rows = rows[split.sides[rows] >= 0]
        weights = np.ones(len(rows)) if self.case.weights is None else self.case.weights[rows]
        agreed = [
            [(t.column, weights @ (t.sides == split.sides)[rows]) for t in side] for side in (ours, theirs)
        ]
        self.part(node, "tied surrogates" if agreed[0] == agreed[1] else None, f"surrogates {agreed}")
        return False

    def check_importance(self):
        theirs = {name: amount for name, (amount,) in dict(self.answer["importance"]).items()}
        ours = self.model.importances_
        if not np.allclose(ours, [theirs.get(name, 0) for name in ours.index], 1e-7):
            self.part(-1, None, "the importances differ")

    def check_cp_table(self):
        risk = self.model._grown.risk
        expected = naive_weakest_links(self.trees.child, self.trees.feature >= 0, risk)
        found = self.model.cp_table_[["cp", "splits", "error"]].to_numpy()
        if found.shape != expected.shape or not np.allclose(found, expected, 1e-7, 1e-11):
            self.part(-1, None, "the cp table differs")


def naive_weakest_links(child, inner, risk):
    """Collapse the split that gains least a leaf, again and again. Return cp, splits and relative error."""
    inner, cp, lines = inner.copy(), -1.0, []
    while True:
        loss, splits = risk.copy(), np.zeros(len(risk))
        for node in np.flatnonzero(inner)[::-1]:
            pair = slice(child[node], child[node] + 2)
            loss[node], splits[node] = loss[pair].sum(), splits[pair].sum() + 1
        lines.append((cp, splits[0], loss[0] / risk[0]))
        if not inner[0]:
            return np.array(lines[::-1])
        links = np.where(inner, (risk - loss) / np.maximum(splits, 1) / risk[0], np.inf)
        cp = links.min()
        cut = links <= cp * (1 + 1e-9) + 1e-13
        for node in np.flatnonzero(inner):
            cut[child[node] : child[node] + 2] |= cut[node]
        inner &= ~cut


class CtreeWalk(Walk):
    def run(self):
        self.where = np.array(self.answer["where"])
        self.visit(0, self.answer["root"], np.arange(self.case.train))
        return self.compare_predictions()

    def visit(self, node, theirs, rows):
        if self.trees.feature[node] < 0 or "kids" not in theirs:
            if self.trees.feature[node] >= 0 or "kids" in theirs:
                self.part(node, None, "only one tree splits")
            return
        ours = self.our_split(node)
        other = Test(int(theirs["column"][0][1:]), (self.where >= theirs["kids"][1]["node"][0]).astype(int))
        if ours.column != other.column:
            tie = np.isclose(*(self.least_p_value([test.column], rows) for test in (ours, other)), 1e-12, 0)
            self.part(node, "tied p-values" if tie else None, "the columns differ")
            return
        turn = bool(ours.sides[rows[0]] != other.sides[rows[0]])
        if not np.array_equal(ours.sides[rows] ^ turn, other.sides[rows]):
            tie = self.gain(ours, rows, chi_square=True) == self.gain(other, rows, chi_square=True)
            self.part(node, "tied gains" if tie else None, "the splits differ")
            return
        self.tally["same splits"] += 1
        if not np.isclose(self.trees.detail.p_value[node], theirs["p"][0], 1e-6, 1e-150):
            # If the best column has no large enough split, partykit still shows that column's p-value.
            least = self.least_p_value(slice(None), rows)
            self.tally["second tries" if np.isclose(least, theirs["p"][0], 1e-6, 0) else UNEXPLAINED] += 1
        for branch in (0, 1):
            kid = theirs["kids"][branch ^ turn]
            self.visit(self.trees.child[node] + branch, kid, rows[ours.sides[rows] == branch])

    def least_p_value(self, columns, rows):
        """Return the adjusted p-value of the best of some columns."""
        stump = type(self.model)(1.0, min_samples_leaf=1, min_leaf_share=0, max_depth=1)
        stump.fit(self.case.x.iloc[rows, columns], self.case.frame.y.iloc[rows])
        return stump.tree_.trees.detail.p_value[0]
