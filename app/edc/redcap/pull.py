"""One pull: fetch the records that changed, or all of them; randomize; then take the outcomes."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from app.conduct import jobs
from app.conduct.errors import RefusalError
from app.conduct.history import Record
from app.conduct.roles import Actor
from app.conduct.service import Service
from app.conduct.tables.edc import redcap
from app.edc import values
from app.edc.delivery import TWIN, Delivery, Trial
from app.edc.fields import Fields
from app.edc.readers.json_data import of_records
from app.edc.redcap.client import RedcapError, opened
from app.edc.redcap.randomizing import LABEL, Randomizer
from app.edc.redcap.settings import parse_settings
from app.edc.table import EVENT, INSTANCE
from app.errors import InputError

OVERLAP = timedelta(hours=24)
"""Each pull reaches back this far before the last, which covers any time zone that REDCap's clock may be in."""
RETRY, LATE = timedelta(minutes=1), timedelta(hours=1)

log = logging.getLogger(__name__)


def run_pull(service: Service, job: jobs.Job) -> None:
    began, own = datetime.now(UTC), redcap.update().filter_by(trial=job.trial)
    with service.database.write() as connection:
        start = own.values(noticed=False, began_at=began, next_pull=began + RETRY)
        row = connection.execute(start.returning(redcap)).mappings().first()
    try:
        result = _pull(service, row, began) if row else {}
    except (RedcapError, InputError, RefusalError) as error:
        log.warning("redcap pull failed", extra={"fields": {"trial": job.trial}})
        result = {"error": str(error)}
    with service.database.write() as connection:
        if row:
            connection.execute(own.filter_by(trigger_hash=row["trigger_hash"]), result)
        jobs.finish(connection, job)


def _pull(service: Service, row: Record, began: datetime) -> dict[str, Any]:
    """What to note on the connection. Nothing is changed until every record has been fetched whole."""
    trial = Trial.read(service, row["trial"])
    settings = parse_settings(row["settings"], trial.design, test=trial.test)
    mapping, more = settings.reading
    full = not row["reconciled_at"] or began - row["reconciled_at"] >= timedelta(hours=settings.reconcile_hours)
    noted: dict[str, Any] = {"pulled_at": began, "error": None}
    noted["next_pull"] = began + timedelta(minutes=settings.every_minutes)
    with opened(settings.url, service.key.decrypt(row["token"]).decode(), mapping.participant[0]) as project:
        recent = project.ids((row["pulled_at"] or began) - OVERLAP)
        if not (recent or full):
            return noted
        missing = (*mapping.missing, *project.missing_codes())
        mapping = mapping.model_copy(update={"decimal": ".", "missing": missing})
        everybody = project.ids() if full or any(trial.spelled(name) != name for name in recent) else recent
        twins = trial.twins(everybody)
        wanted = [name for name in (everybody if full else recent) if name not in twins]
        records = project.records(wanted, mapping.fields(*more))
        table = of_records(records, mapping.wanted(*more), [*mapping.fields(*more), EVENT[0], INSTANCE[0]])
        fields, randomized = Fields(table, mapping), dict[str, Any]()
        if settings.randomize:
            # After an outage `recent` reaches far back, to patients who may be long gone.
            late = row["pulled_at"] and began - row["pulled_at"] > timedelta(minutes=settings.every_minutes) + LATE
            lately = project.ids(began - OVERLAP) if late else recent
            randomized = Randomizer(service, trial, settings.randomize, fields, project).run(set(lately))
    if randomized.get("randomized"):
        trial = Trial.read(service, trial.id)
    if randomized.get("unwritten"):
        noted |= {"next_pull": began + RETRY, "error": "Some allocations could not be written to REDCap."}
    fields.respell(trial.spelled)
    flags = {"reconcile": full, "clear_blanks": True, "only_own": True}
    delivery = Delivery(service, Actor(LABEL), trial, "REDCap", trial.now, **flags)
    report = delivery.deliver(fields, values.outcomes(trial.design, fields, trial.calendar), fields.unnamed)
    summary = {"at": began, "counts": report["counts"], **report["details"], **randomized}
    summary["problems"] = [*summary.get("problems", []), *({"participant": name, "cause": TWIN} for name in twins)]
    return noted | {"last_pull": summary} | ({"reconciled_at": began, "reconciliation": summary} if full else {})
