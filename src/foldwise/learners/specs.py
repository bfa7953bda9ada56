"""Which learners a study runs, and with which candidates."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.formatting import quoted
from foldwise.core.options import Options, listed
from foldwise.core.task import Regression
from foldwise.features.pipelines import Candidate, Problem
from foldwise.learners.catalogue import catalogue
from foldwise.learners.learner import Learner, grid
lazy from foldwise.learners.sklearn_adapter import SklearnAdapter

SELECT_RULES = ("best", "simplest", "blend")
_MANY_CLASSES, _MAX_CLASS_CELLS = 100, 4_000_000  # a fit holds several numbers for each row and class
_HINTS = {
    "blend": "For a blend of the learners, use select=blend.",
    "cox": "With followup, linear is Cox regression.",
    "polr": "For ordered classes, linear is proportional-odds regression.",
}


@dataclass(frozen=True)
class LearnerSpec:
    """A learner with the candidates that it tries in one study.

    One that holds training rows is not `selectable`, and so neither saved nor blended, unless it was named.
    The last `n_variants` candidates may be chosen only for training rows that call for them. A fit takes a
    random sample of `max_rows`, if it has more.
    """

    learner: Learner
    candidates: tuple[Candidate, ...]
    selectable: bool = True
    n_variants: int = 0
    max_rows: int | None = None


@dataclass(frozen=True)
class Request:
    """The learners that the options ask for, simplest first, with any candidates that they state.

    `named` are those that the user picked out, which run however costly they are.
    """

    learners: dict[str, Learner]
    named: frozenset[str]
    candidates: dict[str, list[Candidate]]


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


def _is_grid(value: Any) -> bool:
    return isinstance(value, Mapping) or (
        isinstance(value, list | tuple) and all(isinstance(part, Mapping) for part in value)
    )


def _entries(learners: Any) -> Iterator[tuple[str | None, Any, Any]]:
    """Read `learners` as (name, estimator, grid), any of which may be None."""
    if isinstance(learners, Mapping):
        learners = [(name, *(v if isinstance(v, tuple) else (v,))) for name, v in learners.items()]
    for item in [learners] if _is_estimator(learners) else listed(learners):
        if isinstance(item, Mapping):
            yield from _entries(item)
            continue
        parts = [part for part in item if part is not None] if isinstance(item, tuple | list) else [item]
        name = parts.pop(0) if parts and isinstance(parts[0], str) else None
        estimator = parts.pop(0) if parts and _is_estimator(parts[0]) else None
        stated = parts.pop(0) if parts and _is_grid(parts[0]) else None
        if parts or (name is None and estimator is None):
            raise InputError(
                f"learners: cannot use {item!r}. Give a learner's name, an instance of a scikit-learn "
                "estimator, (estimator, grid) or (name, estimator, grid)."
            )
        yield name, estimator, stated


def _plain_values(values: Any) -> list[Any]:
    many = values if isinstance(values, list | tuple | range | np.ndarray) else [values]
    return [value.item() if isinstance(value, np.generic) else value for value in many]


def _stated_candidates(learner: Learner, stated: Any) -> list[Candidate]:
    """Expand a grid, or a list of grids, as scikit-learn's searches do."""
    if not _is_grid(stated):
        raise InputError(f"grids: give {learner.name} a dict of parameters and their values; got {stated!r}.")
    candidates = []
    for values in [stated] if isinstance(stated, Mapping) else stated:
        known = (
            *learner.parameters,
            "screen",
            "components",
            *["until_horizon"] * bool(learner.survival_title),
        )
        if unknown := [name for name in values if name not in known]:
            raise InputError(
                f"grids: {learner.name} has no parameter {quoted(unknown)}. It has {quoted(known, 30)}."
            )
        candidates += grid({name: _plain_values(value) for name, value in values.items()})
    if not candidates:
        raise InputError(f"grids: the grid for {learner.name} is empty.")
    return candidates


