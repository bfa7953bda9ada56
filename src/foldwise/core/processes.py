"""Worker processes, for work that is mostly Python's and so gains little from threads.

They are forked, so they start at once and share what is loaded. That is safe only in a process whose other
threads are known, so only the command line allows it, and only on Linux.
"""

import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
lazy import multiprocessing
lazy from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

from foldwise.core.errors import FoldwiseError

_MAX_PROCESSES = 4  # each loads its own kernels, so more would cost memory and gain little


@dataclass
class _State:
    allowed: bool = False
    task: Any = None  # a worker's function, which it inherits and so need not be pickled


_state = _State()


def allow_processes() -> None:
    """Let `process_count` be more than 1, where the system can fork safely. Call it before other imports."""
    os.environ["OMP_NUM_THREADS"] = "1"  # a child would wait for ever on its parent's OpenMP threads
    _state.allowed = sys.platform == "linux"


def process_count(threads: int) -> int:
    """Return among how many processes to share so many threads."""
    return min(threads, _MAX_PROCESSES) if _state.allowed else 1


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _begin(task: Callable[[int], Any]) -> None:
    _state.allowed, _state.task = False, task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _work(number: int) -> tuple[Any, list[Any]]:
    with warnings.catch_warnings(record=True) as caught:
        return _state.task(number), [warning.message for warning in caught]


def _repeat_warnings[R](answers: Iterator[tuple[R, list[Any]]]) -> Iterator[R]:
    for result, caught in answers:
        for warning in caught:
            warnings.warn(warning, stacklevel=1)
        yield result


def _started(task: Callable[[int], Any], processes: int) -> ProcessPoolExecutor | None:
    """Fork the workers. A sandbox may have no semaphores for them, or no memory."""
    gc.freeze()  # or each worker would search, and so copy, all that it inherits
    try:
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _begin, (task,))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of idle threads
            pool.submit(int)
    except OSError, NotImplementedError:
        for worker in multiprocessing.active_children():
            worker.kill()
        return None
    return pool


@contextmanager
def in_processes[T, R](
    function: Callable[[T], R], items: Sequence[T], processes: int
) -> Iterator[Iterator[R]]:
    """Start to apply `function` to each item, and give the results in order. They must be picklable.

    With one process, or where no more can be started, each is worked out here when it is asked for.
    """
    if processes == 1 or (pool := _started(lambda number: function(items[number]), processes)) is None:
        yield map(function, items)
        return
    try:
        yield _repeat_warnings(pool.map(_work, range(len(items))))
    except BrokenProcessPool as error:
        raise FoldwiseError(
            "A worker process was killed, perhaps for lack of memory. Try again with --jobs 1."
        ) from error
    except BaseException:
        pool.kill_workers()
        raise
    finally:
        pool.shutdown()
