"""The server's administrator: accounts, their log, and new trials."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Query, Response
from sqlalchemy import select

from app.api.calls import After
from app.api.routes.people import Expiry, NewAccount
from app.api.routes.trials import NewTrial
from app.conduct import accounts, trials
from app.conduct.accounts import MAX_VALID_DAYS, Email
from app.conduct.inputs import Reasoned
from app.conduct.listings import page
from app.conduct.roles import Permission
from app.conduct.tables import access
from app.design import read_design
from app.reports.sections.design import in_words
from app.web import documents, forms
from app.web.forms import Field, Form, Values
from app.web.routing import FORM, router
from app.web.visits import ROWS, Visit, needs

routes = router("")
Admin = Annotated[Visit, needs(Permission.ADMINISTER_SERVER)]
MODES = {"test": "A test, for rehearsal and training", "live": "Live, with real participants and signatures"}


@routes.get("/accounts")
def accounts_page(visit: Admin, after: Annotated[Email | None, Query()] = None) -> Response:
    found = page(visit.service, select(access.accounts), access.accounts.c.email, after, ROWS)
    items = [accounts.described(row, visit.service.sources.now()) for row in found["items"]]
    return visit.show("accounts", found=found | {"items": items})


@routes.api_route("/accounts/new", methods=FORM)
def invite_page(visit: Admin) -> Response:
    def act(values: Values) -> Response:
        body = forms.checked(NewAccount, values)
        return _invited(visit, accounts.invite(visit.service, actor=visit.actor, **dict(body)))

    fields = [
        Field("name", "Full name"),
        Field("email", "E-mail address", "email"),
        Field("administrator", "They administer this server, and hold no other role", "tick", optional=True),
    ]
    return forms.handle(visit, Form("Invite a person", "Invite", fields, "/accounts"), act)


@routes.api_route("/accounts/{email}/reset", methods=FORM)
def reset_page(visit: Admin, email: Email) -> Response:
    def act(values: Values) -> Response:
        why = forms.checked(Reasoned, values).reason
        return _invited(visit, accounts.reset(visit.service, actor=visit.actor, email=email, reason=why))

    warning = "Their password and authenticator stop working, and each of their roles must be approved again."
    form = Form("Reset an account", "Reset", [forms.reason()], "/accounts", warning=warning, danger=True)
    return forms.handle(visit, replace(form, facts=[("Account", email)]), act)


@routes.api_route("/accounts/{email}/expiry", methods=FORM)
def expiry_page(visit: Admin, email: Email) -> Response:
    def act(values: Values) -> Response:
        body = forms.checked(Expiry, values)
        accounts.set_expiry(visit.service, actor=visit.actor, email=email, **dict(body))
        return visit.go("/accounts", "The account is renewed." if body.valid_days else "The account is disabled.")

    days = Field("valid_days", "Days from now", "whole", "0 disables the account.", value=str(MAX_VALID_DAYS))
    form = Form("Renew or disable an account", "Save", [days, forms.reason()], "/accounts", facts=[("Account", email)])
    return forms.handle(visit, form, act)


@routes.get("/access-log")
def access_log_page(visit: Admin, after: After = None) -> Response:
    found = visit.newest(select(access.access_log).filter_by(trial=""), access.access_log.c.number, after)
    return visit.show("access_log", found=found)


@routes.api_route("/new-trial", methods=FORM)
def new_trial_page(visit: Admin, example: str = "demo") -> Response:
    def act(values: Values) -> Response:
        design = documents.parsed("design", values["design"], read_design)
        if visit.typed.get("_do") != "create":
            return forms.show(visit, replace(form, context={**form.context, "blocks": in_words(design)}), visit.typed)
        body = forms.checked(NewTrial, forms.read(own, visit.typed) | {"design": design.document})
        trials.create_trial(visit.service, actor=visit.actor, trial=body.id, mode=body.mode, document=body.design)
        return visit.go(f"/trials/{body.id}", "The trial is created.")

    own = [
        Field("id", "Trial ID", hint="Letters, digits, - and _. It cannot be changed."),
        Field("mode", "Mode", "choice", options=MODES, value="test"),
    ]
    fields = [Field("design", "Design", "document", value=documents.example(example, "design"))]
    shown = {"examples": documents.examples(), "example": example, "blocks": None}
    form = Form("New trial", "Check", [*fields, *map(forms.lenient, own)], template="editor", context=shown)
    return forms.handle(visit, form, act)


def _invited(visit: Visit, account: dict[str, Any]) -> Response:
    if account["invitation"] is None:
        return visit.go("/accounts", "The invitation is on its way by e-mail.")
    link = accounts.invitation_link(
        visit.service.settings.public_url or str(visit.request.base_url), account["invitation"]
    )
    return visit.show("secret", title=f"The invitation for {account['name']}", secret=link, back="/accounts")
