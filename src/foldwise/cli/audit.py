"""`foldwise audit`."""

from argparse import Namespace
from collections.abc import Iterable

from foldwise.checks.findings import Finding
from foldwise.cli.arguments import stated_options
from foldwise.cli.terminal import progress_bar, say, show_json
from foldwise.study.audit import audit, finding_lines


def show_findings(findings: Iterable[Finding]) -> None:
    """Print each finding with what was done, and the option that undoes it."""
    for line in finding_lines(findings):
        say(line)


def run(arguments: Namespace) -> None:
    with progress_bar() as progress:
        progress.stage("Reading and auditing")
        report = audit(arguments.data, arguments.target, **stated_options(arguments))
    if arguments.json:
        show_json(report.to_dict())
    else:
        say(report)
