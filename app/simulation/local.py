"""Running a plan on this machine."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor

from app.simulation.plan import Plan
from app.simulation.summary import Row, Summary

Progress = Callable[[Iterator[Summary], int], Iterable[Summary]]
"""Passes on the shards' summaries as they come, given how many there will be."""


def simulate(plan: Plan, jobs: int = 1, progress: Progress = lambda summaries, _: summaries) -> Row:
    shards = range(len(plan.shards))
    if min(jobs, len(shards)) == 1:
        return plan.result(list(progress(map(plan.run_shard, shards), len(shards))))
    pool = ProcessPoolExecutor(min(jobs, len(shards)))
    try:
        return plan.result(list(progress(pool.map(plan.run_shard, shards), len(shards))))
    finally:
        pool.shutdown(cancel_futures=True)
