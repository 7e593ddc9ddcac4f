"""Running an analysis on its cut. The trial is locked only to store the result."""

import math
from dataclasses import asdict, replace
from importlib import metadata
from typing import Any

from app.conduct import cuts, jobs
from app.conduct.analyses import Stage, find, runs_of, standing_run
from app.conduct.history import Record, changing, read_trial
from app.conduct.in_force import sites_of, state_of, version_of
from app.conduct.records import as_json
from app.conduct.releases import settle
from app.conduct.roles import WORKER
from app.conduct.service import Service
from app.conduct.tables import runs
from app.engine import single
from app.engine.charts import chart_rows
from app.engine.records import data_of
from app.engine.state import Look
from app.stats.posterior import Precision

LIBRARIES = ("equipoise", "numpy", "scipy")


def run_analysis(service: Service, job: jobs.Job) -> None:
    with service.database.read() as connection:
        trial, row = read_trial(connection, job.trial), find(connection, job.trial, job.arguments["analysis"])
        version, sites = version_of(connection, job.trial, row["design_version"]), sites_of(connection, job.trial)
        state = state_of(connection, job.trial, row["release"])
        rows = cuts.read_rows(connection, job.trial, row["cut_counter"])
        earlier = runs_of(connection, job.trial, row["id"])
    look = single.from_json(Look, row["look"])
    repeated = standing_run(earlier) if earlier and not standing_run(earlier)["proposal"]["failed"] else None
    if repeated:
        seed, precision = int(repeated["seed"]), Precision(**repeated["precision"])
    else:
        # The same seed would fail in the same way, so a run that follows a failure takes a new one and works harder.
        seed, precision = service.sources.seed(look), service.sources.precision
        precision = replace(precision, sampled=precision.sampled / 2) if earlier else precision
    data = data_of(version.design, cuts.participants(trial, version, sites, rows))
    proposal, results = single.analyse(version.design, state, data, look, seed, precision, rows.drawn, chart_rows)
    results = as_json(results | {"flow": cuts.flow(version.design, rows)})

    with changing(service, job.trial, WORKER) as history:
        jobs.finish(history.connection, job)
        history.begin("analysis.completed")
        run = {
            "analysis": row["id"],
            "number": len(earlier) + 1,
            "at": history.now,
            "seed": str(seed),
            "precision": asdict(precision),
            "versions": {name: metadata.version(name) for name in LIBRARIES},
            "proposal": single.proposal_to_json(proposal),
            "results": results,
            "reproduced": agrees(repeated["results"], results) if repeated else None,
        }
        history.add(runs, run)
        if row["stage"] == Stage.RUNNING:
            settle(history, row, proposal, results)


def agrees(stored: Record, again: Record) -> bool:
    """The same counts, and the same quantities within six combined errors or 1e-9, so that it survives an upgrade."""

    def quantities(results: Record) -> dict[tuple[Any, ...], Record]:
        lists = ("quantities", "safety_quantities")
        return {(each, row["name"], row["arm"], row["population"]): row for each in lists for row in results[each]}

    def counts(results: Record) -> list[Any]:
        return [{name: value for name, value in row.items() if name != "exposure"} for row in results["counts"]]

    def close(one: Record, other: Record) -> bool:
        margin = max(6 * math.hypot(one["error"] or 0, other["error"] or 0), 1e-9)
        return math.isclose(one["value"], other["value"], rel_tol=1e-12, abs_tol=margin)

    old, new = quantities(stored), quantities(again)
    return counts(stored) == counts(again) and old.keys() == new.keys() and all(close(old[at], new[at]) for at in old)
