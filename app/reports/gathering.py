"""Reading what each kind of report is made from."""

import hmac
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from string import ascii_uppercase

import numpy as np
import orjson
from sqlalchemy import Connection, select

from app.conduct import analyses, cuts, tables
from app.conduct.history import Record
from app.conduct.in_force import secret_of, sites_of, state_of, version_of
from app.conduct.knowledge import who_knew
from app.conduct.service import Service
from app.conduct.standing import Kind, exclusion, standing_events
from app.conduct.tables.access import locks
from app.design import Design, parse_design
from app.engine import single
from app.engine.records import data_of
from app.engine.state import Look
from app.reports import wording
from app.reports.adaptations import history_report
from app.reports.document import Report
from app.reports.dsmb import closed_report, open_report
from app.reports.meeting import Change, Meeting, Origin
from app.reports.simulation import simulation_report
from app.reports.stored import read_analyses, read_course, up_to
from app.reports.wording import Names
from app.stats.arrays import Bools
from app.stats.posterior import Precision


def gather(service: Service, connection: Connection, trial: Record, request: Record) -> Report:
    facts = [("Trial", trial["id"]), ("Report", f"Number {request['id']}, asked for on {wording.time(request['at'])}")]
    origin = Origin(facts, test=trial["mode"] == "test")
    if request["kind"] == "simulation":
        own, done = tables.simulations, tables.simulation_results
        row = connection.execute(select(own).filter_by(trial=trial["id"], id=request["simulation"])).one()
        result = connection.scalars(select(done.c.result).filter_by(trial=trial["id"], simulation=row.id)).one()
        return simulation_report(parse_design(row.design), result, origin, row.observed)
    if request["kind"] == "history":
        course = read_course(connection, trial, cuts.day_of(trial, request["at"]), request["entry"])
        changes = sorted(_changes(connection, trial, request["entry"]), key=lambda each: each.day)
        knew = [row for row in who_knew(connection, trial["id"], unblinded=True) if row["at"] <= request["at"]]
        return history_report(course, changes, knew, origin._replace(stamp=f"As of {wording.time(request['at'])}."))
    meeting = _meeting(service, connection, trial, request, origin)
    return closed_report(meeting) if request["kind"] == "closed" else open_report(meeting)


def codes_of(service: Service, trial: Record, connection: Connection, version: int) -> dict[str, str]:
    """Letters in an order that follows from the trial's secret. An arm keeps its letter when others are added."""
    secret, codes = secret_of(service, trial), dict[str, str]()
    for number in range(1, version + 1):
        design = version_of(connection, trial["id"], number).design
        controls = [arm.id for arm in design.arms if arm.control]
        codes |= {controls[0]: "Control"} if len(controls) == 1 and not codes else {}
        new = [arm for arm in design.layout.arms if arm not in codes]
        for arm in sorted(new, key=lambda arm: hmac.digest(secret, f"label:{arm}".encode(), "sha256")):
            taken, letter = divmod(sum(label != "Control" for label in codes.values()), len(ascii_uppercase))
            codes[arm] = f"Arm {ascii_uppercase[letter] * (taken + 1)}"
    return codes


def can_be_coded(design: Design) -> bool:
    return len(design.arms) > 1 and not design.cohorts and all(arm.dose is None for arm in design.arms)


