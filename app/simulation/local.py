"""Running a plan on this machine."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from app.simulation.plan import Plan
from app.simulation.summary import Row, Summary


@contextmanager
def summaries(plan: Plan, jobs: int) -> Iterator[Iterator[Summary]]:
    """The shards' summaries in order, as they come. The processes have started by the time that it is entered."""
    shards = range(len(plan.shards))
    if min(jobs, len(shards)) == 1:
        yield map(plan.run_shard, shards)
        return
    pool = ProcessPoolExecutor(min(jobs, len(shards)))
    try:
        yield pool.map(plan.run_shard, shards)
    finally:
        pool.shutdown(cancel_futures=True)


def simulate(plan: Plan, jobs: int = 1) -> Row:
    with summaries(plan, jobs) as found:
        return plan.result(list(found))
