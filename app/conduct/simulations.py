"""Simulations as jobs, a job a shard, on a queue of their own."""

from typing import Any

from sqlalchemy import Connection, func, select

from app.conduct import cuts, jobs, tables
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import History, Record, changing, read_trial, trial_time
from app.conduct.in_force import require_active, version_of
from app.conduct.records import as_json
from app.conduct.roles import WORKER, Actor
from app.conduct.service import Service
from app.conduct.tables import shards, simulation_results, simulations
from app.design import parse_design
from app.errors import inside
from app.simulation.checks import parse_scenarios
from app.simulation.observed import as_observed
from app.simulation.plan import Plan

WAITING = 8
"""How many of a simulation's shards are kept in the queue. So simulations take turns, and idle workers soon join in."""


def request(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    scenarios: object,
    trials: int,
    seed: int,
    examples: int = 0,
    design: object = None,
    observed: bool = False,
) -> int:
    """Simulate the trial's design, or another. `observed` moves the scenarios to its accrual and control rates."""
    with service.database.read() as connection:
        row = read_trial(connection, trial)
        own = version_of(connection, trial, row["design_version"])
        with inside("design"):
            chosen = own.design if design is None else parse_design(design)
        with inside("scenarios"):
            document = parse_scenarios(scenarios, chosen)
        if observed:
            require_active(row)
            data = cuts.read_cut(connection, row, own, row["counter"])
            document = as_observed(chosen, document, own.design.cut(data, cuts.day_of(row, trial_time(service, row))))
    plan = Plan(chosen, document, trials, seed, examples)
    settings: dict[str, Any] = {"design_hash": chosen.hash, "design": chosen.document, "scenarios": document.document}
    settings |= {"trials": trials, "seed": str(seed), "examples": examples, "observed": observed}
    with changing(service, trial, actor) as history:
        number = history.next_number(simulations.c.id)
        history.begin("simulation.requested")
        state = {"id": number, "at": history.now, "shards": len(plan.shards), "cancelled": False}
        _queue_more(history, history.add(simulations, settings | state))
    return number


def cancel(service: Service, *, actor: Actor, trial: str, simulation: int) -> None:
    with changing(service, trial, actor) as history:
        row = _find(history.connection, trial, simulation)
        if _result(history.connection, row) is not None:
            raise ConflictError("The simulation is done already.")
        if not row["cancelled"]:
            history.begin("simulation.cancelled")
            history.change(simulations, row, cancelled=True)
            history.connection.execute(shards.delete().filter_by(trial=trial, simulation=simulation))


def describe(service: Service, trial: str, simulation: int) -> dict[str, Any]:
    with service.database.snapshot() as connection:
        row = _find(connection, trial, simulation)
        return status(connection, row) | (_result(connection, row) or {})


def status(connection: Connection, row: Record) -> dict[str, Any]:
    """The simulation's settings, with its status and the share of it that is done."""
    counts = _statuses(connection, row)
    if row["cancelled"]:
        return {**row, "status": "cancelled", "progress": 0.0}
    if not counts:
        return {**row, "status": "done", "progress": 1.0}
    word = "failed" if "failed" in counts else "queued" if counts.keys() == {"queued"} else "running"
    return {**row, "status": word, "progress": counts.get("done", 0) / (row["shards"] + 1)}


def run_shard(service: Service, job: jobs.Job) -> None:
    simulation, number = job.arguments["simulation"], job.arguments["shard"]
    own = {"trial": job.trial, "simulation": simulation}
    with service.database.read() as connection:
        row = _find(connection, job.trial, simulation)
        last = number == row["shards"]
        summaries = list(
            connection.scalars(select(shards.c.summary).filter_by(**own).order_by("number")) if last else ()
        )
    found = None
    if not row["cancelled"] and (summaries or not last):
        design = parse_design(row["design"])
        plan = Plan(design, parse_scenarios(row["scenarios"], design), row["trials"], int(row["seed"]), row["examples"])
        found = plan.result(summaries[:-1]) if last else plan.run_shard(number)
    with changing(service, job.trial, WORKER) as history:
        jobs.finish(history.connection, job)
        if _find(history.connection, job.trial, simulation)["cancelled"]:
            return
        if last:
            result = as_json(found)
            history.begin("simulation.completed")
            history.add(simulation_results, {"simulation": simulation, "at": history.now, "result": result})
            history.connection.execute(shards.delete().filter_by(**own))
        else:
            history.connection.execute(shards.update().filter_by(**own, number=number), {"summary": found})
            _queue_more(history, row)


def _queue_more(history: History, row: Record) -> None:
    counts = _statuses(history.connection, row)
    issued = sum(counts.values())
    if counts.get("done") == row["shards"]:
        until = issued + 1
    else:
        until = issued if "failed" in counts else min(issued + WAITING - counts.get("queued", 0), row["shards"])
    for number in range(issued, until):
        job = jobs.enqueue(history, "simulation", simulation=row["id"], shard=number)
        shard = {"trial": row["trial"], "simulation": row["id"], "number": number, "job": job, "summary": None}
        history.connection.execute(shards.insert(), shard)


def _statuses(connection: Connection, row: Record) -> dict[str, int]:
    query = select(tables.jobs.c.status, func.count()).join_from(shards, tables.jobs).group_by(tables.jobs.c.status)
    return dict(connection.execute(query.where(shards.c.trial == row["trial"], shards.c.simulation == row["id"])).all())


def _result(connection: Connection, row: Record) -> dict[str, Any] | None:
    query = select(simulation_results.c.result).filter_by(trial=row["trial"], simulation=row["id"])
    result: dict[str, Any] | None = connection.scalar(query)
    return result


def _find(connection: Connection, trial: str, simulation: int) -> Record:
    row = connection.execute(select(simulations).filter_by(trial=trial, id=simulation)).mappings().first()
    if row is None:
        raise NotFoundError(f"There is no simulation {simulation}.")
    return row
