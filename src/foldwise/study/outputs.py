"""Write a study's folder."""

import csv
import io
import json
from collections.abc import Iterable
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
lazy from foldwise.report.page import render_page

_SIGNATURE = "<!-- written by foldwise -->"
_PREDICTED = ["row", "repeat", "fold", "learner", "truth", "prediction"]


def _earlier_results(path: Path) -> dict[str, Any]:
    """Return what a study's `results.json` holds, and nothing for any other file."""
    try:
        results = json.loads(path.read_bytes()) if first_bytes(path, 1) == b"{" else {}
    except OSError, ValueError, RecursionError:
        return {}
    return results if {"format", "findings", "leaderboard", "selected"} <= results.keys() else {}


def _is_predictions(path: Path) -> bool:
    """Say whether a file has a study's columns, and none that the user has added."""
    header = next(csv.reader(io.StringIO(first_bytes(path, 2**16).decode(errors="replace"), newline="")))
    own = len(header) - len(_earlier_results(path.with_name("results.json")).get("copied_columns", ()))
    return own >= 6 and header[:6] == _PREDICTED and all(name.startswith("p_") for name in header[6:own])


# Each file of a study, and how to tell an earlier one from something else of that name.
_FILES = {
    "model.foldwise": is_model_file,
    "predictions.csv": _is_predictions,
    "report.html": lambda path: _SIGNATURE.encode() in first_bytes(path, 200),
    "results.json": lambda path: bool(_earlier_results(path)),
}


def check_folder(folder: str | Path, inputs: Iterable[object] = ()) -> None:
    """Raise InputError unless a study can be saved in `folder`. This makes and changes nothing.

    No file that would be replaced may be one of the `inputs`, or anything but an earlier study's.
    """
    folder, inputs = Path(folder), list(inputs)
    check_writable(folder)
    for name, is_ours in _FILES.items():
        check_replaceable(folder / name, is_ours, inputs)


def write_outputs(
    results: Results, models: Models, folder: Path, command: str | None, inputs: Iterable[object] = ()
) -> None:
    """Write the files of a study. If one cannot be written, none is replaced."""
    check_folder(folder, inputs)
    doctype, _, page = render_page(results, models, command).partition(">")
    frame = export.predictions_frame(results)
    frame = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], "str"))  # ids may mix types
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    size, names = batch_rows(table.num_columns), list(_FILES)[bool(results.outside) :]
    with replacing_all([folder / name for name in names]) as (*saved, predictions, report, summary):
        for draft in saved:
            models[results.selected.learner].save(draft)
        batches = (table.slice(start, size) for start in range(0, len(table), size))
        write_table(batches, predictions, folder / "predictions.csv")
        report.write_text(f"{doctype}>{_SIGNATURE}{page}", encoding="utf-8", errors="backslashreplace")
        summary.write_text(json.dumps(export.to_dict(results), indent=1), encoding="utf-8")
    if results.outside:
        earlier = folder / "model.foldwise"
        removed = " The earlier study's model went with its other files." * earlier.exists()
        earlier.unlink(missing_ok=True)  # it would pass for this study's
        warn(no_model_file(results) + removed)
