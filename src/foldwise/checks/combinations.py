"""Two or three columns that give the target together: by a sum, a product, a ratio or a rule."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np

from foldwise.checks.case import Inapplicable, Labelled, Results
from foldwise.checks.findings import SUSPICIOUS, Finding
from foldwise.checks.profile import standardised
from foldwise.checks.sets import codes_of
from foldwise.checks.strength import cell_skill, centred_targets, information, quantile_bins
from foldwise.core.formatting import quoted
from foldwise.core.prediction import softmax
from foldwise.core.task import Outcome
from foldwise.models.linear.likelihood import Likelihood
from foldwise.models.linear.regression import linear_path

_SAMPLE = 1_000
_MIN_ROWS = 60
_MAX_CLASSES = 10
_FORMULA_COLUMNS, _RULE_COLUMNS = 300, 40
_RULE_LEVELS = 12

_Skill = Callable[[np.ndarray, Outcome], float]
_Tried = Iterator[tuple[np.ndarray, float]]  # columns, and their R² together


def _least_squares_skill(x: np.ndarray, outcome: Outcome) -> float:
    return float(((x @ np.linalg.lstsq(x, centred_targets(outcome))[0]) ** 2).sum())


def _logistic_skill(x: np.ndarray, outcome: Outcome) -> float:
    """Return the R² of a logistic regression with a slight penalty, if worth fitting."""
    if (skill := _least_squares_skill(x, outcome)) <= 0.3 / outcome.n_classes:
        return skill
    outcome = outcome.task.present(outcome)[1]
    targets, [model] = outcome.targets(), linear_path(x, Likelihood(outcome), [1e4])
    errors = ((targets - softmax(model.scores(x))) ** 2).sum()
    return float(1 - errors / max(targets.var(axis=0).sum() * len(x), 1e-9))


def _linear_skill(values: np.ndarray, outcome: Outcome, skill: _Skill) -> float:
    complete = np.flatnonzero(~np.isnan(values).any(axis=1))
    if len(complete) < max(_MIN_ROWS, len(values) / 2):
        return 0.0
    return skill(standardised(values[complete]), outcome.take(complete))


def _sums(values: np.ndarray, outcome: Outcome, skill: _Skill) -> _Tried:
    """Try the pair with the best least-squares fit, and then that pair with the best third column."""
    x, targets = standardised(values) / np.sqrt(len(values)), centred_targets(outcome)
    top = np.argsort(-((x.T @ targets) ** 2).sum(axis=1))[:_FORMULA_COLUMNS]
    x = x[:, top]
    alone, overlap = x.T @ targets, x.T @ x
    single = (alone**2).sum(axis=1)
    paired = (single + single[:, None] - 2 * overlap * (alone @ alone.T)) / (1 + 1e-9 - overlap**2)
    np.fill_diagonal(paired, -1)
    pair = list(np.unravel_index(paired.argmax(), paired.shape))
    yield top[pair], _linear_skill(values[:, top[pair]], outcome, skill)
    if len(top) > 2:
        rest = x - x[:, pair] @ np.linalg.lstsq(x[:, pair], x)[0]
        gain = ((rest.T @ targets) ** 2).sum(axis=1) / ((rest**2).sum(axis=0) + 1e-9)
        gain[pair] = -1
        triple = top[[*pair, gain.argmax()]]
        yield triple, _linear_skill(values[:, triple], outcome, skill)


def _log_size(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values == 0, np.nan, np.abs(values)))


def _formulas(data: Labelled, skill: _Skill, logged: Callable[[Outcome], Outcome]) -> _Tried:
    """Try sums of the numbers, and sums of their logarithms against the `logged` outcome."""
    if len(columns := np.flatnonzero(data.case.varied & data.case.of_kind("numeric", "ordinal"))) > 1:
        values, logs = data.case.table.values[:, columns], logged(data.outcome)
        rows = np.flatnonzero(~np.isnan(logs.y))
        for x, outcome in ((values, data.outcome), (_log_size(values[rows]), logs.take(rows))):
            yield from ((columns[used], found) for used, found in _sums(x, outcome, skill))


def _best_cut(values: np.ndarray, cells: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each row's side of the cut that best divides every one of the `cells` at once."""
    order = np.argsort(values)
    member = (cells[order, None] == np.arange(cells.max() + 1))[:, :, None]
    counts, sums = member.cumsum(axis=0), (member * targets[order, None]).cumsum(axis=0)
    gain = sums**2 / (counts + 1e-9) + (sums[-1] - sums) ** 2 / (counts[-1] - counts + 1e-9)
    between = np.append(np.diff(values[order]) > 0, False)
    return (values > values[order[(gain.sum(axis=(1, 2)) * between).argmax()]]).astype(np.intp)


