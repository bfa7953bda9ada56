"""Render a study as one self-contained page, which opens with what was predicted, and how well."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.io.json import to_json_plotly

from foldwise.core.formatting import capitalised, counted, joined, number, p_clause, span
from foldwise.learners.model import Model
from foldwise.report.context import ReportContext
from foldwise.report.sections import audit, comparison, performance, readable, record, reliance, tuning
from foldwise.report.verdict import verdict
from foldwise.tuning.results import Results

_SCALES = {"auc": "0.5 is chance and 1 is perfect", "rmse": "a typical error, in the outcome's units"}


@dataclass(frozen=True)
class Key:
    """One of the four headline facts."""

    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Opening:
    """All that stands above the navigation bar."""

    title: str
    subtitle: str
    keys: list[Key]
    verdict: list[str]
    sound: bool  # whether there is signal, and no failed final check


def _subtitle(results: Results) -> str:
    data = results.data
    sizes = counted(len(data.table), "row"), f"{counted(len(data.table.columns), 'column')} used"
    return " · ".join(filter(None, [data.source, *sizes, results.task.summary(data.outcome)]))


def _model(study: ReportContext) -> Key:
    results, name = study.results, study.results.selected.learner
    if not results.signal:
        return Key("Model to use", "None", "its score gives no evidence of signal")
    if results.failed_check:
        return Key("Model to use", "Not as it is", f"{name} failed its final check")
    rivals = len(results.tied) if name == results.leaderboard[0].learner else 0
    return Key(
        "Model to use",
        study.title(name),
        (f"{name}, with no model file" if results.outside else f"saved as {name}")
        + f"; {counted(rivals, 'other')} may be as good" * bool(rivals),
    )


def _audit(results: Results) -> Key:
    audit = results.data.audit
    if not audit.findings:
        return Key(
            "Leakage audit",
            "Nothing found",
            f"{counted(len(audit.passed), 'check')} passed"
            + "; no subject column found" * bool(audit.not_found),
        )
    actions = Counter(finding.action for finding in audit.findings)
    excluded = {
        name for finding in audit.findings if finding.action == "excluded" for name in finding.columns
    }
    done = {
        "excluded": f"{counted(len(excluded), 'column')} left out" if excluded else "rows left out",
        "grouped": "related rows kept together",
        "ordered": "folds put in time order",
        "blanked": "outliers read as missing",
        "noted": f"{counted(actions['noted'], 'point')} to check",
    }
    detail = joined([text for action, text in done.items() if action in actions])
    return Key("Leakage audit", counted(len(audit.findings), "finding"), detail)


def opening(study: ReportContext) -> Opening:
    """Sum the study up."""
    results = study.results
    row, metric, baseline = results.selected, results.metric, results.baseline
    interval = f"95% interval {span(row.low, row.high, row.score)}"
    beaten = f"beaten, {p_clause(results.gain.p_value)}" if results.beats_baseline else "not clearly beaten"
    keys = [
        _model(study),
        Key(
            capitalised(f"{metric.title} {'in the study' if results.failed_check else 'on new rows'}"),
            number(row.score, row.score),
            "; ".join(filter(None, [interval, _SCALES.get(metric.name)])),
        ),
        Key("Baseline", number(baseline.score, row.score), f"ignores every column; {beaten}"),
        _audit(results),
    ]
    return Opening(
        f"Predicting {results.data.target.name}",
        _subtitle(results),
        keys,
        verdict(results),
        results.signal and not results.failed_check,
    )


def _figure_json(spec: dict[str, Any]) -> Markup:
    """Write a figure for a script element, which no `<` in it may end."""
    return Markup(to_json_plotly(spec, engine="json").replace("<", "\\u003c"))


@cache
def _templates() -> Environment:
    loader = PackageLoader("foldwise.report")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(figure_json=_figure_json, counted=counted)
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


def render_page(results: Results, models: Mapping[str, Model], command: str | None = None) -> str:
    """Return `report.html`. `command` is the command line that ran the study, if one did."""
    study = ReportContext(results, models)
    sections = [part.section(study) for part in (comparison, audit, performance, reliance, readable, tuning)]
    scripts = [_asset("plotly", "package_data/plotly.min.js"), _asset("foldwise.report", "assets/report.js")]
    return (
        _templates()
        .get_template("page.html")
        .render(
            opening=opening(study),
            sections=[*(section for section in sections if section.blocks), record.section(study, command)],
            style=_asset("foldwise.report", "assets/report.css"),
            scripts=scripts,
            policy=_policy(scripts),
        )
    )
