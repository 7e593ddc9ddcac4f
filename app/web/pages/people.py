"""Who holds a role in a trial."""

from datetime import UTC, datetime, time
from typing import Annotated, Any

from fastapi import Response

from app.api.calls import After
from app.api.routes.tokens import Approval, GrantId, NewRole, NewToken
from app.conduct import grants
from app.conduct.errors import NotFoundError
from app.conduct.inputs import Reasoned
from app.conduct.roles import AT_A_SITE, Permission
from app.conduct.tables import access
from app.errors import InputError, Problem
from app.web import forms
from app.web.forms import Field, Form, Values
from app.web.rendering import ROLES
from app.web.routing import FORM, router
from app.web.visits import Visit, needs

routes = router()
Admin = Annotated[Visit, needs(Permission.ADMINISTER_TRIAL)]
LISTED = 200
_WAITS = "The role waits for a second person's approval."


@routes.get("/people")
def people_page(visit: Annotated[Visit, needs(Permission.VIEW_ROLES)], after: After = None) -> Response:
    found = grants.listed(visit.service, visit.trial, after, LISTED)
    approver = visit.may(Permission.APPROVE_ROLES) and visit.actor.approved
    for row in found["items"]:
        within_reach = visit.actor.unblinded or (row["account"] and row["role"] in AT_A_SITE)
        waits = row["status"] == "pending" or (row["status"] == "active" and row["account"] and not visit.test)
        row["approvable"] = approver and within_reach and waits and row["account"] != visit.actor.identity
    found["items"].sort(key=lambda row: row["status"] != "pending")
    return visit.show("people", found=found)


@routes.api_route("/people/new", methods=FORM)
def new_role_page(visit: Admin) -> Response:
    def act(values: Values) -> Response:
        try:
            row = grants.grant_role(visit.service, **visit.who, **dict(forms.checked(NewRole, _timed(values))))
        except NotFoundError:
            raise InputError(Problem("nobody has this address. Invite them under Accounts first", "account")) from None
        return visit.go("people", _WAITS if row["needs_approval"] else "The role is granted.")

    fields = [Field("account", "Their e-mail address", "email"), *_terms(visit, without="edc")]
    return forms.handle(visit, Form("Give a person a role", "Grant role", fields, visit.url("people")), act)


@routes.api_route("/people/token", methods=FORM)
def new_token_page(visit: Admin) -> Response:
    def act(values: Values) -> Response:
        row = grants.grant_token(visit.service, **visit.who, **dict(forms.checked(NewToken, _timed(values))))
        return _handed_over(visit, row) if row["token"] else visit.go("people", _WAITS)

    fields = [Field("name", "The program's name"), *_terms(visit, without="")]
    return forms.handle(visit, Form("Give a program a token", "Make token", fields, visit.url("people")), act)


@routes.api_route("/people/{grant}/approve", methods=FORM)
def approve_role_page(visit: Annotated[Visit, needs(Permission.APPROVE_ROLES)], grant: GrantId) -> Response:
    def act(values: Values) -> Response:
        check = forms.checked(Approval, values).check
        row = grants.approve(visit.service, actor=values["signer"], trial=visit.trial, grant=grant, check=check)
        return _handed_over(visit, row) if row["token"] else visit.go("people", "The role is approved.")

    row = _find(visit, grant)
    hint = "Ask them yourself, by phone or in person. They see it under Your account."
    fields = [Field("check", "Their check code", hint=hint)] if row["account"] else []
    form = Form("Approve a role", "Approve", fields, visit.url("people"), facts=_facts(row), proof="password")
    return forms.handle(visit, form, act)


@routes.api_route("/people/{grant}/revoke", methods=FORM)
def revoke_role_page(visit: Admin, grant: GrantId) -> Response:
    def act(values: Values) -> Response:
        grants.revoke(visit.service, **visit.who, grant=grant, reason=forms.checked(Reasoned, values).reason)
        return visit.go("people", "The role is revoked.")

    facts = _facts(_find(visit, grant))
    form = Form("Revoke a role", "Revoke", [forms.reason()], visit.url("people"), facts=facts, danger=True)
    return forms.handle(visit, form, act)


def _terms(visit: Visit, without: str) -> list[Field]:
    hint = "For site staff, investigators and pharmacists."
    return [
        Field("role", "Role", "choice", options={name: label for name, label in ROLES.items() if name != without}),
        Field("site", "Site", "choice", hint, forms.as_they_are(visit.sites), optional=True),
        Field("ends_at", "Last day", "date", optional=True),
    ]


def _timed(values: Values) -> Values:
    return values | {"ends_at": values["ends_at"] and datetime.combine(values["ends_at"], time(23, 59, 59), UTC)}


def _find(visit: Visit, grant: str) -> dict[str, Any]:
    return visit.one(access.grants.select().filter_by(trial=visit.trial, id=grant), "role")


def _facts(row: dict[str, Any]) -> list[tuple[str, str]]:
    role = ROLES[row["role"]] + f" at {row['site']}" * bool(row["site"])
    return [("Name", row["name"]), ("Account", row["account"] or "A token"), ("Role", role)]


def _handed_over(visit: Visit, row: dict[str, Any]) -> Response:
    return visit.show("secret", title=f"The token for {row['name']}", secret=row["token"], back=visit.url("people"))
