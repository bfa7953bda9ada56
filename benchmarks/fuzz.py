"""Fuzz the typing step and the model loader, with Numba's bounds checks on. Exit 1 if a round fails."""

import argparse
import faulthandler
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

from harness import show

TESTS = Path(__file__).parents[1] / "tests"
sys.path.append(str(TESTS))
import conftest  # noqa: E402, F401  (turns the bounds checks on)
from fuzzing import loader_round, typing_round  # noqa: E402
from tampering import members  # noqa: E402

HANG_SECONDS = 120  # a round may have to compile a kernel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0, help="the first round's seed")
    parser.add_argument("--models", type=Path, default=TESTS / "fixtures" / "format1")
    arguments = parser.parse_args()
    models = [(path.stem, members(path)) for path in sorted(arguments.models.glob("*.foldwise"))]
    rounds, failures = Counter(), {}
    end = time.monotonic() + 60 * arguments.minutes
    with tempfile.TemporaryDirectory() as folder:
        for seed in count(arguments.seed):
            if time.monotonic() > end:
                break
            name, parts = models[seed % len(models)]
            new = arguments.models / "new.csv"
            for part, run, more in (("typing", typing_round, ()), (name, loader_round, (parts, new))):
                faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
                rounds[run.__name__] += 1
                try:
                    rounds[f"{run.__name__}s taken"] += run(seed, Path(folder), *more)
                except Exception as error:
                    failures.setdefault((part, " ".join(repr(error).split())[:120]), seed)
    faulthandler.cancel_dump_traceback_later()
    show([{**rounds, "kinds of failure": len(failures)}])
    if failures:
        show([{"part": part, "first seed": seed, "error": error} for (part, error), seed in failures.items()])
        raise SystemExit(1)


if __name__ == "__main__":
    main()
