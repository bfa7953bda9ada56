"""The commands and their arguments. Each command runs `run` in the module of its name."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

from foldwise.core.options import Options
from foldwise.version import __version__

_TABLE = "a CSV, TSV, Excel, Parquet, SPSS, Stata or SAS file, or - for standard input"


def _add_options(parser: ArgumentParser, *wanted: str) -> None:
    """Add the options that have one of the `wanted` names or sections."""
    sections: dict[str, Any] = {}
    for option in fields(Options):
        about, section = option.metadata, option.metadata["section"]
        if section in wanted or option.name in wanted:
            if section not in sections:
                sections[section] = parser.add_argument_group(section)
            sections[section].add_argument(
                f"--{option.name.replace('_', '-')}",
                metavar=about["form"],
                type=about["parse"],
                help=about["help"],
            )


def stated_options(arguments: Namespace) -> dict[str, Any]:
    """Return the options that the user gave, as keywords for the library."""
    given = {option.name: getattr(arguments, option.name, None) for option in fields(Options)}
    return {name: value for name, value in given.items() if value is not None}


def build_parser() -> ArgumentParser:
    """Describe the command line."""
    parser = ArgumentParser(
        prog="foldwise",
        description="Audit a table for leakage, tune every classical learner on the same folds, "
        "and say which is best.",
    )
    parser.add_argument("--version", action="version", version=f"foldwise {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, usage: str) -> ArgumentParser:
        described = commands.add_parser(
            name, help=text, description=text, usage=f"foldwise {name} {usage}[options]"
        )
        described.add_argument("--json", action="store_true", help="print the result as JSON")
        return described

    demo = command("demo", "Run a study of the breast cancer table that scikit-learn bundles.", "")
    demo.add_argument(
        "--out", metavar="DIR", default="foldwise-demo", help="where to write (default: %(default)s)"
    )
    _add_options(demo, "learners", "seed", "jobs")

    compare = command(
        "compare", "Compare the learners, and write a report and a model.", "DATA --target COL "
    )
    audit = command("audit", "Check a table for leakage.", "DATA --target COL ")
    for studied in (compare, audit):
        studied.add_argument("data", metavar="DATA", help=_TABLE)
        studied.add_argument("--target", metavar="COL", required=True, help="the column to predict")
    compare.add_argument(
        "--out", metavar="DIR", default="foldwise-results", help="where to write (default: %(default)s)"
    )
    _add_options(compare, "target", "columns", "validation", "study", "file")
    _add_options(audit, "target", "columns", "holdout", "test", "seed", "jobs", "file")

    predict = command("predict", "Predict new rows with a saved model.", "MODEL DATA ")
    predict.add_argument("model", metavar="MODEL", help="a model.foldwise file")
    predict.add_argument("data", metavar="DATA", help=_TABLE)
    predict.add_argument("--out", metavar="FILE", help="where to write (default: standard output)")
    predict.add_argument("--drop", metavar="COL,...", help="predict as if these columns were missing")
    predict.add_argument(
        "--reasons", metavar="N", type=int, help="add each row's N strongest reasons, in words"
    )
    predict.add_argument(
        "--level",
        metavar="P",
        type=float,
        help="add an interval, or a set of classes, with this coverage, as in 0.9",
    )
    _add_options(predict, "file")

    export = command("export", "Write a saved model as SQL, or as a points score.", "MODEL --to sql|points ")
    export.add_argument("model", metavar="MODEL", help="a model.foldwise file")
    export.add_argument("--to", choices=("sql", "points"), required=True, help="the form to write")
    export.add_argument("--out", metavar="FILE", help="where to write (default: standard output)")
    sql, points = export.add_argument_group("sql"), export.add_argument_group("points")
    sql.add_argument("--dialect", metavar="NAME", help="sqlite, postgres or duckdb (default: sqlite)")
    sql.add_argument("--table", metavar="NAME", help="the table or view to predict (default: data)")
    sql.add_argument("--schema", metavar="NAME", help="the schema that the table is in")
    sql.add_argument("--id", metavar="COL,...", help="columns to copy to the result, to identify its rows")
    points.add_argument(
        "--max-points", metavar="N", type=int, help="about how many the strongest column spans"
    )

    validate = command(
        "validate", "Judge a saved model on new rows, and find shifted columns.", "MODEL DATA "
    )
    validate.add_argument("model", metavar="MODEL", help="a model.foldwise file")
    validate.add_argument("data", metavar="DATA", help=_TABLE)
    validate.add_argument(
        "--out", metavar="DIR", default="foldwise-validation", help="where to write (default: %(default)s)"
    )
    validate.add_argument(
        "--truth", metavar="COL", help="the outcome, if it has another name than in training"
    )
    validate.add_argument("--followup", metavar="COL", help="the follow-up time, if it has another name")
    validate.add_argument("--recalibrate", metavar="FILE", help="save the model, recalibrated on these rows")
    validate.add_argument("--drop", metavar="COL,...", help="predict as if these columns were missing")
    _add_options(validate, "by", "against", "group", "weights", "categorical", "ordinal", "file")

    evaluate = command("evaluate", "Judge predictions made elsewhere.", "DATA --truth COL ")
    evaluate.add_argument("data", metavar="DATA", help=_TABLE)
    evaluate.add_argument("--truth", metavar="COL", required=True, help="the true labels or numbers")
    evaluate.add_argument(
        "--score",
        metavar="COL",
        nargs="+",
        action="extend",
        help="scores or probabilities; several are compared",
    )
    evaluate.add_argument("--predicted", metavar="COL", help="predicted labels or numbers")
    evaluate.add_argument("--out", metavar="DIR", help="also write a page and its JSON there")
    _add_options(
        evaluate,
        "by",
        "task",
        "positive",
        "verbatim",
        "missing",
        "group",
        "weights",
        "cost",
        "threshold",
        "file",
    )
    return parser
