"""The list of participants, one participant's record, and their outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Annotated, Any

from fastapi import Query, Response

from app.api.calls import After
from app.api.routes.edc import download_allocations
from app.conduct import allocations, outcomes, tables
from app.conduct.errors import NotFoundError
from app.conduct.finding import allocations_like
from app.conduct.inputs import Name
from app.conduct.participant_history import history_of
from app.conduct.roles import Permission
from app.conduct.standing import Kind, standing_events
from app.errors import InputError, Problem
from app.web import forms, records
from app.web.forms import Field, Form, Values
from app.web.records import ParticipantId
from app.web.rendering import words
from app.web.routing import FORM, router
from app.web.visits import ROWS, Visit, needs

routes = router()
Reader = Annotated[Visit, needs(Permission.VIEW_ALLOCATIONS)]
_UNKNOWN = "The result cannot be obtained"
EVENTS = {
    Kind.IN_ERROR: "Randomized in error",
    Kind.DUPLICATE: "A duplicate of another participant",
    Kind.ENVELOPE_OPENED: "An envelope was opened too",
    Kind.FACTORS_CORRECTED: "Details corrected",
    Kind.WITHDREW_TREATMENT: "Withdrew from treatment",
    Kind.WITHDREW_FOLLOW_UP: "Withdrew from follow-up",
    Kind.WITHDREW_DATA: "Withdrew the use of their data",
    Kind.RETRACTION: "An entry was retracted",
    Kind.KIT_ISSUED: "Given another kit",
    Kind.UNBLINDED: "Unblinded in an emergency",
}


@routes.get("/participants")
def participants_page(visit: Reader, find: Annotated[str, Query(max_length=128)] = "", after: After = None) -> Response:
    query, find = allocations.visible_to(visit.service, visit.actor, visit.trial), find.strip()
    if find and not find.isprintable():
        raise InputError("An ID has no control or invisible character.")
    if find and records.allocations_of(visit, find, required=False):
        return visit.go("participant", participant=find)
    if find:
        numbers = allocations_like(visit.service, visit.trial, find, visit.actor.site, after, ROWS + 1)
        query = query.where(tables.allocations.c.number.in_(numbers))
    found = visit.newest(query, tables.allocations.c.number, after)
    several = len(visit.design.domains) > 1 or bool(visit.design.lines)
    return visit.show("participants", found=found, find=find, several=several)


@routes.get("/participants.csv")
def participants_file(visit: Reader) -> Response:
    return download_allocations(visit)


@routes.get("/participant")
def participant_page(visit: Reader, participant: ParticipantId) -> Response:
    rows = records.allocations_of(visit, participant)
    participant = rows[0]["participant"]
    steps = history_of(visit.service, **visit.who, participant=participant)
    events = [step["record"] | {"entry": step["entry"]} for step in steps if "kind" in step["record"]]
    standing = standing_events(events).get(participant, [])
    factors = dict(rows[-1]["factors"])
    for event in standing:
        factors |= event["details"].get("factors", {})
    return visit.show(
        "participant",
        participant=participant,
        rows=rows,
        further=[each["details"]["kit"] for each in events if each["kind"] == Kind.KIT_ISSUED],
        factors=records.factor_facts(factors),
        outcomes=list(_expected(visit, steps, rows[0]["randomized_at"])),
        steps=[step | {"what": _in_words(visit, step["record"])} for step in reversed(steps)],
        flags=list(dict.fromkeys(EVENTS[each["kind"]] for each in standing if each["kind"] != Kind.KIT_ISSUED)),
        retractable={each["entry"] for each in standing if Kind(each["kind"]).retractable},
    )


@routes.api_route("/outcome", methods=FORM)
def outcome_page(
    visit: Annotated[Visit, needs(Permission.ENTER_OUTCOMES)], participant: ParticipantId, series: Name
) -> Response:
    def act(values: Values) -> Response:
        if values.get("unknown") and any(values[each.name] is not None for each in fields):
            raise InputError(Problem("give either the result, or tick that it cannot be obtained", fields[0].name))
        unknown = values.get("unknown") or values[fields[0].name] == _UNKNOWN
        value = None if unknown else records.value_of(endpoint, forms.read(fields, visit.typed))
        visit.design.checked_outcome(own["endpoint"], value)
        row = {"participant": participant, "endpoint": own["endpoint"], "visit": own["visit"], "value": value}
        if day := values["observed_at"]:
            if day < randomized_at.astimezone(visit.zone).date():
                raise InputError(Problem("it is before the randomization", "observed_at"))
            row["observed_at"] = max(datetime.combine(day, time(), visit.zone), randomized_at)
        receipt = outcomes.post_outcomes(visit.service, **visit.who, rows=[row | {"reason": values.get("reason")}])
        if receipt.rejected:
            field, _, cause = receipt.rejected[0].partition(": ")
            raise InputError(Problem(cause, field))
        news = "The outcome is saved." if receipt.accepted else "That value was on record already."
        return visit.go("participant", news, participant=participant)

    randomized_at = records.allocations_of(visit, participant)[0]["randomized_at"]
    steps = history_of(visit.service, **visit.who, participant=participant)
    expected = {each["series"]: each for each in _expected(visit, steps, randomized_at)}
    if series not in expected:
        raise NotFoundError("The trial has no such outcome.")
    own = expected[series]
    endpoint = visit.design.endpoints[own["endpoint"]]
    fields = records.value_fields(own["endpoint"], endpoint)
    asked = list(map(forms.lenient, fields))
    if fields[0].options:
        asked[0] = replace(fields[0], options={**fields[0].options, _UNKNOWN: _UNKNOWN})
    else:
        asked.append(Field("unknown", _UNKNOWN, "tick", optional=True))
    asked += [
        Field("observed_at", "Date of the assessment", "date", optional=True),
        *([forms.reason("Reason for the change")] if own["value"] else []),
    ]
    facts = [("Participant ID", participant), *([("On record", own["value"])] if own["value"] else [])]
    title = f"{'Change' if own['value'] else 'Enter'} an outcome: {own['label']}"
    back = visit.url("participant", participant=participant)
    return forms.handle(visit, Form(title, "Save outcome", asked, back, facts=facts), act)


def _expected(visit: Visit, steps: Sequence[dict[str, Any]], randomized_at: datetime) -> Iterator[dict[str, Any]]:
    """Each outcome that the design asks for, with its latest value."""
    reported = [step["record"] for step in steps if "endpoint" in step["record"]]
    for name, endpoint in visit.design.endpoints.items():
        own = (row for row in reported if row["endpoint"] == name)
        latest = {row["visit"] if endpoint.visits else None: row["value"] for row in own}
        for series, part in endpoint.series(name).items():
            at = endpoint.visit_of(series)
            yield {
                "series": series,
                "endpoint": name,
                "visit": at,
                "label": words(name) + f", {at}" * bool(at),
                "due_at": None if part.due_days is None else randomized_at + timedelta(days=part.due_days),
                "value": records.value_in_words(endpoint, latest[at]) if at in latest else None,
            }


def _in_words(visit: Visit, record: dict[str, Any]) -> str:
    if "origin" in record:
        return {"drawn": "Randomized", "paper": "Randomized on paper"}.get(record["origin"], "Randomized elsewhere")
    if "endpoint" in record:
        value = records.value_in_words(visit.design.endpoints.get(record["endpoint"]), record["value"])
        return f"{words(record['endpoint'])}{', ' * bool(record['visit'])}{record['visit']}: {value}"
    details = record["details"]
    noted = [f"{name} {value.lower()}" for name, value in records.factor_facts(details.get("factors", {}))]
    noted += filter(None, (details.get("kit"), details.get("duplicate_of")))
    return ": ".join(filter(None, (EVENTS[record["kind"]], ", ".join(noted))))
