"""SPSS, Stata and SAS files, with their value labels, missing codes and dates."""

import pickle
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError
from foldwise.core.options import Options
from foldwise.io.layout import Source, check_width, checked_names
from foldwise.schema.missing import stated_missing
from foldwise.schema.numerals import integers_if_whole
from foldwise.schema.stated import named
from foldwise.schema.text import cell_text

_CARD = 80  # bytes, in each record of a transport file
FORMATS = {
    ".sav": ("an SPSS", "read_sav"),
    ".zsav": ("an SPSS", "read_sav"),
    ".dta": ("a Stata", "read_dta"),
    ".sas7bdat": ("a SAS", "read_sas7bdat"),
    ".xpt": ("a SAS transport", "read_xport"),
}


def _catalog(path: Path) -> Path | None:
    """Find the file in which SAS keeps a table's value labels."""
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, beside), None) if path.suffix.lower() == ".sas7bdat" else None


def _load(path: Path, options: Options, source: Source) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the columns and the metadata."""
    kind, reader = FORMATS[path.suffix.lower()]
    if path.stat().st_size % _CARD and reader == "read_xport":  # it has no count of its rows
        raise InputError(f"Cannot read {source} as {kind} file: it is cut short, or of another format.")
    request = pickle.dumps((reader, str(path), options.encoding, _catalog(path)))
    command = [sys.executable, "-P", str(Path(__file__).with_name("readstat.py"))]
    done = subprocess.run(command, input=request, capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it is damaged"
        hint = " Give its encoding with --encoding, such as cp1252." * (
            "encod" in reason or "codec" in reason
        )
        raise InputError(f"Cannot read {source} as {kind} file: {reason.rstrip('.')}.{hint}")
    return pickle.loads(done.stdout)


def _plain(cells: Any, single: bool) -> pa.Array:
    """Return a column as its CSV would have it: whole numbers as integers, and a `single` 0.1 as 0.1."""
    array = pa.array(cells, from_pandas=True)
    if not pa.types.is_floating(array.type):
        return array
    return integers_if_whole(
        array.cast(pa.float32()).cast(pa.string()).cast(pa.float64()) if single else array
    )


def _value_labels(array: pa.Array, labels: dict[Any, str], measure: str | None) -> dict[str, str]:
    """Return a label for each code, in order, or none if the column is a scale with a few values labelled."""
    held = [code for code in array.drop_null().unique().to_pylist() if code != ""]
    labels = {
        code: label for code, label in labels.items() if isinstance(code, str) == (array.type == pa.string())
    }
    labelled = sum(code in labels for code in held)
    if not labelled or (labelled < len(held) and (measure == "scale" or 2 * labelled <= len(held))):
        return {}
    texts = {cell_text(code): cell_text(labels.get(code, "")) for code in sorted({*labels, *held})}
    uses = Counter(text or code for code, text in texts.items())
    return {code: f"{text} ({code})" if uses[text] > 1 else text or code for code, text in texts.items()}


def _labelled(array: pa.Array, labels: dict[str, str], ordered: bool) -> pa.Array:
    """Put labels in place of codes. A code that has none is missing."""
    coded = array.dictionary_encode()
    places = pc.index_in(
        pa.array(map(cell_text, coded.dictionary.to_pylist())), pa.array(labels, pa.string())
    )
    names = pa.array(labels.values(), pa.string())
    return pa.DictionaryArray.from_arrays(places.take(coded.indices), names, ordered=ordered)


def read_statistical(
    path: Path, expected: Sequence[str], options: Options, source: Source
) -> Iterator[pa.Table]:
    """Yield the whole table, and fill in the source's codebook."""
    columns, meta = _load(path, options, source)
    check_width(len(columns), source)
    names = checked_names(list(columns), expected, source)
    arrays, verbatim = [], named(options.verbatim, names)
    for name in names:
        array = _plain(columns.pop(name), meta["readstat_variable_types"].get(name) == "float")
        measure = meta["variable_measure"].get(name)
        if label := meta["column_names_to_labels"].get(name):
            source.codebook.labels[name] = cell_text(label)
        given = {} if name in verbatim else meta["variable_value_labels"].get(name)
        if given and (labels := _value_labels(array, given, measure)):
            missing = stated_missing(options.missing, name).stated_among(labels)
            labels = {code: label for code, label in labels.items() if code not in missing}
            source.codebook.value_labels[name] = labels
            array = _labelled(array, labels, measure == "ordinal")
        arrays.append(array)
    yield pa.table(arrays, names)
