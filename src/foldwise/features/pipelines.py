"""The pipelines of transformers that give each family of learners the input that it takes.

Every pipeline starts alike, so a fold counts its terms and screens its columns once for all learners.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from foldwise.core.options import Options
from foldwise.core.table import Column
from foldwise.core.task import Task
from foldwise.features.dense import MAX_INDICATORS, Encode
from foldwise.features.project import Project
from foldwise.features.screen import Screen
from foldwise.features.text.columns import Condense, Flag
from foldwise.features.text.counts import Count, Weigh
from foldwise.features.text.settings import TextSettings, whole_number
from foldwise.features.transformers import Transformer

Candidate = Mapping[str, Any]

_ROWS_A_TEXT_COMPONENT = 10
_MIN_TEXT_COMPONENTS = 5
_SOMETIMES_WIDE, _ALWAYS_WIDE, _TOO_WIDE = 50, 200, 500  # in columns


@dataclass(frozen=True)
class Problem:
    """The shape of a study. It holds no label, so whatever is decided from it cannot leak.

    `rows` is the size of the whole table, and `fits` the number of times that each learner is fitted.
    """

    rows: int
    columns: tuple[Column, ...]
    task: Task
    fits: int
    options: Options
    text: TextSettings = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", TextSettings.of(self.options.language, self.options.terms))

    @cached_property
    def has_text(self) -> bool:
        return any(column.kind == "text" for column in self.columns)

    @property
    def text_components(self) -> int:
        """The number of columns that stand for all the free text in `native` and `dense`."""
        afforded = max(_MIN_TEXT_COMPONENTS, self.rows // _ROWS_A_TEXT_COMPONENT)
        return min(self.text.components, afforded) if self.has_text else 0

    @cached_property
    def width(self) -> int:
        """About how many columns the `dense` pipeline gives, under the options' `screen` and `components`."""
        widths = [
            min(len(column.levels), MAX_INDICATORS) if column.kind == "categorical" else 1
            for column in self.columns
            if column.kind != "text"
        ]
        width = sum(sorted(widths, reverse=True)[: self.options.screen]) + self.text_components
        return min(width, self.options.components or width)


def _size(name: str, problem: Problem, candidate: Candidate) -> int | None:
    """Return `screen` or `components`: the candidate's if it has one, even None, and else the study's."""
    size = candidate.get(name, getattr(problem.options, name))
    return None if size is None else whole_number(name, size)


def _screened(problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
    most = _size("screen", problem, candidate)
    if not problem.has_text:
        return (Screen(most),) if most and most < len(problem.columns) else ()
    count = Count.of(problem.text)
    return (count, Screen(most)) if most else (count,)


def _weighted(problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
    if not problem.has_text or problem.text.weights == "counts":
        return _screened(problem, candidate)
    return (*_screened(problem, candidate), Weigh(presence=problem.text.weights == "presence"))


def _keeps_terms(problem: Problem, candidate: Candidate) -> bool:
    return problem.has_text and not _size("components", problem, candidate)


def native(problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
    """Give a `Table` of numbers and categories, with its missing cells. Text becomes its components."""
    start = _weighted(problem, candidate)
    if most := _size("components", problem, candidate):
        return (*start, Encode(), Project(most))
    return (*start, Condense(problem.text_components)) if problem.has_text else start


def readable(problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
    """Give what `native` gives, but with text as yes/no columns for its most telling terms."""
    if _keeps_terms(problem, candidate):
        return (*_screened(problem, candidate), Flag(problem.text.readable))
    return native(problem, candidate)


def counted(problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
    """Give what `native` gives or, where there is free text, a `TextTable` that holds its raw counts."""
    return _screened(problem, candidate) if _keeps_terms(problem, candidate) else native(problem, candidate)


def dense(problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
    """Give a centred float64 matrix, row-major, with nothing missing."""
    return (*native(problem, candidate), Encode())


def linear(problem: Problem, candidate: Candidate) -> tuple[Transformer, ...]:
    """Give what `dense` gives or, where there is free text, a float64 CSR array that ends with its terms.

    The terms are not centred. Either way the last step is an `Encoded` that describes every column.
    """
    if _keeps_terms(problem, candidate):
        return (*_weighted(problem, candidate), Encode())
    return dense(problem, candidate)


def reductions(problem: Problem) -> list[Candidate]:
    """Return the settings of `screen` and `components` for a learner that suffers on wide tables.

    They are `[{}]` if the table is not wide, or the user has set either. The simplest comes first.
    """
    columns = len(problem.columns)
    wide = columns >= _ALWAYS_WIDE or (columns >= _SOMETIMES_WIDE and problem.width * 10 > problem.rows)
    if not wide or problem.options.screen or problem.options.components:
        return [{}]
    sizes = (10, 40) if columns >= 100 and problem.rows >= 100 else (10,)
    reduced: list[Candidate] = [{name: size} for size in sizes for name in ("screen", "components")]
    return reduced if problem.width > _TOO_WIDE else [*reduced, {}]


def shortlist(problem: Problem) -> Candidate:
    """Return a generous `screen` if the columns far exceed what the rows can tell apart, and else `{}`."""
    crowded = len(problem.columns) > max(_TOO_WIDE, problem.rows)
    return (
        {"screen": _ALWAYS_WIDE}
        if crowded and not (problem.options.screen or problem.options.components)
        else {}
    )
