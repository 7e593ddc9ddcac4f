"""Asking for a report, writing it once, and reading it. The audit log vouches for each file's hash."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, Literal

from sqlalchemy import Connection, Select, func, select

from app.conduct import analyses, jobs, tables
from app.conduct.errors import ConflictError, NotFoundError
from app.conduct.history import Record, changing, read_trial
from app.conduct.in_force import design_of, require_active
from app.conduct.roles import WORKER, Actor
from app.conduct.service import Service
from app.conduct.tables import report_files, report_results, reports
from app.errors import InputError, Problem
from app.reports.document import Report
from app.reports.gathering import can_be_coded, codes_of, gather
from app.reports.html import to_html
from app.reports.pdf import to_pdf

Kind = Literal["open", "closed", "simulation", "history"]
Format = Literal["html", "pdf"]
WRITERS: dict[str, Callable[[Report], bytes]] = {"html": to_html, "pdf": to_pdf}
MEDIA_TYPES = {"html": "text/html; charset=utf-8", "pdf": "application/pdf"}
_SETTINGS = {"open": {"analysis"}, "closed": {"analysis", "since", "coded"}, "simulation": {"simulation"}}


def request(
    service: Service,
    *,
    actor: Actor,
    trial: str,
    kind: Kind,
    analysis: int | None = None,
    since: int | None = None,
    coded: bool = False,
    simulation: int | None = None,
) -> int:
    """By default, of the latest analysis or simulation that is done, and compared with the last closed report."""
    given = {"analysis": analysis, "since": since, "coded": coded, "simulation": simulation}
    if stray := [name for name, value in given.items() if value and name not in _SETTINGS.get(kind, ())]:
        raise InputError(*(Problem(f"the {kind} report does not take this", name) for name in stray))
    with changing(service, trial, actor) as history:
        connection = history.connection
        if kind == "simulation":
            given["simulation"] = _simulation(connection, trial, simulation)
        else:
            require_active(history.trial)
        if kind in ("open", "closed"):
            row = _analysis(connection, trial, analysis)
            given["analysis"] = row["id"]
            given["since"] = _since(connection, trial, row, since) if kind == "closed" else None
            if coded and not can_be_coded(design_of(connection, trial, row["design_version"])):
                raise InputError(Problem("codes cannot hide a single arm, or arms that are doses", "coded"))
        number = (connection.scalar(select(func.max(reports.c.id)).filter_by(trial=trial)) or 0) + 1
        history.begin("report.requested")
        job = jobs.enqueue(history, "report", report=number)
        history.add(reports, {"id": number, "kind": kind, "at": history.now, "job": job, **given})
    return number


def run_report(service: Service, job: jobs.Job) -> None:
    own = {"trial": job.trial, "report": job.arguments["report"]}
    with service.database.snapshot() as connection:
        asked = connection.execute(select(reports).filter_by(trial=job.trial, id=own["report"])).mappings().one()
        report = gather(service, connection, read_trial(connection, job.trial), asked)
    files = {name: write(report) for name, write in WRITERS.items()}
    with changing(service, job.trial, WORKER) as history:
        jobs.finish(history.connection, job)
        history.begin("report.written")
        hashes = {name: sha256(content).hexdigest() for name, content in files.items()}
        history.add(report_results, {"report": own["report"], "at": history.now, "hashes": hashes})
        rows = [own | {"format": name, "content": content} for name, content in files.items()]
        history.connection.execute(report_files.insert(), rows)


def listing(trial: str, *, unblinded: bool) -> Select[*tuple[Any, ...]]:
    """The reports that a reader may see, with `status`, `cut_at` and the files' `hashes`. Page it by `reports.c.id`."""
    done, cut = report_results, tables.analyses
    columns = reports.c if unblinded else reports.c["id", "kind", "at"]
    query = select(*columns, tables.jobs.c.status, cut.c.cut_at, done.c.hashes).join_from(reports, tables.jobs)
    query = query.outerjoin(done, (done.c.trial == reports.c.trial) & (done.c.report == reports.c.id))
    query = query.outerjoin(cut, (cut.c.trial == reports.c.trial) & (cut.c.id == reports.c.analysis))
    return query.where(reports.c.trial == trial, *([] if unblinded else [reports.c.kind == "open"]))


def describe(service: Service, *, actor: Actor, trial: str, report: int) -> dict[str, Any]:
    """To a blinded reader, only open reports exist."""
    with service.database.read() as connection:
        query = listing(trial, unblinded=actor.unblinded).where(reports.c.id == report)
        if (row := connection.execute(query).mappings().first()) is None:
            raise NotFoundError(f"The trial has no {'' if actor.unblinded else 'open '}report {report}.")
    return dict(row)


def read(service: Service, *, actor: Actor, trial: str, report: int, form: Format) -> tuple[str, bytes]:
    """A name for the file, and its content."""
    row = describe(service, actor=actor, trial=trial, report=report)
    if row["status"] != "done":
        raise ConflictError(f"Report {report} is not written: its job is {row['status']}.")
    with service.database.read() as connection:
        content = connection.scalar(select(report_files.c.content).filter_by(trial=trial, report=report, format=form))
        test = read_trial(connection, trial)["mode"] == "test"
    if content is None or sha256(content).hexdigest() != row["hashes"][form]:
        raise ConflictError(f"The stored file of report {report} is not the one that was written. Tell the operator.")
    return f"{'TEST-' * test}{trial}-{row['kind']}-report-{report}.{form}", content


def key(service: Service, trial: str) -> dict[str, str]:
    """Each arm's coded label. Unblinded."""
    with service.database.read() as connection:
        require_active(row := read_trial(connection, trial))
        return codes_of(service, row, connection, row["design_version"])


def _analysis(connection: Connection, trial: str, analysis: int | None) -> Record:
    analysis = analysis or connection.scalar(select(func.max(tables.runs.c.analysis)).filter_by(trial=trial))
    if analysis is None:
        raise ConflictError("A report is made from an analysis, and none has run. Ask for one, which changes nothing.")
    row = analyses.find(connection, trial, analysis)
    if not analyses.runs_of(connection, trial, analysis):
        raise ConflictError(f"Analysis {analysis} has no results: it is {row['status']}.")
    return row


def _since(connection: Connection, trial: str, row: Record, since: int | None) -> int | None:
    if since is not None:
        if since >= row["id"] or _analysis(connection, trial, since)["cut_counter"] > row["cut_counter"]:
            raise InputError(Problem(f"name an analysis that came before analysis {row['id']}", "since"))
        return since
    earlier = listing(trial, unblinded=True).where(reports.c.kind == "closed", reports.c.analysis < row["id"])
    earlier = earlier.where(tables.jobs.c.status != "failed", tables.analyses.c.cut_counter <= row["cut_counter"])
    last = connection.execute(earlier.order_by(reports.c.analysis.desc()).limit(1)).first()
    return last.analysis if last else None


def _simulation(connection: Connection, trial: str, simulation: int | None) -> int:
    done = connection.scalars(select(tables.simulation_results.c.simulation).filter_by(trial=trial)).all()
    if not done or simulation not in (None, *done):
        raise ConflictError(f"The trial has no finished simulation{f' {simulation}' if simulation else ''}.")
    return simulation or int(max(done))