def _adapted(name: str | None, estimator: Any, taken: Sequence[str]) -> Learner:
    """An estimator may take the name of a built-in learner that the study does not run."""
    if name in (*taken, *SELECT_RULES, "baseline", "selected"):
        raise InputError(f"learners: the name '{name}' is taken. Give the estimator another.")
    kind = type(estimator).__name__
    free = (label for n in count(1) if (label := kind if n == 1 else f"{kind}_{n}") not in taken)
    return SklearnAdapter(name or next(free), estimator)


def _stated_grids(grids: Any) -> dict[Any, Any]:
    """Read `grids`, which the command line gives as JSON."""
    with suppress(json.JSONDecodeError):
        grids = json.loads(grids) if isinstance(grids, str) else grids
    if not isinstance(grids, Mapping | None):
        raise InputError(
            f"grids must be a dict, or JSON, with a grid for each learner's name; got {grids!r}."
        )
    return dict(grids or {})


def read_request(options: Options) -> Request:
    """Read and check `learners`, `grids` and `select`. This needs no data."""
    known, grids = dict(catalogue()), _stated_grids(options.grids)
    named: list[str] = []
    for name, estimator, stated in _entries(options.learners):
        if estimator is not None:
            learner = _adapted(name, estimator, named)
            known.pop(learner.name, None)  # so that it comes after the built-in ones
            name, known[learner.name] = learner.name, learner
        elif name in known and known[name] is not catalogue().get(name):
            raise InputError(f"learners: the name '{name}' is taken. Give the estimator another.")
        named.append(str(name))
        if stated is not None:
            grids[name] = stated
    if unknown := [name for name in (*named, *grids) if name not in known]:
        hint = "".join(f" {_HINTS[name]}" for name in unknown if name in _HINTS)
        raise InputError(f"There is no learner {quoted(unknown)}. Choose from {quoted(known, 30)}.{hint}")
    if options.select not in (choices := [*SELECT_RULES, *known]):
        raise InputError(
            f"select: '{options.select}' is neither a rule nor a learner. Choose from {quoted(choices, 30)}."
        )
    picked = frozenset((*named, options.select))
    learners = {
        name: learner for name, learner in known.items() if not named or name in picked or learner.is_baseline
    }
    if idle := [name for name in grids if name not in learners]:
        raise InputError(f"grids: {quoted(idle)} is not among the learners. Add it there, or drop its grid.")
    return Request(learners, picked, {name: _stated_candidates(known[name], g) for name, g in grids.items()})


def learner_specs(
    problem: Problem, variants: bool = False, sample: int | None = None
) -> tuple[list[LearnerSpec], dict[str, str]]:
    """Return the specs, simplest first and always with the baseline, and why others are left out.

    `variants` says whether any of the sets of training rows calls for those. Given a `sample`, no fit takes
    more rows, and the candidates are those that suit so many.
    """
    request, sized = read_request(problem.options), replace(problem, rows=sample or problem.rows)
    most = _MAX_CLASS_CELLS // problem.task.n_classes if problem.task.n_classes > _MANY_CLASSES else None
    specs, skipped = [], {}
    for name, learner in request.learners.items():
        if reason := learner.unsuitable(problem) or (
            None if name in request.named else learner.too_costly(problem)
        ):
            skipped[name] = reason
        else:
            more = learner.variants(sized) if variants and name not in request.candidates else []
            seen = replace(sized, task=Regression()) if learner.takes_numbers(problem.task) else sized
            candidates = (*(request.candidates.get(name) or learner.candidates(seen)), *more)
            selectable = name in request.named or not learner.holds_rows
            bounds = sample, learner.row_limit(problem), most
            limits = [rows for rows in bounds if rows and rows < problem.rows]
            specs.append(LearnerSpec(learner, candidates, selectable, len(more), min(limits, default=None)))
    if (select := problem.options.select) in skipped:
        raise InputError(f"select: {select} does not suit this table: {skipped[select]}.")
    if skipped and len(specs) == 1:
        reasons = " ".join(f"{name}: {reason}." for name, reason in skipped.items())
        raise InputError(
            f"None of the learners suits this table, whose task is {problem.task.name}. {reasons}"
        )
    return specs, skipped
