"""Run fit jobs on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from foldwise.core.errors import FoldwiseError, InputError
from foldwise.version import __version__

_PATIENCE = 5  # seconds for the scheduler to answer
_WORKER_PATIENCE = 30
_SENDINGS = 3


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


def _version() -> str:
    return __version__


class Cluster:
    """Sends the workspace to each worker once, and then only the numbers of jobs."""

    def __init__(self, client: Any, function: Callable[[Any, Any], Any], workspace: Any) -> None:
        self._client, self._function, self._workspace = client, function, workspace
        self._send()

    def _send(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_PATIENCE)
            versions = set(self._client.run(_version).values())
        except TimeoutError as error:
            raise FoldwiseError(
                "The Dask scheduler has no workers. Start some with `dask worker`."
            ) from error
        except (ImportError, RuntimeError) as error:
            raise FoldwiseError(f"Every Dask worker needs foldwise {__version__}: {error}") from error
        if versions - {__version__}:
            raise FoldwiseError(
                f"Every Dask worker needs foldwise {__version__}; they have {sorted(versions)}."
            )
        [self._sent] = self._client.scatter([self._workspace], broadcast=True, hash=False)

    def run(self, queue: Sequence[Any]) -> Iterator[Any]:
        """Yield `function(workspace, job)` for each job, in order.

        Dask runs a lost worker's jobs again by itself. If that worker had the last copy of the
        workspace, the workspace is sent again.
        """
        from distributed import KilledWorker

        done = 0
        for _ in range(_SENDINGS):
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
                self._send()
            finally:
                self._client.cancel(futures)
        raise FoldwiseError(
            "The Dask workers keep dying. Check their logs, and that they have enough memory."
        )
