"""Run as a script: read one file with pyreadstat, and write its columns and metadata to standard output.

A damaged file can crash that library, so it gets a process of its own.
"""

import pickle
import sys
from typing import Any

import pyreadstat

_METADATA = ("column_names_to_labels", "readstat_variable_types", "variable_measure", "variable_value_labels")


def _read(reader: str, path: str, encoding: str | None, catalog: str | None) -> tuple[Any, dict[str, Any]]:
    with open(path, "rb") as file:
        columns, meta = getattr(pyreadstat, reader)(file, encoding=encoding, output_format="dict")
    if catalog:
        formats = pyreadstat.read_sas7bcat(catalog, encoding=encoding)[1].value_labels
        used = meta.variable_to_label.items()
        meta.variable_value_labels = {name: formats[form] for name, form in used if form in formats}
    return columns, {name: getattr(meta, name) for name in _METADATA}


if __name__ == "__main__":
    try:
        pickle.dump(_read(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, ValueError) as error:
        sys.exit(str(error))
