"""Render a study or a validation as one self-contained page."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.io.json import to_json_plotly

from foldwise.core.formatting import counted
from foldwise.core.processes import in_processes, process_count
from foldwise.core.threads import thread_count
from foldwise.learners.model import Model
from foldwise.plots.style import escaped, unvalidated
from foldwise.report.blocks import Section
from foldwise.report.context import ReportContext
from foldwise.report.opening import Opening, opening, validation_opening
from foldwise.report.sections import (
    audit,
    comparison,
    enough_rows,
    predictions,
    readable,
    record,
    reliance,
    tuning,
    validation,
)
from foldwise.report.verdict import verdict
from foldwise.tuning.results import Results
from foldwise.validation.results import ValidationResults


class _Rendered(NamedTuple):
    """A section whose blocks are HTML already, which is quick to pass between processes."""

    name: str
    title: str
    lead: str
    body: Markup


def _figure_json(spec: dict[str, Any]) -> Markup:
    """Write a figure for a script element, which no `<` in it may end."""
    return Markup(to_json_plotly(spec, engine="json").replace("<", "\\u003c"))


@cache
def _templates() -> Environment:
    loader = PackageLoader("foldwise.report")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(figure_json=_figure_json, counted=counted, plot_text=escaped)
    return templates


def _asset(package: str, path: str) -> str:
    return files(package).joinpath(path).read_text(encoding="utf-8")


def _policy(scripts: list[str]) -> str:
    """Return a content security policy that forbids the network, and every script but these."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'"
    )


def render_summary(results: Results) -> str:
    """Return the verdict and the leaderboard as a fragment of HTML, for a notebook."""
    table = comparison.leaderboard(ReportContext(results, {}))
    return _templates().get_template("summary.html").render(verdict=verdict(results), leaderboard=table)


def _rendered(section: Section) -> _Rendered | None:
    show = _templates().get_template("blocks.html").module.show  # type: ignore[attr-defined]
    return (
        _Rendered(section.name, section.title, section.lead, show(section.blocks)) if section.blocks else None
    )


def _render(top: Opening, sections: Iterable[_Rendered | None]) -> str:
    scripts = [_asset("plotly", "package_data/plotly.min.js"), _asset("foldwise.report", "assets/report.js")]
    style, page = _asset("foldwise.report", "assets/report.css"), _templates().get_template("page.html")
    return page.render(
        opening=top,
        style=style,
        scripts=scripts,
        policy=_policy(scripts),
        sections=list(filter(None, sections)),
    )


@contextmanager
def rendering(
    results: Results, models: Mapping[str, Model], command: str | None
) -> Iterator[Callable[[], str]]:
    """Start on `report.html`, in worker processes if there may be any. Give a function that finishes it."""
    study = ReportContext(results, models)
    parts: list[Callable[[ReportContext], Section]] = [
        *(part.section for part in (comparison, audit, predictions)),
        validation.final_check,
        *(part.section for part in (enough_rows, reliance, readable, tuning)),
        partial(record.section, command=command),
    ]
    slowest = enough_rows.section, reliance.section
    queue = sorted(parts, key=lambda part: part not in slowest)
    processes = process_count(thread_count(results.problem.options.jobs))
    with unvalidated(), in_processes(lambda part: _rendered(part(study)), queue, processes) as sections:

        def finish() -> str:
            top, made = opening(study), dict(zip(queue, sections, strict=True))
            return _render(top, map(made.get, parts))

        yield finish


def render_page(results: Results, models: Mapping[str, Model], command: str | None = None) -> str:
    """Return `report.html`. `command` is the command line that ran the study, if one did."""
    with rendering(results, models, command) as finish:
        return finish()


def render_validation(results: ValidationResults) -> str:
    """Return `validation.html`."""
    return _render(validation_opening(results), map(_rendered, validation.sections(results)))
