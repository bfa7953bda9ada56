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


class Saboteur(Progress):
    """Calls a function when the study is part of the way through."""

    def __init__(self, act):
        self.act, self.steps = act, 0

    def advance(self):
        self.steps += 1
        if self.steps == 10:
            self.act()


def test_workers_give_the_local_result_also_when_one_is_killed():
    frame = mixed_frame()
    local = foldwise.compare(frame, "y", **OPTIONS)
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as workers, Client(workers) as client:
        by_address = foldwise.compare(frame, "y", cluster=workers.scheduler_address, **OPTIONS)
        assassin = Saboteur(lambda: os.kill(min(client.run(os.getpid).values()), signal.SIGKILL))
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


def test_a_lost_scheduler_is_one_error():
    settings = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with LocalCluster(**settings, dashboard_address=None) as workers:
        saboteur = Saboteur(lambda: workers.sync(workers.scheduler.close))
        with pytest.raises(foldwise.FoldwiseError, match="scheduler was lost"):
            foldwise.compare(
                mixed_frame(), "y", cluster=workers.scheduler_address, progress=saboteur, **OPTIONS
            )


def test_a_worker_with_another_version_of_a_library_is_refused(monkeypatch):
    settings = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    here = cluster._versions() | {"numpy": "1.0"}
    monkeypatch.setattr(cluster, "_versions", lambda: here)
    with (
        LocalCluster(**settings) as workers,
        pytest.raises(foldwise.FoldwiseError, match=r"needs numpy 1\.0, as"),
    ):
        foldwise.compare(mixed_frame(), "y", learners="linear", cluster=workers.scheduler_address)
