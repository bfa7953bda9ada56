"""`foldwise compare`."""

import shlex
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from foldwise.cli.arguments import stated_options
from foldwise.cli.assessment import show_subgroups
from foldwise.cli.audit import show_findings
from foldwise.cli.terminal import progress_bar, say, show_json, show_table
from foldwise.core.formatting import counted, number, p_value, quoted, span
from foldwise.report.methods import rows_sentence
from foldwise.report.sentences import calibration_sentence
from foldwise.report.verdict import verdict
from foldwise.study.compare import compare
from foldwise.study.outputs import check_folder
from foldwise.tuning.results import LeaderboardRow, Results


def _task(results: Results) -> str:
    task, rows = results.task, counted(len(results.data.table), "row")
    return (
        f"Predicting '{task.target}' from {rows}: {task.name}, with {task.description}.{task.positive_note}"
    )


def _folds(results: Results) -> str:
    design = results.design
    text = {
        "folds": f"{design.folds} nested folds, {counted(design.repeats, 'repeat')}",
        "time": f"{counted(design.folds, 'nested fold')}, forward in time",
        "single": "one split into training, validation and test rows",
    }[design.kind]
    return f"Scored on {text}{'' if design.groups is None else ', with groups kept whole'}."


def _show_inferred(results: Results) -> None:
    say(_task(results), "bold")
    roles = results.data.audit.roles
    for role in dict.fromkeys(roles.values()):
        names = [name for name in roles if roles[name] == role]
        say(f"  {role} ({len(names):,}): {quoted(names, 12)}")
    if findings := results.data.audit.findings:
        say()
        show_findings(findings)


def _show_leaderboard(results: Results, rows: Sequence[tuple[str, LeaderboardRow]]) -> None:
    """Print the study's metric with its interval, and beside it the accuracy or the other errors."""
    metric, like = results.metric, rows[-1][1].score
    others = [results.policy.find(name) for name in results.task.beside if name != metric.name]
    header = ["learner", metric.title, "95% interval", *(other.title for other in others)]
    table = [
        [title, number(row.score, like), span(row.low, row.high, like)]
        + [number(row.metrics[other.name], rows[0][1].metrics[other.name]) for other in others]
        for title, row in rows
    ]
    footnotes = [
        f"{title} has no {metric.title}: {metric.undefined}."
        for title, row in rows
        if metric.name in row.undefined
    ]
    if "accuracy" in results.task.beside:
        rate = number(rows[-1][1].no_information_rate)
        header.append(f"p (> {rate})")
        for cells, (_, row) in zip(table, rows, strict=True):
            cells.append(p_value(row.accuracy_p_value))
        footnotes.append(f"p tests the accuracy against the no-information rate, {rate}.")
    show_table(header, table)
    for footnote in footnotes:
        say(footnote)


def show_results(results: Results) -> None:
    """Print what was inferred and found, the leaderboard, and the verdict."""
    _show_inferred(results)
    say()
    say(_folds(results), "bold")
    _show_leaderboard(
        results,
        [
            *((results.marked(row.learner), row) for row in results.leaderboard),
            ("selected", results.selected),
        ],
    )
    if check := results.final_check:
        say()
        say(f"Final check on {counted(check.rows, 'row')}, in the same order.", "bold")
        _show_leaderboard(results, [(row.learner, row) for row in check.leaderboard])
    show_subgroups(results.assessment)
    skipped = [f"Skipped {line}" for line in results.skipped_lines]
    figures = calibration_sentence(results.assessment), rows_sentence(results)
    if notes := [*skipped, *results.data.notes, *results.notes, *filter(None, figures)]:
        say()
        say("\n".join(notes))
    for paragraph in verdict(results):
        say()
        say(paragraph)


def _command(arguments: Namespace) -> str:
    """Write the command for the page, which names files but not the sender's folders."""
    paths = {getattr(arguments, name, None) for name in ("data", "test", "out")}
    words = ["foldwise"]
    for word in arguments.argv:
        option, sign, value = word.partition("=") if word.startswith("--") else ("", "", word)
        words.append(f"{option}{sign}{Path(value).name or '.'}" if value in paths else word)
    return shlex.join(words)


def run_study(data: Any, target: str, arguments: Namespace, first: Callable[[], None] | None = None) -> None:
    """Run a study, save it and show it. `first` runs before it, under the same progress bar."""
    options, folder = stated_options(arguments), Path(arguments.out)
    check_folder(folder, [data, options.get("test")])
    with progress_bar() as progress:
        if first:
            first()
        study = compare(data, target, progress=progress, **options)
        progress.stage("Fitting the final model and writing the report")
        study.save(folder, _command(arguments))
    if arguments.json:
        show_json(study.to_dict())
        return
    show_results(study.results)
    say()
    say(f"Wrote report.html, results.json, predictions.csv and model.foldwise in {folder}")
    say(f"To predict: {shlex.join(['foldwise', 'predict', str(folder / 'model.foldwise'), 'NEW.csv'])}")


def run(arguments: Namespace) -> None:
    run_study(arguments.data, arguments.target, arguments)
