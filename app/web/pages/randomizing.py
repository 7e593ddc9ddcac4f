"""Randomizing at a site: details, eligibility, checking the answers, and the confirmation."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Query, Response
from starlette.datastructures import FormData

from app.api.routes.participants import Randomization
from app.conduct import allocations, envelopes, regimens
from app.conduct.errors import ConflictError, LikelyDuplicateError
from app.conduct.participant_history import history_of
from app.conduct.roles import Permission
from app.errors import InputError, Problem
from app.web import drafts, forms, records
from app.web.forms import Field, Form, Values
from app.web.records import ParticipantId
from app.web.rendering import words
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()
Randomizer = Annotated[Visit, needs(Permission.RANDOMIZE)]
Draft = Annotated[str, Query(max_length=20_000)]
_TWICE = "With the date of birth, they warn you of a second randomization. Neither is stored."
_CONFIRMATIONS = [
    Field(
        "eligible", "The participant meets every inclusion criterion, and no exclusion criterion", "tick",
        missing="Confirm that the participant is eligible. If they are not, do not randomize them",
    ),
    Field(
        "consent", "Informed consent has been given, as the protocol requires", "tick",
        missing="Confirm that consent has been given. If it has not, do not randomize the participant",
    ),
]  # fmt: skip
_NO_ENVELOPE = Field(
    "no_envelope", "No emergency envelope has been opened for this participant", "tick",
    missing="Confirm that no envelope was opened. If one was, have it recorded, and do not randomize again",
)  # fmt: skip


@routes.api_route("/randomize", methods=FORM)
def details_page(visit: Randomizer, draft: Draft = "") -> Response:
    def act(values: Values) -> Response:
        _require_new(visit, _request(values))
        typed = [(each.name, text) for each in form.fields for text in visit.typed.getlist(each.name)]
        return visit.go("randomize/eligibility", draft=drafts.seal(visit, {"typed": typed}))

    form = Form("Enter the participant", "Continue", _fields(visit), template="randomize", context={"step": 1})
    if draft and visit.request.method == "GET":
        return forms.show(visit, form, FormData(drafts.unseal(visit, draft)["typed"]))
    return forms.handle(visit, form, act)


@routes.api_route("/randomize/eligibility", methods=FORM)
def eligibility_page(visit: Randomizer, draft: Draft) -> Response:
    def act(values: Values) -> Response:
        return visit.go("randomize/check", draft=drafts.seal(visit, answers | {"confirmed": values}))

    answers = drafts.unseal(visit, draft)
    facts = [("Participant ID", _read(visit, answers).participant)]
    sealed = envelopes.visible_to(visit.actor, visit.trial).filter_by(status=envelopes.SEALED)
    fields = [*_CONFIRMATIONS, *(_NO_ENVELOPE for _ in visit.rows(sealed.limit(1)))]
    form = Form("Confirm eligibility and consent", "Continue", fields, facts=facts, template="randomize")
    return forms.handle(visit, replace(form, context={"step": 2, "change": visit.url("randomize", draft=draft)}), act)


@routes.api_route("/randomize/check", methods=FORM)
def check_answers_page(visit: Randomizer, draft: Draft, alike: bool = False) -> Response:
    def act(values: Values) -> Response:
        body = forms.checked(Randomization, dict(request) | values | dict.fromkeys(answers["confirmed"], True))
        try:
            row, _ = allocations.allocate(visit.service, **visit.who, **dict(body))
        except LikelyDuplicateError as error:
            return forms.show(visit, _warned(visit, form, draft, str(error).partition(" If this is")[0]))
        return visit.go("confirmation", participant=row["participant"])

    answers = drafts.unseal(visit, draft)
    if not answers.get("confirmed"):
        return visit.go("randomize/eligibility", draft=draft)
    request = _read(visit, answers)
    before = records.allocations_of(visit, request.participant, required=False)
    facts = [("Participant ID", request.participant), *records.factor_facts(request.factors)]
    facts += [(words(name), value) for name, value in (request.identity or {}).items()]
    facts += [("Domains", ", ".join(request.domains))] if request.domains else []
    shown = {"step": 3, "change": visit.url("randomize", draft=draft), "participant": request.participant}
    shown |= {"before": before, "done": _adds_nothing(visit, request, before)}
    form = Form("Check your answers", f"Randomize {request.participant}", [], facts=facts, template="check_answers")
    form = replace(form, context=shown | {"action": ""})
    return forms.handle(visit, _warned(visit, form, draft, "This may be a duplicate.") if alike else form, act)


@routes.get("/confirmation")
def confirmation_page(
    visit: Annotated[Visit, needs(Permission.VIEW_ALLOCATIONS)], participant: ParticipantId
) -> Response:
    rows = records.allocations_of(visit, participant)
    participant = rows[0]["participant"]
    steps = history_of(visit.service, **visit.who, participant=participant)
    by = next(step["actor"] for step in reversed(steps) if "origin" in step["record"])
    further = [step["record"]["details"]["kit"] for step in steps if step["record"].get("kind") == "kit_issued"]
    shown = {"participant": participant, "rows": rows, "by": by, "further": further}
    return visit.show("confirmation", **shown, factors=records.factor_facts(rows[-1]["factors"]))


def _fields(visit: Visit) -> list[Field]:
    design, fields = visit.design, records.entry_fields(visit)
    if len(design.domains) > 1:
        domains = regimens.at_site(visit.sites[visit.actor.site or ""], design.domains, named=False)
        hint = "Leave out any that the participant is not entering now."
        fields.append(Field("domains", "Domains", "choices", hint, forms.labelled(domains), value=domains))
    born = Field("identity.date_of_birth", "Date of birth", "date", optional=True)
    return [*fields, Field("identity.initials", "Initials", hint=_TWICE, optional=True), born]


def _read(visit: Visit, answers: dict[str, Any]) -> Randomization:
    return _request(forms.read(_fields(visit), FormData(answers["typed"])))


def _request(values: Values) -> Randomization:
    identity = {name: str(value) for name, value in records.group(values, "identity").items()}
    if len(identity) == 1:
        absent = "date_of_birth" if "initials" in identity else "initials"
        raise InputError(Problem("give both the initials and the date of birth, or neither", f"identity.{absent}"))
    parts = {"factors": records.group(values, "factors"), "identity": identity or None}
    return forms.checked(Randomization, values | parts)


def _require_new(visit: Visit, request: Randomization) -> None:
    """A mistyped ID must never be answered with somebody else's treatment."""
    if visit.summary["status"] == "draft":
        raise ConflictError("The trial has not been activated.")
    before = records.allocations_of(visit, request.participant, required=False)
    line, factors = regimens.line_of(visit.design, request.factors, None)
    regimens.stated_factors(visit.design, factors, line, before)
    if _adds_nothing(visit, request, before):
        cause = f"{request.participant} has been randomized already. Check the ID, or find them under Participants"
        raise InputError(Problem(cause, "participant"))


def _adds_nothing(visit: Visit, request: Randomization, before: list[dict[str, Any]]) -> bool:
    line, _ = regimens.line_of(visit.design, request.factors, None)
    held = {row["domain"] for row in before if row["line"] == line}
    return held >= set(regimens.domains_of(visit.design, request.domains))


def _warned(visit: Visit, form: Form, draft: str, warning: str) -> Form:
    hint = "If it is the same person, stop here and tell the trial's coordinator."
    field = Field("not_a_duplicate", "How do you know that this is another person?", "prose", hint)
    action = visit.url("randomize/check", draft=draft, alike="true")
    return replace(form, fields=[field], warning=warning, context={**form.context, "action": action})