def _meeting(service: Service, connection: Connection, trial: Record, request: Record, origin: Origin) -> Meeting:
    name = trial["id"]
    row = analyses.find(connection, name, request["analysis"])
    run, counter = analyses.standing_run(analyses.runs_of(connection, name, row["id"])), row["cut_counter"]
    version, look = version_of(connection, name, row["design_version"]), single.from_json(Look, row["look"])
    done = {each.id: each for each in read_analyses(connection, trial, counter)}
    course = read_course(connection, trial, done[row["id"]].day, counter)
    looks = [*(each for each in course.looks if each.id < row["id"]), done[row["id"]]]
    cut_hash = connection.scalars(select(tables.audit.c.hash).filter_by(trial=name, number=counter)).one()
    facts = [*origin.facts, ("Data cut", wording.time(row["cut_at"])), ("Design", f"Version {row['design_version']}")]
    sites, rows = sites_of(connection, name), cuts.read_rows(connection, name, counter)
    if request["kind"] == "open":  # Whoever knows which outcomes were sent could tell which a locked arm left out.
        rows = rows._replace(locks=[])
    people = cuts.participants(trial, version, sites, rows)
    cut = version.design.cut(data_of(version.design, people), look.day)
    order = np.argsort([each.day for each in people], kind="stable")[: cut.size[0]]
    return Meeting(
        origin._replace(facts=facts, stamp=f"Data cut {wording.time(row['cut_at'])}."),
        replace(course, design=version.design, looks=looks),
        done[row["id"]],
        cut,
        state_of(connection, name, row["release"]),
        look,
        int(run["seed"]),
        Precision(**run["precision"]),
        Names(
            version.design, codes_of(service, trial, connection, row["design_version"]) if request["coded"] else None
        ),
        sites=[
            site["id"] for site in sorted(sites.values(), key=lambda site: site["number"]) if site["entry"] <= counter
        ],
        events={kind: own[order] for kind, own in _events(version.design, rows).items()},
        previous=done.get(request["since"]),
        changes=sorted(_changes(connection, trial, counter), key=lambda each: each.day),
        provenance=[
            ("Data cut", f"Entry {counter:,} of the audit log, with the hash {cut_hash}"),
            ("Design's hash", row["design_hash"]),
            ("Run", f"Number {run['number']} of analysis {row['id']}, on {wording.time(run['at'])}"),
            ("Software", wording.versions(run["versions"])),
        ],
    )


def _events(design: Design, rows: cuts.Rows) -> dict[str, Bools]:
    """In the order of the allocations."""
    standing, firsts = standing_events(rows.events), rows.firsts
    found = {kind: np.zeros(len(firsts), bool) for kind in (*Kind, "excluded")}
    for index, row in enumerate(firsts):
        if own := standing.get(row["participant"]):
            found["excluded"][index] = exclusion(design, own) is not None
            for event in own:
                found[event["kind"]][index] = True
    return found


def _changes(connection: Connection, trial: Record, counter: int) -> Iterator[Change]:
    def day(moment: datetime) -> float:
        return cuts.day_of(trial, moment)

    arms: set[str] = set()
    for row in up_to(connection, tables.designs, trial, counter):
        own = [arm["id"] for arm in row["document"]["arms"]]
        if row["version"] > 1 and row["at"] > trial["activated_at"]:
            amended = f"The design is amended to version {row['version']}."
            added = [arm for arm in own if arm not in arms]
            what = amended + " It adds {}." * len(added) + " It closes {}." * len(row["closed"])
            yield Change(day(row["at"]), what, row["reason"] or "", amended, (*added, *row["closed"]))
        arms = set(own)
    for row in up_to(connection, tables.pauses, trial, counter):
        where = f"site {row['site']}" if row["site"] else "every site"
        named = (row["arm"],) if row["arm"] else ()
        subject, cause = "{}" if named else "Randomization", "safety" if row["kind"] == "safety" else "lack of stock"
        begun, lifted = f"{subject} is paused at {where}, for {cause}.", f"{subject} is resumed at {where}."
        yield Change(day(row["starts_at"]), begun, row["reason"], None if named else begun, named)
        if row["lifted"] and row["lifted"] <= counter:
            yield Change(day(row["lifted_at"]), lifted, "", None if named else lifted, named)
    for row in up_to(connection, tables.releases, trial, counter):
        if row["cause"] in ("resumption", "rejection"):
            entry = connection.scalars(select(tables.audit.c.content).filter_by(trial=trial["id"], number=row["entry"]))
            what = "{} is resumed after a rule paused it." if row["arm"] else f"Analysis {row['analysis']} is rejected."
            yield Change(
                day(row["at"]), what, orjson.loads(entry.one())["reason"], None, (row["arm"],) * bool(row["arm"])
            )
    for row in up_to(connection, locks, trial, counter):
        if row["step"] == "unlocked":
            yield Change(day(row["at"]), "The database is unlocked.", row["reason"])
