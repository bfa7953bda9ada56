"""A study on real Dask worker processes, on the loopback address."""

import os
import signal
import socket

import pytest
from distributed import Client, LocalCluster
from samples import mixed_frame

import foldwise
from foldwise.core.progress import Progress
from foldwise.tuning import cluster

OPTIONS = {"learners": "linear,forest,knn,cart", "repeats": 2}


class Assassin(Progress):
    """Kills a worker when the study is part of the way through."""

    def __init__(self, pid):
        self.pid, self.steps = pid, 0

    def advance(self):
        self.steps += 1
        if self.steps == 10:
            os.kill(self.pid, signal.SIGKILL)


def test_workers_give_the_local_result_also_when_one_is_killed():
    frame = mixed_frame()
    local = foldwise.compare(frame, "y", **OPTIONS)
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as workers, Client(workers) as client:
        by_address = foldwise.compare(frame, "y", cluster=workers.scheduler_address, **OPTIONS)
        assassin = Assassin(min(client.run(os.getpid).values()))
        wounded = foldwise.compare(frame, "y", cluster=client, progress=assassin, **OPTIONS)
    assert assassin.steps > 10
    for remote in (by_address, wounded):
        assert remote.leaderboard.equals(local.leaderboard)
        assert remote.predictions.equals(local.predictions)


def test_an_unreachable_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 0.5)
    with socket.socket() as closed:  # bound and not listening, so the port is ours and refuses
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(foldwise.InputError, match="Cannot reach a Dask scheduler"):
            foldwise.compare(mixed_frame(), "y", learners="linear", cluster=address)
