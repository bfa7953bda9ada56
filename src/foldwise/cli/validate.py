"""`foldwise validate`."""

from argparse import Namespace
from pathlib import Path

from foldwise.cli.arguments import stated_options
from foldwise.cli.assessment import show_estimates, show_subgroups
from foldwise.cli.terminal import say, show_json
from foldwise.io.atomic import check_replaceable, check_writable
from foldwise.learners.file import is_model_file
from foldwise.report.validation_verdict import validation_verdict
from foldwise.study.outputs import check_validation_folder
from foldwise.study.validate import validate
from foldwise.validation.results import ValidationResults


def _show(results: ValidationResults) -> None:
    if found := results.first:
        show_estimates(found)
        show_subgroups(found)
    if lines := [*results.notes, *(one.message for one in results.shifted or ())]:
        say()
        say("\n".join(lines))
    for paragraph in validation_verdict(results):
        say()
        say(paragraph)


def run(arguments: Namespace) -> None:
    folder, inputs = Path(arguments.out), [arguments.model, arguments.data]
    check_validation_folder(folder, inputs)
    if path := arguments.recalibrate and Path(arguments.recalibrate):
        check_writable(path.parent)
        check_replaceable(path, is_model_file, inputs)
    validation = validate(*inputs, truth=arguments.truth, **stated_options(arguments))
    recalibrated = validation.recalibrated() if path else None
    validation.save(folder)
    if recalibrated:
        recalibrated.save(path)
    if arguments.json:
        show_json(validation.to_dict())
        return
    _show(validation.results)
    say()
    say(f"Wrote validation.html and validation.json in {folder}")
    if path:
        say(f"Wrote the recalibrated model to {path}. It has seen these rows, so validate it on others.")
