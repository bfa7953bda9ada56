"""Text, tables and progress bars. Nothing here reads markup, so users' text stays text."""

import json
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foldwise._numba.jit import on_compiling
from foldwise.cli.text import printable
from foldwise.core.progress import Progress


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(text: object = "", style: str = "") -> None:
    """Print a paragraph to standard output. Only a terminal gets its lines wrapped."""
    console = _console()
    console.print(Text(printable(text), style), soft_wrap=not console.is_terminal)


def show_json(value: Any) -> None:
    """Print strict JSON."""
    print(json.dumps(value, indent=1, allow_nan=False))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with its first column to the left and the others to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, title in enumerate(header):
        table.add_column(Text(printable(title)), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    _console().print(table)


class _Bar(Progress):
    """A bar on a terminal and a line a stage elsewhere."""

    def __init__(self, display: bars.Progress) -> None:
        self._display = display
        self._task = display.add_task("", total=None)

    def stage(self, title: str, steps: int | None = None) -> None:
        self._display.remove_task(self._task)
        self._task = self._display.add_task(title, total=steps)
        if self._display.disable:
            self._display.console.print(f"{title}...")

    def advance(self) -> None:
        self._display.advance(self._task)


@contextmanager
def _noting_compilation(console: Console) -> Iterator[None]:
    """Say so, once, when Numba starts to compile. A pipe brings the news, also from a worker process."""
    heard, told = os.pipe()

    def listen() -> None:
        if os.read(heard, 1) == b"+":
            console.print("Compiling kernels on first use. `foldwise demo` compiles them all.")

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        with on_compiling(cache(partial(os.write, told, b"+"))):
            yield
    finally:
        os.write(told, b".")
        listener.join()
        os.close(heard)
        os.close(told)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show progress on standard error while the block runs."""
    console = _console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    display = bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with display, _noting_compilation(console):
        yield _Bar(display)
