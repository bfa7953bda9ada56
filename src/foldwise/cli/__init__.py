"""The command line: arguments in, terminal text out."""

import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module

from foldwise.cli.arguments import build_parser
from foldwise.cli.text import printable
from foldwise.core.errors import FoldwiseError, InputError
from foldwise.core.processes import allow_processes


def _say(kind: str, message: object) -> None:
    print(f"foldwise: {kind}: {printable(message)}", file=sys.stderr, flush=True)


def _joined(argv: Sequence[str]) -> list[str]:
    """Tie a value such as `-9,-1` to its option, or argparse would take it for another option."""
    words: list[str] = []
    for word in argv:
        if words and re.fullmatch(r"--[a-z]+", words[-1]) and re.match(r"-\.?\d", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _set_encoding() -> None:
    """Let no character stop the output. What goes to a file or a pipe is UTF-8, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def _drop_output() -> None:
    """Send what is still buffered nowhere, or Python would fail on it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None, imported: Callable[[], None] = lambda: None) -> int:
    """Run one command. Return 0 for success, 2 for bad input and 1 for any other failure."""
    argv = sys.argv[1:] if argv is None else list(argv)
    arguments = build_parser().parse_args(_joined(argv))
    arguments.argv = argv
    _set_encoding()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            command = import_module(f"foldwise.cli.{arguments.command}")
            imported()
            command.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # whatever read the output has had enough
        _drop_output()
        return 1
    except (FoldwiseError, OSError, MemoryError) as error:
        _say("error", f"Out of memory. {error}" if isinstance(error, MemoryError) else error)
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        _say("stopped", "interrupted")
        os._exit(130)  # an ordinary exit would wait for the fits that are still running
    except Exception as error:
        if os.environ.get("FOLDWISE_TRACEBACK"):
            raise
        found = " ".join(f"{type(error).__name__}: {error}".split())
        _say("error", f"This is a fault in foldwise ({found}). Set FOLDWISE_TRACEBACK=1 to see where.")
        return 1
    return 0


def program() -> int:
    """Run `main` as a whole process, and spare it from searching the imported libraries for garbage."""

    def collect_from_here() -> None:
        gc.freeze()
        gc.enable()

    gc.disable()
    gc.set_threshold(5_000, 10, 100)
    sys.setswitchinterval(0.0005)  # a thread that comes back from a short kernel waits so long for its turn
    allow_processes()
    status = main(imported=collect_from_here)
    gc.freeze()  # or Python would search once more as it exits
    return status