def _crossed(sides: list[np.ndarray]) -> np.ndarray:
    return codes_of(np.ravel_multi_index(sides, [side.max() + 1 for side in sides]))


def _best_pair(sides: list[np.ndarray], targets: np.ndarray) -> list[int]:
    """Return the two columns whose crossed levels fit best, from one product of their indicators."""
    widths = [side.max() + 1 for side in sides]
    marks = np.hstack([np.eye(width)[side] for side, width in zip(sides, widths, strict=True)])
    counts = marks.T @ marks
    gain = sum(((marks.T * target) @ marks) ** 2 for target in targets.T) / np.maximum(counts, 1)
    gain -= 2 * (counts > 0) / len(targets)
    starts = np.cumsum([0, *widths[:-1]])
    paired = np.add.reduceat(np.add.reduceat(gain, starts, axis=0), starts, axis=1)
    return list(max(combinations(range(len(sides)), 2), key=lambda pair: paired[pair]))


def _rules(data: Labelled) -> _Tried:
    """Try the best pair and triple of crossed categories and cut numbers, moving each cut to its best."""
    case, targets = data.case, centred_targets(data.outcome)
    few = (case.profile.distinct <= _RULE_LEVELS) & case.varied
    columns = np.flatnonzero(few | case.fine)
    if len(columns) > _RULE_COLUMNS:
        alone = ((standardised(case.table.values[:, columns]).T @ targets) ** 2).sum(axis=1)
        columns = columns[np.argsort(-alone)[:_RULE_COLUMNS]]
    if len(columns) < 2:
        return
    sides = [
        codes_of(case.column(j)) if few[j] else quantile_bins(case.column(j), 4) for j in columns.tolist()
    ]
    used = _best_pair(sides, targets)
    while True:
        chosen = [sides[k] for k in used]
        if cell_skill(_crossed(chosen), targets) > 0.3:
            for place in [place for place, k in enumerate(used) if not few[columns[k]]] * 2:
                others = _crossed(chosen[:place] + chosen[place + 1 :])
                chosen[place] = _best_cut(case.column(columns[used[place]]), others, targets)
        yield columns[used], cell_skill(_crossed(chosen), targets)
        if len(used) in (3, len(columns)):
            return
        cells, unused = _crossed(chosen), [k for k in range(len(columns)) if k not in used]
        used.append(max(unused, key=lambda k: cell_skill(cells * (_RULE_LEVELS + 1) + sides[k], targets)))


def _check(skill: _Skill, logged: Callable[[Outcome], Outcome], data: Labelled) -> Results:
    """Name the fewest features that nearly give the target together, if two or three do."""
    data = data.sample(_SAMPLE)
    case, outcome = data.case, data.outcome
    if case.varied.sum() < 2:
        raise Inapplicable("it takes two features")
    if outcome.n_classes > _MAX_CLASSES:
        raise Inapplicable(f"there are more than {_MAX_CLASSES} classes")
    lucky = information(outcome.strata()) < 30 + 3 * np.log(case.varied.sum())
    if len(case) < _MIN_ROWS or lucky or not np.ptp(outcome.y):
        raise Inapplicable("with so few rows, some columns would fit by chance")
    needed = data.cutoffs.together
    if found := [tried for tried in (*_formulas(data, skill, logged), *_rules(data)) if tried[1] >= needed]:
        columns, best = min(found, key=lambda tried: (len(tried[0]), -tried[1]))
        names = tuple(case.table.names[j] for j in sorted(columns))
        message = f"{quoted(names)} together predict suspiciously well (R² {best:.3f}). They are kept."
        yield Finding(SUSPICIOUS, names, "noted", message, {"r_squared": best})


check_class_combinations = partial(_check, _logistic_skill, lambda outcome: outcome)
check_number_combinations = partial(
    _check, _least_squares_skill, lambda outcome: Outcome(_log_size(outcome.y))
)
