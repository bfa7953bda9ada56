"""`foldwise export`."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from foldwise.cli.text import printable
from foldwise.core.errors import InputError
from foldwise.export.points_score import HEADING
from foldwise.export.query import SIGNATURE
from foldwise.io.atomic import check_replaceable, check_writable, first_bytes, replacing
from foldwise.learners.load import load

_OPTIONS = {"sql": ("dialect", "table", "schema", "id"), "points": ("max_points",)}


def _text(arguments: Namespace) -> str:
    stated = {
        name: value
        for names in _OPTIONS.values()
        for name in names
        if (value := getattr(arguments, name)) is not None
    }
    for name in stated.keys() - _OPTIONS[arguments.to]:
        raise InputError(f"--{name.replace('_', '-')} does not go with --to {arguments.to}.")
    model = load(arguments.model)
    if arguments.to == "sql":
        query = model.to_sql(**stated)
        return json.dumps({"sql": query}) if arguments.json else query
    score = model.to_points(**stated)
    return json.dumps(score.to_dict(), indent=1) if arguments.json else str(score)


def _is_export(path: Path) -> bool:
    start = first_bytes(path, 2**20).decode(errors="replace")
    is_query = start.startswith(("SELECT ", '{"sql"')) and SIGNATURE in start
    return is_query or start.startswith((HEADING, '{\n "points": [\n  {\n   "column"'))


def run(arguments: Namespace) -> None:
    text = _text(arguments)
    if arguments.out is None:
        print(printable(text) if sys.stdout.isatty() else text)
        return
    check_replaceable(out := Path(arguments.out), _is_export, [arguments.model])
    check_writable(out.parent)
    with replacing(out) as draft:
        draft.write_text(f"{text}\n", encoding="utf-8", newline="")
    print(printable(f"Wrote '{out}'."), file=sys.stderr)
