"""The methods paragraph, and what it takes to run the study again."""

import hashlib
import json
import platform
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from importlib import import_module
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.report.blocks import Block, Grid, Printout, Prose, Section, guarded
from foldwise.report.context import ReportContext
from foldwise.report.methods import methods_paragraph
from foldwise.report.sections.validation import participants_fold
from foldwise.tuning.dataset import Dataset
from foldwise.tuning.results import Results
from foldwise.version import __version__

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "plotly")
_WHERE_IT_RAN = ("jobs", "cluster")  # these change no result


def data_hash(data: Dataset) -> str:
    """Return the SHA-256 of the rows as they were analysed, whatever kind of file they came from."""
    table = data.table
    names = [data.target.name, data.target.classes, [(c.name, c.kind, c.levels) for c in table.columns]]
    digest = hashlib.sha256(json.dumps(names).encode())
    for values in (data.outcome.y, *table.values.T):
        digest.update(np.where(np.isnan(values), np.inf, values + 0.0).astype("<f8", copy=False).data)
    for more in (data.outcome.weights, data.outcome.times):
        if more is not None:
            digest.update(more.astype("<f8").data)
    for texts in table.texts.values():
        digest.update(json.dumps(texts.strings.tolist()).encode())
    return digest.hexdigest()


def _written(name: str, value: Any) -> str:
    """Write an option as Python, but never a table's rows."""
    if name == "weights" and np.ndim(value):
        return f"<{len(value):,} weights>"
    if name == "test":
        return (
            repr(Path(value).name)
            if isinstance(value, str | PathLike)
            else f"<a table of {len(value):,} rows>"
        )
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(dict(value) if isinstance(value, Mapping) else value))


def _call(results: Results) -> str:
    """Write the Python call that stands for a study."""
    options, data = results.problem.options, results.data
    stated = [
        f"{option.name}={_written(option.name, value)}"
        for option in fields(options)
        if option.name not in _WHERE_IT_RAN
        and repr(value := getattr(options, option.name)) != repr(option.default)
    ]
    arguments = [repr(data.source) if data.source else "data", f"target={data.target.name!r}", *stated]
    return f"foldwise.compare({', '.join(arguments)})"


def _participants(data: Dataset) -> Iterator[Block]:
    yield participants_fold(data.schema, data.table, data.outcome)


def section(study: ReportContext, command: str | None) -> Section:
    """Record what ran. `command` is the command line, if there was one."""
    results = study.results
    versions = [f"{name} {version(name)}" for name in _LIBRARIES]
    if results.ran_built_in("xgboost"):  # its distribution's name depends on the platform
        versions.append(f"xgboost {import_module('xgboost').__version__}")
    facts = {
        "Seed": str(results.problem.options.seed),
        "Versions": ", ".join([f"foldwise {__version__}", f"Python {platform.python_version()}", *versions]),
        "SHA-256 of the rows as analysed": data_hash(results.data),
    }
    blocks = [
        Prose([methods_paragraph(study)]),
        *guarded("the participants", _participants(results.data)),
        Printout(
            "To run it again",
            "The same data, seed and versions give the same results.",
            command or _call(results),
        ),
        Grid.of("", "", {"Record": list(facts), "Value": list(facts.values())}),
    ]
    return Section(
        "Methods", "Methods", "This paragraph is written from what ran, and is ready for a paper.", blocks
    )
