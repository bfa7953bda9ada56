"""The options of a study, declared once for Python and for the command line."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from functools import wraps
from inspect import signature
from typing import Any, Literal

from foldwise.core.errors import InputError, check_whole

Columns = str | Sequence[str]  # one name, several with commas between, or a list
TaskName = Literal["classification", "regression", "ordinal", "survival"]
_MINIMA = {"folds": 3, "repeats": 1, "screen": 1, "components": 1, "seed": 0, "jobs": -1, "header_rows": 1}


def _option(section: str, form: str, text: str, default: Any = None, parse: type = str) -> Any:
    """Declare an option. `form` is its placeholder in the help."""
    return field(default=default, metadata={"section": section, "form": form, "help": text, "parse": parse})


@dataclass(frozen=True)
class Options:
    """What the user stated. Each stage reads and checks the options that concern it."""

    task: str | None = _option("target", "TASK", "classification, regression or ordinal (default: inferred)")
    positive: Any = _option("target", "LABEL", "the positive class (default: 1, true, yes, or the rarer)")
    cut: Any = _option("target", "AT", "make classes of a numeric target: median, tertiles, or values")
    relabel: Any = _option("target", "OLD=NEW,...", "merge labels; OLD= with nothing after drops its rows")
    followup: Any = _option("target", "COL", "the time at which the target, an event, was seen or censored")
    horizon: Any = _option("target", "T", "predict the risk by this time (default: the median follow-up)")

    drop: Any = _option("columns", "COL,...", "leave these columns out", ())
    id: Any = _option("columns", "COL,...", "no features, but copied to the predictions to identify rows", ())
    keep: Any = _option("columns", "COL,...", "use these columns whatever the audit finds", ())
    categorical: Any = _option("columns", "COL,...", "treat these columns as categories", ())
    ordinal: Any = _option(
        "columns", "COL=A<B<C,...", "ordered categories or an ordered target, with the order", ()
    )
    text: Any = _option("columns", "COL,...", "treat these columns as free text", ())
    verbatim: Any = _option(
        "columns", "COL,...", "take these columns' cells as labels, exactly as they are typed", ()
    )
    missing: Any = _option(
        "columns", "CODE,COL=CODE,...", "codes that mean missing, in all columns or one", ()
    )
    group: Any = _option("columns", "COL", "keep rows that share this column's value in one fold")
    time: Any = _option("columns", "COL", "train on the past and test on the future of this column")

    weights: Any = _option(
        "columns", "COL", "sampling weights: how many cases of the population a row stands for"
    )

    by: Any = _option("validation", "COL,...", "report performance within each level of these columns", ())
    against: Any = _option(
        "validation", "COL,...", "existing scores to compare with; they are no features", ()
    )
    added: Any = _option(
        "validation", "COL,...", "run the study without these too, for their added value", ()
    )

    learners: Any = _option("study", "NAME,...", "the learners to compare (default: all)", ())
    grids: Any = _option(
        "study", "JSON", 'candidates to try instead, such as {"knn": {"n_neighbors": [1, 5]}}'
    )
    metric: str | None = _option(
        "study", "NAME", "what to rank by (default: auc; rmse for regression; rps for ordered classes)"
    )
    folds: int | None = _option("study", "K", "number of folds, at least 3 (default: 5)", parse=int)
    repeats: int | None = _option(
        "study", "N", "times to redraw the folds (default: 3 to 1, by size)", parse=int
    )
    holdout: float | None = _option("study", "FRACTION", "set rows aside for a final check", parse=float)
    test: Any = _option("study", "FILE", "a second table for a final check")
    select: str = _option("study", "RULE", "best (default), simplest, blend, or a learner's name", "best")
    cost: Any = _option("study", "MISS:ALARM", "cost of a miss against a false alarm, or a labelled matrix")
    threshold: Any = _option(
        "study", "P", "a probability (default: 0.5), youden, sensitivity=0.9 or specificity=0.9"
    )
    screen: int | None = _option("study", "K", "keep the best K columns, chosen in each fold", parse=int)
    components: int | None = _option("study", "K", "project on K principal components", parse=int)
    language: str = _option("study", "NAME", "language of free text (default: english)", "english")
    terms: Any = _option("study", "SETTING=VALUE,...", "how free text becomes terms, such as stem=no")
    seed: int = _option("study", "N", "seed for everything random (default: 0)", 0, int)
    jobs: int | None = _option("study", "N", "threads (default: every core)", parse=int)
    cluster: Any = _option("study", "ADDRESS", "run the fits on this Dask scheduler")

    sep: str | None = _option("file", "CHAR", "the separator (default: found from the header)")
    encoding: str | None = _option("file", "NAME", "the text encoding (default: utf-8)")
    sheet: Any = _option("file", "NAME", "the workbook's sheet, by name or number")
    names: Any = _option("file", "COL,...", "column names for a file with no header", ())
    header_rows: int | None = _option(
        "file",
        "N",
        "the rows that the header takes, with any of units or questions (default: found)",
        parse=int,
    )

    def __post_init__(self) -> None:
        for name, lowest in _MINIMA.items():
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), lowest)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Options:
        """Pick the options out of a function's arguments. None stands for the default."""
        return cls(**{f.name: given[f.name] for f in fields(cls) if given.get(f.name) is not None})


def checked_keywords[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make a misspelt keyword an `InputError`, like any other bad option."""
    known = list(signature(function).parameters)

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in keywords.keys() - known:
            hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(name, known, 1))
            raise InputError(f"{function.__name__} has no option '{name}'.{hint}")
        return function(*arguments, **keywords)

    return checked


def listed(value: Any) -> list[Any]:
    """Read an option that is a list, a single item, or comma-separated text."""
    if value is None:
        return []
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return list(value) if hasattr(value, "__iter__") else [value]
