"""`foldwise predict`."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from foldwise.cli.arguments import stated_options
from foldwise.cli.text import printable
from foldwise.core.formatting import counted
from foldwise.core.options import Options
from foldwise.io.write import delimited_text, json_text
from foldwise.learners.load import load
from foldwise.study.predict import Extras, predicted_batches, write_predictions


def run(arguments: Namespace) -> None:
    model, options = load(arguments.model), Options.of(stated_options(arguments))
    extras = Extras(arguments.reasons, arguments.level)
    if arguments.out is None:
        batches = predicted_batches(model, arguments.data, options, extras)
        for text in (json_text if arguments.json else delimited_text)(batches):
            sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
        return
    inputs = [arguments.model, arguments.data]
    rows = write_predictions(model, arguments.data, Path(arguments.out), options, inputs, extras)
    if arguments.json:
        print(json.dumps({"rows": rows, "out": arguments.out}))
    else:
        print(printable(f"Wrote {counted(rows, 'prediction')} to '{arguments.out}'."), file=sys.stderr)
