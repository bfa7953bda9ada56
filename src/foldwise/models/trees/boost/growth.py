"""Grow symmetric trees from histograms.

The rows are cut into shards, which threads may take at once. A round alternates two kinds of step:

    shard: gradients, fill   shard: split, fill   ...   shard: split, sum the leaves
    all:   choose a split    all:   choose a split      all:   set the leaves' values
"""

from foldwise._numba.jit import kernel
from foldwise.core.threads import thread_pool
from foldwise.models.trees.boost.histograms import shard_step
from foldwise.models.trees.boost.splits import choose_split, set_leaves
from foldwise.models.trees.boost.state import Shard, Shared

_CALL_CELLS = 2**24  # rows times columns times rounds in one kernel call, so that Ctrl-C is soon heard


@kernel(allocates=False)
def _take_steps(shard: Shard, shared: Shared, first: int, stop: int) -> None:
    """Take a run of steps. Even ones work on the shard alone, and odd ones gather from all shards."""
    depth = shared.columns.shape[1]
    for step in range(first, stop):
        tree, level = divmod(step // 2, depth + 1)
        if step % 2 == 0:
            shard_step(shard, shared, tree, level)
        elif level < depth:
            choose_split(shared, tree, level)
        else:
            set_leaves(shared, tree)


def grow(shards: list[Shard], shared: Shared, jobs: int, rounds: range) -> None:
    """Take every step of some rounds. With one shard, a kernel call takes many."""
    a_round = 2 * (shared.columns.shape[1] + 1)
    start, steps = rounds.start * a_round, rounds.stop * a_round
    if len(shards) == 1:
        run = a_round * max(1, _CALL_CELLS // (shards[0].by_column.size * len(shared.values)))
        for first in range(start, steps, run):
            _take_steps(shards[0], shared, first, min(first + run, steps))
        return
    teams = [shards[first::jobs] for first in range(min(jobs, len(shards)))]

    def work(team: list[Shard], step: int) -> None:
        for shard in team:
            _take_steps(shard, shared, step, step + 1)

    with thread_pool(jobs) as pool:
        for step in range(start, steps, 2):
            others = [pool.submit(work, team, step) for team in teams[1:]]
            work(teams[0], step)
            for other in others:
                other.result()
            work(shards[:1], step + 1)
