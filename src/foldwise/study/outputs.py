"""Write a study's folder, or a validation's."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from foldwise.core.errors import warn
from foldwise.io.atomic import check_replaceable, check_writable, first_bytes, replacing_all
from foldwise.io.layout import batch_rows
from foldwise.io.write import write_table
from foldwise.learners.file import is_model_file
from foldwise.report import export
from foldwise.report.verdict import no_model_file
from foldwise.tuning.refit import Models
from foldwise.tuning.results import Results
from foldwise.validation.results import ValidationResults
lazy from foldwise.report.page import render_validation, rendering

_SIGNATURE = "<!-- written by foldwise -->"
_PREDICTED = ["row", "repeat", "fold", "learner", "truth", "prediction"]


def paths_among(inputs: Iterable[object]) -> list[str]:
    """Return the files that were read, which saving must never replace."""
    return [os.path.abspath(path) for path in inputs if isinstance(path, str | os.PathLike)]


def _earlier_results(
    path: Path, keys: Iterable[str] = ("findings", "leaderboard", "selected")
) -> dict[str, Any]:
    """Return what a JSON file of ours with these keys holds, and nothing for any other file."""
    try:
        results = json.loads(path.read_bytes()) if first_bytes(path, 1) == b"{" else {}
    except OSError, ValueError, RecursionError:
        return {}
    return results if {"format", *keys} <= results.keys() else {}


def _is_page(path: Path) -> bool:
    return _SIGNATURE.encode() in first_bytes(path, 200)


def _is_predictions(path: Path) -> bool:
    """Say whether a file has a study's columns, and none that the user has added."""
    header = next(csv.reader(io.StringIO(first_bytes(path, 2**16).decode(errors="replace"), newline="")))
    own = len(header) - len(_earlier_results(path.with_name("results.json")).get("copied_columns", ()))
    return own >= 6 and header[:6] == _PREDICTED and all(name.startswith("p_") for name in header[6:own])


# Each file of a study, and how to tell an earlier one from something else of that name.
_FILES = {
    "model.foldwise": is_model_file,
    "predictions.csv": _is_predictions,
    "report.html": _is_page,
    "results.json": lambda path: bool(_earlier_results(path)),
}
_VALIDATION_FILES = {
    "validation.html": _is_page,
    "validation.json": lambda path: bool(_earlier_results(path, ("task", "positive", "rows", "notes"))),
}


def _check(folder: Path, files: Mapping[str, Callable[[Path], bool]], inputs: Iterable[object]) -> None:
    inputs = list(inputs)
    check_writable(folder)
    for name, is_ours in files.items():
        check_replaceable(folder / name, is_ours, inputs)


def _write_page(path: Path, page: str) -> None:
    doctype, _, rest = page.partition(">")
    path.write_text(f"{doctype}>{_SIGNATURE}{rest}", encoding="utf-8", errors="backslashreplace")


def check_validation_folder(folder: str | Path, inputs: Iterable[object] = ()) -> None:
    """Do as `check_folder`, for a validation."""
    _check(Path(folder), _VALIDATION_FILES, inputs)


def write_validation(
    results: ValidationResults, document: dict[str, Any], folder: Path, inputs: Iterable[object]
) -> None:
    """Write a validation's page, and the `document` as JSON. If one fails, neither is replaced."""
    check_validation_folder(folder, inputs)
    page = render_validation(results)
    with replacing_all([folder / name for name in _VALIDATION_FILES]) as (report, summary):
        _write_page(report, page)
        summary.write_text(json.dumps(document, indent=1), encoding="utf-8")


def check_folder(folder: str | Path, inputs: Iterable[object] = ()) -> None:
    """Raise InputError unless a study can be saved in `folder`. This makes and changes nothing.

    No file that would be replaced may be one of the `inputs`, or anything but an earlier study's.
    """
    _check(Path(folder), _FILES, inputs)


def _prediction_batches(results: Results) -> Iterator[pa.Table]:
    frame = export.predictions_frame(results)
    frame = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], "str"))  # ids may mix types
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    size = batch_rows(table.num_columns)
    return (table.slice(start, size) for start in range(0, len(table), size))


def write_outputs(
    results: Results, models: Models, folder: Path, command: str | None, inputs: Iterable[object] = ()
) -> None:
    """Write the files of a study. If one cannot be written, none is replaced."""
    check_folder(folder, inputs)
    names, model = list(_FILES)[bool(results.outside) :], models[results.selected.learner]
    with (
        rendering(results, models.bare(), command) as page,
        replacing_all([folder / name for name in names]) as (*saved, predictions, report, summary),
    ):
        for draft in saved:
            model.save(draft)
        write_table(_prediction_batches(results), predictions, folder / "predictions.csv")
        summary.write_text(json.dumps(export.to_dict(results), indent=1), encoding="utf-8")
        _write_page(report, page())
    if results.outside:
        earlier = folder / "model.foldwise"
        removed = " The earlier study's model went with its other files." * earlier.exists()
        earlier.unlink(missing_ok=True)  # it would pass for this study's
        warn(no_model_file(results) + removed)
