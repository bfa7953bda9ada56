"""Threads: how many to use, mapping over them, and values that they compute once and share."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from typing import Any

from threadpoolctl import ThreadpoolController
lazy import joblib

# Held around a late import that a pool's thread may make. Two threads that enter one library's circular
# imports at once can each be handed a half-made module.
importing = threading.RLock()


def thread_count(jobs: int | None) -> int:
    """Turn `jobs` into a number of threads. None and -1 mean every core, -2 all but one.

    A container's CPU quota counts as so many cores.
    """
    if jobs is not None and jobs > 0:
        return jobs
    return max(1, min(os.process_cpu_count() or 1, joblib.cpu_count()) + 1 + (jobs or -1))


@contextmanager
def thread_pool(jobs: int) -> Iterator[ThreadPoolExecutor]:
    """Open a pool that drops its queue on the way out, so that Ctrl-C does not wait for it."""
    pool = ThreadPoolExecutor(jobs, thread_name_prefix="foldwise")
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def stream_threads[T, R](function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    """Apply `function` to each item on `jobs` threads, and yield the results in order."""
    if jobs == 1:
        yield from map(function, items)
        return
    with thread_pool(jobs) as pool:
        yield from pool.map(function, items)


def map_threads[T, R](function: Callable[[T], R], items: Iterable[T], jobs: int) -> list[R]:
    """Return all that `stream_threads` yields."""
    return list(stream_threads(function, items, jobs))


def prefetched[T](items: Iterator[T]) -> Iterator[T]:
    """Yield the items, while a thread works out the next one."""
    with thread_pool(1) as pool:
        coming = pool.submit(list, islice(items, 1))
        while taken := coming.result():
            coming = pool.submit(list, islice(items, 1))
            yield from taken


@cache
def _libraries() -> ThreadpoolController:
    """Find the loaded BLAS libraries once, since the search is slow."""
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, found only once loaded)

    return ThreadpoolController()


class _SerialBlas:
    """Hold BLAS to one thread while anyone is inside, so that sums do not depend on the core count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


serial_blas = _SerialBlas()


class Memo:
    """Values computed once, however many threads ask. Past `size` entries the oldest is forgotten."""

    def __init__(self, size: int | None = None) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._entries: dict[Hashable, tuple[threading.Lock, list[Any]]] = {}

    def get[R](self, key: Hashable, compute: Callable[[], R]) -> R:
        """Return the value under `key`, computing it if this is the first call."""
        with self._lock:
            lock, box = self._entries.setdefault(key, (threading.Lock(), []))
            if self._size is not None and len(self._entries) > self._size:
                del self._entries[next(iter(self._entries))]
        with lock:
            if not box:
                box.append(compute())
        return box[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._size,)
