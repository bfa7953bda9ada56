"""Run fit jobs on a Dask cluster."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any
lazy from importlib.metadata import PackageNotFoundError, version

from foldwise.core.errors import FoldwiseError, InputError
from foldwise.core.formatting import joined
from foldwise.version import __version__

_PATIENCE = 5  # seconds for the scheduler to answer
_WORKER_PATIENCE = 30
_SENDINGS = 3
_LIBRARIES = (
    "numba",
    "numpy",
    "pandas",
    "scikit-learn",
    "scipy",
    "snowballstemmer",
    "xgboost",
    "xgboost-cpu",
)


@contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """Yield a client for a scheduler's address, or the user's own client, which stays open."""
    if cluster is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("cluster needs Dask. Install foldwise with its 'cluster' extra.") from error
    if isinstance(cluster, Client):
        yield cluster
        return
    try:
        client = Client(cluster, timeout=_PATIENCE, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at '{cluster}': {error}. Start one with `dask scheduler`, and "
            "give the address that it prints."
        ) from error
    with client:
        yield client


@cache
def _versions() -> dict[str, str]:
    """Return the version of all that a fit's numbers depend on."""
    found = {"foldwise": __version__, "Python": "{}.{}".format(*sys.version_info)}
    for package in _LIBRARIES:
        with suppress(PackageNotFoundError):
            found[package.removesuffix("-cpu")] = version(package)
    return found


def _require_alike(wanted: dict[str, str]) -> None:
    """Raise FoldwiseError on a worker whose versions are not the study's."""
    found = _versions()
    if other := [name for name in wanted if found.get(name) != wanted[name]]:
        needs, has = (joined([f"{n} {own.get(n, 'not at all')}" for n in other]) for own in (wanted, found))
        raise FoldwiseError(f"Every Dask worker needs {needs}, as here, and one has {has}.")


def _checked(wanted: dict[str, str], function: Callable[[Any, Any], Any], workspace: Any, job: Any) -> Any:
    _require_alike(wanted)  # a worker may join at any time
    return function(workspace, job)


class Cluster:
    """Sends the workspace to each worker once, and then only the numbers of jobs."""

    def __init__(self, client: Any, function: Callable[[Any, Any], Any], workspace: Any) -> None:
        self._client, self._workspace = client, workspace
        self._function = partial(_checked, _versions(), function)
        self._sent: Any = None

    def _send(self) -> Any:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_PATIENCE)
        except TimeoutError as error:
            raise FoldwiseError(
                "The Dask scheduler has no workers. Start some with `dask worker`."
            ) from error
        try:
            self._client.run(_require_alike, _versions())
        except (ImportError, AttributeError, RuntimeError) as error:
            raise FoldwiseError(f"Every Dask worker needs foldwise {__version__}: {error}") from error
        return self._client.scatter([self._workspace], broadcast=True, hash=False)[0]

    def run(self, queue: Sequence[Any]) -> Iterator[Any]:
        """Yield `function(workspace, job)` for each job, in order."""
        try:
            yield from self._results(queue)
        except Exception as error:  # which one Dask raises depends on the moment at which it loses touch
            if self._client.status == "running" and not isinstance(error, OSError):
                raise
            raise FoldwiseError(
                "The connection to the Dask scheduler was lost. Check that it is running, and start "
                "the study again."
            ) from error

    def _results(self, queue: Sequence[Any]) -> Iterator[Any]:
        """Dask runs a lost worker's jobs again. If it had the last workspace, that is sent again."""
        from distributed import KilledWorker

        done = 0
        for _ in range(_SENDINGS):
            if self._client.status != "running":
                raise ConnectionError
            self._sent = self._send() if self._sent is None else self._sent
            futures = self._client.map(
                self._function, [self._sent] * len(queue[done:]), queue[done:], pure=False
            )
            try:
                for future in futures:
                    yield future.result()
                    future.release()
                    done += 1
                return
            except CancelledError, KilledWorker:
                self._sent = None
            finally:
                if self._client.status == "running":
                    self._client.cancel(futures)
        raise FoldwiseError(
            "The Dask workers keep dying. Check their logs, and that they have enough memory."
        )
