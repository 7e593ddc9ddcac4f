"""Which handler runs each kind of job."""

from sqlalchemy import select

from app.conduct import (
    analysis_job,
    calculations,
    digests,
    jobs,
    looks,
    rechecks,
    simulations,
    tables,
    verification_job,
)
from app.conduct.service import Service
from app.edc import imports
from app.edc.redcap import connections, pull
from app.reports import archive

HANDLERS: dict[str, jobs.Handler] = {
    "analysis": analysis_job.run_analysis,
    "import": imports.run_import,
    "redcap": pull.run_pull,
    "calculation": calculations.run_calculation,
    "recheck": rechecks.run_recheck,
    "report": archive.run_report,
    "simulation": simulations.run_shard,
    "verification": verification_job.run,
}


def work_until_idle(service: Service) -> None:
    """Do in this thread, with no broker, all that the scheduler and the workers would do now."""
    while True:
        looks.start_due_looks(service)
        connections.start_due_pulls(service)
        with service.database.read() as connection:
            queued = connection.scalars(select(tables.jobs.c.id).filter_by(status="queued").order_by("id")).all()
        if not queued:
            digests.catch_up_all(service)
            return
        for job in queued:
            jobs.run(service, job, HANDLERS)
