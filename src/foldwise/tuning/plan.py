"""The fewest fits that answer for every split, as independent jobs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.features.pipelines import Problem
from foldwise.learners.specs import LearnerSpec
from foldwise.splits.design import Design, Split


@dataclass(frozen=True, eq=False)
class Fit:
    """Training rows, and every set of test rows that some split wants scored from them."""

    train: np.ndarray
    tests: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    """The fits of a design. `places[split]` gives the split's fit, and which of that fit's tests it is."""

    fits: tuple[Fit, ...]
    places: dict[Split, tuple[int, int]]


@dataclass(frozen=True)
class FitJob:
    """One path of one learner on one fit, all by number."""

    fit: int
    spec: int
    candidates: tuple[int, ...]


def _key(rows: np.ndarray) -> bytes:
    return hashlib.sha1(rows.tobytes(), usedforsecurity=False).digest()


def plan_fits(design: Design) -> Plan:
    """Key each split by its training rows, so that splits that train alike share one fit."""
    shared: dict[bytes, dict[bytes, list[Split]]] = {}
    for split in (*design.final, *(s for nest in design.nests for s in (nest.outer, *nest.inner))):
        shared.setdefault(_key(split.train), {}).setdefault(_key(split.test), []).append(split)
    fits = []
    places: dict[Split, tuple[int, int]] = {}
    for number, tests in enumerate(shared.values()):
        alike = list(tests.values())
        fits.append(Fit(alike[0][0].train, tuple(splits[0].test for splits in alike)))
        places |= {split: (number, test) for test, splits in enumerate(alike) for split in splits}
    return Plan(tuple(fits), places)


def paths(spec: LearnerSpec, problem: Problem) -> list[tuple[int, ...]]:
    """Group a learner's candidates into those that one fit answers for."""
    groups: dict[object, list[int]] = {}
    for number, candidate in enumerate(spec.candidates):
        fixed = sorted((name, repr(v)) for name, v in candidate.items() if name not in spec.learner.along)
        groups.setdefault((spec.learner.pipeline(problem, candidate), tuple(fixed)), []).append(number)
    return [tuple(group) for group in groups.values()]


def plan_jobs(
    plan: Plan, specs: Sequence[LearnerSpec], wave: Sequence[int], problem: Problem
) -> list[FitJob]:
    """List the jobs of some learners: fit by fit so that they share features, and the slowest first."""
    work = [(number, path) for number in wave for path in paths(specs[number], problem)]
    return [FitJob(fit, number, path) for fit in range(len(plan.fits)) for number, path in work]


def waves(plan: Plan, specs: Sequence[LearnerSpec], n_outputs: int, budget: int) -> list[list[int]]:
    """Split the learners into runs whose predictions for every candidate fit in `budget` bytes.

    The most complex come first, so that what is left for the last run is quick and keeps no thread waiting.
    """
    each = 8 * n_outputs * sum(len(test) for fit in plan.fits for test in fit.tests)
    runs: list[list[int]] = [[]]
    held = 0
    for number, spec in reversed(list(enumerate(specs))):
        size = each * len(spec.candidates)
        if runs[-1] and held + size > budget:
            runs.append([])
            held = 0
        runs[-1].append(number)
        held += size
    return runs
