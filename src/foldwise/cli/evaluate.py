"""`foldwise evaluate`."""

from argparse import Namespace

from foldwise.cli.arguments import stated_options
from foldwise.cli.assessment import show_estimates, show_subgroups
from foldwise.cli.terminal import say, show_json, show_table
from foldwise.core.formatting import counted, number, p_value, significant, span, weight_text
from foldwise.metrics.confusion_matrix import TITLES, Confusion
from foldwise.metrics.scoring import METRICS
from foldwise.report.sentences import subgroup_sentence
from foldwise.study.evaluate import evaluate
from foldwise.study.evaluation import Evaluation
from foldwise.study.outputs import check_validation_folder
from foldwise.validation.scorecard import Scorecard

_WIDEST_MATRIX = 12  # classes; a wider one is in the JSON
_CLASS_FIGURES = ("sensitivity", "specificity", "ppv", "npv", "f1", "prevalence")


def _heading(text: str) -> None:
    say()
    say(text, "bold")


def _show_confusion(confusion: Confusion) -> None:
    matrix = confusion.matrix
    if len(matrix) <= _WIDEST_MATRIX:
        rows = [(f"predicted {label}", *map(weight_text, counts)) for label, counts in matrix.iterrows()]
        show_table(["", *(f"actual {label}" for label in matrix.columns)], rows)
        say()
    show_table(["figure", "value"], confusion.figures())
    if len(matrix) > 2:
        say()
        rows = [
            (label, *map(number, row)) for label, row in confusion.by_class[list(_CLASS_FIGURES)].iterrows()
        ]
        show_table(["class", *(TITLES[name] for name in _CLASS_FIGURES)], rows)


def _show_judgement(judgement: Scorecard) -> None:
    _heading(judgement.name)
    show_estimates(judgement.assessment)
    if judgement.confusion:
        say()
        if judgement.threshold is not None:
            say(f"Called positive from a score of {significant(judgement.threshold)}:")
        _show_confusion(judgement.confusion)
    show_subgroups(judgement.assessment)
    if sentence := subgroup_sentence(judgement.assessment):
        say(sentence)


def _show(evaluation: Evaluation) -> None:
    task, size = evaluation.task, counted(evaluation.rows, "row")
    say(f"Judged against '{task.target}' on {size}: {task.name}.{task.positive_note}", "bold")
    for note in evaluation.notes:
        say(note)
    for judgement in evaluation.judgements.values():
        _show_judgement(judgement)
    if evaluation.differences:
        _heading(f"Paired differences in {METRICS[evaluation.metric].title}")
        rows = [
            (
                f"{d.first} - {d.second}",
                number(d.difference),
                span(d.low, d.high),
                p_value(d.p_value),
                p_value(d.adjusted_p_value),
            )
            for d in evaluation.differences
        ]
        show_table(["pair", "difference", "95% interval", "p", "p (Holm)"], rows)


def run(arguments: Namespace) -> None:
    if arguments.out:
        check_validation_folder(arguments.out, [arguments.data])
    evaluation = evaluate(
        arguments.data,
        arguments.truth,
        score=arguments.score,
        predicted=arguments.predicted,
        **stated_options(arguments),
    )
    if arguments.out:
        evaluation.save(arguments.out)
    if arguments.json:
        show_json(evaluation.to_dict())
    else:
        _show(evaluation)
        if arguments.out:
            say(f"\nWrote validation.html and validation.json in {arguments.out}")
