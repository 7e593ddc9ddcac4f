"""After corrections: which past looks used a value that has since changed, and whether they would decide otherwise."""

from typing import Any

from sqlalchemy import select

from app.conduct import cuts, jobs, tables
from app.conduct.analyses import runs_of, standing_run
from app.conduct.errors import NotFoundError
from app.conduct.history import Record, changing, read_trial
from app.conduct.in_force import require_active, sites_of, state_of, version_of
from app.conduct.records import as_json
from app.conduct.roles import WORKER, Actor
from app.conduct.service import Service
from app.conduct.tables.analyses import rechecks
from app.engine import single
from app.engine.corrections import corrected, differences
from app.engine.records import data_of
from app.engine.state import Look
from app.stats.posterior import Precision


def request_recheck(service: Service, *, actor: Actor, trial: str) -> int:
    with changing(service, trial, actor) as history:
        require_active(history.trial)
        history.begin("recheck.requested")
        return jobs.enqueue(history, "recheck", counter=history.trial["counter"])


def run_recheck(service: Service, job: jobs.Job) -> None:
    counter, analyses = job.arguments["counter"], tables.analyses
    made = select(analyses).filter_by(trial=job.trial).where(analyses.c.stage.is_not(None), analyses.c.entry < counter)
    with service.database.read() as connection:
        trial, today = read_trial(connection, job.trial), cuts.read_rows(connection, job.trial, counter)
        past = connection.execute(made.order_by(analyses.c.id)).mappings().all()
    looks = [found for analysis in past if (found := _recheck(service, trial, analysis, today))]
    with changing(service, job.trial, WORKER) as history:
        jobs.finish(history.connection, job)
        history.begin("recheck.completed")
        row = {"id": job.id, "at": history.now, "cut_counter": counter, "looks": looks}
        history.add(rechecks, row | {"changed": any(look["changed"] for look in looks)})


def describe(service: Service, trial: str, recheck: int) -> dict[str, Any]:
    with service.database.snapshot() as connection:
        status = connection.scalar(select(tables.jobs.c.status).filter_by(trial=trial, id=recheck, kind="recheck"))
        row = connection.execute(select(rechecks).filter_by(trial=trial, id=recheck)).mappings().first()
    if status is None:
        raise NotFoundError(f"The trial has no recheck {recheck}.")
    return {"id": recheck, "status": status, **(row or {})}


def _recheck(service: Service, trial: Record, analysis: Record, today: cuts.Rows) -> dict[str, Any] | None:
    """With the look's own state and seed, so that only the corrections can make a difference."""
    with service.database.read() as connection:
        runs, sites = runs_of(connection, trial["id"], analysis["id"]), sites_of(connection, trial["id"])
        if not runs:
            return None
        version = version_of(connection, trial["id"], analysis["design_version"])
        state = state_of(connection, trial["id"], analysis["release"])
    run, look, cut = standing_run(runs), single.from_json(Look, analysis["look"]), today.up_to(analysis["cut_counter"])
    then = cuts.participants(trial, version, sites, cut)
    now = cuts.participants(trial, version, sites, today._replace(allocated=cut.allocated))
    people = corrected(version.design, then, now, float(look.day[0]))
    revised = [row["participant"] for row, old, new in zip(cut.firsts, then, people, strict=True) if old != new]
    found = {"analysis": analysis["id"], "corrected_participants": revised, "changed": False}
    if not revised:
        return found
    data, precision = data_of(version.design, people), Precision(**run["precision"])
    _, again = single.analyse(version.design, state, data, look, int(run["seed"]), precision)
    return found | differences(run["results"], as_json(again))
